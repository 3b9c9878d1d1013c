"""From a scan to its measured seams."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from weldcrawler.core.arrays import Flags, Floats
from weldcrawler.inspection.depth.measures import FILLET_FOLD, Measured, measure
from weldcrawler.inspection.depth.scan import Cloud
from weldcrawler.inspection.depth.sections import cut
from weldcrawler.inspection.depth.segmenter import JOINTS, Segmenter, Segments
from weldcrawler.inspection.depth.tracing import Track, trace
from weldcrawler.inspection.depth.units import millimetres
from weldcrawler.inspection.depth.view import HeightMap, height_map

MIN_SECTIONS, MIN_HEIGHT = 3, 0.25  # mm, of a butt's bead
VALLEY = 3.0  # mm: beads that are no farther apart are passes of one cap
FIGURES = {
    "butt": ("width_mm", "height_mm", "undercut_mm", "misalignment_mm", "toe_angle_deg"),
    "fillet": (
        "width_mm",
        "height_mm",
        "undercut_mm",
        "toe_angle_deg",
        "short_leg_mm",
        "long_leg_mm",
        "throat_mm",
    ),
}
FIGURES["lap"] = FIGURES["fillet"]
# 1 where more is worse, and -1 where less is.
WORSE = {
    "height_mm": 1,
    "undercut_mm": 1,
    "misalignment_mm": 1,
    "toe_angle_deg": -1,
    "throat_mm": -1,
}


@dataclass(frozen=True)
class Seam:
    measured: Measured
    joint: str
    through: bool
    scanned: Flags  # the sections that the scan's outline does not cut

    @property
    def length(self) -> float:
        return float(self.measured.usable.sum() * self.measured.sections.step)


@dataclass(frozen=True)
class Analysis:
    cloud: Cloud
    scan: HeightMap
    bead: Floats
    seams: list[Seam]  # longest first
    untraced: float  # the share of the mask

    @property
    def joint(self) -> str | None:
        return self.seams[0].joint if self.seams else None

    def where(self, seam: Seam, figure: str, row: int) -> dict[str, Any]:
        """A section's distance along its seam, and its middle or else its undercut toe.

        That place is a pixel of a depth image, or a point in a cloud's own x, y and z.
        """
        measured = seam.measured
        spots = measured.undercut_toe if figure == "undercut_mm" else measured.toes.mean(0)
        spot = self.scan.in_cloud(measured.sections.places(spots)[:, [row]])
        is_image = self.cloud.seen is not None
        digits = 0 if is_image else 1 + round(np.log10(millimetres(self.cloud.units)))
        return {
            "at_mm": round(row * measured.sections.step, 3),
            "place": [round(float(value), digits) for value in self.cloud.to_file(spot)[:, 0]],
        }

    def _extreme(self, figure: str) -> dict[str, Any]:
        sign = WORSE[figure]
        severities = [
            (seam, np.where(seam.measured.usable, sign * seam.measured.figures[figure], -np.inf))
            for seam in self.seams
            if seam.joint == self.joint
        ]
        seam, severity = max(severities, key=lambda pair: pair[1].max())
        value = round(sign * float(severity.max()), 3)
        return {"value": value} | self.where(seam, figure, int(severity.argmax()))

    def extremes(self) -> dict[str, dict[str, Any]]:
        """The worst of each figure that has a worst, along all seams of the longest one's kind."""
        figures = FIGURES.get(self.joint or "", ())
        return {figure: self._extreme(figure) for figure in figures if figure in WORSE}

    def medians(self) -> dict[str, float] | None:
        """Along all seams of the longest one's kind."""
        if not self.joint:
            return None
        seams = [seam for seam in self.seams if seam.joint == self.joint]
        figures = {
            name: np.median(
                np.concatenate([s.measured.figures[name][s.measured.usable] for s in seams])
            )
            for name in FIGURES[self.joint]
        }
        figures["length_mm"] = np.sum([seam.length for seam in seams])
        return {name: round(float(value), 3) for name, value in figures.items()}


def _joint(measured: Measured, segments: Segments) -> str:
    """The angle between the plates is surer than the network, where it can tell."""
    if np.median(measured.fold[measured.usable]) > FILLET_FOLD:
        return "fillet"
    return max(("butt", "lap"), key=lambda joint: segments.joint[JOINTS.index(joint)])


def _scanned(measured: Measured, scan: HeightMap) -> Flags:
    sections, (rows, columns) = measured.sections, scan.inside.shape
    inside = np.ones(len(measured.usable), bool)
    for sign in (-1, 1):
        x, y, _ = places = sections.places(sign * (sections.half_width + 7) + 0j)
        inside &= scan.inside.flat[scan.cells(places)]
        inside &= (x > 0) & (y > 0) & (x < columns * scan.pitch) & (y < rows * scan.pitch)
    # Only the ends are excused, with the sections next to them that the outline may graze.
    first, last = np.flatnonzero(inside)[[0, -1]] if inside.any() else (0, 0)
    return (np.arange(len(inside)) > first + 1) & (np.arange(len(inside)) < last - 1)


def _forward(track: Track, scan: HeightMap) -> Track:
    """So that distances along it rise with the file's own rows, columns or coordinates."""
    step = (track.left + track.right)[-1] - (track.left + track.right)[0]
    direction = scan.axes.T @ (step.real, step.imag, 0)
    if direction[np.abs(direction).argmax()] >= 0:
        return track
    return Track(track.right[::-1], track.left[::-1], track.through)


def _bridged(bead: Floats, scan: HeightMap) -> Floats:
    """The mask, closed over the valleys between a cap's passes."""
    size = 2 * round(VALLEY / 2 / scan.pitch) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))
    return cv2.morphologyEx(bead, cv2.MORPH_CLOSE, disc) * scan.inside


def analyse(cloud: Cloud, segment: Segmenter) -> Analysis:
    scan = height_map(cloud.points, cloud.outward)
    segments = segment(scan)
    if cloud.outward is None:  # a bead from behind is a groove, which the network does not mark
        behind = scan.turned_over()
        if (other := segment(behind)).evidence(behind) > segments.evidence(scan):
            scan, segments = behind, other
    step = max(1, 1.5 * scan.pitch, 1.5 * scan.spacing, min(8 * scan.noise, 4))
    width = 0.2 if scan.noise < 0.25 else 0.4
    bead = _bridged(segments.bead, scan)
    tracks, untraced = trace(bead, scan, step)
    cells, seams = scan.cells(scan.points), []
    for track in (_forward(each, scan) for each in tracks):
        measured = measure(cut(track, scan, cells, bead, step, width), scan.spacing, cloud.quantum)
        if measured.usable.sum() >= MIN_SECTIONS:
            joint, height = (
                _joint(measured, segments),
                measured.figures["height_mm"][measured.usable],
            )
            if joint != "butt" or np.median(height) > MIN_HEIGHT:
                seams.append(Seam(measured, joint, track.through, _scanned(measured, scan)))
                continue
        untraced += len(track.left) / sum(len(each.left) for each in tracks)
    seams.sort(key=lambda seam: -seam.length)
    return Analysis(cloud, scan, bead, seams, untraced)
