"""A plate of any size, made from one texture, whose grain is nowhere the same twice.

A real wall does not repeat, and a resumed survey relies on that to recognise its place.
"""

from __future__ import annotations

import itertools
from functools import lru_cache

import cv2
import numpy as np

from weldcrawler.arrays import Image

GRAIN = 48  # pixels. Finer detail differs from tile to tile; what is coarser hides their joints.
KNOTS, WOBBLE = 12, 12  # along a tile's side, and the pixels by which the grain is pushed at each


class EndlessPlate:
    def __init__(self, texture: Image) -> None:
        """`texture` is square, and repeats without a joint."""
        self._side = len(texture)
        padded = cv2.copyMakeBorder(texture, GRAIN, GRAIN, GRAIN, GRAIN, cv2.BORDER_WRAP)
        self._coarse = cv2.blur(padded, (GRAIN, GRAIN))[GRAIN:-GRAIN, GRAIN:-GRAIN]
        self._grain = cv2.addWeighted(texture, 1, self._coarse, -1, 128)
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
        """The grain is shifted and bent at random, so that no two tiles have a view in common."""
        rng = np.random.default_rng([down % 2**32, across % 2**32])
        pushes = rng.normal(rng.uniform(0, self._side, 2), WOBBLE, (KNOTS, KNOTS, 2))
        field = cv2.resize(pushes.astype(np.float32), (self._side, self._side))
        own = np.arange(self._side, dtype=np.float32)
        columns = field[..., 0] + own
        rows = field[..., 1] + own[:, None]
        grain = cv2.remap(self._grain, columns, rows, cv2.INTER_NEAREST, None, cv2.BORDER_WRAP)
        return cv2.addWeighted(self._coarse, 1, grain, 1, -128)
