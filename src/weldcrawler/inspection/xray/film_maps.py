"""What the film network is shown of a radiograph, and what the channels of its answer mean.

A view is the same whatever the film's gain and offset. Training makes views with the same
functions, on tensors.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from weldcrawler.core.arrays import Floats, Image
from weldcrawler.inspection.boxes import NEUTRAL, STRIDE, Forward

CELL = 4  # pixels of a view for each value of a map
# Logits of "this is weld" and of "thick metal is bright here"; then a round flaw's box, as the
# offset of its middle in cells and the logarithm of its sides in BOX_UNIT; then each class's logit
WELD, BRIGHT, BOX, FIRST_CLASS = 0, 1, slice(2, 6), 6
BOX_UNIT = 12
FINE, MEDIUM, COARSE = 13, 45, 161  # box filters that take out the background
LEAST_GRAIN = 3e-5  # of the range of a film's values, which is about 1

Blur = Callable[[Any, int], Any]  # the mean over a square of that side


def _squeezed(detail: Any, unit: Any) -> Any:
    """As bytes. Faint detail keeps its levels, and strong detail is never cut off."""
    return NEUTRAL + 127 * detail / (abs(detail) + unit)


def planes(film: Any, blur: Blur, overview: bool) -> list[Any]:
    """Detail at three scales: against the grain nearby, or against the weld's own contrast."""
    grain = abs(film - blur(film, 3))
    noise = blur(grain, 33) + 0.3 * blur(grain, 97) + LEAST_GRAIN
    fine, medium, coarse = (film - blur(film, side) for side in (FINE, MEDIUM, COARSE))
    contrast = blur(abs(coarse), COARSE) + noise
    return [
        _squeezed(fine, 0.5 * contrast if overview else 10 * noise),
        _squeezed(medium, 24 * noise),
        _squeezed(coarse, 3 * contrast),
    ]


def _box_blur(film: Floats, side: int) -> Floats:
    return cv2.blur(film, (side, side), borderType=cv2.BORDER_REPLICATE)


def view(film: Floats, overview: bool) -> Image:
    """BGRA bytes, padded to the network's stride."""
    channels = [cv2.convertScaleAbs(plane) for plane in planes(film, _box_blur, overview)]
    below, right = (-length % STRIDE for length in film.shape)
    merged = cv2.merge([*channels, channels[0]])
    return cv2.copyMakeBorder(merged, 0, below, 0, right, cv2.BORDER_CONSTANT, value=[NEUTRAL] * 4)


def maps(forward: Forward, film: Floats, overview: bool = False) -> Floats:
    """Channels x rows x columns of the cells that cover `film`."""
    rows, columns = (-(-length // CELL) for length in film.shape)
    return forward(view(film, overview))[:, :rows, :columns]


def probability(logits: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.maximum(logits, -30)))
