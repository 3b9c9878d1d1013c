"""Converts camera frames to JPEG and back."""

from __future__ import annotations

import cv2

from weldcrawler.core import media
from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import Frame, Jpeg

JPEG_QUALITY = 90


def to_jpeg(frame: Frame, quality: int = JPEG_QUALITY) -> Jpeg:
    data = cv2.imencode(".jpg", frame.image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return Jpeg(frame.stamp, data.tobytes())


def from_jpeg(jpeg: Jpeg) -> Frame:
    """Decodes a JPEG, or a PNG, which the same topic may carry. Raises ValueError."""
    try:
        return Frame(jpeg.stamp, media.as_bgr(media.decode(jpeg.data, "frame", colour=True)))
    except InputError as error:
        raise ValueError(error.cause) from None
