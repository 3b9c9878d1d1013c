"""Each camera encoding of sensor_msgs, as rclpy delivers it and as a bag stores it."""

import cv2
import numpy as np
import pytest
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Image

from weldcrawler import messages
from weldcrawler.messages import cdr

RAW = "camera/image_raw"
HEIGHT, WIDTH = 12, 16
COLOURS = np.uint8([[[200, 90, 30], [20, 60, 220]], [[40, 180, 70], [128, 128, 128]]])
BGR = COLOURS.repeat(HEIGHT // 2, 0).repeat(WIDTH // 2, 1)
B, G, R = BGR.transpose(2, 0, 1)
PLANES = {"b": B, "g": G, "r": R, "a": np.full_like(B, 255)}
# BT.601
Y = (16 + 0.257 * R + 0.504 * G + 0.098 * B).round().astype(np.uint8)
U = (128 - 0.148 * R - 0.291 * G + 0.439 * B).round().astype(np.uint8)
V = (128 + 0.439 * R - 0.368 * G - 0.071 * B).round().astype(np.uint8)


def mosaic(pattern):
    pixels = np.zeros_like(B)
    for place, colour in enumerate(pattern):
        where = np.s_[place // 2 :: 2, place % 2 :: 2]
        pixels[where] = PLANES[colour][where]
    return pixels


def woven(*planes):
    return np.dstack(planes).reshape(len(planes[0]), -1)


ROWS = {name: woven(*map(PLANES.get, name)) for name in ("bgr", "rgb", "bgra", "rgba")}
ROWS |= {f"bayer_{name}": mosaic(name) for name in ("rggb", "bggr", "gbrg", "grbg")} | {"mono": G}
NAMES = {f"{name}{{}}": rows for name, rows in ROWS.items()}
NAMES |= {"{}UC1": G, "{}UC3": ROWS["bgr"], "{}UC4": ROWS["bgra"]}
ENCODED = {name.format(8): [rows] for name, rows in NAMES.items()}
ENCODED |= {name.format(16): [rows.astype(np.uint16) << 8] for name, rows in NAMES.items()}
CHROMA = woven(U[:, ::2], V[:, ::2])
ENCODED |= {name: [woven(Y, CHROMA)] for name in ("yuyv", "yuv422_yuy2")}
ENCODED |= {name: [woven(CHROMA, Y)] for name in ("uyvy", "yuv422")}
ENCODED |= {"nv12": [Y, CHROMA[::2]], "nv21": [Y, woven(V[::2, ::2], U[::2, ::2])]}
ENCODED |= {"nv24": [Y, woven(U, V)]}


def message(encoding, padding=0, order="<", spare=0, **changes):
    planes = [p.astype(p.dtype.newbyteorder(order)).view(np.uint8) for p in ENCODED[encoding]]
    step = planes[0].shape[1]
    data = b"".join(
        np.pad(p, ((0, 0), (0, padding * p.shape[1] // step))).tobytes() for p in planes
    )
    fields = {"height": HEIGHT, "width": WIDTH, "step": step + padding} | changes
    return Image(encoding=encoding, is_bigendian=order == ">", data=data + bytes(spare), **fields)


def colours(image):
    assert (image.shape, image.dtype) == (BGR.shape, np.uint8)
    return image[3::6, 4::8].astype(int)


@pytest.mark.parametrize("encoding", ENCODED)
def test_each_encoding_gives_the_same_colours_live_and_from_a_bag(encoding):
    grey = encoding.startswith("mono") or encoding.endswith("C1")
    expected = colours(cv2.merge([G] * 3) if grey else BGR)
    for sent in (message(encoding), message(encoding, 5, ">"), message(encoding, 16, spare=100)):
        for frame in (messages.read(RAW, sent), cdr.decode(RAW, serialize_message(sent))):
            assert np.abs(colours(frame.image) - expected).max() <= 2


@pytest.mark.parametrize(
    ("encoding", "changes"),
    [("nv21", {"step": 24}), ("nv21", {"height": 18}), ("nv24", {"step": 48})],
)
def test_a_driver_may_make_step_times_height_cover_all_planes(encoding, changes):
    image = messages.read(RAW, message(encoding, **changes)).image
    assert np.abs(colours(image) - COLOURS).max() <= 2


@pytest.mark.parametrize("encoding", ["bgr16", "yuyv", "nv21", "nv24", "bayer_rggb8"])
@pytest.mark.parametrize("changes", [{"height": 20}, {"width": 17}, {"step": 0}, {"height": 0}])
def test_data_that_does_not_fit_its_size_is_refused(encoding, changes):
    with pytest.raises(ValueError, match="bytes are not"):
        messages.read(RAW, message(encoding, **changes))
