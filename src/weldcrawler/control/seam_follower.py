"""One run along one seam: find it, follow it, and decide where and why to stop."""

from __future__ import annotations

import cmath
import math
from dataclasses import replace

import numpy as np

from weldcrawler.control.path import BEHIND, CONFIRMED, SPACING, FusedPath, WallChords
from weldcrawler.control.steering import safe_speed, steer
from weldcrawler.core.arrays import Floats
from weldcrawler.core.endings import EndCause, Ending
from weldcrawler.core.geometry import Twist, advance
from weldcrawler.core.signals import MotionEstimate
from weldcrawler.localization.odometry import drift_rate
from weldcrawler.settings.parameters import Parameters

ARRIVED = 0.002  # m short of the stop
LONGEST_PERIOD = 0.1  # s between frames. A longer gap is a pause, in which the gate has braked.
ENOUGH_KNOTS = 4  # to set off on
LAP_OVERLAP = 0.01  # of a lap, since the wheels count a little more than the robot moves


class SeamFollower:
    def __init__(
        self, speed: float, look: float, parameters: Parameters, patience: float = 0
    ) -> None:
        self.path: FusedPath | None = None
        self.distance = 0.0
        self.ending: Ending | None = None
        self.backing = False
        self.top_speed, self._look = speed, look
        self._patience = patience or parameters.follower.patience  # s, for a seam to show
        self._settings, self._site = parameters.follower, parameters.site
        self._crawl, self._drift = parameters.gate.crawl_speed, drift_rate(parameters.odometry)
        self._speed = 0.0
        self._last: MotionEstimate | None = None
        self._began: float | None = None
        self._attempts = 0  # frames given to the first guess
        self._origin: tuple[complex, complex] | None = None  # place and direction on setting off
        self._lap: float | None = None  # the distance at which a closed seam is done

    @property
    def under_way(self) -> bool:
        return self._origin is not None

    @property
    def end_cause(self) -> EndCause | None:
        return self.ending.cause if self.ending else None

    @property
    def knots(self) -> Floats | None:
        """The path, as far as it is confirmed."""
        return self.path.knots[: self.path.last + 1].copy() if self.path else None

    def move(self, shift: complex) -> None:
        """The frame that poses are given in has jumped."""
        if self.path and self._last:
            self.path.move(shift)
            pose = self._last.pose
            self._last = replace(self._last, pose=pose._replace(place=pose.place + shift))

    def hold(self) -> Twist:
        self._speed = 0.0
        return Twist()

    def back_out(self, motion: MotionEstimate, gripping: bool) -> Twist:
        """Reverse until the grip is good again. The gate keeps that to the way that we came."""
        self.backing, self.ending = True, None
        if self._last is None or self._origin is None:
            self.ending = EndCause.WEAK_AT_START.ending()
        elif gripping:
            back = abs(motion.pose.place - self._last.pose.place)
            self.ending = EndCause.BACKED_OUT.ending(distance=back)
        return self.hold() if self.ending else Twist(-self._crawl)

    def step(self, sighting: WallChords, found: bool, motion: MotionEstimate, age: float) -> Twist:
        """Take in a frame and the motion at its capture; steer for `age` seconds after that."""
        last, self._last = self._last or motion, motion
        period = min(motion.stamp - last.stamp, LONGEST_PERIOD)
        if self._origin is None or self.path is None:
            self._seek(sighting, found, motion)
            return self.hold()
        path = self.path
        driven = ((motion.pose.place - last.pose.place) / path.tangents[BEHIND]).real
        self.distance += driven
        path.follow(motion.pose.place)
        path.update(sighting, max(driven, 0))

        pose = advance(motion.pose, motion.twist, age)
        index = path.locate(pose.place)[0]
        remaining, cause = self._stop_ahead(path, index, motion.uncertainty)
        if remaining < ARRIVED:
            self.ending = cause.ending()
            return self.hold()
        self._speed = min(
            self.top_speed * min(1, 0.5 + 1.5 * path.support),
            self._speed + self._settings.acceleration * period,
            safe_speed(path, index, remaining, self._look, self._settings),
        )
        return steer(path, pose, self._speed, self._look, period, self._settings)

    def _seek(self, sighting: WallChords, found: bool, motion: MotionEstimate) -> None:
        """Set off only when several frames in a row agree on a seam."""
        self._began = motion.stamp if self._began is None else self._began
        if not found or self.path is None or self._attempts > CONFIRMED:
            self.path = (
                FusedPath.start(sighting, motion.pose, self._settings.max_gap) if found else None
            )
            self._attempts = 0
        if self.path:
            self._attempts += 1
            self.path.update(sighting, 0)
            if self.path.confirmed.sum() >= ENOUGH_KNOTS:
                self._origin = self.path.at(self.path.locate(motion.pose.place)[0])
                return
        if motion.stamp - self._began > self._patience:
            self.ending = (EndCause.CROSSWISE_SEAM if found else EndCause.NO_SEAM).ending()

    def _stop_ahead(
        self, path: FusedPath, index: float, uncertainty: float
    ) -> tuple[float, EndCause]:
        """The distance to the first reason to stop, and its cause."""
        last_knot = EndCause.BEAD_END if path.end_seen else EndCause.SEAM_LOST
        stops = [((path.last - index - 0.5) * SPACING, last_knot)]
        first = max(math.floor(index), 0)
        # Inside the gate's fence, which goes by odometry, and by what the camera adds to that.
        knots = path.knots[first:]
        margin = self._site.margin(np.array([knots, knots - path.drift])).min(0)
        margin -= uncertainty + self._drift * SPACING * (np.arange(len(knots)) + first - index)
        # A robot put down on the very edge may drive inward.
        if len(out := np.flatnonzero((margin[1:] < 0) & (margin[1:] < margin[:-1]))):
            inside = max(margin[out[0]], 0) / (margin[out[0]] - margin[out[0] + 1])
            edge = (first + out[0] + inside - index) * SPACING
            stops.append((edge, EndCause.FENCE))
        self._lap = self._lap or self._lap_distance(path, index)
        if self._lap:
            stops.append((self._lap - self.distance, EndCause.LAP))
        return min(stops, key=lambda stop: stop[0])

    def _lap_distance(self, path: FusedPath, index: float) -> float | None:
        """Once the start comes into reach again, the whole length of the lap."""
        assert self._origin
        (place, tangent), (start, direction) = path.at(index), self._origin
        to_go = start - (place - path.drift)
        if self._site.diameter:
            to_go = complex(math.remainder(to_go.real, math.pi * self._site.diameter), to_go.imag)
        to_go /= direction
        near = 0 < to_go.real < 0.06 and abs(to_go.imag) < 0.03 + 0.015 * self.distance
        if self.distance > 0.5 and near and abs(cmath.phase(tangent / direction)) < 0.8:
            return (self.distance + to_go.real) * (1 + LAP_OVERLAP)
        return None
