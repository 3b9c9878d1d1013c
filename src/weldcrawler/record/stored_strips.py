"""Reads the weld strips in a run's record. A record of format 1 has patches in their place."""

from __future__ import annotations

import cmath
from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR, IntArray, Points, Polyline
from weldcrawler.core.weld_strip import PIXEL_SIZE, WeldStrip
from weldcrawler.findings.footprint import distance_inside
from weldcrawler.findings.recorded import Row, stored_points
from weldcrawler.record.store import RunRecord

STRIP_REACH = 0.2  # m from a strip's middle, within which all of it lies
MAX_PASS_GAP = 5.0  # s between two strips of one pass
READ_MODES = {1: cv2.IMREAD_COLOR, 2: cv2.IMREAD_REDUCED_COLOR_2, 4: cv2.IMREAD_REDUCED_COLOR_4}

# A patch is a frame as if seen from straight above, with the robot heading to the right.
PATCH_PIXEL_SIZE = 0.0005  # m
PATCH_SIDE = 0.22  # m at the most; its picture has the same middle


class StoredStrip(NamedTuple):
    """A strip in the record. Its picture is read only when it is needed."""

    t: float
    number: int | None  # among its frame's strips; None for a patch
    middle: complex  # on the map
    shape: WeldStrip  # with no picture, and with places relative to `middle`
    picture: int  # for `RunRecord.picture`
    pixel_size: float = PIXEL_SIZE
    outline: Polyline | None = None  # of what a patch's frame showed, relative to `middle`

    def depth_of(self, offsets: Points, coordinates: Points) -> FloatArray:
        """How far inside the picture each place is, given from `middle` and in the strip."""
        depth = self.shape.depth_of(coordinates)
        if self.outline is None:
            return depth
        return np.minimum(depth, distance_inside(self.outline, offsets))


def read_picture(
    store: RunRecord, strip: StoredStrip, pixel_size: float
) -> tuple[ImageBGR | None, float]:
    """A strip's picture, reduced as far as `pixel_size` allows, and the size of its pixels.

    The picture is None if it is damaged.
    """
    fitting = (n for n in READ_MODES if n * strip.pixel_size <= 1.01 * pixel_size)
    reduction = max(fitting, default=1)
    stored = np.frombuffer(store.picture(strip.picture) or b"?", np.uint8)
    return cv2.imdecode(stored, READ_MODES[reduction]), reduction * strip.pixel_size


def pass_numbers(strips: list[StoredStrip]) -> IntArray:
    """For strips of one place, in the order of time, which pass over it took each."""
    return np.r_[0, np.cumsum(np.diff([strip.t for strip in strips]) > MAX_PASS_GAP)]


def _from_strip(row: Row, middle: complex) -> StoredStrip:
    lengths = (row[name] for name in ("length", "width", "bead_width", "resolution"))
    shape = WeldStrip(b"", stored_points(row["centerline"]), *lengths)
    return StoredStrip(row["t"], row["number"], middle, shape, row["picture"])


def _from_patch(row: Row, middle: complex) -> StoredStrip:
    line = cmath.rect(PATCH_SIDE / 2, row["heading"]) * np.array([-1, 1])
    shape = WeldStrip(b"", line, PATCH_SIDE, PATCH_SIDE, 0, PATCH_PIXEL_SIZE)
    outline = stored_points(row["outline"])
    return StoredStrip(row["t"], None, middle, shape, row["picture"], PATCH_PIXEL_SIZE, outline)


def read_strips(store: RunRecord) -> list[StoredStrip]:
    """All strips, in the order in which they were taken."""
    strips: list[StoredStrip] = []
    for table, read in (("patches", _from_patch), ("strips", _from_strip)):
        rows = store.rows(f"SELECT * FROM {table} ORDER BY t") if store.has_table(table) else []
        strips += map(read, rows, store.places(rows).tolist())
    return strips
