"""Searches a photo for boxes, and with a weld-aware network also for a weld."""

from __future__ import annotations

import math

import cv2
import numpy as np

from weldcrawler.core import media
from weldcrawler.core.arrays import FloatArray, ImageBGR
from weldcrawler.inspection.boxes import Forward, candidates, candidates_in, iou, rescaled, suppress

STRIDE = 64  # px; a weld-aware network's input is a multiple of this
MAX_CLOSE_UP_LENGTH = 0.45  # of a box, as a share of the overview's side, as in training
MIN_OVERVIEW_LENGTH = 16  # px, of a box in the overview
ECHO_IOU = 0.4  # with a sure box, from which another may be its echo
ECHO_SCORE = 0.7  # from which a box is sure
ECHO_RATIO = 0.5  # of that box's score, which an echo stays under
MAX_ECHO_LENGTH = 0.15  # of the photo; a longer box may be a bead, which hides no defect


def resize_for_network(photo: ImageBGR, side: float, stride: int = 1) -> ImageBGR:
    """Resizes a photo to about as many pixels as a square of `side`, in about its proportions.

    The new width and height are multiples of `stride`.
    """
    height, width = photo.shape[:2]
    scale = min(side / math.sqrt(height * width), 8 * side / max(height, width))
    columns, rows = (max(1, round(length * scale / stride)) * stride for length in (width, height))
    return media.resized(photo, (columns, rows))


def _without_echoes(boxes: FloatArray, photo: ImageBGR) -> FloatArray:
    """Drops each faint box that lies on a plain flaw, and so would list it twice."""
    is_small = (boxes[:, 2:4] - boxes[:, :2]).max(1) < MAX_ECHO_LENGTH * max(photo.shape)
    plain = boxes[is_small & (boxes[:, 4] > ECHO_SCORE)]
    is_echo = (iou(boxes, plain) > ECHO_IOU) & (boxes[:, 4:5] < ECHO_RATIO * plain[:, 4])
    return boxes[~is_echo.any(1)]


def search_scene(
    forward: Forward, photo: ImageBGR, min_score: float, side: float
) -> tuple[FloatArray, float]:
    """A weld-aware network's boxes, as `search_photo` gives them, and its score for a weld.

    A box counts for less where the photo as a whole does not seem to show its class.
    """
    view = resize_for_network(photo, side, STRIDE)
    output = forward(cv2.cvtColor(view, cv2.COLOR_BGR2BGRA))
    summary = output[-1]
    found = candidates_in(output[:-1], view, min_score, np.sqrt(summary[4:]))
    boxes = suppress(rescaled(found, view, photo), min_score)
    return _without_echoes(boxes, photo), float(summary[0])


def search_photo(
    forward: Forward,
    photo: ImageBGR,
    min_score: float,
    side: float,
    overview: float = 0,
    weld_aware: bool = False,
) -> FloatArray:
    """Gives rows of x1, y1, x2, y2, score and class, best first.

    Models of format 1 may have an `overview`: they look for large things at that size, and for
    small ones at `side`.
    """
    if weld_aware:
        return search_scene(forward, photo, min_score, side)[0]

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
