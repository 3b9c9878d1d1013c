"""The path of the seam under and ahead of the robot, fused from many frames.

The path is a row of knots a centimetre apart that slides along with the robot. Each knot keeps
the last few places at which frames put the bead's middle, and takes their median, so one bad
frame moves nothing. A smoothing spline through the knots spans gaps and predicts the seam ahead,
and only chords that agree with that prediction are taken: not a crossing seam, nor one beside it.

Dividing an offset by a unit tangent puts it in the path's frame: its real part is then along the
path, and its imaginary part is to the left.
"""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

import numpy as np

from weldcrawler.core.arrays import FloatArray, Mask, Points, Polyline
from weldcrawler.core.geometry import Pose
from weldcrawler.perception.centerline import fit_centerline
from weldcrawler.perception.chords import Chords

KNOT_SPACING = 0.01  # m
KNOT_COUNT = 52
ROBOT_KNOT = 10  # the index of the knot that is kept abreast of the robot
KNOT_HISTORY = 14  # observations that a knot keeps
MIN_OBSERVATIONS = 3  # that confirm a knot, or the bead's end
MAX_START_ANGLE = math.radians(50)  # between the robot and the bead that it sets off on
MAX_SLOPE = math.tan(math.radians(38))  # of a bead against the path
BEND_SLOPE = math.tan(math.radians(17))  # above which a bead ahead may be a branch
JUNCTION_KNOTS = 5  # that a slanting crossing can hide
REGISTRATION_GAIN = 0.3  # the share of a frame's sideways offset that is put down to slip
MAX_SLIP = 0.1  # m sideways per metre driven
MIN_CREEP_WINDOW = 0.08  # m of driving that the creep is averaged over at first
MAX_CREEP_WINDOW = 0.5  # m
VIEW_START = 0.13  # m ahead of the midpoint at which the camera's view begins

_KNOT_INDICES = np.arange(KNOT_COUNT)
_NOT_OBSERVED = complex(math.nan, math.nan)
# The spline's penalty, on the second and third differences of the knots.
_SECOND = np.diff(np.eye(KNOT_COUNT), 2, axis=0)
_THIRD = np.diff(np.eye(KNOT_COUNT), 3, axis=0)
_ROUGHNESS = 10 * _SECOND.T @ _SECOND + 60 * _THIRD.T @ _THIRD


class WallChords(NamedTuple):
    """One frame's chords, projected onto the wall. A chord is a line across a bead, toe to toe."""

    middle: Points
    direction: Points  # the bead's direction, one way or the other
    width: FloatArray
    corners: Points  # of the wall in view, anticlockwise

    def covers(self, places: Points) -> Mask:
        """Which of the places are in view."""
        sides = self.corners[[1, 2, 3, 0]] - self.corners
        left_of_side = ((places[:, None] - self.corners) / sides).imag > 0
        return np.asarray(left_of_side.all(1))


class PathPoint(NamedTuple):
    """A place on a seam, and the seam's unit direction there."""

    place: complex
    direction: complex


class PathCoordinates(NamedTuple):
    """Where a place is, relative to the path."""

    knot: float  # the fractional number of the knot abreast of it
    left: float  # m from the path


