"""Prepares a radiograph for the film network, and names the channels of the network's output.

The input is the same whatever the film's gain and offset. Training makes its inputs with the same
functions, on tensors.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR
from weldcrawler.inspection.boxes import NEUTRAL, STRIDE, Forward

CELL = 4  # pixels of the input for each value of an output map
# The output's channels
WELD_CHANNEL = 0  # the logit of "this is weld"
POLARITY_CHANNEL = 1  # the logit of "thick metal is bright here"
BOX_CHANNELS = slice(
    2, 6
)  # a round flaw's box: its middle's offset in cells, and the log of its sides
FIRST_CLASS_CHANNEL = 6  # from here on, each class's logit
BOX_UNIT = 12  # px, the unit of a box's sides
BACKGROUND_FILTERS = 13, 45, 161  # px along the sides of the box filters: fine, medium and coarse
MIN_GRAIN = 3e-5  # of the range of a film's values, which is about 1

Blur = Callable[[Any, int], Any]  # the mean over a square of that side


def _compress(detail: Any, unit: Any) -> Any:
    """Compresses detail to a byte's range. Faint detail keeps its levels, and none is cut off."""
    return NEUTRAL + 127 * detail / (abs(detail) + unit)


def planes(film: Any, blur: Blur, overview: bool) -> list[Any]:
    """The input's three planes: detail at three scales, relative to the grain or the contrast."""
    grain = abs(film - blur(film, 3))
    noise = blur(grain, 33) + 0.3 * blur(grain, 97) + MIN_GRAIN
    fine, medium, coarse = (film - blur(film, side) for side in BACKGROUND_FILTERS)
    contrast = blur(abs(coarse), max(BACKGROUND_FILTERS)) + noise
    return [
        _compress(fine, 0.5 * contrast if overview else 10 * noise),
        _compress(medium, 24 * noise),
        _compress(coarse, 3 * contrast),
    ]


def _box_blur(film: FloatArray, side: int) -> FloatArray:
    return cv2.blur(film, (side, side), borderType=cv2.BORDER_REPLICATE)


def network_input(film: FloatArray, overview: bool) -> ImageBGR:
    """The network's input for a film: BGRA bytes, padded to its stride."""
    channels = [cv2.convertScaleAbs(plane) for plane in planes(film, _box_blur, overview)]
    below, right = (-length % STRIDE for length in film.shape)
    merged = cv2.merge([*channels, channels[0]])
    return cv2.copyMakeBorder(merged, 0, below, 0, right, cv2.BORDER_CONSTANT, value=[NEUTRAL] * 4)


def maps(forward: Forward, film: FloatArray, overview: bool = False) -> FloatArray:
    """Runs the network. Gives channels x rows x columns, for the cells that cover `film`."""
    rows, columns = (math.ceil(length / CELL) for length in film.shape)
    return forward(network_input(film, overview))[:, :rows, :columns]


def probability(logits: FloatArray) -> FloatArray:
    return 1 / (1 + np.exp(-np.maximum(logits, -30)))
