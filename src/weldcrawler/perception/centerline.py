"""Fits a polynomial to the main seam's chords, in the seam's own frame."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, Polyline
from weldcrawler.perception.chords import Chords, bead_length_ahead

DEGREE = 5  # of the polynomial
POINT_COUNT = 25  # in a centreline
MIN_CHORDS = 8
_SEEDS = 32  # chords that each propose a line
# Higher powers cost more, so a seam bends only as far as its chords insist.
_STIFFNESS = np.diag([1e-6, 1e-6, 0.01, 0.02, 0.05, 0.05])
_FRACTIONS = np.linspace(0, 1, POINT_COUNT)


class CenterlineFit(NamedTuple):
    """The main seam's centreline, in the pixels of the map of logits."""

    points: Polyline  # evenly along the seam
    logit: float  # how sure the network is of the bead, on average
    length: float  # of the stretches that have chords
    width: float


def _dominant_line(chords: Chords, reach: FloatArray) -> tuple[complex, complex, FloatArray]:
    """The line that most chords agree with: a point, its direction and each chord's vote."""
    seeds = slice(None, None, max(1, len(reach) // _SEEDS))
    normal = chords.across[seeds, None].conj()
    offset = (chords.middle - chords.middle[seeds, None]) * normal
    near = np.abs(offset.real) < reach + 0.05 * np.abs(offset.imag)
    votes = near & (np.abs((chords.across * normal).real) > 0.85)
    support = votes @ (np.minimum(chords.peak, 4) * chords.width**0.25)
    weight = votes[support.argmax()].astype(float)
    # Squaring a direction makes opposite ones agree, so that they can be averaged.
    direction = 1j * np.exp(0.5j * np.angle(weight @ chords.across**2))
    return weight @ chords.middle / weight.sum(), direction, weight


def extend_to_bead_ends(fit: CenterlineFit, logits: FloatArray) -> CenterlineFit:
    """Extends a fit straight on to the bead's ends, where the frame's edge leaves no chords."""
    points = fit.points.tolist()
    arc = np.abs(fit.points[1:] - fit.points[:-1]).cumsum().tolist()
    reaches = []
    for end, inner in ((points[0], points[3]), (points[-1], points[-4])):
        direction = (end - inner) / (abs(end - inner) + 1e-9)
        reach = bead_length_ahead(logits, end, direction)
        reaches.append((reach, end + reach * direction))
    (before, first), (after, last) = reaches
    along = -before + (before + arc[-1] + after) * _FRACTIONS
    line = np.interp(along, [-before, 0, *arc, arc[-1] + after], [first, *points, last])
    return fit._replace(points=line, length=fit.length + (before + after) / 2)


def fit_centerline(chords: Chords) -> CenterlineFit | None:
    """Fits the main seam: starts from the dominant line, and refits to the chords on the curve."""
    if len(chords.width) < MIN_CHORDS:
        return None
    reach = chords.width / 2 + 1.5
    origin, direction, weight = _dominant_line(chords, reach)
    local = (chords.middle - origin) * direction.conjugate()
    along = local.real
    across = local.imag
    scale = np.abs(along).max() + 1
    powers = np.vander(along / scale, DEGREE + 1, increasing=True)
    aligned = np.abs((chords.across * direction.conjugate()).imag) > 0.5
    # Of chords that are abreast of each other, only the one nearest to the line can be the seam's.
    abreast = ((along - along.min()) / 3).astype(int)
    nearest = np.full(abreast.max() + 1, np.inf)
    np.minimum.at(nearest, abreast, np.abs(across))
    aligned &= np.abs(across) < nearest[abreast] + reach
    weight *= aligned
    for tolerance, stiffness in ((2.0, 30), (1.5, 3), (1.0, 1), (1.0, 0.3)):
        weighted = powers.T * weight
        system = weighted @ powers + stiffness * _STIFFNESS
        curve = cv2.solve(system, (weighted @ across)[:, None])[1].ravel()  # faster than NumPy's
        weight = np.maximum(1 - ((powers @ curve - across) / (tolerance * reach)) ** 2, 0) * aligned
    inliers = np.flatnonzero(weight)
    if len(inliers) < MIN_CHORDS:
        return None

    # A stray blob can lie on the curve far beyond the seam's end: a long gap cuts it off.
    inliers = inliers[along[inliers].argsort()]
    steps = np.diff(along[inliers])
    width = float(chords.width[inliers].mean())
    cuts = np.flatnonzero(steps > 0.3 * (along[inliers[-1]] - along[inliers[0]]) + width)
    pieces = np.split(inliers, cuts + 1)
    inliers = np.concatenate([piece for piece in pieces if len(piece) > 0.2 * len(inliers)])

    seen = along[inliers]
    x = seen[0] + (seen[-1] - seen[0]) * _FRACTIONS
    y = np.vander(x / scale, DEGREE + 1, increasing=True) @ curve
    logit = float(np.minimum(chords.peak[inliers], 8).mean())
    length = float(np.minimum(np.diff(seen), 6).sum())
    return CenterlineFit(origin + (x + 1j * y) * direction, logit, length, width)
