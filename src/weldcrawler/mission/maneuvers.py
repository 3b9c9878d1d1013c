"""The moves that a survey is made of. Each is a generator that yields one twist for each frame."""

from __future__ import annotations

import cmath
import math
from collections.abc import Generator
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from weldcrawler.control.path import SPACING, FusedPath, WallChords
from weldcrawler.control.seam_follower import LONGEST_PERIOD, SeamFollower
from weldcrawler.core.endings import EndCause
from weldcrawler.core.geometry import Twist, advance
from weldcrawler.core.seam_map import LoopClosure
from weldcrawler.core.signals import MotionEstimate
from weldcrawler.mission.junctions import Crossing, JunctionDetector
from weldcrawler.mission.localization_client import LocalizationClient
from weldcrawler.mission.pacing import InspectionPacer
from weldcrawler.settings.parameters import Parameters

T = TypeVar("T")
Moves = Generator[Twist, None, T]

THERE, FACING = 0.004, 0.04  # m, rad
CLEARANCE = 0.003  # m inside the gate's fence
GLANCE, GLANCES = 0.6, 8  # s that a seam has to show, and frames at the least
STUCK = 3.0  # s of driving without getting nearer


class WeakGripError(Exception):
    """Thrown into a move once the robot has backed out of weak steel."""


class Tick(NamedTuple):
    sighting: WallChords
    found: bool
    motion: MotionEstimate
    age: float


class Leg(SeamFollower):
    """A run that ends where it is told to, and takes no lap for an end."""

    target: complex | None = None

    def _stop_ahead(
        self, path: FusedPath, index: float, uncertainty: float
    ) -> tuple[float, EndCause]:
        stop = super()._stop_ahead(path, index, uncertainty)
        if self.target is None:
            return stop
        to_target = (path.locate(self.target)[0] - index) * SPACING
        return (to_target, EndCause.TARGET) if to_target < stop[0] else stop

    def _lap_distance(self, path: FusedPath, index: float) -> None:
        return None


