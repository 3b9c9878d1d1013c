"""Stitches each weld's picture from the record's patches, straightened and to scale."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR, IntArray, Mask, Points
from weldcrawler.findings.footprint import PATCH_HALF_SIDE, PATCH_PIXEL_SIZE, distance_inside
from weldcrawler.findings.neighbours import pairs_within
from weldcrawler.findings.pictures import encode_picture
from weldcrawler.findings.recorded import column, stored_points
from weldcrawler.findings.weld_layout import NamedWeld, WeldLayout
from weldcrawler.record.store import RunRecord

STRIP_WIDTH = 0.08  # m of wall across the picture
ROW_PIXELS = 1000  # along a full row
CELL = 8  # pixels between those that are worked out exactly
MAX_FULL_SCALE_LENGTH = 150  # m of weld in all. With more, the pictures have half the scale.
MAX_PASS_GAP = 5.0  # s between two patches of one pass
MAX_PASS_TURN = 0.7  # between their unit headings: about 40 degrees
BLANK = 235  # the grey level where no patch shows the wall


class StripRow(NamedTuple):
    """One row of a weld's picture. The figures are distances along the weld."""

    start: float  # of the whole row, which the weld may not fill
    low: float
    high: float
    jpeg: bytes | None


class WeldStrips:
    """Makes the pictures of a run's welds."""

    def __init__(self, store: RunRecord, layout: WeldLayout) -> None:
        self._store = store
        self._site = layout.site
        half_scale = sum(weld.length for weld in layout.welds) > MAX_FULL_SCALE_LENGTH
        self._pixel_size = 2 * PATCH_PIXEL_SIZE if half_scale else PATCH_PIXEL_SIZE
        self._read_mode = cv2.IMREAD_REDUCED_COLOR_2 if half_scale else cv2.IMREAD_COLOR
        self.row_length = ROW_PIXELS * self._pixel_size  # m

        patches = store.rows("SELECT * FROM patches ORDER BY t")
        self._pictures = [patch["picture"] for patch in patches]
        self._middles = store.places(patches)
        self._times = column(patches, "t")
        self._rotations = np.exp(-1j * column(patches, "heading"))  # from the map to each patch
        self._outlines = np.array([stored_points(patch["outline"]) for patch in patches])

    def rows(self, weld: NamedWeld) -> Iterator[StripRow]:
        """A weld's picture, with the distance rising to the right. Rows start at round ones."""
        first, last = weld.distances[[0, -1]]
        along = np.arange(first, last + STRIP_WIDTH / 2, STRIP_WIDTH / 2)
        point, patch = pairs_within(
            weld.at(along), self._middles, 1.5 * PATCH_HALF_SIDE, self._site
        )
        length = self.row_length
        for n in range(math.floor(first / length + 0.01), math.ceil(last / length - 0.01)):
            low = max(n * length, first)
            high = min((n + 1) * length, last)
            close = np.abs(along[point] - (low + high) / 2) < (high - low + STRIP_WIDTH) / 2
            picture = self._stitch(weld, low, high, np.unique(patch[close]))
            yield StripRow(
                n * length, low, high, None if picture is None else encode_picture(picture)
            )

    def _stitch(
        self, weld: NamedWeld, low: float, high: float, patches: IntArray
    ) -> ImageBGR | None:
        """The picture between two distances; None if no patch shows any of it."""
        if not len(patches):
            return None
        step = CELL * self._pixel_size
        columns = max(round((high - low) / self._pixel_size), 1)
        along = low + (np.arange(math.ceil(columns / CELL) + 2) - 0.5) * step
        across = STRIP_WIDTH / 2 - (np.arange(round(STRIP_WIDTH / step) + 2) - 0.5) * step
        on_weld = along.clip(*weld.distances[[0, -1]])
        cells = weld.at(on_weld) + weld.direction(on_weld) * (
            along - on_weld + 1j * across[:, None]
        )
        offsets = self._site.wrap_offset(cells - self._middles[patches, None, None]).astype(
            np.complex64
        )
        best = self._best_patches(patches, offsets)
        if best.max() < 0:
            return None
        total: FloatArray = cv2.merge([_cells_to_pixels(best < 0) * BLANK] * 3)
        for n in np.unique(best[best >= 0]):
            used = np.flatnonzero((best == n).any(0))
            part = slice(max(used[0] - 1, 0), used[-1] + 2)
            warped = self._warp(patches[n], offsets[n, :, part])
            weight = _cells_to_pixels(best[:, part] == n)
            total[:, part.start * CELL : part.stop * CELL] += warped * cv2.merge([weight] * 3)
        return cv2.convertScaleAbs(total[CELL:-CELL, CELL : CELL + columns])

    def _best_patches(self, patches: IntArray, offsets: Points) -> IntArray:
        """For each cell, the patch that has it furthest from its edges, or -1.

        Passes disagree a little on where things are, so the one that shows most is used first.
        """
        in_patch = offsets * self._rotations[patches, None, None]
        inside = PATCH_HALF_SIDE - np.maximum(np.abs(in_patch.real), np.abs(in_patch.imag))
        inside = np.minimum(inside, distance_inside(self._outlines[patches, None, None], offsets))
        turned = np.abs(np.diff(self._rotations[patches])) > MAX_PASS_TURN
        passes = np.r_[0, np.cumsum((np.diff(self._times[patches]) > MAX_PASS_GAP) | turned)]
        cells_shown = [(inside[passes == n] > 0).any(0).sum() for n in range(passes[-1] + 1)]
        rank = np.argsort(np.argsort(cells_shown))[passes, None, None]
        return np.where(inside.max(0) > 0, np.where(inside > 0, rank + inside, -1).argmax(0), -1)

    def _warp(self, patch: int, offsets: Points) -> ImageBGR:
        """A patch's picture of the cells at these offsets from its middle."""
        stored = self._store.picture(self._pictures[patch])
        image = cv2.imdecode(np.frombuffer(stored, np.uint8), self._read_mode) if stored else None
        if image is None:
            image = np.full((1, 1, 3), BLANK, np.uint8)
        middle = complex(image.shape[1] - 1, image.shape[0] - 1) / 2
        pixels = (offsets * self._rotations[patch]).conj() / self._pixel_size + middle
        source = _cells_to_pixels(np.dstack([pixels.real, pixels.imag]))
        return cv2.remap(image, source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _cells_to_pixels(cells: FloatArray | Mask) -> FloatArray:
    return cv2.resize(cells.astype(np.float32), None, fx=CELL, fy=CELL)
