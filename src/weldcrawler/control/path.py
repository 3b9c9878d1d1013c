"""One path on the wall, fused from many frames.

The path is a row of knots a centimetre apart that slides along with the robot. Each knot keeps
the last few places at which frames put the bead's middle, and takes their median, so one bad
frame moves nothing. A smoothing spline through the knots spans gaps and predicts the seam ahead,
and only chords that agree with that prediction are taken: not a crossing seam, nor one beside it.
"""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

import numpy as np

from weldcrawler.core.arrays import Flags, Floats
from weldcrawler.core.geometry import Pose
from weldcrawler.perception.centerline import fit_centerline
from weldcrawler.perception.chords import Chords

SPACING = 0.01
KNOTS, BEHIND = 52, 10
MEMORY, CONFIRMED = 14, 3  # sightings that a knot keeps, and that it needs to count
MAX_START_ANGLE = math.radians(50)
MAX_SLOPE = math.tan(math.radians(38))  # of a bead against the path
VEERING = math.tan(math.radians(17))
JUNCTION = 5  # knots that a slanting crossing can hide
REGISTRATION_GAIN = 0.3
MAX_SLIP = 0.1  # metres sideways per metre driven
SLIP_PRIOR, SLIP_MEMORY = 0.08, 0.5  # metres of driving that the creep is averaged over
NEAR_EDGE = 0.13  # m ahead of the midpoint at which the camera's view begins

_INDEX = np.arange(KNOTS)
_BENDING, _TWISTING = (np.diff(np.eye(KNOTS), order, axis=0) for order in (2, 3))
_ROUGHNESS = 10 * _BENDING.T @ _BENDING + 60 * _TWISTING.T @ _TWISTING


class WallChords(NamedTuple):
    """The chords of one frame, on the wall."""

    middle: Floats
    along: Floats  # the bead's direction, one way or the other
    width: Floats
    corners: Floats  # of the wall in view, anticlockwise

    def covers(self, places: Floats) -> Flags:
        sides = self.corners[[1, 2, 3, 0]] - self.corners
        return (((places[:, None] - self.corners) / sides).imag > 0).all(1)


