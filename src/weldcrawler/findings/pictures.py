"""Makes the pictures that the record keeps: JPEGs, and close-ups of findings."""

from __future__ import annotations

import cv2
import numpy as np

from weldcrawler.core import media
from weldcrawler.core.arrays import FloatArray, ImageBGR
from weldcrawler.core.jpeg import to_jpeg
from weldcrawler.core.signals import Frame

JPEG_QUALITY = 80
MAX_CLOSEUP_SIDE = 320  # pixels
BOX_COLOUR = 0, 210, 255


def encode_picture(image: ImageBGR) -> bytes:
    """An image as JPEG, at the record's quality."""
    return to_jpeg(Frame(0, image), JPEG_QUALITY).data


def closeup(image: ImageBGR, box: FloatArray, times: float) -> ImageBGR:
    """A crop of `times` the box's size. The box is drawn a little larger, to hide nothing."""
    box = np.reshape(box, (2, 2))
    size = np.array(image.shape[1::-1])
    sides = np.minimum(max(np.ptp(box, axis=0).max() * max(times, 1.5), 16), size)
    low = (box.mean(0) - sides / 2).clip(0, size - sides).astype(int)
    high = low + sides.astype(int)
    crop = media.shrunk(image[low[1] : high[1], low[0] : high[0]], MAX_CLOSEUP_SIDE)
    zoom = MAX_CLOSEUP_SIDE / 2 / max(crop.shape)
    if zoom > 1:
        crop = cv2.resize(crop, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    corners = (box - low) * crop.shape[1] / (high - low)[0] + [[-5], [5]]
    top_left, bottom_right = corners.astype(int).tolist()
    return cv2.rectangle(crop, top_left, bottom_right, BOX_COLOUR)
