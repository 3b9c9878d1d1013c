"""Polylines on the wall, as arrays of u + iv."""

from __future__ import annotations

import cv2
import numpy as np

from weldcrawler.core.arrays import Floats

TOLERANCE = 0.001  # m that a simplified line may stray
STRIDE = 0.03  # m between the points that are noted
THINNED = 32  # of those, after which the line is simplified


def unit(offset: complex) -> complex:
    return complex(offset / (abs(offset) or 1))


def agree(one: complex, other: complex, cosine: float = 0.85) -> bool:
    """Whether two directions are about the same."""
    return bool((one * other.conjugate()).real > cosine)


def distances(points: Floats) -> Floats:
    return np.r_[0, np.abs(np.diff(points)).cumsum()]


def at(points: Floats, along: float) -> complex:
    return complex(np.interp(along, distances(points), points))


def foot(points: Floats, place: complex) -> tuple[float, complex, complex]:
    """How far along the line is nearest to a place, that point, and the direction there."""
    steps = np.diff(points) + 1e-12
    shares = np.clip(((place - points[:-1]) / steps).real, 0, 1)
    feet = points[:-1] + shares * steps
    best = np.abs(feet - place).argmin()
    along = distances(points)[best] + shares[best] * abs(steps[best])
    return float(along), complex(feet[best]), unit(steps[best])


def cut(points: Floats, along: float) -> tuple[Floats, Floats]:
    """Both parts hold the point of the cut."""
    index = min(max(int(np.searchsorted(distances(points), along)), 1), len(points) - 1)
    return np.r_[points[:index], at(points, along)], np.r_[at(points, along), points[index:]]


def simplified(points: Floats) -> Floats:
    if len(points) < 3:
        return points
    local = (points - points[0]).astype(np.complex64).view(np.float32).reshape(-1, 1, 2)
    kept = cv2.approxPolyDP(local, TOLERANCE, False).reshape(-1, 2) @ (1, 1j) + points[0]
    return np.r_[kept[:-1], points[-1]] if len(kept) > 1 else points


def grown(points: Floats, tip: complex) -> Floats:
    """The last point moves on to `tip`, and leaves one behind after each stride."""
    if len(points) > 1 and abs(points[-1] - points[-2]) < STRIDE:
        points = points[:-1]
    elif len(points) % THINNED == 0:
        points = simplified(points)
    return np.r_[points, tip]
