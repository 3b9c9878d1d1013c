"""Searches a weld strip at its own scale."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR
from weldcrawler.inspection.boxes import Forward, candidates_in, suppress
from weldcrawler.inspection.surface.photo_search import STRIDE

MIN_SCORE = 0.05  # from which a view's box counts towards a finding


class Sighting(NamedTuple):
    """A possible flaw in one strip."""

    strip: int  # which of the frame's
    label: str
    score: float
    box: list[float]  # around its outline, in the strip's pixels
    length: float  # m
    width: float


def search_strip(
    forward: Forward, picture: ImageBGR, weld_aware: bool, min_score: float = MIN_SCORE
) -> FloatArray:
    """Gives rows of x1, y1, x2, y2, score and class, best first."""
    height, width = picture.shape[:2]
    # Plain padding would make an edge across the bead, which looks like a crack.
    padded = cv2.copyMakeBorder(
        picture, 0, -height % STRIDE, 0, -width % STRIDE, cv2.BORDER_REFLECT
    )
    output = forward(cv2.cvtColor(padded, cv2.COLOR_BGR2BGRA))
    rows = output[:-1] if weld_aware else output
    rows = rows[np.flatnonzero(rows[:, 4:].max(1) >= min_score / 2)]
    starts_inside = (rows[:, :2] < (width - 2, height - 2)).all(1)
    return suppress(candidates_in(rows[starts_inside], picture, min_score), min_score)
