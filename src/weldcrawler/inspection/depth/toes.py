"""Finds, in each cross-section, one plate's surface and the toe where the bead meets it.

Distances run outward from the bead, so the same code serves both sides.
"""

from __future__ import annotations

from typing import NamedTuple, TypeVar

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from weldcrawler.core.arrays import FloatArray, IntArray, Mask, Points

PLATE_START = 2.5  # mm from the mask's edge
FAR_PLATE_START = 6.5  # mm from the mask's edge, past a wide undercut
FIRST_FIT_LENGTH = 5.5  # mm of plate that a fit starts from
MIN_PLATE_LENGTH = 3.0  # mm of plate that a fit needs
MIN_PLATE_RADIUS = 20.0  # mm, across the seam
UNDERCUT_ZONE = 5.0  # mm from the toe in which undercut is looked for
BINS_INSIDE = 10  # inward of a toe's first guess, that refine it
BINS_OUTSIDE = 9  # outward of it

Values = TypeVar("Values", FloatArray, Mask)


class _PlateFit(NamedTuple):
    """A plate's surface in each section."""

    coefficients: FloatArray  # a row for each power of the distance from the mask's edge
    scatter: FloatArray  # of the inliers about the fit
    inliers: Mask


class Side(NamedTuple):
    """One plate and its toe. Each array has a value for each section."""

    found: Mask
    toe: Points  # outward + i height
    plate: FloatArray  # the coefficients of its height, in powers of the distance from the toe
    flank: FloatArray  # rad between the bead and the plate at the toe
    scatter: FloatArray  # of the plate's points about their fit

    def height_at(self, x: FloatArray) -> FloatArray:
        offset = x - self.toe.real
        return self.plate[0] + offset * (self.plate[1] + offset * self.plate[2])


