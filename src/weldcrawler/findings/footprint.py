"""The footprints of a frame's strips on the wall: what counts as seen, and how finely."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from weldcrawler.core.arrays import FloatArray, Points, Polyline
from weldcrawler.core.weld_strip import MIN_FLAW_PIXELS, PIXEL_SIZE, WeldStrip

EDGE_MARGIN = 0.0125  # m given up at each footprint's edges, for errors of the pose and of the map
MAX_HALF_WIDTH = 0.025  # m to each side of a strip's centreline that count as seen
MAX_BULGE = 0.004  # m by which a strip may curve away from a footprint, which is straight
PIECE_LENGTH = 0.07  # m, of the footprints of a strip that curves more
PIECE_OVERLAP = 0.035  # m, which is more than both of their margins

# A rectangle's corners and the middles of its sides, anticlockwise
RECTANGLE = np.array([-1 - 1j, -1j, 1 - 1j, 1, 1 + 1j, 1j, -1 + 1j, -1])


class Footprint(NamedTuple):
    """A convex part of the wall that one frame showed."""

    outline: Polyline  # eight places, anticlockwise
    smallest_flaw: float  # m that would show anywhere in it


def distance_inside(outlines: Points, places: Points, extent: Points | complex = 0j) -> FloatArray:
    """How far each place, and the line `extent` to either side of it, is inside its outline.

    Outlines run anticlockwise. One that is not convex counts for less than it holds.
    """
    sides = np.roll(outlines, -1, -1) - outlines
    rotation = sides.conj() / np.maximum(np.abs(sides), 1e-9)
    inside = ((places[..., None] - outlines) * rotation).imag
    return (inside - np.abs((np.asarray(extent)[..., None] * rotation).imag)).min(-1)


def _straight_pieces(strip: WeldStrip) -> Iterator[tuple[complex, complex]]:
    """The two ends of the strip, or of each overlapping piece of one that curves."""
    points = strip.centerline
    bulge = np.abs(((points - points[0]) / (points[-1] - points[0])).imag).max() * strip.length
    count = math.ceil((strip.length - PIECE_OVERLAP) / (PIECE_LENGTH - PIECE_OVERLAP))
    if bulge <= MAX_BULGE or count < 2:
        yield points[0], points[-1]
        return
    for start, end in itertools.pairwise(np.linspace(0, strip.length - PIECE_OVERLAP, count + 1)):
        first, last = strip.places_at(np.array([start, end + PIECE_OVERLAP], complex))
        yield first, last


def strip_footprints(strip: WeldStrip, blur: float) -> Iterator[Footprint]:
    """The footprints of a strip on the wall, in which the camera's motion smeared `blur` metres.

    A strip follows its bead wherever the map has that, so its sides need no margin.
    """
    smallest_flaw = MIN_FLAW_PIXELS * max(strip.resolution, blur, PIXEL_SIZE)
    for first, last in _straight_pieces(strip):
        half = (last - first) / 2
        across = (MAX_HALF_WIDTH + EDGE_MARGIN) * half / abs(half)
        outline = first + half + half * RECTANGLE.real + 1j * across * RECTANGLE.imag
        yield Footprint(outline, smallest_flaw)
