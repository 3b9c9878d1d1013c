"""A scan as points in millimetres, from a depth image or a cloud in any unit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from weldcrawler.core.arrays import Flags, Floats
from weldcrawler.core.errors import InputError
from weldcrawler.inspection.depth import axes
from weldcrawler.inspection.depth.axes import Axes, Places
from weldcrawler.inspection.depth.nodata import measured, measured_pixels
from weldcrawler.inspection.depth.units import WELD_EXTENT, WELD_RELIEF, guess_unit, millimetres
from weldcrawler.inspection.interface import Capture

MIN_POINTS, MAX_POINTS = 500, 30_000_000
MIN_STANDOFF = 15.0  # mm from a sensor to what it measures

Triple = tuple[float, float, float]
Guess = Literal["units", "scale", "sign"]


@dataclass(frozen=True)
class Scan(Capture):
    """`pixels` is a depth image, or points with x, y and z along its last axis."""

    units: str | None = None
    intrinsics: tuple[float, ...] | None = None  # fx, fy, cx, cy
    outward: Triple | None = None  # any direction out of the metal
    heights: bool | None = None  # whether a depth image's values rise towards the sensor
    axes: Axes = field(default_factory=Axes)  # of a depth image


class Cloud(NamedTuple):
    points: Floats  # 3 x N, in mm, about their own middle
    outward: Floats | None
    units: str
    guesses: set[Guess]  # what neither the file nor the user stated
    to_file: Callable[[Floats], Floats]  # 3 x N to a cloud's own x, y and z, or to pixels
    seen: Flags | None = None  # for a depth image: the pixels that became points
    quantum: float = 0.0  # mm between the depths that it can hold


def sampled(points: Floats, count: int = 4000) -> Floats:
    """All of them, where they are few enough."""
    if points.shape[1] > count:
        points = points.take(
            np.sort(np.random.default_rng(0).integers(points.shape[1], size=count)), 1
        )
    return points.astype(float)


def _counted(points: Floats) -> Floats:
    if not MIN_POINTS <= (count := points.shape[1]) <= MAX_POINTS:
        raise InputError("scan", f"has {count} points, and takes {MIN_POINTS} to {MAX_POINTS}")
    return points


def _extent(points: Floats) -> float:
    sample = sampled(points)
    offsets = np.linalg.norm(sample - np.median(sample, 1)[:, None], axis=0)
    return 2 * float(np.percentile(offsets, 95))


def _from_points(scan: Scan) -> Cloud:
    points = scan.pixels.reshape(-1, 3).T
    x, y, z = points
    seen = ((x != 0) | (y != 0) | (z != 0)) & measured(x) & measured(y) & measured(z)
    points = _counted(points if seen.all() else points[:, seen])
    units = scan.units or guess_unit(_extent(points), WELD_EXTENT, "extent")
    middle = np.median(sampled(points), 1)[:, None]
    scale = millimetres(units)
    centred = np.subtract(points, middle, order="C").astype(np.float32) * scale
    outward = None if scan.outward is None else np.array(scan.outward)
    guesses: set[Guess] = set() if scan.units else {"units"}
    return Cloud(centred, outward, units, guesses, lambda places: places / scale + middle)


def _units_by_relief(points: Floats) -> str:
    x, y, z = sampled(points)
    plane = np.c_[x, y, np.ones_like(x)]
    relief = np.ptp(np.percentile(z - plane @ np.linalg.lstsq(plane, z, rcond=None)[0], [1, 99]))
    flat = relief < 1e-6 * np.abs(z).max()  # and so it is in any unit
    return "mm" if flat else guess_unit(relief, WELD_RELIEF, "relief")


def _from_image(scan: Scan) -> Cloud:
    """The sensor looks along z, with x to the image's right and y down."""
    image = scan.pixels
    rows, columns = (np.arange(side) for side in image.shape)
    at = Places(columns, rows, False)
    if not scan.intrinsics:
        at = axes.places(image.shape, scan.axes, scan.spacing, scan.units)
    if not scan.units and image.dtype.kind != "f":
        raise InputError("units", "whole numbers could be in any; give --units, such as mm or 0.01")
    seen = measured_pixels(image)
    points = _counted(np.empty((3, np.count_nonzero(seen)), np.float32))
    planes = at.x.astype(np.float32), at.y.astype(np.float32)[:, None], image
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
    quantum = float(steps.min()) if len(steps) else 0.0
    points -= middle
    sign = -1 if scan.heights else 1  # heights become distances, or the weld would be mirrored
    points[2] *= sign

    def to_pixels(places: Floats) -> Floats:
        x, y, z = places * np.array([[1], [1], [sign]]) + middle
        if scan.intrinsics:
            return np.array([x, y]) / z * focal + centre
        return np.array([np.interp(x, at.x, columns), np.interp(y, at.y, rows)])

    # A depth image holds distances, unless its values are too small to be any.
    unsigned = scan.heights is None and not scan.intrinsics and middle[2, 0] < MIN_STANDOFF
    guessed: dict[Guess, bool] = {"units": not scan.units, "scale": at.guessed, "sign": unsigned}
    guesses = {name for name, holds in guessed.items() if holds}
    return Cloud(points, np.array([0, 0, -1.0]), units, guesses, to_pixels, seen, quantum)


def to_cloud(scan: Scan) -> Cloud:
    shape = scan.pixels.shape
    if scan.pixels.dtype.kind not in "uif" or not (len(shape) == 2 or shape[2:] == (3,)):
        raise InputError("scan", f"an array of {shape} is neither a depth image nor x, y, z points")
    with np.errstate(invalid="ignore", over="ignore"):
        return _from_points(scan) if shape[-1] == 3 else _from_image(scan)
