"""For each method, the stretches of weld that it inspected, and the reason for every other."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from weldcrawler.core.arrays import FloatArray, Mask, Points, Polyline
from weldcrawler.core.polylines import arc_lengths
from weldcrawler.core.seam_map import NO_BEAD, SeamMap, Skipped, pairs
from weldcrawler.findings.attachment import Attachment
from weldcrawler.findings.breaks import Break
from weldcrawler.findings.camera_coverage import CameraCoverage
from weldcrawler.findings.footprint import EDGE_MARGIN
from weldcrawler.findings.gap_causes import GapCause
from weldcrawler.findings.neighbours import pairs_within
from weldcrawler.findings.recorded import RecordedRun
from weldcrawler.findings.weld_layout import NamedWeld, WeldLayout, resampled
from weldcrawler.settings.parameters.stages import Site

CELL_LENGTH = 0.005  # m of weld that is inspected or not as a whole
ON_WELD_TOLERANCE = 0.03  # m within which a skipped stretch is a weld of the map
MAX_GAP_GROWTH = 0.05  # m: the most uncertainty of place by which a gap is widened

Reasons: TypeAlias = NDArray[np.object_]  # for each cell, its `Stretch.reason`


@dataclass(frozen=True)
class Stretch:
    """A length of weld that was all inspected, or all missed for one reason."""

    weld: str  # empty for seam that is only thought to be there
    start: float
    end: float
    points: Polyline
    reason: str  # why it was not inspected; empty if it was

    @property
    def length(self) -> float:
        return self.end - self.start

    def record(self) -> dict[str, Any]:
        """The stretch as JSON."""
        fields: dict[str, Any] = {
            "weld": self.weld,
            "from_m": round(self.start, 4) if self.weld else None,
            "to_m": round(self.end, 4) if self.weld else None,
            "length_m": round(self.length, 4),
        }
        if self.reason:
            fields["reason"] = self.reason
        fields["points"] = pairs(self.points)
        return fields


@dataclass(frozen=True)
class Coverage:
    """What one method inspected of all the welds, and what it missed."""

    stretches: list[Stretch]
    smallest_flaw: float | None = None  # m, that shows everywhere in what was inspected

    @property
    def covered(self) -> list[Stretch]:
        return [stretch for stretch in self.stretches if not stretch.reason]

    @property
    def missed(self) -> list[Stretch]:
        return [stretch for stretch in self.stretches if stretch.reason]

    def figures(self) -> dict[str, Any]:
        """The totals over the map's welds. Unmapped seam has no known length, so it is counted."""
        mapped = [stretch for stretch in self.stretches if stretch.weld]
        covered = sum(stretch.length for stretch in self.covered)
        total = sum(stretch.length for stretch in mapped)
        return {
            "covered_m": round(covered, 4),
            "total_m": round(total, 4),
            "share": math.floor(covered / (total or 1) * 1000 + 1e-6) / 1000,  # never rounded up
            "unmapped": len(self.stretches) - len(mapped),
            "smallest_flaw_mm": self.smallest_flaw and math.ceil(self.smallest_flaw * 1e4) / 10,
        }

    def record(self) -> dict[str, Any]:
        """The totals and every stretch, as JSON."""
        return self.figures() | {
            "covered": [stretch.record() for stretch in self.covered],
            "not_inspected": [stretch.record() for stretch in self.missed],
        }


def _cell_edges(weld: NamedWeld) -> FloatArray:
    cells = math.ceil(weld.length / CELL_LENGTH)
    return np.linspace(weld.distances[0], weld.distances[-1], cells + 1)


def _cell_middles(weld: NamedWeld) -> FloatArray:
    return np.convolve(_cell_edges(weld), (0.5, 0.5), "valid")


def _equal_spans(values: Reasons | Mask) -> Iterator[tuple[int, int]]:
    """The start and the stop of each run of equal values."""
    changes = np.flatnonzero(values[1:] != values[:-1]) + 1
    return zip([0, *changes], [*changes, len(values)], strict=True)


def _stretches(weld: NamedWeld, reasons: Reasons) -> Iterator[Stretch]:
    """Joins a weld's cells into stretches."""
    edges = _cell_edges(weld)
    along = weld.distances
    for first, stop in _equal_spans(reasons):
        start = float(edges[first])
        end = float(edges[stop])
        points = weld.at(np.r_[start, along[(along > start) & (along < end)], end])
        yield Stretch(weld.name, start, end, points, reasons[first])


