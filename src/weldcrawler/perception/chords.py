"""Finds chords in a map of bead logits: short lines that cross a bead from edge to edge."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, IntArray, Points

MAX_CHORDS = 160
# Where to look for the opposite edge, in pixels from the near one: finely for thin beads.
_SEARCH_DISTANCES = np.cumsum([*np.linspace(0.6, 2.6, 40), 4, 4, 5, 6, 7, 8]).astype(np.float32)
_MIN_PARALLEL_COSINE = np.cos(np.radians(40))  # of the largest angle between a chord's two edges
_MIN_JOINED_COSINE = np.cos(np.radians(15))  # the same, for a chord across a valley
VALLEY_SHARE = 0.6  # of a bead's width: beads that are closer together are passes of one cap
MAX_VALLEY = 16  # pixels


class Chords(NamedTuple):
    """The chords of one map. Points and directions are x + iy, in the map's pixels."""

    middle: Points
    across: Points  # unit length
    width: FloatArray
    peak: FloatArray  # the highest logit on the chord


def _sample(field: FloatArray, points: Points, border: int = cv2.BORDER_REPLICATE) -> FloatArray:
    where = points.view(np.float32).reshape(len(points), -1, 2)
    return cv2.remap(field, where, None, cv2.INTER_LINEAR, borderMode=border)


def bead_length_ahead(logits: FloatArray, start: complex, direction: complex) -> float:
    """How far the bead goes on from a point in a direction, inside the map."""
    steps = np.arange(1, 48, dtype=np.float32)
    profile = _sample(
        logits, (start + direction * steps)[None].astype(np.complex64), cv2.BORDER_CONSTANT
    )
    return float(np.minimum.accumulate(profile[0] > 1).sum())


def join_passes(logits: FloatArray) -> FloatArray:
    """Fills the valleys between a cap's passes, and holes in it, so that chords cross it whole."""
    outlines, _ = cv2.findContours(
        (logits > 0).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
    )
    if not outlines:
        return logits
    # A long shape's width is twice its area over its outline. The areas of holes are signed away.
    area = abs(sum(cv2.contourArea(outline, oriented=True) for outline in outlines))
    width = 2 * area / sum(map(len, outlines)) + 1
    radius = int(min(VALLEY_SHARE * width, MAX_VALLEY) / 2)
    if radius == 0:
        return logits
    # Wall is put around the map, or a bead near its border would spread up to it.
    framed = cv2.copyMakeBorder(logits, *[radius] * 4, cv2.BORDER_CONSTANT, value=-20)
    closed = cv2.morphologyEx(framed, cv2.MORPH_CLOSE, np.ones((2 * radius + 1,) * 2, np.uint8))
    return closed[radius:-radius, radius:-radius]


def find_chords(logits: FloatArray) -> Chords:
    """Finds the chords that cross every bead in the map.

    Canny finds the mask's edges, and the logits' zero crossing places them between pixels. From
    each edge point a chord runs inward to the opposite edge. It counts only if the two edges are
    about parallel, which leaves out junctions, blobs and the frame's border.
    """
    return find_cap_chords(logits, logits)


def find_cap_chords(logits: FloatArray, unjoined: FloatArray) -> Chords:
    """Finds chords in the map that `join_passes` made of `unjoined`.

    The wedge between two seams that meet at a slant is filled like a valley. A chord across it is
    left out, since its edges part where a cap's run side by side.
    """
    found = cv2.findNonZero(cv2.Canny((logits > 0).view(np.uint8), 1, 2))
    if found is None:
        return Chords(*np.zeros((2, 0), np.complex64), *np.zeros((2, 0), np.float32))
    edges: IntArray = found.reshape(-1, 2)
    if len(edges) > MAX_CHORDS:  # an irrational stride cannot keep landing on the same side
        edges = edges[(np.arange(MAX_CHORDS) * 0.618034 % 1 * len(edges)).astype(int)]
    (x, y) = edges.T
    bottom = logits.shape[0] - 1
    right = logits.shape[1] - 1
    slopes = cv2.merge([cv2.Sobel(logits, -1, *d, scale=1 / 8) for d in ((1, 0), (0, 1))])
    gradient = slopes.view(np.complex64)[y, x, 0]
    steepness = np.abs(gradient) + 1e-6
    inward = gradient / steepness
    shift = np.minimum(np.maximum(logits[y, x] / steepness, -1), 1)
    start = edges.astype(np.float32).view(np.complex64)[:, 0] - inward * shift

    profile = _sample(logits, start[:, None] + inward[:, None] * _SEARCH_DISTANCES)
    outside = (profile < 0).argmax(1)  # 0 when the chord never leaves the bead, or never enters
    rows = np.arange(len(start))
    last = profile[rows, outside - 1]
    first = profile[rows, outside]
    share = last / np.maximum(last - first, 1e-6)
    width = _SEARCH_DISTANCES[outside - 1] + share * (
        _SEARCH_DISTANCES[outside] - _SEARCH_DISTANCES[outside - 1]
    )
    width[outside == 0] = 0

    end = start + inward * width
    far = _sample(slopes, end).view(np.complex64).ravel()
    outward = -far / (np.abs(far) + 1e-6)
    middle = start + inward * width / 2
    is_joined = _sample(unjoined, middle)[:, 0] < 0
    min_cosine = np.where(is_joined, _MIN_JOINED_COSINE, _MIN_PARALLEL_COSINE)
    keep = (outside > 0) & ((outward * inward.conj()).real > min_cosine)
    for point in (start, end):  # on the border there is no telling which way an edge runs
        keep &= np.abs(point.real - right / 2) < right / 2 - 0.5
        keep &= np.abs(point.imag - bottom / 2) < bottom / 2 - 0.5
    spans = rows[:, None] * profile.shape[1] + outside[:, None] * (0, 1)
    peak = np.maximum.reduceat(profile.ravel(), spans.ravel())[::2]
    across = (inward + outward)[keep]
    return Chords(middle[keep], across / np.abs(across), width[keep], peak[keep])
