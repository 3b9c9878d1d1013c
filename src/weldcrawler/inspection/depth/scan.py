"""A scan as points in millimetres, from a depth image or a cloud in any unit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from weldcrawler.arrays import Floats
from weldcrawler.errors import InputError
from weldcrawler.inspection.interface import Capture

UNITS = {"m": 1000.0, "cm": 10.0, "mm": 1.0, "um": 0.001, "in": 25.4}  # mm in each
GUESSES = "m", "mm", "um"
# mm. Each range is under a thousandfold, so at most one of the guesses fits it.
WELD_EXTENT, WELD_RELIEF = (15, 3000), (0.1, 90)
MIN_POINTS, MAX_POINTS = 500, 30_000_000
FAR = 1e12  # scanners write NaN, zero or a vast number where they saw nothing

Triple = tuple[float, float, float]


@dataclass(frozen=True)
class Scan(Capture):
    """`pixels` is a depth image, or points with x, y and z along its last axis."""

    units: str | None = None
    intrinsics: tuple[float, ...] | None = None  # fx, fy, cx, cy
    outward: Triple | None = None  # any direction out of the metal
    heights: bool = False  # a depth image whose values rise towards the sensor


class Cloud(NamedTuple):
    points: Floats  # 3 x N, in mm, about their own middle
    outward: Floats | None
    units: str
    guessed: bool  # the units
    to_pixels: Callable[[Floats], Floats] | None = None  # for a depth image: 3 x N to 2 x N
    quantum: float = 0.0  # mm between the depths that it can hold


def millimetres(units: str) -> float:
    """Of a unit's name, or of a number of millimetres."""
    try:
        scale = UNITS.get(units.strip().lower().replace("µ", "u")) or float(
            units.removesuffix("mm")
        )
    except ValueError:
        scale = 0
    if not 1e-6 <= scale <= 1e4:
        raise InputError("units", f"{units} is not one of {', '.join(UNITS)}, or a number of mm")
    return scale


def _guess(size: float, sizes: tuple[float, float], what: str) -> str:
    for unit in GUESSES:
        if sizes[0] <= size * UNITS[unit] <= sizes[1]:
            return unit
    raise InputError("units", f"its {what} of {size:.3g} is no weld's in m, mm or um; give --units")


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
    reach = np.abs(x.astype(np.float32)) + np.abs(y) + np.abs(z)
    seen = (reach > 0) & (reach < FAR)
    points = _counted(points if seen.all() else points[:, seen])
    units = scan.units or _guess(_extent(points), WELD_EXTENT, "extent")
    middle = np.median(sampled(points), 1)[:, None]
    centred = np.subtract(points, middle, order="C").astype(np.float32) * millimetres(units)
    return Cloud(
        centred, None if scan.outward is None else np.array(scan.outward), units, not scan.units
    )


def _from_image(scan: Scan) -> Cloud:
    """The sensor looks along z, with x to the image's right and y down."""
    image = scan.pixels
    if not (scan.spacing or scan.intrinsics):
        raise InputError("depth image", "its scale is not known; give --pixel-size or --intrinsics")
    if not scan.units and image.dtype.kind != "f":
        raise InputError("units", "whole numbers could be in any; give --units, such as mm or 0.01")
    seen = (image != 0) & (np.abs(image) < FAR)
    points = _counted(np.empty((3, np.count_nonzero(seen)), np.float32))
    for row, values in zip(
        points, (*np.indices(image.shape, np.float32, True)[::-1], image), strict=True
    ):
        row[:] = np.broadcast_to(values, image.shape)[seen]
    if scan.intrinsics:
        focal, centre = np.array(scan.intrinsics, np.float32).reshape(2, 2, 1)
        points[:2] = (points[:2] - centre) / focal * points[2]
        units = scan.units or _guess(_extent(points), WELD_EXTENT, "extent")
        points *= millimetres(units)
    else:
        x, y, z = sampled(points)
        plane = np.c_[x, y, np.ones_like(x)]
        relief = np.ptp(
            np.percentile(z - plane @ np.linalg.lstsq(plane, z, rcond=None)[0], [1, 99])
        )
        flat = relief < 1e-6 * np.abs(z).max()  # and so it is in any unit
        units = scan.units or ("mm" if flat else _guess(relief, WELD_RELIEF, "relief"))
        scales = np.array([*(scan.spacing or ()), millimetres(units)], np.float32)[:, None]
        points *= scales
    middle = np.median(sampled(points), 1).astype(np.float32)[:, None]
    steps = np.diff(np.unique(sampled(points)[2]))
    quantum = float(steps.min()) if len(steps) else 0.0
    points -= middle

    def to_pixels(places: Floats) -> Floats:
        places = places + middle
        return (
            places[:2] / places[2] * focal + centre if scan.intrinsics else places[:2] / scales[:2]
        )

    return Cloud(
        points,
        np.array([0, 0, 1.0 if scan.heights else -1.0]),
        units,
        not scan.units,
        to_pixels,
        quantum,
    )


def to_cloud(scan: Scan) -> Cloud:
    shape = scan.pixels.shape
    if scan.pixels.dtype.kind not in "uif" or not (len(shape) == 2 or shape[2:] == (3,)):
        raise InputError("scan", f"an array of {shape} is neither a depth image nor x, y, z points")
    with np.errstate(invalid="ignore", over="ignore"):
        return _from_points(scan) if shape[-1] == 3 else _from_image(scan)
