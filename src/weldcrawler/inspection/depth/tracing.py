"""Traces the two edges of each bead in a mask, from one junction or end to the next."""

from __future__ import annotations

import cmath
from enum import IntEnum
from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, IntArray, Mask, Points, Polyline
from weldcrawler.inspection.depth.height_map import HeightMap

MIN_WIDTH = 2.5  # mm
MIN_LENGTH = 5.0  # mm
MAX_SEEDS = 24  # places from which a trace is started
JUNCTION_RATIO = 1.35  # of the width so far, from which a bead has met another
END_RATIO = 0.55  # of the width so far, below which a bead has ended


class _Region(IntEnum):
    """What a cell of the height map shows."""

    OUTSIDE = 0  # of the scan
    PLATE = 1
    BEAD = 2


class BeadEdges(NamedTuple):
    """The two edges of a bead's mask at each station along it, as x + iy in mm."""

    left: Polyline
    right: Polyline
    continuous: bool  # it runs from edge to edge of the scan, or closes on itself


def _directions(bead: FloatArray, seen: Mask, width: float) -> Points:
    """The bead's direction in each cell, as a doubled angle. Its magnitude says how clear it is."""
    smooth = cv2.blur(bead, (3, 3))
    size = (2 * round(0.5 * width) + 1,) * 2
    dy, dx = np.gradient(smooth) * cv2.erode(seen.astype(np.float32), np.ones((7, 7)))
    tensor = cv2.merge([dy * dy - dx * dx, -2 * dx * dy, dx * dx + dy * dy])
    tensor = cv2.blur(cv2.blur(tensor, size), size)
    return (tensor[..., 0] + 1j * tensor[..., 1]) / (tensor[..., 2] + 1e-5)


class _Tracer:
    """Follows beads through a mask, step by step. Places and lengths are in cells."""

    def __init__(self, bead: FloatArray, height_map: HeightMap, width: float, step: float) -> None:
        self.directions = _directions(bead, height_map.seen, width)
        self.untraced = (bead > 0.5).astype(np.uint8)
        self._step = step
        self._offsets = np.arange(-round(2 * width), round(2 * width) + 1)
        self._regions = np.pad(height_map.inside.astype(np.uint8) + (bead > 0.5), 1)

    def _regions_at(self, places: Points) -> IntArray:
        rows, columns = self._regions.shape
        y = np.minimum(np.maximum(places.imag + 1, 0), rows - 1).astype(int)
        x = np.minimum(np.maximum(places.real + 1, 0), columns - 1).astype(int)
        return self._regions[y, x]

    def _cross_bead(self, place: complex, along: complex) -> tuple[int, int, bool]:
        """The distances to the first cell off the bead on each side, and whether both are plate.

        A distance is 0 if `place` is off the bead, or if the bead has no edge within reach.
        """
        regions = self._regions_at(place + 1j * along * self._offsets)
        middle = len(regions) // 2
        off_bead = regions != _Region.BEAD.value
        low = int(off_bead[middle::-1].argmax())
        high = int(off_bead[middle:].argmax())
        ends = regions[middle - low], regions[middle + high]
        return low, high, bool(low and high) and _Region.OUTSIDE.value not in ends

    def follow(self, place: complex, sign: int) -> tuple[list[tuple[complex, complex]], bool]:
        """Gives the edges at each step, and whether the bead left the scan or came full circle."""
        edges: list[tuple[complex, complex]] = []
        widths: list[float] = []
        heading = 0j
        start = place
        while len(edges) * self._step < 4 * sum(self.untraced.shape):
            cell = int(place.imag), int(place.real)
            if _Region.OUTSIDE.value in self._regions_at(np.array([place, place + 2 * heading])):
                return edges, True
            if len(edges) > 10 and abs(place - start) < 0.8 * self._step:
                return edges, True
            if not self.untraced[cell]:
                break
            along = cmath.sqrt(self.directions[cell]) or heading or 1
            if heading:  # of the two opposite directions, take the one that carries on
                sign = 1 if (along / heading).real > 0 else -1
            along *= sign / abs(along)
            low, high, between_plates = self._cross_bead(place, along)
            width = low + high - 1.0
            usual = np.median(widths[-30:] or [0])
            if between_plates and (not usual or END_RATIO < width / usual < JUNCTION_RATIO):
                place += 1j * along * (high - low) / 2 * (0.5 if usual else 1)
                if not usual:
                    start = place
                widths.append(width)
            elif between_plates or not usual or not (low and high):
                break
            heading = along
            half = 0.5j * along * widths[-1]
            edges.append((place - half, place + half))
            place += along * self._step
        return edges, False


def trace_beads(
    bead: FloatArray, height_map: HeightMap, step: float
) -> tuple[list[BeadEdges], float]:
    """Gives each bead with stations `step` mm apart, and the share of the mask that none covers."""
    mask = ((bead > 0.5) & height_map.seen).view(np.uint8)
    if not mask.any():
        return [], 0.0
    pitch = height_map.pitch
    not_plate = ((bead > 0.5) | ~height_map.inside).view(np.uint8)
    to_plate = cv2.distanceTransform(not_plate, cv2.DIST_L2, 3) * mask
    width = min(2.2 * np.percentile(to_plate[mask > 0], 90), 200)
    if width * pitch < MIN_WIDTH:
        return [], 0.0
    tracer = _Tracer(bead, height_map, width, step / pitch)
    # The best seed is in the middle of a bead whose direction is clear.
    centrality = cv2.blur(mask.astype(np.float32), (round(width) | 1,) * 2)
    seed_scores = np.abs(tracer.directions) * centrality * mask
    beads = []
    for _ in range(MAX_SEEDS):
        row, column = np.unravel_index((seed_scores * tracer.untraced).argmax(), mask.shape)
        if seed_scores[row, column] * tracer.untraced[row, column] < 0.2:
            break
        seed = complex(column + 0.5, row + 0.5)
        ahead, open_ahead = tracer.follow(seed, 1)
        closed = len(ahead) > 10 and abs(sum(ahead[-1]) - sum(ahead[0])) < 4 * step / pitch
        behind, open_behind = ([], True) if closed else tracer.follow(seed, -1)
        edges = np.array([pair[::-1] for pair in behind[:0:-1]] + ahead).reshape(-1, 2)
        left, right = edges.T
        widths = np.abs(right - left)
        long_enough = len(edges) > 3 and len(edges) * step >= MIN_LENGTH
        if long_enough and widths.mean() * pitch >= MIN_WIDTH:
            beads.append(BeadEdges(left * pitch, right * pitch, open_ahead and open_behind))
            line = edges.mean(1)
            corners = np.c_[line.real, line.imag].astype(np.int32)
            cv2.polylines(tracer.untraced, [corners], False, 0, round(1.3 * widths.max()) + 2)
        cv2.circle(seed_scores, (int(column), int(row)), round(width / 2), 0, -1)
    return beads, float((tracer.untraced & mask).sum() / mask.sum())
