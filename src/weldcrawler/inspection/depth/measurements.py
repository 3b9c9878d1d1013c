"""Measures a weld in each cross-section, with uncertainties. Units are millimetres and degrees."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, Mask, Points
from weldcrawler.inspection.depth.sections import Sections
from weldcrawler.inspection.depth.toes import UNDERCUT_ZONE, find_side, running_median, undercut

MAX_MEASURED_GAP = 3.0  # mm between points, in a section that can be measured
MAX_JUDGED_GAP = 0.7  # mm between points, in a section that can be accepted
MIN_FILLET_ANGLE = 30  # degrees by which the plates are out of line
MIN_PIT_DEPTH = 0.5  # mm below the neighbouring sections


class Measurements(NamedTuple):
    """The measurements of one seam. Each array has a value for each section."""

    sections: Sections
    usable: Mask  # it could be measured
    complete: Mask  # nothing could hide between its points
    pitted: Mask
    sunken: Mask  # somewhere between its toes the bead is below the line that joins them
    toes: Points  # left and right, as across + i height
    undercut_toe: Points  # the one with the deeper undercut
    plate_angle: FloatArray  # degrees by which the plates are out of line
    figures: dict[str, FloatArray]
    uncertainties: dict[str, FloatArray]  # of the figures that can be judged


def _root(
    left: Points, right: Points, left_plate: Points, right_plate: Points, plate_angle: FloatArray
) -> Points:
    """The joint's root, from the two toes and the directions of their plates.

    A fillet's root is where the plates cross. A lap's is on the lower plate, below the upper toe.
    """
    along_left = (right - left) / left_plate
    along_right = (right - left) / right_plate
    crossing = left + left_plate * along_right.imag / ((left_plate / right_plate).imag + 1e-9)
    below = np.where(
        along_left.imag > 0,
        left + left_plate * along_left.real,
        right - right_plate * along_right.real,
    )
    return np.where(plate_angle > MIN_FILLET_ANGLE, crossing, below)


def _widest_gap(sections: Sections, left: Points, right: Points, margin: float) -> FloatArray:
    """The widest gap between points, from `margin` before one toe to `margin` past the other."""
    across = sections.across
    within = (across > left.real[:, None] - margin) & (across < right.real[:, None] + margin)
    return np.where(within, sections.gaps, 0).max(1)


def _uncertainties(
    figures: dict[str, FloatArray], scatter: FloatArray, height_error: FloatArray, blur: float
) -> dict[str, FloatArray]:
    """How far off each judged figure may be. `blur` is the width that a bin averages over."""
    angle_noise = 2 + np.degrees(scatter / blur) * 0.4
    plate_error = height_error * (0.5 + figures["width_mm"] / 20)
    return {
        "height_mm": height_error + 0.02 * np.abs(figures["height_mm"]),
        "undercut_mm": height_error + blur * figures["undercut_mm"],
        "misalignment_mm": plate_error + 0.03 * figures["misalignment_mm"],
        "toe_angle_deg": angle_noise + 0.75 * blur * (180 - figures["toe_angle_deg"]),
        "throat_mm": 2 * height_error + blur,
    }


def measure(sections: Sections, spacing: float, resolution: float) -> Measurements:
    """Finds both toes in each section, and measures the bead between them.

    `spacing` is the distance between the scan's points. `resolution` is the step of its depth
    values, which no averaging takes away.
    """
    across = sections.across
    heights = sections.heights
    has_data = sections.gaps < MAX_MEASURED_GAP
    is_plate = sections.bead_share < 0.5
    # The left side is mirrored, so that both run outward from the bead.
    left_side = find_side(
        across, heights[:, ::-1], has_data[:, ::-1], is_plate[:, ::-1], sections.half_width
    )
    right_side = find_side(across, heights, has_data, is_plate, sections.half_width)
    left = -left_side.toe.conj()
    right = right_side.toe
    left_plate = np.exp(1j * np.arctan(-left_side.plate[1]))
    right_plate = np.exp(1j * np.arctan(right_side.plate[1]))
    plate_angle = np.angle(right_plate / left_plate, deg=True)
    chord = right - left + 1e-9

    # From the left toe: along the chord in units of its length, and above it.
    local = (across + 1j * cv2.blur(heights, (3, 1)) - left[:, None]) / chord[:, None]
    above = local.imag * np.abs(chord)[:, None]
    crown = np.abs(local.real - 0.5) < 0.42
    crest = np.where(crown, above, -1e3).max(1)
    trough = np.where(crown, above, 1e3).min(1)
    root = _root(left, right, left_plate, right_plate, plate_angle)
    legs = np.abs(left - root), np.abs(right - root)
    middle = (left.real + right.real) / 2
    plate_step = np.abs(left_side.height_at(-middle) - right_side.height_at(middle))
    station, points = sections.toe_points
    bin_width = across[1] - across[0]
    left_undercut = undercut(left_side, station, -points.conj(), bin_width)
    right_undercut = undercut(right_side, station, points, bin_width)
    figures = {
        "width_mm": np.abs(chord),
        "height_mm": np.maximum(crest, 0),
        "undercut_mm": np.maximum(left_undercut, right_undercut),
        "misalignment_mm": plate_step * np.cos(np.angle(left_plate + right_plate)),
        "toe_angle_deg": 180 - np.degrees(np.maximum(left_side.flank, right_side.flank)),
        "short_leg_mm": np.minimum(*legs),
        "long_leg_mm": np.maximum(*legs),
        "throat_mm": ((left - root) / chord).imag * np.abs(chord) + np.minimum(trough, 0),
    }

    usable = left_side.found & right_side.found & (crest > -100)
    usable &= _widest_gap(sections, left, right, 1) < MAX_MEASURED_GAP
    scatter = np.maximum(left_side.scatter, right_side.scatter).clip(resolution / 3)
    scatter = np.maximum(scatter, np.median(scatter[usable]) if usable.any() else 0)
    height_error = 0.03 + 3 * scatter
    blur = max(bin_width, min(spacing, MAX_JUDGED_GAP))
    pit_depth = np.where(crown, running_median(above, 9) - above, 0).max(1)
    return Measurements(
        sections=sections,
        usable=usable,
        complete=usable & (_widest_gap(sections, left, right, UNDERCUT_ZONE) <= MAX_JUDGED_GAP),
        pitted=usable & (pit_depth > MIN_PIT_DEPTH + 4 * scatter),
        sunken=usable & (trough < -height_error),
        toes=np.array([left, right]),
        undercut_toe=np.where(left_undercut > right_undercut, left, right),
        plate_angle=plate_angle,
        figures=figures,
        uncertainties=_uncertainties(figures, scatter, height_error, blur),
    )
