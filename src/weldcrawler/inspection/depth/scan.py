"""Converts a depth image or a point cloud, in any unit, to points in millimetres."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple

import numpy as np

from weldcrawler.core.arrays import FloatArray, Mask, RawImage
from weldcrawler.core.errors import InputError
from weldcrawler.inspection.depth import axes
from weldcrawler.inspection.depth.axes import Axes, GridPositions
from weldcrawler.inspection.depth.nodata import is_measured, measured_pixels
from weldcrawler.inspection.depth.units import WELD_EXTENT, WELD_RELIEF, guess_unit, millimetres
from weldcrawler.inspection.interface import Capture

MIN_POINTS = 500
MAX_POINTS = 30_000_000
MIN_STANDOFF = 15.0  # mm from a sensor to what it measures

Triple = tuple[float, float, float]


class Guess(StrEnum):
    """Something about a scan that neither its file nor the user stated."""

    UNITS = auto()  # of the points or depths
    SCALE = auto()  # the unit of a depth image's axes
    SIGN = auto()  # whether a depth image holds heights or distances


@dataclass(frozen=True)
class Scan(Capture):
    """A depth capture: `pixels` is a depth image, or points with x, y and z on its last axis."""

    units: str | None = None
    intrinsics: tuple[float, ...] | None = None  # fx, fy, cx, cy
    outward: Triple | None = None  # any direction out of the metal
    heights: bool | None = None  # whether a depth image's values rise towards the sensor
    axes: Axes = field(default_factory=Axes)  # of a depth image


class Cloud(NamedTuple):
    """A scan's measured points in millimetres, and how they relate to its file."""

    points: FloatArray  # 3 x N, in mm, about their own middle
    outward: FloatArray | None
    units: str
    guesses: set[Guess]
    to_file: Callable[[FloatArray], FloatArray]  # 3 x N to a cloud's own x, y and z, or to pixels
    seen: Mask | None = None  # for a depth image: the pixels that became points
    resolution: float = 0.0  # mm between the depths that it can hold


def sampled(points: RawImage, count: int = 4000) -> FloatArray:
    """A repeatable random sample of 3 x N points, or all of them if they are few enough."""
    if points.shape[1] > count:
        chosen = np.random.default_rng(0).integers(points.shape[1], size=count)
        points = points.take(np.sort(chosen), 1)
    return points.astype(float)


def _check_count(count: int) -> None:
    if not MIN_POINTS <= count <= MAX_POINTS:
        raise InputError("scan", f"has {count} points, and takes {MIN_POINTS} to {MAX_POINTS}")


def _extent(points: RawImage) -> float:
    sample = sampled(points)
    offsets = np.linalg.norm(sample - np.median(sample, 1)[:, None], axis=0)
    return 2 * float(np.percentile(offsets, 95))


def _from_points(scan: Scan) -> Cloud:
    points = scan.pixels.reshape(-1, 3).T
    x, y, z = points
    seen = ((x != 0) | (y != 0) | (z != 0)) & is_measured(x) & is_measured(y) & is_measured(z)
    if not seen.all():
        points = points[:, seen]
    _check_count(points.shape[1])
    units = scan.units or guess_unit(_extent(points), WELD_EXTENT, "extent")
    middle = np.median(sampled(points), 1)[:, None]
    scale = millimetres(units)
    centred = np.subtract(points, middle, order="C").astype(np.float32) * scale
    outward = None if scan.outward is None else np.array(scan.outward)
    guesses: set[Guess] = set() if scan.units else {Guess.UNITS}
    return Cloud(centred, outward, units, guesses, lambda places: places / scale + middle)


def _units_by_relief(points: FloatArray) -> str:
    x, y, z = sampled(points)
    plane = np.c_[x, y, np.ones_like(x)]
    relief = np.ptp(np.percentile(z - plane @ np.linalg.lstsq(plane, z, rcond=None)[0], [1, 99]))
    flat = relief < 1e-6 * np.abs(z).max()  # and so it is in any unit
    return "mm" if flat else guess_unit(relief, WELD_RELIEF, "relief")


def _from_image(scan: Scan) -> Cloud:
    """Converts a depth image. The sensor looks along z, with x to the right and y down."""
    image = scan.pixels
    rows, columns = (np.arange(side, dtype=float) for side in image.shape)
    grid = GridPositions(columns, rows, False)
    if not scan.intrinsics:
        grid = axes.grid_positions(image.shape, scan.axes, scan.spacing, scan.units)
    if not scan.units and image.dtype.kind != "f":
        raise InputError("units", "whole numbers could be in any; give --units, such as mm or 0.01")
    seen = measured_pixels(image)
    count = int(np.count_nonzero(seen))
    _check_count(count)
    points = np.empty((3, count), np.float32)
    planes = grid.x.astype(np.float32), grid.y.astype(np.float32)[:, None], image
    for row, values in zip(points, planes, strict=True):
        row[:] = np.broadcast_to(values, image.shape)[seen]
    if scan.intrinsics:
        focal, centre = np.array(scan.intrinsics, np.float32).reshape(2, 2, 1)
        points[:2] = (points[:2] - centre) / focal * points[2]
        units = scan.units or guess_unit(_extent(points), WELD_EXTENT, "extent")
        points *= millimetres(units)
    else:
        units = scan.units or _units_by_relief(points)
        points[2] *= millimetres(units)
    middle = np.median(sampled(points), 1).astype(np.float32)[:, None]
    steps = np.diff(np.unique(sampled(points)[2]))
    resolution = float(steps.min()) if len(steps) else 0.0
    points -= middle
    sign = -1 if scan.heights else 1  # heights become distances, or the weld would be mirrored
    points[2] *= sign

    def to_pixels(places: FloatArray) -> FloatArray:
        x, y, z = places * np.array([[1], [1], [sign]]) + middle
        if scan.intrinsics:
            return np.array([x, y]) / z * focal + centre
        return np.array([np.interp(x, grid.x, columns), np.interp(y, grid.y, rows)])

    # A depth image holds distances, unless its values are too small to be any.
    sign_guessed = scan.heights is None and not scan.intrinsics and middle[2, 0] < MIN_STANDOFF
    guessed = {Guess.UNITS: not scan.units, Guess.SCALE: grid.guessed, Guess.SIGN: sign_guessed}
    guesses = {name for name, holds in guessed.items() if holds}
    return Cloud(points, np.array([0, 0, -1.0]), units, guesses, to_pixels, seen, resolution)


def to_cloud(scan: Scan) -> Cloud:
    """The scan's measured points in millimetres. Raises InputError if its scale is unknown."""
    shape = scan.pixels.shape
    if scan.pixels.dtype.kind not in "uif" or not (len(shape) == 2 or shape[2:] == (3,)):
        raise InputError("scan", f"an array of {shape} is neither a depth image nor x, y, z points")
    with np.errstate(invalid="ignore", over="ignore"):
        return _from_points(scan) if shape[-1] == 3 else _from_image(scan)
