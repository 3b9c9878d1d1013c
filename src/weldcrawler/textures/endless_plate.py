"""A plate of any size, made from one texture, whose grain is nowhere the same twice.

A real wall does not repeat, and a resumed survey relies on that to recognise its place.
"""

from __future__ import annotations

import itertools
from functools import lru_cache

import cv2
import numpy as np

from weldcrawler.core.arrays import Image

GRAIN = 96  # pixels. Finer detail differs from tile to tile; what is coarser hides their joints.
LAYERS = 3  # so that no place in one tile correlates by much over a third with any in another


class EndlessPlate:
    def __init__(self, texture: Image) -> None:
        """`texture` is square, and repeats without a joint."""
        self._side = len(texture)
        padded = cv2.copyMakeBorder(texture, GRAIN, GRAIN, GRAIN, GRAIN, cv2.BORDER_WRAP)
        self._coarse = cv2.blur(padded, (GRAIN, GRAIN))[GRAIN:-GRAIN, GRAIN:-GRAIN]
        self._grain = texture.astype(np.int16) - self._coarse
        self._tile = lru_cache(12)(self._make_tile)

    def window(self, column: int, row: int, side: int) -> Image:
        """The square whose first pixel is the one given."""
        spans = (range(at // self._side, (at + side - 1) // self._side + 1) for at in (row, column))
        square = np.empty((side, side, 3), np.uint8)
        for down, across in itertools.product(*spans):
            top = down * self._side - row
            left = across * self._side - column
            part = self._tile(down, across)[max(-top, 0) : side - top, max(-left, 0) : side - left]
            square[max(top, 0) :, max(left, 0) :][: part.shape[0], : part.shape[1]] = part
        return square

    def _make_tile(self, down: int, across: int) -> Image:
        """Its grain is the sum of randomly shifted copies of the texture's."""
        rng = np.random.default_rng([down % 2**32, across % 2**32])
        shifts = rng.integers(self._side, size=(LAYERS, 2))
        grain = sum(np.roll(self._grain, shift, (0, 1)) for shift in shifts)
        return cv2.addWeighted(self._coarse, 1, np.asarray(grain), LAYERS**-0.5, 0, dtype=cv2.CV_8U)