def _median(values: Floats) -> float:
    return float(np.sort(values)[[(len(values) - 1) // 2, len(values) // 2]].sum() / 2)


class FusedPath:
    def __init__(self, knots: Floats, width: float, max_gap: float) -> None:
        self.width = width
        self.drift = 0j  # how far the odometry has been seen to stray
        self._creep = 0.0  # metres that the robot sinks per metre driven
        self._evidence = SLIP_PRIOR  # metres driven across gravity
        self.support = 1.0  # the share of knots in view that recent frames have confirmed
        self._max_gap = max_gap
        self._seen = np.full((KNOTS, MEMORY), complex(math.nan, math.nan))
        self._count = np.zeros(KNOTS, int)
        self._misses = np.zeros(KNOTS, int)  # frames in which the bead ended short of the knot
        self._medians = knots.copy()
        self._end_sightings, self._end_knot = 0, -1
        self._lay(knots)

    @classmethod
    def start(cls, sighting: WallChords, pose: Pose, max_gap: float) -> FusedPath | None:
        """A first guess, from the bead that best lines up with the robot."""
        ahead = cmath.rect(1, pose.heading)
        middle, along = (sighting.middle - pose.place) / ahead, sighting.along / ahead
        aligned = np.abs(along.real) > math.cos(MAX_START_ANGLE)
        nearness = 1 / (1 + ((middle / along).imag / 0.03) ** 2)  # of its line to the midpoint
        pixel = 0.001  # the fit's tolerances are in pixels
        fields = middle / pixel, along * 1j, sighting.width / pixel, nearness
        if not (fit := fit_centerline(Chords(*(field[aligned] for field in fields)))):
            return None
        points = fit.points[:: 1 if fit.points[-1].real > fit.points[0].real else -1] * pixel
        direction = np.exp(1j * np.angle(points[len(points) // 2] - points[0]))
        local = (points - points[0]) / direction
        x = (_INDEX - BEHIND) * SPACING - (points[0] / direction).real
        knots = points[0] + (x + 1j * np.interp(x, local.real, local.imag)) * direction
        return cls(pose.place + knots * ahead, fit.width * pixel, max_gap)

    @property
    def slip(self) -> float:
        """How fast the path drifts to the left in the odometry's frame, per metre driven."""
        return float(self._creep * self.tangents[BEHIND].real)

    @property
    def confirmed(self) -> Flags:
        return (self._count >= CONFIRMED) & (self._count > self._misses)

    @property
    def last(self) -> int:
        """The farthest confirmed knot, or -1."""
        return int(np.where(self.confirmed, _INDEX, -1).max())

    @property
    def end_seen(self) -> bool:
        """Frames have shown the bead up to the last knot, and bare wall beyond it."""
        return self._end_sightings >= CONFIRMED

    def settled(self, place: complex) -> tuple[complex, complex]:
        """The farthest point that a camera at `place` has passed, and the direction there.

        If the bead begins farther ahead than that, it is the bead's first point.
        """
        index = self.locate(place)[0]
        done = max(index + NEAR_EDGE / SPACING, float(np.argmax(self.confirmed)))
        return self.at(min(done, max(self.last, index)))

    def locate(self, place: complex) -> tuple[float, float]:
        """The knot number abreast of a place, with its fraction, and how far left the place is."""
        nearest = int(np.abs(self.knots - place).argmin())
        local = (place - self.knots[nearest]) / self.tangents[nearest]
        return nearest + local.real / SPACING, local.imag

    def at(self, index: float) -> tuple[complex, complex]:
        """The place and the direction at a fractional knot number."""
        low = min(max(int(index), 0), KNOTS - 2)
        place, tangent = (
            a[low] + (index - low) * (a[low + 1] - a[low]) for a in (self.knots, self.tangents)
        )
        return complex(place), complex(tangent / abs(tangent))

    def follow(self, place: complex) -> None:
        """Slide the knots along with the robot."""
        steps = min(max(int(self.locate(place)[0]) - BEHIND, 0), BEHIND)
        if steps:
            beyond = self.knots[-1] + self.tangents[-1] * SPACING * np.arange(1, steps + 1)
            for array, fresh in (
                (self._seen, complex(math.nan, math.nan)),
                (self._count, 0),
                (self._misses, 0),
                (self._medians, beyond),
            ):
                array[:-steps] = array[steps:]
                array[-steps:] = fresh
            self._end_knot -= steps
            self._lay(np.concatenate([self.knots[steps:], beyond]))

    def move(self, by: complex) -> None:
        for array in (self.knots, self._seen, self._medians):
            array += by

    def update(self, sighting: WallChords, driven: float) -> None:
        """Take in one frame, `driven` metres after the one before."""
        self._shift(self.slip * driven * 1j * self.tangents[BEHIND])
        hit, places = self._match(sighting)
        if driven > 0:
            self._register(hit & self.confirmed, places, driven)
        self._seen[hit, self._count[hit] % MEMORY] = places[hit]
        self._count += hit
        self._judge(hit, sighting.covers(self.knots))
        if hit.any():
            self._smooth(hit)

    def _register(self, known: Flags, places: Floats, driven: float) -> None:
        """Where knots seen before seem to have moved sideways, it was the robot that slipped."""
        if np.count_nonzero(known) < 5:
            return
        normals = 1j * self.tangents[known]
        offset = _median(((places - self._medians)[known] / normals).real)
        offset = min(max(offset, -driven * MAX_SLIP), driven * MAX_SLIP)
        normal = normals[len(normals) // 2]
        self._shift(REGISTRATION_GAIN * offset * normal)
        # Gravity causes the steady part, so it is learnt only where gravity pulls across the seam.
        self._evidence = min(self._evidence + driven * normal.imag**2, SLIP_MEMORY)
        self._creep += REGISTRATION_GAIN * offset * normal.imag / self._evidence
        self._creep = min(max(self._creep, 0), MAX_SLIP)

    def _match(self, sighting: WallChords) -> tuple[Flags, Floats]:
        """Which knots this frame shows the bead at, and where."""
        knot = np.abs(sighting.middle[:, None] - self.knots).argmin(1)
        local = (sighting.middle - self.knots[knot]) / self.tangents[knot]
        turn = sighting.along / self.tangents[knot]
        slope = turn.imag / np.where(turn.real == 0, 1e-9, turn.real)
        # Past the last confirmed knot the bead may veer off, but only the way that it points.
        last = self.last
        beyond = np.maximum(knot - last, 0) * SPACING * (last >= 0)
        miss = local.imag - 0.75 * slope * beyond
        tolerance = 0.002 + 0.25 * self.width + (0.08 + 0.25 * np.abs(slope)) * beyond
        good = (
            (np.abs(slope) < MAX_SLOPE)
            & (np.abs(miss) < tolerance)
            & (np.abs(local.real) < SPACING)
            & (beyond <= self._max_gap + SPACING)
            & (sighting.width > 0.4 * self.width)
        )
        # A bend is believed only once the view reaches far enough to show no bead going straight.
        veering = (beyond > 0) & (np.abs(slope) > VEERING)
        straight_on = np.count_nonzero(good & (beyond > SPACING) & ~veering) > 3
        if straight_on or not sighting.covers(self.knots[[min(last + JUNCTION, KNOTS - 1)]])[0]:
            good &= ~veering
        if good.any():
            self.width += 0.05 * (_median(sighting.width[good]) - self.width)
        # Where two beads qualify, as past a fork, the one nearer the prediction counts for more.
        weight = good / (1 + (local.imag / 0.003) ** 2 + (slope / 0.15) ** 2) ** 2
        total = np.bincount(knot, weight, KNOTS)
        offset = np.bincount(
            knot, weight * (local.imag - np.clip(slope, -1, 1) * local.real), KNOTS
        )
        return total > 0, self.knots + 1j * self.tangents * offset / np.maximum(total, 1e-12)

    def _judge(self, hit: Flags, in_view: Flags) -> None:
        if np.count_nonzero(hit) >= 2:
            self._misses += in_view & (np.flatnonzero(hit)[-1] < _INDEX)
        if (last := self.last) > self._end_knot + 2:  # the bead goes on after all
            self._end_sightings = 0
        if last >= 3:
            past = slice(last + 2, last + 5)
            bare = in_view[past].sum() == 3 and not hit[past].any()
            if bare and hit[last - 3 : last + 1].sum() >= 2:
                self._end_sightings, self._end_knot = self._end_sightings + 1, last
        expected = in_view & (last >= _INDEX) if self.end_seen else in_view
        share = np.count_nonzero(hit & expected) / n if (n := np.count_nonzero(expected)) > 3 else 1
        self.support += 0.3 * (share - self.support)

    def _smooth(self, changed: Flags) -> None:
        kept = np.minimum(self._count, MEMORY)
        local = (self._seen[changed] - self.knots[changed, None]) / self.tangents[changed, None]
        ranked = np.take_along_axis(self._seen[changed], local.imag.argsort(1), 1)  # NaN goes last
        rows, n = np.arange(len(ranked)), kept[changed]
        self._medians[changed] = (ranked[rows, (n - 1) // 2] + ranked[rows, n // 2]) / 2
        weight = np.where(kept >= CONFIRMED, np.minimum(kept / 6, 1), 0.05 * kept)
        weight *= self._count > self._misses
        if len(sighted := np.flatnonzero(weight)) < 3:
            return
        origin = self.knots[BEHIND]
        targets = (weight * (self._medians - origin))[:, None].view(float)
        knots = np.linalg.solve(_ROUGHNESS + np.diag(weight), targets).view(complex)[:, 0] + origin
        # Outside the sighted stretch the spline gives a direction, but not the spacing.
        first, last = sighted[0], sighted[-1]
        steps = np.diff(knots)
        steps *= SPACING / np.abs(steps)
        knots[last + 1 :] = knots[last] + steps[last:].cumsum()
        knots[:first] = knots[first] - steps[:first][::-1].cumsum()[::-1]
        self._lay(knots)

    def _shift(self, by: complex) -> None:
        self.drift += by
        self.move(by)

    def _lay(self, knots: Floats) -> None:
        steps = np.empty_like(knots)
        steps[1:-1] = knots[2:] - knots[:-2]
        steps[0], steps[-1] = knots[1] - knots[0], knots[-1] - knots[-2]
        self.knots, self.tangents = knots, steps / np.abs(steps)