def _widen_gaps(reasons: Reasons, uncertainties: FloatArray, closed: bool) -> Reasons:
    """Widens each gap in a weld's cells by the uncertainty of the robot's place beside it."""
    gaps = np.flatnonzero(reasons.astype(bool))
    if not len(gaps):
        return reasons
    size = len(reasons)
    cells = np.arange(size)
    if closed:
        gaps = np.r_[gaps[-1] - size, gaps, gaps[0] + size]
    nearest = gaps[np.interp(cells, gaps, np.arange(len(gaps))).round().astype(int)]
    growth = uncertainties.clip(0, MAX_GAP_GROWTH) - EDGE_MARGIN
    return np.where(abs(nearest - cells) * CELL_LENGTH <= growth, reasons[nearest % size], reasons)


def _skipped_seam(seams: SeamMap, breaks: Iterable[Break]) -> list[Skipped]:
    """What the survey skipped, and the breaks between two of its welds. Each has a reason."""
    skipped = [
        each._replace(reason=each.reason or GapCause.SKIPPED)
        for each in seams.skipped
        if len(each.points)
    ]
    between_welds = [each for each in breaks if each.resumes_as != each.weld]
    return skipped + [Skipped(np.array(each.ends), NO_BEAD, True) for each in between_welds]


def _mark_skipped(reasons: Reasons, places: Points, skipped: list[Skipped], site: Site) -> None:
    """Gives the survey's reason to the missed cells on skipped seam, and to all in a break."""
    lines = [resampled(each.points, CELL_LENGTH) for each in skipped]
    counts = [len(line) for line in lines]
    skip_reasons = np.repeat(np.array([each.reason for each in skipped], object), counts)
    is_break = np.repeat(np.array([each.is_break for each in skipped], bool), counts)
    point, cell = pairs_within(np.concatenate([[], *lines]), places, ON_WELD_TOLERANCE / 2, site)
    missed = reasons[cell].astype(bool) | is_break[point]
    reasons[cell[missed]] = skip_reasons[point[missed]]


def _unmapped_stretches(skipped: list[Skipped], layout: WeldLayout) -> list[Stretch]:
    """The skipped seam that is on no weld of the map."""
    lines = [resampled(each.points, CELL_LENGTH) for each in skipped]
    off_welds = layout.locate(np.concatenate([[], *lines]), ON_WELD_TOLERANCE).weld < 0
    branch_cells = round(ON_WELD_TOLERANCE / CELL_LENGTH)  # near a weld only as it branches off
    stretches = []
    for each, points in zip(skipped, lines, strict=True):
        is_off, off_welds = np.split(off_welds, [len(points)])
        for first, stop in _equal_spans(is_off):
            if is_off[first]:
                part = points[max(first - branch_cells, 0) : stop + branch_cells]
                length = float(arc_lengths(part)[-1])
                stretches.append(Stretch("", 0, length, resampled(part, 0.1), each.reason))
    return stretches


def surface_coverage(run: RecordedRun, layout: WeldLayout, breaks: Iterable[Break]) -> Coverage:
    """The camera's coverage. A break is never inspected weld, even where the camera saw it."""
    cells = [(weld, _cell_middles(weld)) for weld in layout.welds]
    places = np.concatenate([[], *(weld.at(along) for weld, along in cells)])
    directions = np.concatenate([[], *(weld.direction(along) for weld, along in cells)])
    camera = CameraCoverage(run, layout.site, places, directions)
    skipped = _skipped_seam(run.seam_map(), breaks)
    _mark_skipped(camera.reasons, places, skipped, layout.site)
    stretches: list[Stretch] = []
    first = 0
    for weld, along in cells:
        own = slice(first, first + len(along))
        reasons = _widen_gaps(camera.reasons[own], camera.uncertainties[own], weld.closed)
        stretches += _stretches(weld, reasons)
        first = own.stop
    flaws = camera.smallest_flaws[camera.inspected]
    smallest_flaw = float(flaws.max()) if len(flaws) else None
    return Coverage(stretches + _unmapped_stretches(skipped, layout), smallest_flaw)


def attachment_coverage(
    attachments: list[Attachment], layout: WeldLayout, unmapped: list[Stretch]
) -> Coverage:
    """The coverage of one method's attachments, each over its stated or measured length."""
    with_length = [each for each in attachments if each.length]
    with_length.sort(key=lambda each: each.assessed)  # so an assessed one has the last word
    stretches: list[Stretch] = []
    for weld in layout.welds:
        along = _cell_middles(weld)
        reasons = np.full(len(along), GapCause.NO_RESULT, object)
        for each in with_length:
            if each.weld != weld.name:
                continue
            away = np.abs(along - each.distance)
            if weld.closed:
                away = np.minimum(away, weld.length - away)
            within = away <= (each.length - weld.length / len(along)) / 2 + 1e-9
            if each.assessed:
                reasons[within] = GapCause.NONE
            else:
                reasons[within] = f"{GapCause.NOT_ASSESSED}: {each.result['reason']}"
        stretches += _stretches(weld, reasons)
    return Coverage(stretches + unmapped)
