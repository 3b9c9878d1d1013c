"""Follows one seam: acquires it, steers along it, and decides where and why to stop."""

from __future__ import annotations

import cmath
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from weldcrawler.control.path import (
    KNOT_SPACING,
    MIN_OBSERVATIONS,
    ROBOT_KNOT,
    FusedPath,
    PathPoint,
    WallChords,
)
from weldcrawler.control.steering import safe_speed, steer
from weldcrawler.core.arrays import Polyline
from weldcrawler.core.endings import EndCause, Ending
from weldcrawler.core.geometry import Twist, advance
from weldcrawler.core.signals import MotionEstimate
from weldcrawler.localization.odometry import drift_rate
from weldcrawler.settings.parameters import Parameters

GOAL_TOLERANCE = 0.002  # m short of a stop, at which the robot has arrived
MAX_FRAME_PERIOD = 0.1  # s. A longer gap between frames is a pause, in which the gate has braked.
MIN_START_KNOTS = 4  # that must be confirmed before the robot sets off
LAP_OVERLAP = 0.01  # of a lap, since the wheels count a little more than the robot moves


class StopAhead(NamedTuple):
    """A place along the path at which the robot must stop."""

    distance: float  # m from the robot
    cause: EndCause


class SeamFollower:
    """The controller for one run along one seam. It is stepped once for each camera frame."""

    def __init__(
        self, speed: float, lookahead: float, parameters: Parameters, patience: float = 0
    ) -> None:
        """`lookahead` is the distance from the midpoint to the middle of the camera's view.

        `patience` is the seconds to wait for a seam to show; 0 takes `follower.patience`.
        """
        self.path: FusedPath | None = None
        self.distance = 0.0  # m driven along the seam
        self.ending: Ending | None = None
        self.backing_out = False  # out of weak steel
        self.top_speed = speed
        self._lookahead = lookahead
        self._patience = patience or parameters.follower.patience
        self._settings = parameters.follower
        self._site = parameters.site
        self._crawl_speed = parameters.gate.crawl_speed
        self._drift_rate = drift_rate(parameters.odometry)
        self._speed = 0.0
        self._last_motion: MotionEstimate | None = None
        self._first_stamp: float | None = None
        self._guess_frames = 0  # that the initial guess of the path has been given
        self._start: PathPoint | None = None  # where the robot set off
        self._lap_length: float | None = None  # the distance at which a closed seam is done

    @property
    def under_way(self) -> bool:
        """Whether the seam has been acquired."""
        return self._start is not None

    @property
    def end_cause(self) -> EndCause | None:
        return self.ending.cause if self.ending else None

    @property
    def knots(self) -> Polyline | None:
        """The path, as far as it is confirmed."""
        return self.path.knots[: self.path.last_confirmed + 1].copy() if self.path else None

    def translate(self, shift: complex) -> None:
        """Follows a jump of the frame that poses are given in, as after a loop closure."""
        if self.path and self._last_motion:
            self.path.translate(shift)
            pose = self._last_motion.pose
            moved = pose._replace(place=pose.place + shift)
            self._last_motion = replace(self._last_motion, pose=moved)

    def hold(self) -> Twist:
        """Commands a standstill, so that the next step speeds up from rest."""
        self._speed = 0.0
        return Twist()

    def back_out(self, motion: MotionEstimate, gripping: bool) -> Twist:
        """Reverses until the grip is good again. The gate keeps the robot to the way it came."""
        self.backing_out = True
        self.ending = None
        if self._last_motion is None or self._start is None:
            self.ending = EndCause.WEAK_AT_START.ending()
        elif gripping:
            distance = abs(motion.pose.place - self._last_motion.pose.place)
            self.ending = EndCause.BACKED_OUT.ending(distance=distance)
        return self.hold() if self.ending else Twist(-self._crawl_speed)

    def step(self, chords: WallChords, found: bool, motion: MotionEstimate, age: float) -> Twist:
        """Fuses a frame into the path, and gives the command for `age` seconds after its capture.

        `found` is whether perception found a seam in it, and `motion` is as at its capture.
        """
        last_motion = self._last_motion or motion
        self._last_motion = motion
        period = min(motion.stamp - last_motion.stamp, MAX_FRAME_PERIOD)
        if self._start is None or self.path is None:
            self._acquire(chords, found, motion)
            return self.hold()
        path = self.path
        driven = ((motion.pose.place - last_motion.pose.place) / path.tangents[ROBOT_KNOT]).real
        self.distance += driven
        path.slide_to(motion.pose.place)
        path.update(chords, max(driven, 0))

        pose = advance(motion.pose, motion.twist, age)
        index = path.locate(pose.place).knot
        stop = self._next_stop(path, index, motion.uncertainty)
        if stop.distance < GOAL_TOLERANCE:
            self.ending = stop.cause.ending()
            return self.hold()
        self._speed = min(
            self.top_speed * min(1, 0.5 + 1.5 * path.support),  # slower where the bead is faint
            self._speed + self._settings.acceleration * period,
            safe_speed(path, index, stop.distance, self._lookahead, self._settings),
        )
        return steer(path, pose, self._speed, self._lookahead, period, self._settings)

    def _acquire(self, chords: WallChords, found: bool, motion: MotionEstimate) -> None:
        """Sets `_start` once several frames in a row agree on a seam, or ends if none shows."""
        if self._first_stamp is None:
            self._first_stamp = motion.stamp
        if not found:
            self.path = None
        elif self.path is None or self._guess_frames > MIN_OBSERVATIONS:
            self.path = FusedPath.initial_guess(chords, motion.pose, self._settings.max_gap)
            self._guess_frames = 0
        if self.path:
            self._guess_frames += 1
            self.path.update(chords, 0)
            if self.path.confirmed.sum() >= MIN_START_KNOTS:
                self._start = self.path.abreast_of(motion.pose.place)
                return
        if motion.stamp - self._first_stamp > self._patience:
            self.ending = (EndCause.CROSSWISE_SEAM if found else EndCause.NO_SEAM).ending()

    def _next_stop(self, path: FusedPath, index: float, uncertainty: float) -> StopAhead:
        """The nearest of the path's end, the fence and the end of a lap."""
        to_last_knot = (path.last_confirmed - index - 0.5) * KNOT_SPACING
        cause = EndCause.BEAD_END if path.end_seen else EndCause.SEAM_LOST
        stops = [StopAhead(to_last_knot, cause)]
        to_fence = self._distance_to_fence(path, index, uncertainty)
        if to_fence is not None:
            stops.append(StopAhead(to_fence, EndCause.FENCE))
        self._lap_length = self._lap_length or self._detect_lap(path, index)
        if self._lap_length:
            stops.append(StopAhead(self._lap_length - self.distance, EndCause.LAP))
        return min(stops, key=lambda stop: stop.distance)

    def _distance_to_fence(self, path: FusedPath, index: float, uncertainty: float) -> float | None:
        """How far the path runs before it leaves the work area, or None if it stays inside."""
        first = max(math.floor(index), 0)
        knots = path.knots[first:]
        # The gate goes by odometry, and the robot truly is where the camera's drift puts it.
        margin = self._site.distance_inside(np.array([knots, knots - path.drift])).min(0)
        knots_ahead = np.arange(len(knots)) + first - index
        margin -= uncertainty + self._drift_rate * KNOT_SPACING * knots_ahead
        # A robot put down on the very edge may drive inward.
        leaving = np.flatnonzero((margin[1:] < 0) & (margin[1:] < margin[:-1]))
        if not len(leaving):
            return None
        before = leaving[0]
        fraction = max(margin[before], 0) / (margin[before] - margin[before + 1])
        return (first + before + fraction - index) * KNOT_SPACING

    def _detect_lap(self, path: FusedPath, index: float) -> float | None:
        """The length of a closed seam's lap, once its start is just ahead again."""
        start = self._start
        assert start
        here = path.at(index)
        to_start = start.place - (here.place - path.drift)
        if self._site.diameter:
            circumference = math.pi * self._site.diameter
            to_start = complex(math.remainder(to_start.real, circumference), to_start.imag)
        to_start /= start.direction
        near = 0 < to_start.real < 0.06 and abs(to_start.imag) < 0.03 + 0.015 * self.distance
        same_way = abs(cmath.phase(here.direction / start.direction)) < 0.8
        if self.distance > 0.5 and near and same_way:
            return (self.distance + to_start.real) * (1 + LAP_OVERLAP)
        return None
