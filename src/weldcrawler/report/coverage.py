"""For each method, the stretches of weld that it inspected, and the reason for every other."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from weldcrawler.core.arrays import Flags, Floats
from weldcrawler.core.polylines import distances
from weldcrawler.core.seam_map import NO_BEAD, Skipped, pairs
from weldcrawler.core.states import Verdict
from weldcrawler.findings.neighbours import near
from weldcrawler.findings.weld_layout import NamedWeld, WeldLayout, resampled
from weldcrawler.record.attachments import Attachment
from weldcrawler.record.store import RunRecord
from weldcrawler.report.breaks import Break
from weldcrawler.report.sight import MARGIN, CameraCoverage

CELL = 0.005  # m of weld that is inspected or not as a whole
SAME = 0.03  # m within which a skipped stretch is a weld of the map
MOST_DOUBT = 0.05  # m by which a stretch is shortened for the uncertainty of its ends
UNATTACHED = "no result of this method covers it"


@dataclass(frozen=True)
class Stretch:
    weld: str  # empty for seam that is only thought to be there
    start: float
    end: float
    points: Floats
    reason: str  # why it was not inspected; empty if it was

    @property
    def length(self) -> float:
        return self.end - self.start

    def record(self) -> dict[str, Any]:
        start, end = (round(d, 4) if self.weld else None for d in (self.start, self.end))
        span = {"weld": self.weld, "from_m": start, "to_m": end, "length_m": round(self.length, 4)}
        return (
            span | ({"reason": self.reason} if self.reason else {}) | {"points": pairs(self.points)}
        )


@dataclass(frozen=True)
class Coverage:
    stretches: list[Stretch]
    flaw: float | None = None  # the smallest that shows everywhere in what was inspected

    @property
    def covered(self) -> list[Stretch]:
        return [stretch for stretch in self.stretches if not stretch.reason]

    @property
    def missed(self) -> list[Stretch]:
        return [stretch for stretch in self.stretches if stretch.reason]

    def figures(self) -> dict[str, Any]:
        """Of the welds on the map. How far unmapped seam runs is not known, so it is counted."""
        mapped = [stretch for stretch in self.stretches if stretch.weld]
        covered, total = (sum(s.length for s in some) for some in (self.covered, mapped))
        return {
            "covered_m": round(covered, 4),
            "total_m": round(total, 4),
            "share": math.floor(covered / (total or 1) * 1000 + 1e-6) / 1000,  # never rounded up
            "unmapped": len(self.stretches) - len(mapped),
            "smallest_flaw_mm": self.flaw and math.ceil(self.flaw * 1e4) / 10,
        }

    def record(self) -> dict[str, Any]:
        lists = {"covered": self.covered, "not_inspected": self.missed}
        return self.figures() | {name: [s.record() for s in some] for name, some in lists.items()}


def _edges(weld: NamedWeld) -> Floats:
    return np.linspace(weld.distances[0], weld.distances[-1], math.ceil(weld.length / CELL) + 1)


def _middles(weld: NamedWeld) -> Floats:
    return np.convolve(_edges(weld), (0.5, 0.5), "valid")


def _runs(values: Floats) -> Iterator[tuple[int, int]]:
    changes = np.flatnonzero(values[1:] != values[:-1]) + 1
    return zip([0, *changes], [*changes, len(values)], strict=True)


def _stretches(weld: NamedWeld, reasons: Floats) -> Iterator[Stretch]:
    edges, along = _edges(weld), weld.distances
    for first, last in _runs(reasons):
        start, end = float(edges[first]), float(edges[last])
        points = weld.at(np.r_[start, along[(along > start) & (along < end)], end])
        yield Stretch(weld.name, start, end, points, reasons[first])


def _widened(reasons: Floats, uncertainties: Floats, closed: bool) -> Floats:
    """Gaps take in as much of their surroundings as the robot did not know where it was."""
    if not len(gaps := np.flatnonzero(reasons != "")):
        return reasons
    cells = np.arange(size := len(reasons))
    gaps = np.r_[gaps[-1] - size, gaps, gaps[0] + size] if closed else gaps
    nearest = gaps[np.interp(cells, gaps, np.arange(len(gaps))).round().astype(int)]
    doubtful: Flags = abs(nearest - cells) * CELL <= uncertainties.clip(0, MOST_DOUBT) - MARGIN
    return np.where(doubtful, reasons[nearest % size], reasons)


def _unmapped(skipped: list[Skipped], layout: WeldLayout) -> list[Stretch]:
    """The skipped seam that is on no weld of the map."""
    stretches = []
    lines = [resampled(each.points, CELL) for each in skipped]
    off = layout.locate(np.concatenate([[], *lines]), SAME).weld < 0
    for each, points in zip(skipped, lines, strict=True):
        own, off = off[: len(points)], off[len(points) :]
        for first, last in _runs(own):
            if own[first]:  # with the part that is near a weld because it branches from it
                part = points[max(first - round(SAME / CELL), 0) : last + round(SAME / CELL)]
                length = float(distances(part)[-1])
                stretches.append(Stretch("", 0, length, resampled(part, 0.1), each.reason))
    return stretches


def surface_coverage(
    store: RunRecord, layout: WeldLayout, breaks: Iterable[Break] = ()
) -> Coverage:
    """A break is never inspected weld, even where the camera passed over it."""
    cells = [(weld, _middles(weld)) for weld in layout.welds]
    places = np.concatenate([[], *(weld.at(along) for weld, along in cells)])
    ways = np.concatenate([[], *(weld.direction(along) for weld, along in cells)])
    sight = CameraCoverage(store, layout, places, ways)
    skipped = [
        each._replace(reason=each.reason or "it was skipped")
        for each in store.seam_map().skipped
        if len(each.points)
    ]
    between = [each for each in breaks if each.resumes_as != each.weld]
    skipped += [Skipped(np.array(each.ends), NO_BEAD, True) for each in between]
    lines = [resampled(each.points, CELL) for each in skipped]
    counts = [*map(len, lines)]
    why = np.repeat(np.array([each.reason for each in skipped], object), counts)
    broken = np.repeat(np.array([each.is_break for each in skipped], bool), counts)
    point, cell = near(np.concatenate([[], *lines]), places, SAME / 2, layout.site)
    missed = (sight.reasons[cell] != "") | broken[point]
    sight.reasons[cell[missed]] = why[point[missed]]
    stretches: list[Stretch] = []
    first = 0
    for weld, along in cells:
        own, first = slice(first, first + len(along)), first + len(along)
        reasons = _widened(sight.reasons[own], sight.uncertainties[own], weld.closed)
        stretches += _stretches(weld, reasons)
    flaws = sight.flaws[np.isfinite(sight.flaws)]
    worst = float(flaws.max()) if len(flaws) else None
    return Coverage(stretches + _unmapped(skipped, layout), worst)


def attached_coverage(
    attached: list[Attachment], layout: WeldLayout, unmapped: list[Stretch]
) -> Coverage:
    """Of one method. A result counts for the length that was stated or measured, if any."""
    stretches: list[Stretch] = []
    spans = [each for each in attached if each.length]
    for weld in layout.welds:
        reasons = np.full(len(along := _middles(weld)), UNATTACHED, object)
        own = [each for each in spans if each.weld == weld.name]
        for each in sorted(own, key=lambda each: each.result["verdict"] != Verdict.NOT_ASSESSED):
            away = np.abs(along - each.distance)
            away = np.minimum(away, weld.length - away) if weld.closed else away
            doubt = f"not assessed: {each.result['reason']}"
            within = away <= (each.length - weld.length / len(along)) / 2 + 1e-9
            reasons[within] = doubt if each.result["verdict"] == Verdict.NOT_ASSESSED else ""
        stretches += _stretches(weld, reasons)
    return Coverage(stretches + unmapped)
