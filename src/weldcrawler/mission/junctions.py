"""Recognises junctions: beads that lead away from the path, and agree on where they leave it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from weldcrawler.control.path import NEAR_EDGE, SPACING, FusedPath, WallChords
from weldcrawler.core.arrays import Flags, Floats

NEAREST, FARTHEST = 0.012, 0.09  # m from the path, of the chords that count
SHALLOWEST = math.sin(math.radians(28))
DUE, STALE = NEAR_EDGE + 0.01, 0.07  # m ahead: all has been seen of it; it is past deciding
SPREAD, TOGETHER = 0.014, 0.035  # m along the path: of one branch's votes; of a cross's branches
VOTES, FRAMES, PER_FRAME = 10, 3, 16
ROOT, LENGTH = 0.045, 3  # m within which a branch begins, and the centimetres that it must span

_VOTE = np.dtype([("foot", complex), ("middle", complex), ("left", float), ("frame", int)])


class Crossing(NamedTuple):
    place: complex
    direction: complex  # of the path
    branches: list[complex]
    through: bool  # the seam goes on beyond it


class JunctionDetector:
    def __init__(self) -> None:
        self._votes, self._frames = np.zeros(0, _VOTE), 0

    def move(self, shift: complex) -> None:
        self._votes["foot"] += shift
        self._votes["middle"] += shift

    def see(self, sighting: WallChords, path: FusedPath) -> None:
        knot = np.abs(sighting.middle[:, None] - path.knots).argmin(1)
        tangent = path.tangents[knot]
        local, turn = (sighting.middle - path.knots[knot]) / tangent, sighting.along / tangent
        aside = (np.abs(local.imag) > NEAREST) & (np.abs(local.imag) < FARTHEST)
        aside &= (np.abs(turn.imag) > SHALLOWEST) & (sighting.width > 0.35 * path.width)
        if len(chosen := np.flatnonzero(aside)):
            chosen = chosen[:: math.ceil(len(chosen) / PER_FRAME)]
            votes, middle = np.zeros(len(chosen), _VOTE), sighting.middle[chosen]
            votes["foot"] = middle - (sighting.along * local.imag / (turn.imag + 1e-12))[chosen]
            votes["middle"], votes["left"], votes["frame"] = (
                middle,
                local.imag[chosen],
                self._frames,
            )
            self._votes = np.concatenate([self._votes[-40 * PER_FRAME :], votes])
        self._frames += 1

    def decide(self, path: FusedPath, place: complex) -> Crossing | None:
        """A junction that is about to pass out of view. Each is told once."""
        if len(self._votes) < VOTES:
            return None
        here = path.at(path.locate(place)[0])[0]
        direction = path.at(path.locate(place)[0] + DUE / SPACING)[0] - here
        ahead = ((self._votes["foot"] - here) / direction).real * abs(direction)
        self._votes, ahead = self._votes[ahead > STALE], ahead[ahead > STALE]
        if np.count_nonzero(ahead < DUE) < VOTES / 2:
            return None
        found = []
        for side in (self._votes["left"] > 0, self._votes["left"] < 0):
            group = _densest(ahead, side & (ahead < DUE + TOGETHER))
            if _is_branch(self._votes[group]):
                found.append((float(np.median(ahead[group])), self._votes[group]))
        if not found or (first := min(distance for distance, _ in found)) > DUE:
            return None
        self._votes = self._votes[ahead > first + TOGETHER]
        indices, branches = zip(*(_root(votes, path) for _, votes in found), strict=True)
        index = float(np.mean(indices))
        through = np.count_nonzero(path.confirmed[round(index) + 3 :]) >= 3
        return Crossing(*path.at(index), list(branches), bool(through))


def _densest(ahead: Floats, among: Flags) -> Flags:
    if not len(ranked := np.sort(ahead[among])):
        return among
    counts = np.searchsorted(ranked, ranked + 2 * SPREAD) - np.arange(len(ranked))
    first = counts.argmax()
    return among & (np.abs(ahead - np.median(ranked[first : first + counts[first]])) < SPREAD)


def _is_branch(votes: Floats) -> bool:
    if len(votes) < VOTES or len(set(votes["frame"])) < FRAMES:
        return False
    out = np.abs(votes["left"])
    spanned = np.count_nonzero(np.bincount((out * 100).astype(int)) > 1)
    return bool(out.min() < ROOT and spanned >= LENGTH)


def _root(votes: Floats, path: FusedPath) -> tuple[float, complex]:
    """The knot number at which the line through the votes meets the path, and its direction."""
    middles = votes["middle"]
    for _ in range(2):
        centre = middles.mean()
        direction = np.exp(0.5j * np.angle(((middles - centre) ** 2).sum()))
        miss = np.abs(((middles - centre) / direction).imag)
        middles = middles[miss <= 3 * np.median(miss) + 1e-4]
    foot, tangent = path.at(index := path.locate(votes["foot"].mean())[0])
    direction *= np.sign(((centre - foot) / direction).real) or 1
    if abs(sine := (tangent / direction).imag) > SHALLOWEST / 2:
        index += ((centre - foot) / direction).imag / sine / SPACING
    return index, complex(direction)
