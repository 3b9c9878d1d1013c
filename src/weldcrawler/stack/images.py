"""A sensor_msgs/Image as a BGR array, without a copy where it already is one; and JPEG."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np

from weldcrawler import media
from weldcrawler.arrays import Image
from weldcrawler.errors import InputError
from weldcrawler.signals import Frame, Jpeg

JPEG_QUALITY = 90

# encoding: bytes a pixel, conversion
_ENCODINGS = {
    "bgr8": (3, None),
    "rgb8": (3, cv2.COLOR_RGB2BGR),
    "bgra8": (4, cv2.COLOR_BGRA2BGR),
    "rgba8": (4, cv2.COLOR_RGBA2BGR),
    "mono8": (1, cv2.COLOR_GRAY2BGR),
    "yuv422": (2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2BGR_YUY2),
}


def to_bgr(message: Any) -> Image:
    if message.encoding not in _ENCODINGS:
        raise ValueError(f"encoding {message.encoding!r} is not one of {', '.join(_ENCODINGS)}")
    depth, conversion = _ENCODINGS[message.encoding]
    height, width, step = message.height, message.width, message.step
    if not 0 < width * depth <= step or not 0 < height * step == len(message.data):
        raise ValueError(
            f"{len(message.data)} bytes are not {width}x{height} pixels in rows of {step}"
        )
    rows = np.frombuffer(message.data, np.uint8).reshape(height, step)
    pixels = rows[:, : width * depth].reshape(height, width, depth)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def to_jpeg(frame: Frame, quality: int = JPEG_QUALITY) -> Jpeg:
    data = cv2.imencode(".jpg", frame.image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return Jpeg(frame.stamp, data.tobytes())


def from_jpeg(jpeg: Jpeg) -> Frame:
    """Or from PNG, which the same topic may carry. Raises ValueError."""
    try:
        return Frame(jpeg.stamp, media.as_bgr(media.decode(jpeg.data, "frame", colour=True)))
    except InputError as error:
        raise ValueError(error.cause) from None
