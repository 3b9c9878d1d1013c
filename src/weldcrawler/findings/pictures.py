"""The pictures that the record keeps."""

from __future__ import annotations

import cv2
import numpy as np

from weldcrawler.core import media
from weldcrawler.core.arrays import Floats, Image
from weldcrawler.core.jpeg import to_jpeg
from weldcrawler.core.signals import Frame

QUALITY = 80  # of JPEG
SIDE = 240  # the most pixels of a close-up
BOX_COLOUR = 0, 210, 255


def jpeg(image: Image) -> bytes:
    return to_jpeg(Frame(0, image), QUALITY).data


def closeup(image: Image, box: Floats, times: float) -> Image:
    """`times` the box's size, with the box drawn just outside it so that nothing is hidden."""
    box, size = np.reshape(box, (2, 2)), np.array(image.shape[1::-1])
    sides = np.minimum(max(np.ptp(box, axis=0).max() * max(times, 1.5), 16), size)
    low = (box.mean(0) - sides / 2).clip(0, size - sides).astype(int)
    high = low + sides.astype(int)
    crop = media.shrunk(image[low[1] : high[1], low[0] : high[0]], SIDE)
    if (zoom := SIDE / 2 / max(crop.shape)) > 1:
        crop = cv2.resize(crop, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    corners = ((box - low) * crop.shape[1] / (high - low)[0] + [[-5], [5]]).astype(int).tolist()
    return cv2.rectangle(crop, corners[0], corners[1], BOX_COLOUR)
