"""A sensor_msgs/Image as a BGR array, without a copy where it already is one."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np

from weldcrawler.core import media
from weldcrawler.core.arrays import ImageBGR, RawImage
from weldcrawler.core.errors import InputError
from weldcrawler.core.media import check_header

# OpenCV names a Bayer pattern by its second row, and ROS by its first.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2BGR,
    "bggr": cv2.COLOR_BayerRG2BGR,
    "gbrg": cv2.COLOR_BayerGR2BGR,
    "grbg": cv2.COLOR_BayerGB2BGR,
}
# The start of an encoding's name: values a pixel, conversion
_CHANNELS = {
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    "mono": (1, cv2.COLOR_GRAY2BGR),
    **{f"bayer_{pattern}": (1, conversion) for pattern, conversion in _BAYER.items()},
}
# Encoding: bytes a value, values a pixel, conversion
_PACKED = {
    **{f"{name}{8 * size}": (size, *rest) for name, rest in _CHANNELS.items() for size in (1, 2)},
    **{  # OpenCV's own types, in OpenCV's order of channels
        f"{8 * size}uc{_CHANNELS[name][0]}": (size, *_CHANNELS[name])
        for name in ("mono", "bgr", "bgra")
        for size in (1, 2)
    },
    **dict.fromkeys(("uyvy", "yuv422"), (1, 2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuyv", "yuv422_yuy2"), (1, 2, cv2.COLOR_YUV2BGR_YUY2)),
}
_DEEP = {"mono16": "u2", "16UC1": "u2", "32FC1": "f4"}  # encoding: dtype
_HALF_CHROMA = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21}
# Y, U, V and 1 to B, G, R by BT.601, as OpenCV converts the other YUV encodings.
_YUV_TO_BGR = np.array([[1.164, 2.018, 0], [1.164, -0.391, -0.813], [1.164, 0, 1.596]])
_YUV_TO_BGR = np.c_[_YUV_TO_BGR, -_YUV_TO_BGR @ (16, 128, 128)]
PAGE = 4096  # bytes. camera_ros sends its whole buffer, which may end with up to this many spare.


def to_bgr(message: Any) -> ImageBGR:
    """Raises ValueError for an encoding that is not a camera's, or data that does not fit it."""
    encoding = message.encoding.lower()
    try:
        if encoding in _PACKED:
            return _from_packed(message, *_PACKED[encoding])
        if encoding in _HALF_CHROMA:
            return _from_half_chroma(message, _HALF_CHROMA[encoding])
        if encoding == "nv24":
            return _from_nv24(message)
    except cv2.error:
        size = f"{message.width}x{message.height}"
        raise ValueError(f"the encoding {encoding} cannot hold {size} pixels") from None
    raise ValueError(f"the encoding {message.encoding!r} is not that of a camera's picture")


def to_raw(message: Any) -> RawImage:
    """The image with all the bits that it has. Raises ValueError, as `to_bgr` does."""
    try:
        check_header("image", message.width, message.height)
    except InputError as error:
        raise ValueError(error.cause) from None
    if message.encoding not in _DEEP:
        return to_bgr(message)
    byte_order = ">" if message.is_bigendian else "<"
    dtype = np.dtype(byte_order + _DEEP[message.encoding])
    rows = np.frombuffer(message.data, np.uint8).reshape(message.height, message.step)
    pixels = rows[:, : message.width * dtype.itemsize].view(dtype)
    return pixels.reshape(message.height, message.width).astype(dtype.newbyteorder("="))


def _rows(message: Any, count: int, length: int, step: int) -> ImageBGR:
    """The data as `count` rows of `step` bytes, of which `length` are not padding."""
    size = len(message.data)
    if not (0 < length <= step and 0 < count * step <= size < count * step + PAGE):
        raise ValueError(
            f"{size} bytes are not {message.width}x{message.height} pixels"
            f" in rows of {message.step}"
        )
    return np.frombuffer(message.data, np.uint8, count * step).reshape(count, step)


def _from_packed(message: Any, size: int, channels: int, conversion: int | None) -> ImageBGR:
    length = message.width * channels * size
    values = _rows(message, message.height, length, message.step)[:, :length]
    if size == 2:
        values = values.view(">u2" if message.is_bigendian else "<u2").astype(np.uint16)
    pixels = values.reshape(message.height, message.width, channels)
    return media.to_8_bit(pixels if conversion is None else cv2.cvtColor(pixels, conversion), "")


def _from_half_chroma(message: Any, conversion: int) -> ImageBGR:
    """A plane of brightness, then half as many rows of colour."""
    count = message.height * 3 // 2
    step = message.step
    if len(message.data) == message.height * step:  # the driver made one of the two cover both
        if 2 * step == 3 * message.width:
            step = message.width
        elif 2 * step < 3 * message.width:
            count = message.height
    rows = _rows(message, count, message.width, step)
    return cv2.cvtColor(rows[:, : message.width], conversion)


def _from_nv24(message: Any) -> ImageBGR:
    """A plane of brightness, then a plane of U and V with rows twice as long."""
    height = message.height
    width = message.width
    step = message.step
    if len(message.data) == height * step:  # the driver made the step cover both
        step //= 3
    rows = _rows(message, 3 * height, width, step)
    chroma = rows[height:].reshape(height, step, 2)
    return cv2.transform(np.dstack([rows[:height, :width], chroma[:, :width]]), _YUV_TO_BGR)
