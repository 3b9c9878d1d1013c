"""A weld's figures in each section, with their uncertainties. Millimetres and degrees."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import Flags, Floats
from weldcrawler.inspection.depth.sections import Sections
from weldcrawler.inspection.depth.toes import BESIDE, find_side, running_median, undercut

USABLE_GAP, COMPLETE_GAP = 3.0, 0.7  # between points: to measure a section; to judge it
FILLET_FOLD = 30  # degrees between the plates
PIT = 0.5  # below the sections around


class Measured(NamedTuple):
    """One value for each section."""

    sections: Sections
    usable: Flags
    complete: Flags  # nothing could hide between its points
    pitted: Flags
    sunken: Flags  # somewhere between its toes the bead is below the line that joins them
    toes: Floats  # left and right, as across + i height
    undercut_toe: Floats  # the one with the deeper undercut
    fold: Floats  # degrees by which the plates are out of line
    figures: dict[str, Floats]
    doubts: dict[str, Floats]  # how far off each may be


def _corner(
    left: Floats, right: Floats, first: Floats, second: Floats, fold: Floats
) -> tuple[Floats, Floats, Floats]:
    """The root and the two legs. A lap's root is on the lower plate, below the upper toe."""
    crossing = left + first * ((right - left) / second).imag / ((first / second).imag + 1e-9)
    step = (right - left) / first
    below = np.where(
        step.imag > 0, left + first * step.real, right - second * ((right - left) / second).real
    )
    root = np.where(fold > FILLET_FOLD, crossing, below)
    return root, np.abs(left - root), np.abs(right - root)


def measure(sections: Sections, spacing: float, quantum: float) -> Measured:
    """`quantum` is the step of the depth values, which no averaging takes away."""
    across, heights, gaps = sections.across, sections.heights, sections.gaps
    measured, plain, edge = gaps < USABLE_GAP, sections.foreign < 0.5, sections.half_width
    one = find_side(across, heights[:, ::-1], measured[:, ::-1], plain[:, ::-1], edge)
    other = find_side(across, heights, measured, plain, edge)
    left, right = -one.toe.conj(), other.toe
    first, second = (np.exp(1j * np.arctan(slope)) for slope in (-one.plate[1], other.plate[1]))
    fold, chord = np.angle(second / first, deg=True), right - left + 1e-9

    # From the left toe: along the chord in units of its length, and above it.
    local = (across + 1j * cv2.blur(heights, (3, 1)) - left[:, None]) / chord[:, None]
    above, crown = local.imag * np.abs(chord)[:, None], np.abs(local.real - 0.5) < 0.42
    crest, trough = np.where(crown, above, -1e3).max(1), np.where(crown, above, 1e3).min(1)
    root, *legs = _corner(left, right, first, second, fold)
    middle = (left.real + right.real) / 2
    mean_lean = np.cos(np.angle(first + second))
    (station, points), width = sections.points, across[1] - across[0]
    grooves = undercut(one, station, -points.conj(), width), undercut(other, station, points, width)
    figures = {
        "width_mm": np.abs(chord),
        "height_mm": np.maximum(crest, 0),
        "undercut_mm": np.maximum(*grooves),
        "misalignment_mm": np.abs(one.height_at(-middle) - other.height_at(middle)) * mean_lean,
        "toe_angle_deg": 180 - np.degrees(np.maximum(one.flank, other.flank)),
        "short_leg_mm": np.minimum(*legs),
        "long_leg_mm": np.maximum(*legs),
        "throat_mm": ((left - root) / chord).imag * np.abs(chord) + np.minimum(trough, 0),
    }

    within = (across > left.real[:, None] - 1) & (across < right.real[:, None] + 1)
    beside = (across > left.real[:, None] - BESIDE) & (across < right.real[:, None] + BESIDE)
    usable = (
        one.found & other.found & (np.where(within, gaps, 0).max(1) < USABLE_GAP) & (crest > -100)
    )
    widest = np.where(beside, gaps, 0).max(1)
    complete = usable & (widest <= COMPLETE_GAP)
    scatter = np.maximum(one.scatter, other.scatter).clip(quantum / 3)
    scatter = np.maximum(scatter, np.median(scatter[usable]) if usable.any() else 0)
    blur = max(width, min(spacing, COMPLETE_GAP))  # what a bin averages over
    level = 0.03 + 3 * scatter
    doubts = {
        "height_mm": level + 0.02 * np.abs(figures["height_mm"]),
        "undercut_mm": level + blur * figures["undercut_mm"],
        "misalignment_mm": level * (0.5 + figures["width_mm"] / 20)
        + 0.03 * figures["misalignment_mm"],
        "toe_angle_deg": 2
        + np.degrees(scatter / blur) * 0.4
        + 0.75 * blur * (180 - figures["toe_angle_deg"]),
        "throat_mm": 2 * level + blur,
    }
    hollow = np.where(crown, running_median(above, 9) - above, 0).max(1)
    pitted = usable & (hollow > PIT + 4 * scatter)
    sunken = usable & (trough < -level)
    toes = np.array([left, right])
    undercut_toe = np.where(grooves[0] > grooves[1], left, right)
    return Measured(
        sections, usable, complete, pitted, sunken, toes, undercut_toe, fold, figures, doubts
    )
