"""Finds the seams in a point cloud and measures each of them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, Mask
from weldcrawler.inspection.depth.height_map import HeightMap, build_height_map
from weldcrawler.inspection.depth.joints import Joint
from weldcrawler.inspection.depth.measurements import MIN_FILLET_ANGLE, Measurements, measure
from weldcrawler.inspection.depth.scan import Cloud
from weldcrawler.inspection.depth.sections import cut_sections
from weldcrawler.inspection.depth.segmenter import Segmentation, Segmenter
from weldcrawler.inspection.depth.tracing import BeadEdges, trace_beads
from weldcrawler.inspection.depth.units import millimetres

MIN_SECTIONS = 3  # usable ones, in a seam
MIN_BUTT_HEIGHT = 0.25  # mm
MAX_PASS_GAP = 3.0  # mm: beads that are no farther apart are passes of one cap
MIN_PLATE_BESIDE = 7  # mm beside the bead, in a section that counts as scanned
_CORNER_FIGURES = (
    "width_mm",
    "height_mm",
    "undercut_mm",
    "toe_angle_deg",
    "short_leg_mm",
    "long_leg_mm",
    "throat_mm",
)
# What is reported of each kind of joint.
FIGURES = {
    Joint.BUTT: ("width_mm", "height_mm", "undercut_mm", "misalignment_mm", "toe_angle_deg"),
    Joint.FILLET: _CORNER_FIGURES,
    Joint.LAP: _CORNER_FIGURES,
}
# 1 where more is worse, and -1 where less is.
SEVERITY_SIGNS = {
    "height_mm": 1,
    "undercut_mm": 1,
    "misalignment_mm": 1,
    "toe_angle_deg": -1,
    "throat_mm": -1,
}


@dataclass(frozen=True)
class Seam:
    """One measured stretch of weld."""

    measurements: Measurements
    joint: Joint
    continuous: bool  # it runs from edge to edge of the scan, or closes on itself
    scanned: Mask  # the sections that the scan's outline does not cut

    @property
    def length(self) -> float:
        """The length that could be measured, in mm."""
        return float(self.measurements.usable.sum() * self.measurements.sections.step)


@dataclass(frozen=True)
class Analysis:
    """Everything that was found and measured in one scan."""

    cloud: Cloud
    height_map: HeightMap
    bead: FloatArray  # each cell's probability of being bead
    seams: list[Seam]  # longest first
    untraced: float  # the share of the bead's mask that no seam covers

    @property
    def joint(self) -> Joint | None:
        """The longest seam's kind of joint."""
        return self.seams[0].joint if self.seams else None

    def position(self, seam: Seam, figure: str, row: int) -> dict[str, Any]:
        """A section's distance along its seam, and the place of its middle or its undercut toe.

        That place is a pixel of a depth image, or a point in a cloud's own x, y and z.
        """
        measurements = seam.measurements
        spots = measurements.undercut_toe if figure == "undercut_mm" else measurements.toes.mean(0)
        spot = self.height_map.to_cloud(measurements.sections.to_height_map(spots)[:, [row]])
        is_image = self.cloud.seen is not None
        digits = 0 if is_image else 1 + round(np.log10(millimetres(self.cloud.units)))
        return {
            "at_mm": round(row * measurements.sections.step, 3),
            "place": [round(float(value), digits) for value in self.cloud.to_file(spot)[:, 0]],
        }

    def _main_seams(self) -> list[Seam]:
        """The seams of the same kind of joint as the longest."""
        return [seam for seam in self.seams if seam.joint is self.joint]

    def _extreme(self, figure: str) -> dict[str, Any]:
        sign = SEVERITY_SIGNS[figure]

        def severities(seam: Seam) -> FloatArray:
            measurements = seam.measurements
            return np.where(measurements.usable, sign * measurements.figures[figure], -np.inf)

        seam = max(self._main_seams(), key=lambda seam: severities(seam).max())
        severity = severities(seam)
        value = round(sign * float(severity.max()), 3)
        return {"value": value} | self.position(seam, figure, int(severity.argmax()))

    def extremes(self) -> dict[str, dict[str, Any]]:
        """The worst value of each judged figure and its position, along the main seams."""
        figures = FIGURES[self.joint] if self.joint else ()
        return {figure: self._extreme(figure) for figure in figures if figure in SEVERITY_SIGNS}

    def medians(self) -> dict[str, float] | None:
        """The median of each figure along the main seams, and their total length."""
        if not self.joint:
            return None
        seams = self._main_seams()
        measured = [seam.measurements for seam in seams]
        figures = {
            name: np.median(np.concatenate([each.figures[name][each.usable] for each in measured]))
            for name in FIGURES[self.joint]
        }
        figures["length_mm"] = np.sum([seam.length for seam in seams])
        return {name: round(float(value), 3) for name, value in figures.items()}


