"""Detects junctions: beads that lead away from the path, and agree on where they leave it.

Each chord beside the path votes for the place at which its bead would meet the path. A cluster of
votes from several frames is a branch. It is decided on as it leaves the camera's view.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from weldcrawler.control.path import KNOT_SPACING, VIEW_START, FusedPath, WallChords
from weldcrawler.core.arrays import FloatArray, Mask

DECISION_DISTANCE = VIEW_START + 0.01  # m ahead, at which all of a junction has been seen
EXPIRY_DISTANCE = 0.07  # m ahead, at which it is too late to decide on one
MIN_OFFSET = 0.012  # m from the path, of a chord that votes
MAX_OFFSET = 0.09  # m
MIN_BRANCH_SINE = math.sin(math.radians(28))  # of its angle to the path
CLUSTER_RADIUS = 0.014  # m along the path, of one branch's votes
CROSS_TOLERANCE = 0.035  # m along the path, between the two branches of a cross
MIN_VOTES = 10  # for a branch
MIN_FRAMES = 3  # that those votes come from
MAX_VOTES_PER_FRAME = 16
MAX_KEPT_VOTES = 40 * MAX_VOTES_PER_FRAME
MAX_BRANCH_START = 0.045  # m from the path, within which a branch must begin
MIN_BRANCH_CM = 3  # that its votes must span

_VOTE = np.dtype(
    [
        ("intersection", complex),  # of the chord's bead with the path
        ("middle", complex),  # of the chord
        ("left", float),  # m from the path to that
        ("frame", int),
    ]
)
Votes = NDArray[np.void]


class JunctionDetection(NamedTuple):
    """A junction that the camera has seen on the path."""

    place: complex
    direction: complex  # of the path
    side_directions: list[complex]  # of the one or two seams that leave it
    continues: bool  # whether the followed seam goes on beyond it


class JunctionDetector:
    """Collects votes along one followed seam, and reports each junction once."""

    def __init__(self) -> None:
        self._votes: Votes = np.zeros(0, _VOTE)
        self._frames = 0

    def translate(self, shift: complex) -> None:
        """Follows a jump of the frame that places are given in, as after a loop closure."""
        self._votes["intersection"] += shift
        self._votes["middle"] += shift

    def update(self, chords: WallChords, path: FusedPath) -> None:
        """Adds the votes of one frame."""
        knot = np.abs(chords.middle[:, None] - path.knots).argmin(1)
        tangent = path.tangents[knot]
        left = ((chords.middle - path.knots[knot]) / tangent).imag
        sine = (chords.direction / tangent).imag
        voters = np.flatnonzero(
            (np.abs(left) > MIN_OFFSET)
            & (np.abs(left) < MAX_OFFSET)
            & (np.abs(sine) > MIN_BRANCH_SINE)
            & (chords.width > 0.35 * path.width)
        )
        if len(voters):
            voters = voters[:: math.ceil(len(voters) / MAX_VOTES_PER_FRAME)]
            votes = np.zeros(len(voters), _VOTE)
            votes["intersection"] = (chords.middle - chords.direction * left / (sine + 1e-12))[
                voters
            ]
            votes["middle"] = chords.middle[voters]
            votes["left"] = left[voters]
            votes["frame"] = self._frames
            self._votes = np.concatenate([self._votes[-MAX_KEPT_VOTES:], votes])
        self._frames += 1

    def detect(self, path: FusedPath, robot: complex) -> JunctionDetection | None:
        """The junction that is about to pass out of view of a robot at this place, if any."""
        if len(self._votes) < MIN_VOTES:
            return None
        index = path.locate(robot).knot
        here = path.at(index).place
        forward = path.at(index + DECISION_DISTANCE / KNOT_SPACING).place - here
        ahead = ((self._votes["intersection"] - here) / forward).real * abs(forward)
        current = ahead > EXPIRY_DISTANCE
        self._votes = self._votes[current]
        ahead = ahead[current]
        if np.count_nonzero(ahead < DECISION_DISTANCE) < MIN_VOTES / 2:
            return None

        branches = []
        distances = []
        for side in (self._votes["left"] > 0, self._votes["left"] < 0):
            cluster = _densest_cluster(ahead, side & (ahead < DECISION_DISTANCE + CROSS_TOLERANCE))
            if _is_branch(self._votes[cluster]):
                branches.append(self._votes[cluster])
                distances.append(float(np.median(ahead[cluster])))
        if not branches or min(distances) > DECISION_DISTANCE:
            return None
        self._votes = self._votes[ahead > min(distances) + CROSS_TOLERANCE]
        return _junction_of(branches, path)


def _densest_cluster(ahead: FloatArray, candidates: Mask) -> Mask:
    """Those of the candidate votes that lie where most do along the path."""
    ranked = np.sort(ahead[candidates])
    if not len(ranked):
        return candidates
    counts = np.searchsorted(ranked, ranked + 2 * CLUSTER_RADIUS) - np.arange(len(ranked))
    first = counts.argmax()
    centre = np.median(ranked[first : first + counts[first]])
    return candidates & (np.abs(ahead - centre) < CLUSTER_RADIUS)


def _is_branch(votes: Votes) -> bool:
    """Whether a cluster shows a bead that begins near the path, and leads some way from it."""
    if len(votes) < MIN_VOTES or len(set(votes["frame"])) < MIN_FRAMES:
        return False
    offsets = np.abs(votes["left"])
    centimetres = np.count_nonzero(np.bincount((offsets * 100).astype(int)) > 1)
    return bool(offsets.min() < MAX_BRANCH_START and centimetres >= MIN_BRANCH_CM)


def _junction_of(branches: list[Votes], path: FusedPath) -> JunctionDetection:
    indices, directions = zip(*(_fit_branch(votes, path) for votes in branches), strict=True)
    index = float(np.mean(indices))
    place, direction = path.at(index)
    continues = np.count_nonzero(path.confirmed[round(index) + 3 :]) >= 3
    return JunctionDetection(place, direction, list(directions), bool(continues))


def _fit_branch(votes: Votes, path: FusedPath) -> tuple[float, complex]:
    """The knot number where a line through the votes meets the path, and the line's direction."""
    middles = votes["middle"]
    for _ in range(2):  # the second time without the outliers
        centre = middles.mean()
        direction = np.exp(0.5j * np.angle(((middles - centre) ** 2).sum()))  # the principal axis
        residuals = np.abs(((middles - centre) / direction).imag)
        middles = middles[residuals <= 3 * np.median(residuals) + 1e-4]
    index = path.locate(votes["intersection"].mean()).knot
    on_path, tangent = path.at(index)
    direction *= np.sign(((centre - on_path) / direction).real) or 1  # away from the path
    sine = (tangent / direction).imag
    if abs(sine) > MIN_BRANCH_SINE / 2:
        index += ((centre - on_path) / direction).imag / sine / KNOT_SPACING
    return index, complex(direction)
