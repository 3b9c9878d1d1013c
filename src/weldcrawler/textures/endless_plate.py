"""A plate of any size, made from one texture, whose grain is nowhere the same twice.

A real wall does not repeat, and a resumed survey relies on that to recognise its place.
"""

from __future__ import annotations

import itertools
from functools import lru_cache

import cv2
import numpy as np

from weldcrawler.core.arrays import ImageBGR

GRAIN_SIZE = 96  # pixels. Finer detail differs from tile to tile; coarser hides their joints.
GRAIN_LAYERS = 3  # so that no place in one tile correlates by much over a third with any in another


class EndlessPlate:
    """Tiles a texture without end, and gives each tile a fine grain of its own."""

    def __init__(self, texture: ImageBGR) -> None:
        """`texture` is square, and repeats without a joint."""
        self._side = len(texture)
        pad = GRAIN_SIZE
        padded = cv2.copyMakeBorder(texture, pad, pad, pad, pad, cv2.BORDER_WRAP)
        self._coarse = cv2.blur(padded, (GRAIN_SIZE, GRAIN_SIZE))[pad:-pad, pad:-pad]
        self._grain = texture.astype(np.int16) - self._coarse
        self._cached_tile = lru_cache(12)(self._make_tile)

    def window(self, column: int, row: int, side: int) -> ImageBGR:
        """Returns the square of `side` pixels whose first pixel is at `column` and `row`."""
        tile_rows = range(row // self._side, (row + side - 1) // self._side + 1)
        tile_columns = range(column // self._side, (column + side - 1) // self._side + 1)
        square = np.empty((side, side, 3), np.uint8)
        for tile_row, tile_column in itertools.product(tile_rows, tile_columns):
            top = tile_row * self._side - row
            left = tile_column * self._side - column
            tile = self._cached_tile(tile_row, tile_column)
            part = tile[max(-top, 0) : side - top, max(-left, 0) : side - left]
            square[max(top, 0) :, max(left, 0) :][: part.shape[0], : part.shape[1]] = part
        return square

    def _make_tile(self, tile_row: int, tile_column: int) -> ImageBGR:
        """Returns a tile whose grain is the sum of randomly shifted copies of the texture's."""
        rng = np.random.default_rng([tile_row % 2**32, tile_column % 2**32])
        shifts = rng.integers(self._side, size=(GRAIN_LAYERS, 2))
        grain = np.asarray(sum(np.roll(self._grain, shift, (0, 1)) for shift in shifts))
        return cv2.addWeighted(self._coarse, 1, grain, GRAIN_LAYERS**-0.5, 0, dtype=cv2.CV_8U)