def _classify_joint(measurements: Measurements, segmentation: Segmentation) -> Joint:
    """Tells a fillet by the angle between its plates, and a butt from a lap by the network."""
    if np.median(measurements.plate_angle[measurements.usable]) > MIN_FILLET_ANGLE:
        return Joint.FILLET
    return max((Joint.BUTT, Joint.LAP), key=segmentation.probability)


def _scanned_sections(measurements: Measurements, height_map: HeightMap) -> Mask:
    """The sections from the first to the last that has enough plate on both sides."""
    sections = measurements.sections
    rows, columns = height_map.inside.shape
    pitch = height_map.pitch
    inside = np.ones(len(measurements.usable), bool)
    for sign in (-1, 1):
        places = sections.to_height_map(sign * (sections.half_width + MIN_PLATE_BESIDE) + 0j)
        x, y, _ = places
        inside &= height_map.inside.flat[height_map.cells(places)]
        inside &= (x > 0) & (y > 0) & (x < columns * pitch) & (y < rows * pitch)
    # Only the ends are excused, with the sections next to them that the outline may graze.
    first, last = np.flatnonzero(inside)[[0, -1]] if inside.any() else (0, 0)
    index = np.arange(len(inside))
    return (index > first + 1) & (index < last - 1)


def _in_file_direction(edges: BeadEdges, height_map: HeightMap) -> BeadEdges:
    """Orders the edges so that distances rise with the file's own rows, columns or coordinates."""
    doubled_middle = edges.left + edges.right
    step = doubled_middle[-1] - doubled_middle[0]
    direction = height_map.axes.T @ (step.real, step.imag, 0)
    if direction[np.abs(direction).argmax()] >= 0:
        return edges
    return BeadEdges(edges.right[::-1], edges.left[::-1], edges.continuous)


def _bridge_passes(bead: FloatArray, height_map: HeightMap) -> FloatArray:
    """Closes the bead's mask over the valleys between a cap's passes."""
    size = 2 * round(MAX_PASS_GAP / 2 / height_map.pitch) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))
    return cv2.morphologyEx(bead, cv2.MORPH_CLOSE, disc) * height_map.inside


def _segment_outer_side(cloud: Cloud, segment: Segmenter) -> tuple[HeightMap, Segmentation]:
    """Segments the cloud. If its outer side is unknown, the one that shows more bead is taken."""
    front = build_height_map(cloud.points, cloud.outward)
    segmentation = segment(front)
    if cloud.outward is None:  # a bead from behind is a groove, which the network does not mark
        back = front.turned_over()
        from_behind = segment(back)
        if from_behind.evidence(back) > segmentation.evidence(front):
            return back, from_behind
    return front, segmentation


def _as_seam(
    measurements: Measurements, edges: BeadEdges, segmentation: Segmentation, height_map: HeightMap
) -> Seam | None:
    """The seam, or None for a bead that is too short or too flat to be one."""
    if measurements.usable.sum() < MIN_SECTIONS:
        return None
    joint = _classify_joint(measurements, segmentation)
    heights = measurements.figures["height_mm"][measurements.usable]
    if joint is Joint.BUTT and not np.median(heights) > MIN_BUTT_HEIGHT:
        return None
    return Seam(measurements, joint, edges.continuous, _scanned_sections(measurements, height_map))


def analyse(cloud: Cloud, segment: Segmenter) -> Analysis:
    """Segments the cloud, traces each bead, and measures it section by section."""
    height_map, segmentation = _segment_outer_side(cloud, segment)
    step = max(1, 1.5 * height_map.pitch, 1.5 * height_map.spacing, min(8 * height_map.noise, 4))
    bin_width = 0.2 if height_map.noise < 0.25 else 0.4
    bead = _bridge_passes(segmentation.bead, height_map)
    beads, untraced = trace_beads(bead, height_map, step)
    cells = height_map.cells(height_map.points)
    seams = []
    for traced in beads:
        edges = _in_file_direction(traced, height_map)
        sections = cut_sections(edges, height_map, cells, bead, step, bin_width)
        measurements = measure(sections, height_map.spacing, cloud.resolution)
        seam = _as_seam(measurements, edges, segmentation, height_map)
        if seam:
            seams.append(seam)
        else:
            untraced += len(edges.left) / sum(len(each.left) for each in beads)
    seams.sort(key=lambda seam: -seam.length)
    return Analysis(cloud, height_map, bead, seams, untraced)
