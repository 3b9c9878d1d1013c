"""Works out where a depth image's columns and rows lie, from its pixel size or its axes."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from weldcrawler.core.arrays import FloatArray
from weldcrawler.core.errors import InputError
from weldcrawler.inspection.depth.units import UNITS, WELD_EXTENT, guess_unit, unit_named


class Axes(NamedTuple):
    """The header row and column of a text file. They hold positions, or only number the cells."""

    x: FloatArray | None = None
    y: FloatArray | None = None
    units: str | None = None


class GridPositions(NamedTuple):
    """The position of each column and row of a depth image."""

    x: FloatArray  # mm from the first column
    y: FloatArray  # mm from the first row
    guessed: bool  # the axes' unit was guessed, or rows that are 1 apart were taken for positions


def _usual_step(axis: FloatArray) -> float:
    """The step between neighbours, allowing for missing rows and rounded values."""
    steps = np.diff(axis)
    return float(steps[steps < 1.6 * np.median(steps)].mean())


def _from_zero(axis: FloatArray | None, count: int) -> FloatArray:
    if axis is None:
        return np.arange(count, dtype=float)
    known = np.flatnonzero(np.isfinite(axis))
    return np.abs(np.interp(np.arange(count), known, axis[known]) - axis[known[0]])


def _is_numbering(axis: FloatArray) -> bool:
    return bool((axis == axis.round()).all()) and _usual_step(axis) == 1


def _by_pixel_size(
    axes: list[FloatArray], scaled: list[bool], spacing: tuple[float, float]
) -> GridPositions:
    """Scales the axes by the unit that the pixel size implies. Pixels need not be square."""
    steps = [_usual_step(axis) for axis in axes]
    by_step = [size / step for size, step in zip(spacing, steps, strict=True)]
    ratios = [ratio for ratio, has_scale in zip(by_step, scaled, strict=True) if has_scale]
    fitting = [mm for mm in UNITS.values() for r in ratios if math.isclose(r, mm, rel_tol=0.02)]
    if not fitting and any((axis != axis.round()).any() for axis in axes) and all(scaled):
        cause = "its axes step by {:.4g} and {:.4g}, not by --pixel-size; leave that out"
        raise InputError("depth image", cause.format(*steps))
    x, y = (
        axis * (fitting[0] if fitting and has_scale else ratio)
        for axis, has_scale, ratio in zip(axes, scaled, by_step, strict=True)
    )
    return GridPositions(x, y, False)


def grid_positions(
    shape: tuple[int, ...], given: Axes, spacing: tuple[float, float] | None, units: str | None
) -> GridPositions:
    """The positions of an image's columns and rows, in mm.

    Axes that name no unit are in `units`, that of the depths, if that gives a weld's size.
    """
    axes = [_from_zero(given.x, shape[1]), _from_zero(given.y, shape[0])]
    # A first column with no row above it may as well be a time.
    scaled = [given.x is not None and not _is_numbering(axis) for axis in axes]
    if given.units and given.x is not None and given.y is not None:
        scaled = [True, True]
    if spacing:
        return _by_pixel_size(axes, scaled, spacing)
    if not scaled[0] or given.y is None:
        raise InputError("depth image", "its scale is not known; give --pixel-size or --intrinsics")
    extent = max(axis[-1] for axis in axes)
    unit = given.units or unit_named(units or "")
    fits = unit and (given.units or WELD_EXTENT[0] <= extent * UNITS[unit] <= WELD_EXTENT[1])
    if not (unit and fits):
        unit = guess_unit(extent, WELD_EXTENT, "extent", "--pixel-size")
    return GridPositions(axes[0] * UNITS[unit], axes[1] * UNITS[unit], not (fits and all(scaled)))
