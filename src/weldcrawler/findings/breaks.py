"""Finds where a weld's bead stops short: breaks within a weld, and ends on open plate."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from weldcrawler.core.seam_map import SeamMap, pairs
from weldcrawler.findings.neighbours import argmin_by_group, pairs_within
from weldcrawler.findings.weld_layout import NamedWeld, WeldLayout

MAX_BREAK_LENGTH = 1.0  # m between two ends that can be the sides of one break
END_TOLERANCE = 0.03  # m within which two places are the same end
MIN_ALIGNMENT = 0.95  # the cosine between a break and the weld on either side of it


class WeldEnd(NamedTuple):
    """One end of a weld that is not closed."""

    weld: str
    distance: float
    place: complex
    outward: complex  # the direction in which the weld would go on

    def record(self) -> dict[str, Any]:
        """The end as JSON."""
        distance = round(self.distance, 4)
        return {"weld": self.weld, "distance_m": distance, "place": pairs(self.place)}


class Break(NamedTuple):
    """A stretch with no bead: within one weld of the map, or between two that are in line."""

    weld: str
    start: float
    length: float
    ends: tuple[complex, complex]
    resumes_as: str  # the name of the weld after it

    def record(self) -> dict[str, Any]:
        """The break as JSON."""
        return {
            "weld": self.weld,
            "from_m": round(self.start, 4),
            "to_m": round(self.start + self.length, 4),
            "length_m": round(self.length, 4),
            "resumes_as": self.resumes_as,
            "points": pairs(self.ends),
        }


def _ends(weld: NamedWeld) -> tuple[WeldEnd, WeldEnd]:
    """The end of low distance, and then that of high."""
    low, high = weld.distances[[0, -1]].tolist()
    return (
        WeldEnd(weld.name, low, complex(weld.points[0]), -complex(weld.direction(low))),
        WeldEnd(weld.name, high, complex(weld.points[-1]), complex(weld.direction(high))),
    )


def _crossed_breaks(seams: SeamMap, layout: WeldLayout) -> list[Break]:
    """The breaks that the robot crossed, so that one weld of its map runs on through each."""
    gaps = [skipped.points[[0, -1]] for skipped in seams.skipped if skipped.is_break]
    located = layout.locate(np.array([gap.mean() for gap in gaps]), 2 * END_TOLERANCE)
    breaks = []
    for (one, other), weld, middle in zip(gaps, located.weld, located.distance, strict=True):
        if weld >= 0:
            name = layout.name_of(weld)
            length = float(abs(other - one))
            breaks.append(Break(name, float(middle) - length / 2, length, (one, other), name))
    return breaks


def breaks_and_open_ends(seams: SeamMap, layout: WeldLayout) -> tuple[list[Break], list[WeldEnd]]:
    """All breaks, and the ends that meet no other weld and face none.

    Such an open end may be one side of a break whose other side the robot did not see.
    """
    site = layout.site
    ends = [end for weld in layout.welds if not weld.closed for end in _ends(weld)]
    places = np.array([end.place for end in ends], complex)
    outward = np.array([end.outward for end in ends], complex)
    is_high = np.arange(len(ends)) % 2 == 1
    dead_ends = np.array([each.place for each in seams.junctions if each.kind == "end"], complex)
    at_dead_end, _ = pairs_within(places, dead_ends, END_TOLERANCE, site)
    is_open = np.isin(np.arange(len(ends)), at_dead_end)

    before, after = pairs_within(places, places, MAX_BREAK_LENGTH, site)
    gaps = site.wrap_offset(places[after] - places[before])
    facing = is_high[before] & ~is_high[after] & (is_open[before] | is_open[after])
    for direction in (outward[before], -outward[after]):
        facing &= (gaps / direction).real > MIN_ALIGNMENT * np.abs(gaps)
    before = before[facing]
    after = after[facing]
    gaps = gaps[facing]

    breaks = _crossed_breaks(seams, layout)
    for pair in argmin_by_group(before, np.abs(gaps)):
        end = ends[before[pair]]
        gap = complex(gaps[pair])
        sides = end.place, end.place + gap
        breaks.append(Break(end.weld, end.distance, abs(gap), sides, ends[after[pair]].weld))
        is_open[[before[pair], after[pair]]] = False
    breaks.sort(key=lambda each: (each.weld, each.start))
    return breaks, [ends[n] for n in np.flatnonzero(is_open)]
