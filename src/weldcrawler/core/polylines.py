"""Polylines on the wall, as arrays of u + iv."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, Polyline

TOLERANCE = 0.001  # m that a simplified line may stray from the original
POINT_SPACING = 0.03  # m between the points that a growing line keeps
SIMPLIFY_EVERY = 32  # points of a growing line


class Projection(NamedTuple):
    """The point of a polyline that is nearest to some place."""

    along: float  # m from the line's first point
    place: complex
    direction: complex  # of the line there


def unit(offset: complex) -> complex:
    """The offset scaled to length 1. Zero stays zero."""
    return complex(offset / (abs(offset) or 1))


def aligned(one: complex, other: complex, min_cosine: float = 0.85) -> bool:
    """Whether two unit directions are about the same."""
    return bool((one * other.conjugate()).real > min_cosine)


def arc_lengths(points: Polyline) -> FloatArray:
    """The arc length from the first point to each point."""
    return np.r_[0, np.abs(np.diff(points)).cumsum()]


def point_at(points: Polyline, along: float) -> complex:
    """The point at an arc length. Beyond either end, it is that end."""
    return complex(np.interp(along, arc_lengths(points), points))


def project(points: Polyline, place: complex) -> Projection:
    """The point of the line that is nearest to a place."""
    segments = np.diff(points) + 1e-12
    fractions = np.clip(((place - points[:-1]) / segments).real, 0, 1)
    candidates = points[:-1] + fractions * segments
    best = np.abs(candidates - place).argmin()
    along = arc_lengths(points)[best] + fractions[best] * abs(segments[best])
    return Projection(float(along), complex(candidates[best]), unit(segments[best]))


def split(points: Polyline, along: float) -> tuple[Polyline, Polyline]:
    """The parts before and after an arc length. Both hold the point at which they meet."""
    index = min(max(int(np.searchsorted(arc_lengths(points), along)), 1), len(points) - 1)
    joint = point_at(points, along)
    return np.r_[points[:index], joint], np.r_[joint, points[index:]]


def simplified(points: Polyline) -> Polyline:
    """The line with fewer points and the same ends, by the Douglas-Peucker algorithm."""
    if len(points) < 3:
        return points
    # OpenCV works in single precision, which is enough only for offsets from the first point.
    offsets = (points - points[0]).astype(np.complex64).view(np.float32).reshape(-1, 1, 2)
    kept = cv2.approxPolyDP(offsets, TOLERANCE, False).reshape(-1, 2) @ (1, 1j) + points[0]
    return np.r_[kept[:-1], points[-1]] if len(kept) > 1 else points


def extended(points: Polyline, tip: complex) -> Polyline:
    """The line with its end moved on to `tip`. It gains a point every `POINT_SPACING`."""
    if len(points) > 1 and abs(points[-1] - points[-2]) < POINT_SPACING:
        points = points[:-1]
    elif len(points) % SIMPLIFY_EVERY == 0:
        points = simplified(points)
    return np.r_[points, tip]
