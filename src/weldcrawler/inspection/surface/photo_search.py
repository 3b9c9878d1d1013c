"""Searches a photo for boxes, at one scale or two."""

from __future__ import annotations

import math

import cv2
import numpy as np

from weldcrawler.core import media
from weldcrawler.core.arrays import FloatArray, ImageBGR
from weldcrawler.inspection.boxes import Forward, candidates, rescaled, suppress

MAX_CLOSE_UP_LENGTH = 0.45  # of a box, as a share of the overview's side, as in training
MIN_OVERVIEW_LENGTH = 16  # px, of a box in the overview


def resize_for_network(photo: ImageBGR, side: float) -> ImageBGR:
    """Resizes a photo, in its own proportions, to about as many pixels as a square of `side`."""
    height, width = photo.shape[:2]
    scale = min(side / math.sqrt(height * width), 8 * side / max(height, width))
    return media.resized(photo, (max(1, round(width * scale)), max(1, round(height * scale))))


def search_photo(
    forward: Forward, photo: ImageBGR, min_score: float, side: float, overview: float
) -> FloatArray:
    """Gives rows of x1, y1, x2, y2, score and class, best first.

    With an `overview`, large things are looked for at that size and small ones at `side`.
    """

    def search_view(view: ImageBGR, shortest: float, longest: float) -> FloatArray:
        found = candidates(forward, cv2.cvtColor(view, cv2.COLOR_BGR2BGRA), min_score)
        lengths = (found[:, 2:4] - found[:, :2]).max(axis=1)
        return rescaled(found[(lengths >= shortest) & (lengths <= longest)], view, photo)

    close = resize_for_network(photo, side)
    if not overview:
        return suppress(search_view(close, 0, math.inf), min_score)
    small = search_view(close, 0, MAX_CLOSE_UP_LENGTH * overview)
    large = search_view(resize_for_network(close, overview), MIN_OVERVIEW_LENGTH, math.inf)
    return suppress(np.vstack([small, large]), min_score)
