"""In each section, one plate's surface and the toe where the bead leaves it.

Everything here looks outward from the bead, so one code serves both sides.
"""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from weldcrawler.core.arrays import Flags, Floats

CLEAR, WELL_CLEAR = 2.5, 6.5  # mm from the mask at which the plate starts; past a wide undercut
NEAR, MIN_PLATE = 5.5, 3.0  # mm of plate that a fit starts from, and that it needs
MIN_RADIUS = 20.0  # mm, of a plate across the seam
BESIDE = 5.0  # mm from the toe in which undercut is looked for
FLANK, BEYOND = 10, 9  # bins inside and outside of a first guess that place the toe


class Side(NamedTuple):
    """One value for each section."""

    found: Flags
    toe: Floats  # outward + i height
    plate: Floats  # the coefficients of its height, in powers of the distance from the toe
    flank: Floats  # rad between the bead and the plate at the toe
    scatter: Floats  # of the plate's points about their fit

    def height_at(self, x: Floats) -> Floats:
        offset = x - self.toe.real
        return self.plate[0] + offset * (self.plate[1] + offset * self.plate[2])


def running_median(values: Floats, count: int) -> Floats:
    padded = np.pad(values, [(count // 2,) * 2] + [(0, 0)] * (values.ndim - 1), "reflect")
    return np.sort(sliding_window_view(padded, count, 0), -1)[..., count // 2]


def _fit(x: Floats, y: Floats, weights: Floats, degree: int) -> Floats:
    """Polynomial coefficients, a row for each power."""
    terms = [weights * 1.0]
    for _ in range(2 * degree):
        terms.append(terms[-1] * x)
    moments = np.array([term.sum(1) for term in terms]).T
    normal = moments[:, np.add.outer(*[np.arange(degree + 1)] * 2)] + 1e-6 * np.eye(degree + 1)
    right = np.array([(term * y).sum(1) for term in terms[: degree + 1]]).T
    return np.linalg.solve(normal, right[..., None])[..., 0].T


def _value(coefficients: Floats, x: Floats) -> Floats:
    return np.polynomial.polynomial.polyval(x, coefficients[..., None], tensor=False)


def _plate(x: Floats, y: Floats, usable: Flags, clear: float) -> tuple[Floats, Floats, Flags]:
    """A line in each section, bent by the curvature that they share. Spatter is left out.

    Gives the coefficients, the scatter, and which points were believed.
    """
    usable = usable & (x > clear)
    believed, bend = usable & (x < clear + NEAR), 0.0
    for slack in (0.006, 0.002, 0.0, 0.0):  # per mm², for a curvature that is not yet known
        fit = np.r_[_fit(x, y - bend * x**2, believed, 1), np.full((1, len(x)), bend)]
        misses = np.abs(y - _value(fit, x))
        noise = 1.48 * np.median(misses[believed]) if believed.any() else 0.0
        believed = usable & (misses < 3 * noise + 0.02 + slack * x**2)
        long = (believed & (x > clear + NEAR + 1)).sum(1) > 3
        if slack and long.sum() > 2:
            bends = _fit(x[long], y[long], believed[long], 2)[2]
            bend = float(np.median(bends))
            bend *= abs(bend) > 3 * np.median(np.abs(bends - bend)) / np.sqrt(len(bends))
    scatter = np.sqrt((misses**2 * believed).sum(1) / np.maximum(believed.sum(1) - 2, 1))
    return fit, scatter, believed


def _best_plate(x: Floats, y: Floats, usable: Flags) -> tuple[Floats, Floats, Flags]:
    """The fit from near the bead, unless one from farther out shows that to lie in a groove."""
    near, (fit, scatter, believed) = (_plate(x, y, usable, clear) for clear in (CLEAR, WELL_CLEAR))
    room = np.median(np.where(believed, x, 0).max(1)) > WELL_CLEAR + NEAR
    sunken = np.median(
        fit[0] + CLEAR * (fit[1] + CLEAR * fit[2]) - _value(near[0], CLEAR + 0 * x[:, :1])[:, 0]
    )
    if (
        room
        and sunken > 0.1 + 4 * np.median(scatter)
        and abs(fit[2, 0]) < abs(near[0][2, 0]) + 0.001
    ):
        return fit, 2 * scatter, believed  # which is carried twice as far
    return near


def _hinge(rise: Floats, guess: Floats) -> tuple[Floats, Floats]:
    """Where a parabola that starts from nothing best fits `rise`, in bins; and its steepness."""
    window = np.arange(-FLANK, BEYOND + 1)
    y = np.take_along_axis(rise, (guess[:, None] + window).clip(0, rise.shape[1] - 1), 1)
    starts = np.arange(-3, BEYOND - 1, 0.25)
    inward = np.maximum(starts[:, None] - window, 0)
    m2, m3, m4 = ((inward**power).sum(1) for power in (2, 3, 4))
    y1, y2 = y @ inward.T, y @ (inward**2).T
    slope = np.maximum((y1 * m4 - y2 * m3) / (m2 * m4 - m3**2), 0)
    curve = (y2 - slope * m3) / m4
    best = np.arange(len(y)), (slope * y1 + curve * y2).argmax(1)
    return guess + starts[best[1]], slope[best] + np.maximum(curve[best], 0) * FLANK


def find_side(across: Floats, heights: Floats, measured: Flags, plain: Flags, edge: Floats) -> Side:
    """`across` rises outward; `edge` is the mask's. `plain` points are of no bead."""
    x, width, rows = across - edge[:, None], across[1] - across[0], np.arange(len(edge))
    fit, scatter, believed = _best_plate(x, heights, measured & plain)
    lean = np.hypot(1, fit[1])
    rise = (heights - _value(fit, x)) / lean[:, None]
    # Towards a lap's bead, the surface falls away from the upper plate.
    inner = (x > -edge[:, None]) & (x < 0)
    noise = float(np.median(scatter))
    rise = cv2.blur(rise, (1, 3))  # along the seam
    above = np.median(np.where(inner, rise, 0).max(1)) > max(0.15, 3 * noise)
    sign = 1 if above or np.median((rise * inner).sum(1)) > 0 else -1
    peak = np.where(inner, sign * rise, -np.inf).argmax(1)
    level = np.minimum(0.35 * sign * rise[rows, peak], np.maximum(0.15, 1.5 * scatter))
    guess = ((sign * rise < level[:, None]) & (np.arange(len(across)) > peak[:, None])).argmax(1)
    position, steepness = _hinge(np.maximum(sign * rise, -2 * scatter[:, None]), guess)
    steepness = running_median(steepness, 3)
    toe = across[0] + running_median(position, 5) * width  # a gentle toe is hard to place
    offset = toe - edge
    plate = np.array([_value(fit, offset[:, None])[:, 0], fit[1] + 2 * fit[2] * offset, fit[2]])
    flank = np.abs(np.arctan(plate[1] - sign * steepness / width * lean) - np.arctan(plate[1]))
    found = (
        (believed.sum(1) * width * lean >= MIN_PLATE)
        & (level > 0.03)
        & (np.abs(offset) < CLEAR + 1)
    )
    curvature = 2 * fit[2] / np.hypot(1, fit[1] + 2 * fit[2] * (CLEAR + NEAR)) ** 3
    found &= np.abs(curvature) < 1 / MIN_RADIUS  # or that was no plate
    return Side(found, toe + 1j * plate[0], plate, flank, scatter / lean)


def undercut(side: Side, station: Floats, points: Floats, width: float) -> Floats:
    """From the points themselves, in bins along the plate: across a fillet, a groove overhangs."""
    slope, bend = side.plate[1:]
    local = (points - side.toe[station]) * np.exp(-1j * np.arctan(slope))[station]
    near = (local.real > -width) & (local.real < BESIDE) & (np.abs(local.imag) < BESIDE)
    station, local, bins = station[near], local[near], int(BESIDE / width) + 2
    depth = (bend / np.hypot(1, slope) ** 3)[station] * local.real**2 - local.imag
    index = station * bins + (local.real / width + 1).astype(int)
    total, count = (np.bincount(index, each, len(slope) * bins) for each in (depth, None))
    return (total / np.maximum(count, 1)).reshape(-1, bins).max(1).clip(0)
