"""Stitches each weld's picture from the record's strips, to scale."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR, IntArray, Mask, Points
from weldcrawler.findings.neighbours import pairs_within
from weldcrawler.findings.pictures import encode_picture
from weldcrawler.findings.weld_layout import NamedWeld, WeldLayout
from weldcrawler.record.store import RunRecord
from weldcrawler.record.stored_strips import StoredStrip, pass_numbers, read_picture, read_strips

MIN_WIDTH = 0.048  # m of wall across the picture
MAX_WIDTH = 0.08
PIXEL_SIZE = 0.0005  # m; a printed row shows no finer detail
ROW_PIXELS = 1000  # along a full row
CELL = 8  # pixels between those that are worked out exactly
MAX_FULL_SCALE_LENGTH = 150  # m of weld in all. With more, the pictures have half the scale.
REACH = 0.17  # m from a strip's middle to its furthest corner
BLANK = 235  # the grey level where no strip shows the wall


class StripRow(NamedTuple):
    """One row of a weld's picture. The figures are distances along the weld."""

    start: float  # of the whole row, which the weld may not fill
    low: float
    high: float
    jpeg: bytes | None


class WeldPictures:
    """Makes the pictures of a run's welds."""

    def __init__(self, store: RunRecord, layout: WeldLayout) -> None:
        self._store = store
        self._site = layout.site
        half_scale = sum(weld.length for weld in layout.welds) > MAX_FULL_SCALE_LENGTH
        self._pixel_size = 2 * PIXEL_SIZE if half_scale else PIXEL_SIZE
        self.row_length = ROW_PIXELS * self._pixel_size  # m
        self._strips = read_strips(store)
        self._middles = np.array([strip.middle for strip in self._strips], complex)
        narrowest = min((strip.shape.width for strip in self._strips), default=MAX_WIDTH)
        step = CELL * self._pixel_size
        self.width = min(max(narrowest // step * step, MIN_WIDTH), MAX_WIDTH)  # m

    def rows(self, weld: NamedWeld) -> Iterator[StripRow]:
        """A weld's picture, with the distance rising to the right. Rows start at round ones."""
        first, last = weld.distances[[0, -1]]
        length = self.row_length
        bounds = [
            (n * length, max(n * length, first), min((n + 1) * length, last))
            for n in range(math.floor(first / length + 0.01), math.ceil(last / length - 0.01))
        ]
        nearby = self._strips_near(weld, [(low, high) for _, low, high in bounds])
        for (start, low, high), near in zip(bounds, nearby, strict=True):
            picture = self._stitch(weld, low, high, near, self._pixel_size, self.width)
            yield StripRow(start, low, high, None if picture is None else encode_picture(picture))

    def picture(
        self, weld: NamedWeld, low: float, high: float, pixel_size: float, width: float
    ) -> ImageBGR | None:
        """A weld's picture between two distances; None if no strip shows any of it.

        The width must be a whole number of cells.
        """
        (near,) = self._strips_near(weld, [(low, high)])
        return self._stitch(weld, low, high, near, pixel_size, width)

    def _strips_near(self, weld: NamedWeld, spans: list[tuple[float, float]]) -> Iterator[IntArray]:
        """For each span of distances, in rising order, the strips that may show some of it."""
        if not spans:
            return
        along = np.arange(spans[0][0], spans[-1][1] + MAX_WIDTH / 2, MAX_WIDTH / 2)
        point, strip = pairs_within(weld.at(along), self._middles, REACH, self._site)
        for low, high in spans:
            close = np.abs(along[point] - (low + high) / 2) < (high - low + MAX_WIDTH) / 2
            yield np.unique(strip[close])

    def _stitch(
        self,
        weld: NamedWeld,
        low: float,
        high: float,
        near: IntArray,
        pixel_size: float,
        width: float,
    ) -> ImageBGR | None:
        if not len(near):
            return None
        strips = [self._strips[n] for n in near]
        step = CELL * pixel_size
        columns = max(round((high - low) / pixel_size), 1)
        along = low + (np.arange(math.ceil(columns / CELL) + 2) - 0.5) * step
        across = width / 2 - (np.arange(round(width / step) + 2) - 0.5) * step
        directions = weld.direction(along.clip(*weld.distances[[0, -1]]))
        cells = weld.beside(along, across[:, None])
        offsets = self._site.wrap_offset(cells - self._middles[near, None, None])
        coordinates = [strip.shape.locate(at) for strip, at in zip(strips, offsets, strict=True)]
        depths = np.array([*map(StoredStrip.depth_of, strips, offsets, coordinates)])
        # The cells at a picture's rim lie half outside it.
        best = _best_strips(strips, depths + step, directions)
        if best.max() < 0:
            return None
        total: FloatArray = cv2.merge([_cells_to_pixels(best < 0) * BLANK] * 3)
        for n in np.unique(best[best >= 0]):
            used = np.flatnonzero((best == n).any(0))
            part = slice(max(used[0] - 1, 0), used[-1] + 2)
            warped = self._warp(strips[n], coordinates[n][:, part], pixel_size)
            weight = _cells_to_pixels(best[:, part] == n)
            total[:, part.start * CELL : part.stop * CELL] += warped * cv2.merge([weight] * 3)
        return cv2.convertScaleAbs(total[CELL:-CELL, CELL : CELL + columns])

    def _warp(self, strip: StoredStrip, coordinates: Points, pixel_size: float) -> ImageBGR:
        """A strip's picture of the cells at these strip coordinates."""
        image, stored_size = read_picture(self._store, strip, pixel_size)
        if image is None:
            image = np.full((1, 1, 3), BLANK, np.uint8)
        middle = complex(image.shape[1] - 1, image.shape[0] - 1) / 2
        from_middle = (coordinates - strip.shape.length / 2).conj()
        pixels = from_middle / stored_size + middle
        source = _cells_to_pixels(np.dstack([pixels.real, pixels.imag]))
        return cv2.remap(image, source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _best_strips(strips: list[StoredStrip], depths: FloatArray, directions: Points) -> IntArray:
    """For each cell, the strip that has its column furthest from its edges, or -1.

    Passes disagree a little on where things are, so the one that shows most is used first. A strip
    of a crossing weld is used last.
    """
    passes = pass_numbers(strips)
    shown = depths > 0
    cells_shown = [shown[passes == n].any(0).sum() for n in range(passes[-1] + 1)]
    rank = np.argsort(np.argsort(cells_shown))[passes, None]
    headings = np.array(
        [strip.shape.centerline[-1] - strip.shape.centerline[0] for strip in strips]
    )
    is_along = np.abs(np.cos(np.angle(headings[:, None] / directions))) > 0.7
    merit = 1 + rank + len(strips) * is_along + depths.max(1)
    return np.where(shown.any(0), np.where(shown, merit[:, None], 0).argmax(0), -1)


def _cells_to_pixels(cells: FloatArray | Mask) -> FloatArray:
    return cv2.resize(cells.astype(np.float32), None, fx=CELL, fy=CELL)
