"""Searches a photo for boxes, at one scale or two."""

from __future__ import annotations

import math

import cv2
import numpy as np

from weldcrawler.core import media
from weldcrawler.core.arrays import Floats, Image
from weldcrawler.inspection.boxes import Forward, candidates, rescaled, suppress

LONGEST_CLOSE_UP = 0.45  # of the overview's side, which is that of the windows in training
SHORTEST_IN_OVERVIEW = 16


def photo_view(photo: Image, side: float) -> Image:
    """The photo in its own proportions, with about as many pixels as a square of `side`."""
    height, width = photo.shape[:2]
    scale = min(side / math.sqrt(height * width), 8 * side / max(height, width))
    return media.resized(photo, (max(1, round(width * scale)), max(1, round(height * scale))))


def search_photo(
    forward: Forward, photo: Image, floor: float, side: float, overview: float
) -> Floats:
    """With an `overview`, large things are looked for at that size and small ones at `side`."""

    def look(view: Image, shortest: float, longest: float) -> Floats:
        found = candidates(forward, cv2.cvtColor(view, cv2.COLOR_BGR2BGRA), floor)
        lengths = (found[:, 2:4] - found[:, :2]).max(axis=1)
        return rescaled(found[(lengths >= shortest) & (lengths <= longest)], view, photo)

    close = photo_view(photo, side)
    if not overview:
        return suppress(look(close, 0, math.inf), floor)
    small = look(close, 0, LONGEST_CLOSE_UP * overview)
    large = look(photo_view(close, overview), SHORTEST_IN_OVERVIEW, math.inf)
    return suppress(np.vstack([small, large]), floor)
