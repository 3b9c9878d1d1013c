"""Each weld's picture: stitched from the record's patches, straightened and to scale."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import Floats, Image
from weldcrawler.findings.footprint import PATCH_PIXEL, PATCH_REACH, inset
from weldcrawler.findings.neighbours import near
from weldcrawler.findings.pictures import jpeg
from weldcrawler.findings.weld_layout import NamedWeld, WeldLayout
from weldcrawler.record.store import RunRecord

WIDTH = 0.08  # m of wall across the picture
COLUMNS, CELL = 1000, 8  # pixels in a full row, and between those that are worked out exactly
LONG = 150  # m of weld in all, from which the pictures have half the scale
PASS = 5.0  # s between patches of different passes
BLANK = 235


class Row(NamedTuple):
    start: float  # of the whole row, which the weld may not fill
    low: float
    high: float
    jpeg: bytes | None


class Strips:
    def __init__(self, store: RunRecord, layout: WeldLayout) -> None:
        self._store, self._site = store, layout.site
        self._shrink = 2 if sum(weld.length for weld in layout.welds) > LONG else 1
        self._pixel = PATCH_PIXEL * self._shrink
        self.span = COLUMNS * self._pixel  # m in a row
        self._rows = rows = store.rows("SELECT * FROM patches ORDER BY t")
        self._middles, self._times = store.places(rows), np.array([row["t"] for row in rows])
        self._turns = np.exp(-1j * np.array([row["heading"] for row in rows]))
        self._outlines = np.array([np.frombuffer(row["outline"], np.complex64) for row in rows])

    def of(self, weld: NamedWeld) -> Iterator[Row]:
        """From left to right with rising distance. Rows start at round distances."""
        first, last = weld.distances[[0, -1]]
        along = np.arange(first, last + WIDTH / 2, WIDTH / 2)
        point, patch = near(weld.at(along), self._middles, 1.5 * PATCH_REACH, self._site)
        for n in range(math.floor(first / self.span + 0.01), math.ceil(last / self.span - 0.01)):
            low, high = max(n * self.span, first), min((n + 1) * self.span, last)
            close = np.abs(along[point] - (low + high) / 2) < (high - low + WIDTH) / 2
            picture = self._stitched(weld, low, high, np.unique(patch[close]))
            yield Row(n * self.span, low, high, None if picture is None else jpeg(picture))

    def _stitched(self, weld: NamedWeld, low: float, high: float, patches: Floats) -> Image | None:
        step, columns = CELL * self._pixel, max(round((high - low) / self._pixel), 1)
        along = low + (np.arange(math.ceil(columns / CELL) + 2) - 0.5) * step
        across = WIDTH / 2 - (np.arange(round(WIDTH / step) + 2) - 0.5) * step
        on = along.clip(*weld.distances[[0, -1]])
        places = weld.at(on) + weld.direction(on) * (along - on + 1j * across[:, None])
        away = self._site.nearest(places - self._middles[patches, None, None]).astype(np.complex64)
        if not len(patches) or (best := self._best(patches, away)).max() < 0:
            return None
        total: Floats = cv2.merge([_fine(best < 0) * BLANK] * 3)
        for n in np.unique(best[best >= 0]):
            used = np.flatnonzero((best == n).any(0))
            part = slice(max(used[0] - 1, 0), used[-1] + 2)
            seen, weight = self._warped(patches[n], away[n, :, part]), _fine(best[:, part] == n)
            total[:, part.start * CELL : part.stop * CELL] += seen * cv2.merge([weight] * 3)
        return cv2.convertScaleAbs(total[CELL:-CELL, CELL : CELL + columns])

    def _best(self, patches: Floats, away: Floats) -> Floats:
        """For each cell, the patch that has it furthest from its edges, or -1.

        Passes disagree a little on where things are, so the one that shows most is used first.
        """
        own = away * self._turns[patches, None, None]
        room = PATCH_REACH - np.maximum(np.abs(own.real), np.abs(own.imag))
        room = np.minimum(room, inset(self._outlines[patches, None, None], away))
        turned = np.abs(np.diff(self._turns[patches])) > 0.7
        passes = np.r_[0, np.cumsum((np.diff(self._times[patches]) > PASS) | turned)]
        shown = [(room[passes == n] > 0).any(0).sum() for n in range(passes[-1] + 1)]
        rank = np.argsort(np.argsort(shown))[passes, None, None]
        return np.where(room.max(0) > 0, np.where(room > 0, rank + room, -1).argmax(0), -1)

    def _warped(self, patch: Any, away: Floats) -> Image:
        data = np.frombuffer(self._store.picture(self._rows[patch]["picture"]) or b"?", np.uint8)
        image = cv2.imdecode(data, (cv2.IMREAD_COLOR, cv2.IMREAD_REDUCED_COLOR_2)[self._shrink - 1])
        image = np.full((1, 1, 3), BLANK, np.uint8) if image is None else image
        middle = complex(image.shape[1] - 1, image.shape[0] - 1) / 2
        pixels = (away * self._turns[patch]).conj() / self._pixel + middle
        where = _fine(np.dstack([pixels.real, pixels.imag]))
        return cv2.remap(image, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _fine(cells: Floats) -> Floats:
    return cv2.resize(cells.astype(np.float32), None, fx=CELL, fy=CELL)