class Maneuvers:
    """Works in the map frame."""

    def __init__(
        self,
        parameters: Parameters,
        speed: float,
        look: float,
        locator: LocalizationClient,
        leash: InspectionPacer,
    ) -> None:
        self.site, self.locator, self.leash, self.speed = parameters.site, locator, leash, speed
        self._parameters, self._look = parameters, look
        self._branches = JunctionDetector()
        self._twist = Twist()
        self.tick: Tick
        self.period = 0.0  # s from the frame before to this one
        self._stamp = math.inf
        self.leg: Leg | None = None
        self.fenced = False  # the gate is holding the robot back

    def see(self, sighting: WallChords, found: bool, motion: MotionEstimate, age: float) -> None:
        mapped = self.locator.fix.applied(motion)
        self.period = min(max(motion.stamp - self._stamp, 0), LONGEST_PERIOD)
        self._stamp = motion.stamp
        self.tick = Tick(sighting, found, motion, age)
        self._move_tick(mapped.pose.place - motion.pose.place, mapped.uncertainty)

    def hold(self) -> Twist:
        self._twist = self.leg.hold() if self.leg else Twist()
        return self._twist

    @property
    def place(self) -> complex:
        return self.tick.motion.pose.place

    @property
    def facing(self) -> complex:
        return cmath.rect(1, self.tick.motion.pose.heading)

    @property
    def now(self) -> float:
        return self.tick.motion.stamp

    @property
    def path(self) -> FusedPath:
        assert self.leg
        assert self.leg.path
        return self.leg.path

    def near(self, place: complex) -> complex:
        """The same place on the shell, in the robot's own turn of it."""
        return complex(self.place + self.site.nearest(place - self.place))

    def inside(self, place: complex) -> complex:
        """The nearest place that the fence allows."""
        site, inset = self.site, self.tick.motion.uncertainty + CLEARANCE
        u = min(max(place.real, site.u_min + inset), site.u_max - inset)
        return complex(u, min(max(place.imag, site.v_min + inset), site.v_max - inset))

    def anchor(self, shift: complex, since: float, uncertainty: float) -> None:
        """The robot is `shift` away from where it took itself to be."""
        self.locator.close(LoopClosure(since, self.now, shift), uncertainty)
        self._move_tick(shift, uncertainty)
        self._branches.move(shift)
        if self.leg:
            self.leg.move(shift)

    def go(self, place: complex, facing: complex | None = None, speed: float = 0) -> Moves[None]:
        """Straight there, or as near as the fence allows, while turning."""
        settings, self.leg = self._parameters.follower, None
        speed, facing = min(speed or self.speed, self.speed), facing or self.facing
        best, stuck = math.inf, 0.0
        while stuck < STUCK:
            pose = advance(self.tick.motion.pose, self.tick.motion.twist, self.tick.age)
            way = self.inside(place) - pose.place
            turn = cmath.phase(facing / cmath.rect(1, pose.heading))
            if abs(way) < THERE and abs(turn) < FACING:
                break
            left = abs(way) + abs(turn) / 10
            best, stuck = (left, 0) if left < best - 0.001 else (best, stuck + self.period)
            pace = min(
                speed, 4 * abs(way), abs(self._twist.linear) + settings.acceleration * self.period
            )
            rate = min(max(settings.heading_gain * turn, -settings.turn_rate), settings.turn_rate)
            linear = (
                way / (abs(way) or 1) * pace / cmath.rect(1, pose.heading + rate * self.period / 2)
            )
            self._twist = Twist(linear, rate)
            yield self._twist
        yield self.hold()

    def seek(self) -> Moves[bool]:
        """Stand, and begin a leg if a seam runs ahead."""
        leg, self._branches = (
            Leg(self.speed, self._look, self._parameters, math.inf),
            JunctionDetector(),
        )
        self.leg, self.fenced = None, False
        frames, seconds = 0, 0.0
        while frames < GLANCES or seconds < GLANCE:
            frames += 1
            seconds += self.period
            yield leg.step(self.tick.sighting, True, *self.tick[2:])
            if leg.under_way:
                self.leg = leg
                return True
        return False

    def await_inspector(self) -> Moves[None]:
        since = self.now
        while self.leash.inspected < since and self.leash.alive(self.now):
            yield self.hold()

    def advance(self, paced: bool) -> tuple[Twist, Crossing | None]:
        """One frame of the leg."""
        leg = self.leg
        assert leg
        leg.top_speed = self.leash.speed(self.speed, self.now) if paced else self.speed
        self._twist = leg.step(*self.tick)
        if self.fenced:
            self.fenced, leg.ending = False, EndCause.FENCE.ending()
        self._branches.see(self.tick.sighting, self.path)
        return self._twist, self._branches.decide(self.path, self.place)

    def stop_at(self, place: complex) -> Moves[None]:
        """End the leg abreast of a place."""
        if leg := self.leg:
            leg.target = place
            while not leg.ending:
                yield self.advance(paced=False)[0]
        self.leg = None

    def ahead(self, place: complex) -> complex:
        """How far along the path a place is from the robot, and how far to its left."""
        index, left = self.path.locate(self.near(place))
        return complex((index - self.path.locate(self.place)[0]) * SPACING, left)

    def first_knot(self) -> tuple[complex, complex]:
        return self.path.at(float(np.argmax(self.path.confirmed)))

    def _move_tick(self, shift: complex, uncertainty: float) -> None:
        sighting, found, motion, age = self.tick
        sighting = sighting._replace(
            middle=sighting.middle + shift, corners=sighting.corners + shift
        )
        pose = motion.pose._replace(place=motion.pose.place + shift)
        motion = replace(motion, pose=pose, uncertainty=uncertainty + CLEARANCE)
        self.tick = Tick(sighting, found, motion, age)
