"""The maneuvers that a survey is made of: drive to a pose, acquire a seam, follow it, stop on it.

A maneuver is a generator that yields one twist for each camera frame, and returns its result.
So `yield from` runs one to its end, and a survey reads as a plain sequence of them.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Generator
from dataclasses import replace
from typing import NamedTuple, TypeVar

from weldcrawler.control.path import KNOT_SPACING, FusedPath, PathPoint, WallChords
from weldcrawler.control.seam_follower import MAX_FRAME_PERIOD, SeamFollower, StopAhead
from weldcrawler.core.endings import EndCause
from weldcrawler.core.geometry import Twist, advance
from weldcrawler.core.seam_map import LoopClosure
from weldcrawler.core.signals import MotionEstimate
from weldcrawler.mission.junctions import JunctionDetection, JunctionDetector
from weldcrawler.mission.localization_client import LocalizationClient
from weldcrawler.mission.pacing import InspectionPacer
from weldcrawler.settings.parameters import Parameters

T = TypeVar("T")
Maneuver = Generator[Twist, None, T]

PLACE_TOLERANCE = 0.004  # m
HEADING_TOLERANCE = 0.04  # rad
APPROACH_GAIN = 4  # m/s for each metre that is left to a goal
FENCE_CLEARANCE = 0.003  # m inside the gate's fence
ACQUIRE_TIME = 0.6  # s that a seam has to show
ACQUIRE_FRAMES = 8  # and the least number of frames
PROGRESS_TIMEOUT = 3.0  # s of driving without getting nearer


class WeakGripError(Exception):
    """Thrown into the running maneuver once the robot has backed out of weak steel."""


class Observation(NamedTuple):
    """One camera frame, as `SeamFollower.step` takes it."""

    chords: WallChords
    found: bool  # whether perception found a seam in it
    motion: MotionEstimate  # at its capture
    age: float  # s from its capture until the command takes effect

    def moved(self, shift: complex, uncertainty: float) -> Observation:
        """The same frame with all its places shifted, and with a new uncertainty."""
        chords = self.chords._replace(
            middle=self.chords.middle + shift, corners=self.chords.corners + shift
        )
        pose = self.motion.pose._replace(place=self.motion.pose.place + shift)
        motion = replace(self.motion, pose=pose, uncertainty=uncertainty)
        return Observation(chords, self.found, motion, self.age)


class SurveyFollower(SeamFollower):
    """A seam follower that can stop abreast of a target, and leaves closed seams to the graph."""

    target: complex | None = None

    def _next_stop(self, path: FusedPath, index: float, uncertainty: float) -> StopAhead:
        stop = super()._next_stop(path, index, uncertainty)
        if self.target is None:
            return stop
        to_target = (path.locate(self.target).knot - index) * KNOT_SPACING
        return StopAhead(to_target, EndCause.TARGET) if to_target < stop.distance else stop

    def _detect_lap(self, path: FusedPath, index: float) -> None:
        return None


class Navigator:
    """Drives the robot for a survey, on and off the seams. All places are in the map frame."""

    def __init__(
        self,
        parameters: Parameters,
        speed: float,
        lookahead: float,
        localizer: LocalizationClient,
        pacer: InspectionPacer,
    ) -> None:
        self.site = parameters.site
        self.localizer = localizer
        self.top_speed = speed
        self.observation: Observation  # the latest
        self.period = 0.0  # s from the frame before to the latest
        self.follower: SurveyFollower | None = None  # while the robot is on a seam
        self.held_at_fence = False  # set when the gate holds the robot back at the fence
        self._parameters = parameters
        self._lookahead = lookahead
        self._pacer = pacer
        self._junctions = JunctionDetector()
        self._twist = Twist()  # the last command
        self._last_stamp = math.inf

    @property
    def place(self) -> complex:
        return self.observation.motion.pose.place

    @property
    def facing(self) -> complex:
        """The robot's heading, as a unit direction."""
        return cmath.rect(1, self.observation.motion.pose.heading)

    @property
    def now(self) -> float:
        return self.observation.motion.stamp

    @property
    def path(self) -> FusedPath:
        """The path of the seam that is being followed."""
        assert self.follower
        assert self.follower.path
        return self.follower.path

    def update(self, observation: Observation) -> None:
        """Takes in a camera frame whose places are in the odometry's frame."""
        motion = observation.motion
        self.period = min(max(motion.stamp - self._last_stamp, 0), MAX_FRAME_PERIOD)
        self._last_stamp = motion.stamp
        on_map = self.localizer.correction.applied(motion)
        shift = on_map.pose.place - motion.pose.place
        self.observation = observation.moved(shift, on_map.uncertainty + FENCE_CLEARANCE)

    def close_loop(self, shift: complex, since: float, uncertainty: float) -> None:
        """Moves the robot's place on the map by `shift`, an error that grew from `since` on."""
        self.localizer.close(LoopClosure(since, self.now, shift), uncertainty)
        self.observation = self.observation.moved(shift, uncertainty + FENCE_CLEARANCE)
        self._junctions.translate(shift)
        if self.follower:
            self.follower.translate(shift)

    def unwrapped(self, place: complex) -> complex:
        """The same place on the shell, moved by whole turns to lie nearest to the robot."""
        return complex(self.place + self.site.wrap_offset(place - self.place))

    def within_fence(self, place: complex) -> complex:
        """The nearest place that the fence allows."""
        site = self.site
        inset = self.observation.motion.uncertainty + FENCE_CLEARANCE
        u = min(max(place.real, site.u_min + inset), site.u_max - inset)
        v = min(max(place.imag, site.v_min + inset), site.v_max - inset)
        return complex(u, v)

    def distance_ahead(self, place: complex) -> float:
        """How far along the path a place is from the robot."""
        there = self.path.locate(self.unwrapped(place))
        return float((there.knot - self.path.locate(self.place).knot) * KNOT_SPACING)

    def distance_left(self, place: complex) -> float:
        """How far to the left of the path a place is."""
        return float(self.path.locate(self.unwrapped(place)).left)

    def bead_start(self) -> PathPoint:
        """The nearest point of the path at which the camera has seen bead."""
        return self.path.at(float(self.path.first_confirmed))

    def hold(self) -> Twist:
        """Commands a standstill."""
        self._twist = self.follower.hold() if self.follower else Twist()
        return self._twist

    def follow_step(self, paced: bool) -> tuple[Twist, JunctionDetection | None]:
        """Follows the seam for one frame. Gives the command, and any junction just detected.

        A `paced` step waits for the inspector.
        """
        follower = self.follower
        assert follower
        top_speed = self.top_speed
        follower.top_speed = self._pacer.speed_limit(top_speed, self.now) if paced else top_speed
        self._twist = follower.step(*self.observation)
        if self.held_at_fence:
            self.held_at_fence = False
            follower.ending = EndCause.FENCE.ending()
        self._junctions.update(self.observation.chords, self.path)
        return self._twist, self._junctions.detect(self.path, self.place)

    def drive_to(
        self, place: complex, facing: complex | None = None, speed: float = 0
    ) -> Maneuver[None]:
        """Drives straight to a place, or as near as the fence allows, and turns on the way.

        It gives up if it stops getting nearer. A `speed` of 0 is the top speed.
        """
        self.follower = None
        settings = self._parameters.follower
        max_speed = min(speed or self.top_speed, self.top_speed)
        facing = facing or self.facing
        least_error = math.inf
        stalled_for = 0.0
        while stalled_for < PROGRESS_TIMEOUT:
            motion = self.observation.motion
            pose = advance(motion.pose, motion.twist, self.observation.age)
            offset = self.within_fence(place) - pose.place
            angle = cmath.phase(facing / cmath.rect(1, pose.heading))
            if abs(offset) < PLACE_TOLERANCE and abs(angle) < HEADING_TOLERANCE:
                break
            error = abs(offset) + abs(angle) / 10
            if error < least_error - 0.001:
                least_error = error
                stalled_for = 0
            else:
                stalled_for += self.period
            ramp = abs(self._twist.linear) + settings.acceleration * self.period
            speed = min(max_speed, APPROACH_GAIN * abs(offset), ramp)
            turn = min(max(settings.heading_gain * angle, -settings.turn_rate), settings.turn_rate)
            velocity = offset / (abs(offset) or 1) * speed
            mean_facing = cmath.rect(1, pose.heading + turn * self.period / 2)
            self._twist = Twist(velocity / mean_facing, turn)
            yield self._twist
        yield self.hold()

    def acquire_seam(self) -> Maneuver[bool]:
        """Stands and looks for a seam that runs ahead. If there is one, it sets `follower`."""
        follower = SurveyFollower(self.top_speed, self._lookahead, self._parameters, math.inf)
        self._junctions = JunctionDetector()
        self.follower = None
        self.held_at_fence = False
        frames = 0
        seconds = 0.0
        while frames < ACQUIRE_FRAMES or seconds < ACQUIRE_TIME:
            frames += 1
            seconds += self.period
            # The chords alone decide, even where perception fits no one seam to them.
            yield follower.step(*self.observation._replace(found=True))
            if follower.under_way:
                self.follower = follower
                return True
        return False

    def stop_at(self, place: complex) -> Maneuver[None]:
        """Follows the seam, if the robot is on one, until abreast of a place. Then leaves it."""
        follower = self.follower
        if follower:
            follower.target = place
            while not follower.ending:
                twist, _ = self.follow_step(paced=False)
                yield twist
        self.follower = None

    def await_inspector(self) -> Maneuver[None]:
        """Stands until the inspector has judged a frame from here, unless it is dead."""
        since = self.now
        while self._pacer.last_inspected < since and self._pacer.inspector_alive(self.now):
            yield self.hold()