def _median(values: FloatArray) -> float:
    """As `np.median`, which is several times slower on a short array."""
    return float(np.sort(values)[[(len(values) - 1) // 2, len(values) // 2]].sum() / 2)


class FusedPath:
    """A sliding window of one seam's centreline, which also estimates the robot's sideways slip."""

    def __init__(self, knots: Polyline, width: float, max_gap: float) -> None:
        """`max_gap` is the longest break in the bead that the path is carried across."""
        self.width = width  # of the bead
        self.drift = 0j  # how far the odometry has been seen to stray
        self.support = 1.0  # the share of knots in view at which recent frames showed the bead
        self._max_gap = max_gap
        self._creep = 0.0  # m that the robot sinks per metre driven
        self._creep_window = MIN_CREEP_WINDOW  # m driven across gravity
        self._observations = np.full((KNOT_COUNT, KNOT_HISTORY), _NOT_OBSERVED)
        self._medians = knots.copy()  # of each knot's observations
        self._hits = np.zeros(KNOT_COUNT, int)  # frames that showed the bead at the knot
        self._misses = np.zeros(KNOT_COUNT, int)  # frames in which the bead ended short of it
        self._end_observations = 0  # frames that showed the bead's end
        self._end_knot = -1
        self._set_knots(knots)

    @classmethod
    def initial_guess(cls, chords: WallChords, pose: Pose, max_gap: float) -> FusedPath | None:
        """A path along the bead that best lines up with the robot, or None if there is none."""
        facing = cmath.rect(1, pose.heading)
        middle = (chords.middle - pose.place) / facing
        along = chords.direction / facing
        aligned = np.abs(along.real) > math.cos(MAX_START_ANGLE)
        nearness = 1 / (1 + ((middle / along).imag / 0.03) ** 2)  # of its line to the midpoint
        pixel = 0.001  # m, since the fit's tolerances are in pixels
        fit = fit_centerline(
            Chords(
                (middle / pixel)[aligned],
                (along * 1j)[aligned],
                (chords.width / pixel)[aligned],
                nearness[aligned],
            )
        )
        if not fit:
            return None
        runs_forward = fit.points[-1].real > fit.points[0].real
        points = (fit.points if runs_forward else fit.points[::-1]) * pixel
        direction = np.exp(1j * np.angle(points[len(points) // 2] - points[0]))
        local = (points - points[0]) / direction
        x = (_KNOT_INDICES - ROBOT_KNOT) * KNOT_SPACING - (points[0] / direction).real
        knots = points[0] + (x + 1j * np.interp(x, local.real, local.imag)) * direction
        return cls(pose.place + knots * facing, fit.width * pixel, max_gap)

    @property
    def slip(self) -> float:
        """How fast the path drifts to the left in the odometry's frame, per metre driven."""
        return float(self._creep * self.tangents[ROBOT_KNOT].real)

    @property
    def confirmed(self) -> Mask:
        """The knots at which enough frames have shown the bead."""
        return (self._hits >= MIN_OBSERVATIONS) & (self._hits > self._misses)

    @property
    def first_confirmed(self) -> int:
        """The index of the nearest confirmed knot, or 0 if there is none."""
        return int(np.argmax(self.confirmed))

    @property
    def last_confirmed(self) -> int:
        """The index of the farthest confirmed knot, or -1 if there is none."""
        return int(np.where(self.confirmed, _KNOT_INDICES, -1).max())

    @property
    def end_seen(self) -> bool:
        """Whether frames have shown the bead up to the last confirmed knot, and none beyond."""
        return self._end_observations >= MIN_OBSERVATIONS

    def locate(self, place: complex) -> PathCoordinates:
        """How far along the path a place is, and how far to its left."""
        nearest = int(np.abs(self.knots - place).argmin())
        local = (place - self.knots[nearest]) / self.tangents[nearest]
        return PathCoordinates(nearest + local.real / KNOT_SPACING, local.imag)

    def at(self, index: float) -> PathPoint:
        """The point at a fractional knot number."""
        knots = self.knots
        tangents = self.tangents
        low = min(max(int(index), 0), KNOT_COUNT - 2)
        place = knots[low] + (index - low) * (knots[low + 1] - knots[low])
        tangent = tangents[low] + (index - low) * (tangents[low + 1] - tangents[low])
        return PathPoint(complex(place), complex(tangent / abs(tangent)))

    def abreast_of(self, place: complex) -> PathPoint:
        """The point of the path that is nearest to a place."""
        return self.at(self.locate(place).knot)

    def last_settled(self, robot: complex) -> PathPoint:
        """The farthest point that has passed out of the camera's view, and so will not move.

        `robot` is the midpoint's place. If the bead begins farther ahead, this is its first point.
        """
        index = self.locate(robot).knot
        settled = max(index + VIEW_START / KNOT_SPACING, float(self.first_confirmed))
        return self.at(min(settled, max(self.last_confirmed, index)))

    def slide_to(self, robot: complex) -> None:
        """Drops the knots that the robot has left behind, and adds as many ahead."""
        steps = min(max(int(self.locate(robot).knot) - ROBOT_KNOT, 0), ROBOT_KNOT)
        if not steps:
            return
        new_knots = self.knots[-1] + self.tangents[-1] * KNOT_SPACING * np.arange(1, steps + 1)
        for array, new_values in (
            (self._observations, _NOT_OBSERVED),
            (self._hits, 0),
            (self._misses, 0),
            (self._medians, new_knots),
        ):
            array[:-steps] = array[steps:]
            array[-steps:] = new_values
        self._end_knot -= steps
        self._set_knots(np.concatenate([self.knots[steps:], new_knots]))

    def translate(self, shift: complex) -> None:
        """Moves the whole path, with its observations."""
        for array in (self.knots, self._observations, self._medians):
            array += shift

    def update(self, chords: WallChords, driven: float) -> None:
        """Fuses one frame into the path, `driven` metres after the one before."""
        self._add_drift(self.slip * driven * 1j * self.tangents[ROBOT_KNOT])
        hit, places = self._associate(chords)
        if driven > 0:
            self._estimate_slip(hit & self.confirmed, places, driven)
        self._observations[hit, self._hits[hit] % KNOT_HISTORY] = places[hit]
        self._hits += hit
        in_view = chords.covers(self.knots)
        self._detect_end(hit, in_view)
        self._update_support(hit, in_view)
        if hit.any():
            self._update_medians(hit)
            self._fit_spline()

    def _associate(self, chords: WallChords) -> tuple[Mask, Points]:
        """At which knots a frame shows the bead, and where it puts the bead at each."""
        knot = np.abs(chords.middle[:, None] - self.knots).argmin(1)
        local = (chords.middle - self.knots[knot]) / self.tangents[knot]
        direction = chords.direction / self.tangents[knot]
        slope = direction.imag / np.where(direction.real == 0, 1e-9, direction.real)
        # Past the last confirmed knot the bead may veer off, but only the way that it points.
        last = self.last_confirmed
        beyond = np.maximum(knot - last, 0) * KNOT_SPACING if last >= 0 else np.zeros(len(knot))
        residual = local.imag - 0.75 * slope * beyond
        tolerance = 0.002 + 0.25 * self.width + (0.08 + 0.25 * np.abs(slope)) * beyond
        inlier = (
            (np.abs(slope) < MAX_SLOPE)
            & (np.abs(residual) < tolerance)
            & (np.abs(local.real) < KNOT_SPACING)
            & (beyond <= self._max_gap + KNOT_SPACING)
            & (chords.width > 0.4 * self.width)
        )
        # A bend is believed only once the view reaches far enough to show no bead going straight.
        bending = (beyond > 0) & (np.abs(slope) > BEND_SLOPE)
        goes_straight = np.count_nonzero(inlier & (beyond > KNOT_SPACING) & ~bending) > 3
        past_junction = min(last + JUNCTION_KNOTS, KNOT_COUNT - 1)
        if goes_straight or not chords.covers(self.knots[[past_junction]])[0]:
            inlier &= ~bending
        if inlier.any():
            self.width += 0.05 * (_median(chords.width[inlier]) - self.width)
        # Where two beads qualify, as past a fork, the one nearer the prediction counts for more.
        weight = inlier / (1 + (local.imag / 0.003) ** 2 + (slope / 0.15) ** 2) ** 2
        left_of_knot = local.imag - np.clip(slope, -1, 1) * local.real
        total = np.bincount(knot, weight, KNOT_COUNT)
        offset = np.bincount(knot, weight * left_of_knot, KNOT_COUNT)
        return total > 0, self.knots + 1j * self.tangents * offset / np.maximum(total, 1e-12)

    def _estimate_slip(self, seen_again: Mask, places: Points, driven: float) -> None:
        """Where confirmed knots seem to have moved sideways, it was the robot that slipped."""
        if np.count_nonzero(seen_again) < 5:
            return
        normals = 1j * self.tangents[seen_again]
        offset = _median(((places - self._medians)[seen_again] / normals).real)
        offset = min(max(offset, -driven * MAX_SLIP), driven * MAX_SLIP)
        normal = normals[len(normals) // 2]
        self._add_drift(REGISTRATION_GAIN * offset * normal)
        # Gravity causes the steady part, so it is learnt only where gravity pulls across the seam.
        self._creep_window = min(self._creep_window + driven * normal.imag**2, MAX_CREEP_WINDOW)
        self._creep += REGISTRATION_GAIN * offset * normal.imag / self._creep_window
        self._creep = min(max(self._creep, 0), MAX_SLIP)

    def _detect_end(self, hit: Mask, in_view: Mask) -> None:
        """Counts the frames that show bead up to the last confirmed knot, and bare wall past it."""
        if np.count_nonzero(hit) >= 2:
            self._misses += in_view & (np.flatnonzero(hit)[-1] < _KNOT_INDICES)
        last = self.last_confirmed
        if last > self._end_knot + 2:  # the bead goes on after all
            self._end_observations = 0
        if last >= 3:
            past = slice(last + 2, last + 5)
            bare = in_view[past].sum() == 3 and not hit[past].any()
            if bare and hit[last - 3 : last + 1].sum() >= 2:
                self._end_observations += 1
                self._end_knot = last

    def _update_support(self, hit: Mask, in_view: Mask) -> None:
        expected = in_view & (self.last_confirmed >= _KNOT_INDICES) if self.end_seen else in_view
        count = np.count_nonzero(expected)
        share = np.count_nonzero(hit & expected) / count if count > 3 else 1
        self.support += 0.3 * (share - self.support)

    def _update_medians(self, changed: Mask) -> None:
        """Takes each changed knot's median observation, by distance across the path."""
        observations = self._observations[changed]
        local = (observations - self.knots[changed, None]) / self.tangents[changed, None]
        ranked = np.take_along_axis(observations, local.imag.argsort(1), 1)  # NaN goes last
        rows = np.arange(len(ranked))
        count = np.minimum(self._hits[changed], KNOT_HISTORY)
        self._medians[changed] = (ranked[rows, (count - 1) // 2] + ranked[rows, count // 2]) / 2

    def _fit_spline(self) -> None:
        """Moves the knots onto a smoothing spline through their medians."""
        count = np.minimum(self._hits, KNOT_HISTORY)
        weight = np.where(count >= MIN_OBSERVATIONS, np.minimum(count / 6, 1), 0.05 * count)
        weight *= self._hits > self._misses
        observed = np.flatnonzero(weight)
        if len(observed) < 3:
            return
        origin = self.knots[ROBOT_KNOT]
        targets = (weight * (self._medians - origin))[:, None].view(float)
        knots = np.linalg.solve(_ROUGHNESS + np.diag(weight), targets).view(complex)[:, 0] + origin
        # Outside the observed stretch the spline gives a direction, but not the spacing.
        first = observed[0]
        last = observed[-1]
        steps = np.diff(knots)
        steps *= KNOT_SPACING / np.abs(steps)
        knots[last + 1 :] = knots[last] + steps[last:].cumsum()
        knots[:first] = knots[first] - steps[:first][::-1].cumsum()[::-1]
        self._set_knots(knots)

    def _add_drift(self, shift: complex) -> None:
        self.drift += shift
        self.translate(shift)

    def _set_knots(self, knots: Polyline) -> None:
        steps = np.empty_like(knots)
        steps[0] = knots[1] - knots[0]
        steps[1:-1] = knots[2:] - knots[:-2]
        steps[-1] = knots[-1] - knots[-2]
        self.knots = knots
        self.tangents: Points = steps / np.abs(steps)
