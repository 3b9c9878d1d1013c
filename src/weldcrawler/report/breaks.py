"""Where a weld's bead stops short: breaks within a weld, and ends on open plate."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from weldcrawler.core.seam_map import SeamMap, pairs
from weldcrawler.findings.neighbours import least, near
from weldcrawler.findings.weld_layout import NamedWeld, WeldLayout

LONGEST = 1.0  # m between two ends that can be the sides of one break
AT_END = 0.03  # m within which two places are the same end
IN_LINE = 0.95  # the least cosine between a break and the weld on either side of it


class End(NamedTuple):
    weld: str
    distance: float
    place: complex
    outward: complex  # the direction in which the weld would go on

    def record(self) -> dict[str, Any]:
        distance = round(self.distance, 4)
        return {"weld": self.weld, "distance_m": distance, "place": pairs(self.place)}


class Break(NamedTuple):
    """No bead was seen here. It is within one weld of the map, or between two that are in line."""

    weld: str
    start: float
    length: float
    ends: tuple[complex, complex]
    resumes_as: str  # the name of the weld after it

    def record(self) -> dict[str, Any]:
        return {
            "weld": self.weld,
            "from_m": round(self.start, 4),
            "to_m": round(self.start + self.length, 4),
            "length_m": round(self.length, 4),
            "resumes_as": self.resumes_as,
            "points": pairs(self.ends),
        }


def _ends(weld: NamedWeld) -> tuple[End, End]:
    start, end = weld.distances[[0, -1]].tolist()
    return (
        End(weld.name, start, complex(weld.points[0]), -complex(weld.direction(start))),
        End(weld.name, end, complex(weld.points[-1]), complex(weld.direction(end))),
    )


def _crossed(seams: SeamMap, layout: WeldLayout) -> list[Break]:
    """Those that the robot crossed, so that its map runs on through them."""
    gaps = [each.points[[0, -1]] for each in seams.skipped if each.is_break]
    located = layout.locate(np.array([gap.mean() for gap in gaps]), 2 * AT_END)
    breaks = []
    for (one, other), weld, middle, _ in zip(gaps, *located, strict=True):
        if weld >= 0:
            name, length = layout.welds[weld].name, float(abs(other - one))
            breaks.append(Break(name, float(middle) - length / 2, length, (one, other), name))
    return breaks


def breaks_and_open_ends(seams: SeamMap, layout: WeldLayout) -> tuple[list[Break], list[End]]:
    """An open end meets no other weld and faces none, so it may be one side of a break."""
    site = layout.site
    ends = [end for weld in layout.welds if not weld.closed for end in _ends(weld)]
    places = np.array([end.place for end in ends], complex)
    outward = np.array([end.outward for end in ends], complex)
    bare = np.array([each.place for each in seams.junctions if each.kind == "end"], complex)
    is_open = np.isin(np.arange(len(ends)), near(places, bare, AT_END, site)[0])

    before, after = near(places, places, LONGEST, site)
    across = site.nearest(places[after] - places[before])
    facing = (before % 2 > after % 2) & (is_open[before] | is_open[after])  # odd is the high end
    for side in (outward[before], -outward[after]):
        facing &= (across / side).real > IN_LINE * np.abs(across)
    before, after, across = before[facing], after[facing], across[facing]

    breaks = _crossed(seams, layout)
    for pair in least(before, np.abs(across)):
        end = ends[before[pair]]
        gap = complex(across[pair])
        sides = end.place, end.place + gap
        breaks.append(Break(end.weld, end.distance, abs(gap), sides, ends[after[pair]].weld))
        is_open[[before[pair], after[pair]]] = False
    return sorted(breaks, key=lambda each: each[:2]), [ends[n] for n in np.flatnonzero(is_open)]
