"""From the bead's mask to its centrelines: one for each stretch between junctions."""

from __future__ import annotations

import cmath
from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import Flags, Floats
from weldcrawler.inspection.depth.view import HeightMap

MIN_WIDTH, MIN_LENGTH = 2.5, 5.0  # mm
TRIES = 24
WIDER, NARROWER = 1.35, 0.55  # than the stretch so far: a junction; the bead's end


class Track(NamedTuple):
    """The mask's two edges at each station, as x + iy in mm."""

    left: Floats
    right: Floats
    through: bool  # it runs from edge to edge of the scan, or closes on itself


def _directions(bead: Floats, seen: Flags, width: float) -> Floats:
    """Along the bead, as a doubled angle whose magnitude says how clear it is."""
    smooth, size = cv2.blur(bead, (3, 3)), (2 * round(0.5 * width) + 1,) * 2
    dy, dx = np.gradient(smooth) * cv2.erode(seen.astype(np.float32), np.ones((7, 7)))
    tensor = cv2.merge([dy * dy - dx * dx, -2 * dx * dy, dx * dx + dy * dy])
    tensor = cv2.blur(cv2.blur(tensor, size), size)
    return (tensor[..., 0] + 1j * tensor[..., 1]) / (tensor[..., 2] + 1e-5)


class _Walker:
    """Places are in cells."""

    def __init__(self, bead: Floats, scan: HeightMap, width: float, step: float) -> None:
        self.directions, self._step = _directions(bead, scan.seen, width), step
        self._offsets = np.arange(-round(2 * width), round(2 * width) + 1)
        # 0 is outside the scan, 1 the plate and 2 the bead.
        self._kinds = np.pad(scan.inside.astype(np.uint8) + (bead > 0.5), 1)
        self.free = (bead > 0.5).astype(np.uint8)

    def _kind(self, places: Floats) -> Floats:
        rows, columns = self._kinds.shape
        y = np.minimum(np.maximum(places.imag + 1, 0), rows - 1).astype(int)
        return self._kinds[y, np.minimum(np.maximum(places.real + 1, 0), columns - 1).astype(int)]

    def walk(self, place: complex, sign: int) -> tuple[list[tuple[complex, complex]], bool]:
        """The edges at each step, and whether it left the scan or came full circle."""
        edges: list[tuple[complex, complex]] = []
        widths: list[float] = []
        heading, start, middle = 0j, place, len(self._offsets) // 2
        while len(edges) * self._step < 4 * sum(self.free.shape):
            cell = int(place.imag), int(place.real)
            if self._kind(np.array([place, place + 2 * heading])).min() == 0:
                return edges, True
            if len(edges) > 10 and abs(place - start) < 0.8 * self._step:
                return edges, True
            if not self.free[cell]:
                break
            along = cmath.sqrt(self.directions[cell]) or heading or 1
            along *= (sign if not heading else 1 if (along / heading).real > 0 else -1) / abs(along)
            kinds = self._kind(place + 1j * along * self._offsets)
            low, high = (int((part != 2).argmax()) for part in (kinds[middle::-1], kinds[middle:]))
            width, usual = low + high - 1.0, np.median(widths[-30:] or [0])
            whole = low and high and kinds[middle - low] and kinds[middle + high]
            if whole and (not usual or NARROWER < width / usual < WIDER):
                place += 1j * along * (high - low) / 2 * (0.5 if usual else 1)
                start = start if usual else place
                widths.append(width)
            elif whole or not usual or not (low and high):
                break
            heading, half = along, 0.5j * along * widths[-1]
            edges.append((place - half, place + half))
            place += along * self._step
        return edges, False


def trace(bead: Floats, scan: HeightMap, step: float) -> tuple[list[Track], float]:
    """The tracks with stations `step` mm apart, and the share of the mask that none covers."""
    mask, pitch = ((bead > 0.5) & scan.seen).view(np.uint8), scan.pitch
    depth = (
        cv2.distanceTransform(((bead > 0.5) | ~scan.inside).view(np.uint8), cv2.DIST_L2, 3) * mask
    )
    if (
        not mask.any()
        or (width := min(2.2 * np.percentile(depth[mask > 0], 90), 200)) * pitch < MIN_WIDTH
    ):
        return [], 0.0
    walker, tracks = _Walker(bead, scan, width, step / pitch), []
    promise = (
        np.abs(walker.directions)
        * cv2.blur(mask.astype(np.float32), (round(width) | 1,) * 2)
        * mask
    )
    for _ in range(TRIES):
        row, column = np.unravel_index((promise * walker.free).argmax(), mask.shape)
        if promise[row, column] * walker.free[row, column] < 0.2:
            break
        seed = complex(column + 0.5, row + 0.5)
        ahead, through = walker.walk(seed, 1)
        closed = len(ahead) > 10 and abs(sum(ahead[-1]) - sum(ahead[0])) < 4 * step / pitch
        behind, out = ([], True) if closed else walker.walk(seed, -1)
        edges = np.array([pair[::-1] for pair in behind[:0:-1]] + ahead).reshape(-1, 2)
        across = np.abs(edges[:, 1] - edges[:, 0])
        if (
            len(edges) > 3
            and len(edges) * step >= MIN_LENGTH
            and across.mean() * pitch >= MIN_WIDTH
        ):
            tracks.append(Track(edges[:, 0] * pitch, edges[:, 1] * pitch, through and out))
            line = edges.mean(1)
            corners = np.c_[line.real, line.imag].astype(np.int32)
            cv2.polylines(walker.free, [corners], False, 0, round(1.3 * across.max()) + 2)
        cv2.circle(promise, (int(column), int(row)), round(width / 2), 0, -1)
    return tracks, float((walker.free & mask).sum() / mask.sum())