def running_median(values: Values, count: int) -> Values:
    """The median of `count` neighbours along the first axis."""
    padded = np.pad(values, [(count // 2,) * 2] + [(0, 0)] * (values.ndim - 1), "reflect")
    return np.sort(sliding_window_view(padded, count, 0), -1)[..., count // 2]


def _fit_polynomials(x: FloatArray, y: FloatArray, weights: Mask, degree: int) -> FloatArray:
    """Fits a polynomial to each row. Gives a row of coefficients for each power."""
    terms = [weights * 1.0]
    for _ in range(2 * degree):
        terms.append(terms[-1] * x)
    moments = np.array([term.sum(1) for term in terms]).T
    normal = moments[:, np.add.outer(*[np.arange(degree + 1)] * 2)] + 1e-6 * np.eye(degree + 1)
    right = np.array([(term * y).sum(1) for term in terms[: degree + 1]]).T
    return np.linalg.solve(normal, right[..., None])[..., 0].T


def _evaluate(coefficients: FloatArray, x: FloatArray) -> FloatArray:
    return np.polynomial.polynomial.polyval(x, coefficients[..., None], tensor=False)


def _fit_plate(x: FloatArray, y: FloatArray, usable: Mask, start: float) -> _PlateFit:
    """Fits a line in each section, bent by the curvature that all share. Spatter is left out."""
    usable = usable & (x > start)
    inliers = usable & (x < start + FIRST_FIT_LENGTH)
    bend = 0.0
    for tolerance in (0.006, 0.002, 0.0, 0.0):  # per mm², for a curvature that is not yet known
        fit = np.r_[_fit_polynomials(x, y - bend * x**2, inliers, 1), np.full((1, len(x)), bend)]
        residuals = np.abs(y - _evaluate(fit, x))
        noise = 1.48 * np.median(residuals[inliers]) if inliers.any() else 0.0
        inliers = usable & (residuals < 3 * noise + 0.02 + tolerance * x**2)
        long = (inliers & (x > start + FIRST_FIT_LENGTH + 1)).sum(1) > 3
        if tolerance and long.sum() > 2:
            bends = _fit_polynomials(x[long], y[long], inliers[long], 2)[2]
            bend = float(np.median(bends))
            if not abs(bend) > 3 * np.median(np.abs(bends - bend)) / np.sqrt(len(bends)):
                bend = 0.0  # it is within the noise
    scatter = np.sqrt((residuals**2 * inliers).sum(1) / np.maximum(inliers.sum(1) - 2, 1))
    return _PlateFit(fit, scatter, inliers)


def _best_plate(x: FloatArray, y: FloatArray, usable: Mask) -> _PlateFit:
    """The fit from near the bead, unless one from farther out shows that to lie in a groove."""
    near = _fit_plate(x, y, usable, PLATE_START)
    far = _fit_plate(x, y, usable, FAR_PLATE_START)
    has_room = np.median(np.where(far.inliers, x, 0).max(1)) > FAR_PLATE_START + FIRST_FIT_LENGTH
    offset, slope, bend = far.coefficients
    far_height = offset + PLATE_START * (slope + PLATE_START * bend)
    near_height = _evaluate(near.coefficients, PLATE_START + 0 * x[:, :1])[:, 0]
    in_groove = np.median(far_height - near_height) > 0.1 + 4 * np.median(far.scatter)
    as_flat = abs(bend[0]) < abs(near.coefficients[2, 0]) + 0.001
    if has_room and in_groove and as_flat:
        return far._replace(scatter=2 * far.scatter)  # since it is extrapolated twice as far
    return near


def _refine_toe(rise: FloatArray, guess: IntArray) -> tuple[FloatArray, FloatArray]:
    """The bin where a parabola that rises from zero best fits `rise`, and its steepness."""
    window = np.arange(-BINS_INSIDE, BINS_OUTSIDE + 1)
    y = np.take_along_axis(rise, (guess[:, None] + window).clip(0, rise.shape[1] - 1), 1)
    starts = np.arange(-3, BINS_OUTSIDE - 1, 0.25)
    inward = np.maximum(starts[:, None] - window, 0)
    # Least squares for each candidate start, from the moments of the distance inward.
    m2, m3, m4 = ((inward**power).sum(1) for power in (2, 3, 4))
    y1 = y @ inward.T
    y2 = y @ (inward**2).T
    slope = np.maximum((y1 * m4 - y2 * m3) / (m2 * m4 - m3**2), 0)
    curve = (y2 - slope * m3) / m4
    rows = np.arange(len(y))
    best = (slope * y1 + curve * y2).argmax(1)
    steepness = slope[rows, best] + np.maximum(curve[rows, best], 0) * BINS_INSIDE
    return guess + starts[best], steepness


def _guess_toe(rise: FloatArray, inner: Mask, scatter: FloatArray) -> tuple[IntArray, FloatArray]:
    """The first bin past the bead's peak where `rise` is under a threshold, and the threshold."""
    peak = np.where(inner, rise, -np.inf).argmax(1)
    peak_height = rise[np.arange(len(rise)), peak]
    threshold = np.minimum(0.35 * peak_height, np.maximum(0.15, 1.5 * scatter))
    past_peak = np.arange(rise.shape[1]) > peak[:, None]
    return ((rise < threshold[:, None]) & past_peak).argmax(1), threshold


def find_side(
    across: FloatArray, heights: FloatArray, has_data: Mask, is_plate: Mask, edge: FloatArray
) -> Side:
    """Fits the plate on one side of the bead, and finds the toe on it.

    `across` rises outward, and `edge` is where the bead's mask ends.
    """
    x = across - edge[:, None]
    bin_width = across[1] - across[0]
    fit, scatter, inliers = _best_plate(x, heights, has_data & is_plate)
    _, slope, bend = fit
    secant = np.hypot(1, slope)
    rise = (heights - _evaluate(fit, x)) / secant[:, None]
    rise = cv2.blur(rise, (1, 3))  # along the seam

    # Towards a lap's bead, the surface falls away from the upper plate.
    inner = (x > -edge[:, None]) & (x < 0)
    noise = float(np.median(scatter))
    above = np.median(np.where(inner, rise, 0).max(1)) > max(0.15, 3 * noise)
    sign = 1 if above or np.median((rise * inner).sum(1)) > 0 else -1
    rise = sign * rise

    guess, threshold = _guess_toe(rise, inner, scatter)
    position, steepness = _refine_toe(np.maximum(rise, -2 * scatter[:, None]), guess)
    toe = across[0] + running_median(position, 5) * bin_width  # a gentle toe is hard to place
    offset = toe - edge
    toe_height = _evaluate(fit, offset[:, None])[:, 0]
    plate_slope = slope + 2 * bend * offset
    bead_slope = plate_slope - sign * running_median(steepness, 3) / bin_width * secant
    flank = np.abs(np.arctan(bead_slope) - np.arctan(plate_slope))

    far_slope = slope + 2 * bend * (PLATE_START + FIRST_FIT_LENGTH)
    curvature = 2 * bend / np.hypot(1, far_slope) ** 3
    found = (
        (inliers.sum(1) * bin_width * secant >= MIN_PLATE_LENGTH)
        & (threshold > 0.03)
        & (np.abs(offset) < PLATE_START + 1)
        & (np.abs(curvature) < 1 / MIN_PLATE_RADIUS)  # or that was no plate
    )
    plate = np.array([toe_height, plate_slope, bend])
    return Side(found, toe + 1j * toe_height, plate, flank, scatter / secant)


def undercut(side: Side, station: IntArray, points: Points, bin_width: float) -> FloatArray:
    """The depth of the deepest groove beside the toe, in each section.

    It bins the points themselves along the plate, because in a fillet's section a groove overhangs.
    """
    slope, bend = side.plate[1:]
    local = (points - side.toe[station]) * np.exp(-1j * np.arctan(slope))[station]
    near = (
        (local.real > -bin_width)
        & (local.real < UNDERCUT_ZONE)
        & (np.abs(local.imag) < UNDERCUT_ZONE)
    )
    station = station[near]
    local = local[near]
    bins = int(UNDERCUT_ZONE / bin_width) + 2
    depth = (bend / np.hypot(1, slope) ** 3)[station] * local.real**2 - local.imag
    index = station * bins + (local.real / bin_width + 1).astype(int)
    total, count = (np.bincount(index, each, len(slope) * bins) for each in (depth, None))
    return (total / np.maximum(count, 1)).reshape(-1, bins).max(1).clip(0)
