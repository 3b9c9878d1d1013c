"""The gate's fence: the work area in force, and whether the robot's place in it is known."""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterator
from dataclasses import replace

from weldcrawler.control.limits import REACTION, stopping_speed
from weldcrawler.core.area import Area
from weldcrawler.core.geometry import STANDING, Twist
from weldcrawler.core.signals import (
    FenceState,
    MapCorrection,
    MotionEstimate,
    Placement,
    Reply,
    StartPoint,
)
from weldcrawler.core.states import FenceStatus, Hazard
from weldcrawler.settings.parameters import Parameters

OFF_THE_WALL = 0.15  # adhesion margin
AT_START = 0.02  # m, beyond the uncertainty, by which `set_start` may move a known place
STEERING, RETURN_RATE = 0.1, 4.0  # of the speed at most; m/s for each metre past an edge
MOVED = 0.001  # m of uncertainty. Until then, lifting the robot only chooses another start.


class Fence:
    """The area is the part that the robot's own, the saved job's and the run's share."""

    def __init__(self, parameters: Parameters, lever: float, job: Area, outline: float) -> None:
        """`outline` is how far any part of the robot reaches from its midpoint."""
        self._site = parameters.site
        self._lever = lever
        self._outline = outline
        self._motion: MotionEstimate | None = None
        self._fix = MapCorrection(0)
        self._feels_lifting = False
        self._rewinding = False  # the odometry was told to begin anew, and has not yet
        self._start: StartPoint | None = None  # still to be published
        self._reported: FenceState | None = None
        self.job_area = job
        self.run_area = Area()
        self.hazard = Hazard.NONE if parameters.gate.at_start else Hazard.UNLOCATED

    @property
    def area(self) -> Area:
        return self._site.area & self.job_area & self.run_area

    @property
    def active(self) -> bool:
        """Whether there is both an area and odometry to hold the robot to it."""
        return self._motion is not None and self.area.bounded

    def see_motion(self, motion: MotionEstimate) -> None:
        if motion.was_reset_since(self._motion):
            if not self._rewinding:  # its node was restarted, and takes this place for the start
                self.hazard = Hazard.UNLOCATED
            self._fix = MapCorrection(0)
            self._rewinding = False
        self._motion = motion

    def see_fix(self, fix: MapCorrection) -> None:
        sane = cmath.isfinite(fix.offset + fix.basis) and 0 <= fix.uncertainty < math.inf
        if sane and not self._rewinding:
            self._fix = fix

    def see_placement(self, placement: Placement) -> None:
        self.see_fix(placement.fix)
        self.hazard = Hazard.NONE if placement.known else self.hazard or Hazard.UNLOCATED

    def see_margin(self, margin: float) -> None:
        self._feels_lifting = True
        moved = self._motion and self._fix.applied(self._motion).uncertainty > MOVED
        if margin < OFF_THE_WALL and moved:
            self.hazard = Hazard.LIFTED

    def set_start(self, now: float) -> Reply:
        """Takes the operator's word that the robot is at the start, unless it knows better."""
        if not self._motion:
            return Reply(False, "no odometry")
        if self._motion.twist.speed(self._lever) > STANDING:
            return Reply(False, "the robot is moving")
        why = self._site.not_at_start(self._fix.applied(self._motion), AT_START)
        if why and self.active and self._feels_lifting and not self.hazard:
            return Reply(False, why)
        start = self._site.start
        self.reset_to_start()
        self._start = StartPoint(now, start)
        return Reply(True, f"at u {start.real:g}, v {start.imag:g}")

    def reset_to_start(self) -> None:
        """The robot is at the start, and the odometry is about to say so."""
        if motion := self._motion:
            self._fix = MapCorrection(
                0, self._site.start - motion.pose.place, 0, motion.uncertainty
            )
            self._rewinding = replace(motion, uncertainty=0).was_reset_since(motion)
        self.hazard = Hazard.NONE

    def clip(self, twist: Twist, now: float, braking: float) -> Twist:
        """The twist, less any speed towards an edge that the robot could not stop short of.

        Wheels that roll also creep downhill. So a robot that moves on or past an edge is steered
        back in, by a small share of its own speed.
        """
        assert self._motion
        motion = self._fix.applied(self._motion)
        delay = max(now - motion.stamp, REACTION) + REACTION

        def clipped(speed: float, place: float, low: float, high: float) -> float:
            room = (high - place if speed > 0 else place - low) - motion.uncertainty
            return math.copysign(min(abs(speed), stopping_speed(room, delay, braking)), speed)

        area = self.area
        place = motion.pose.place
        facing = cmath.rect(1, motion.pose.heading)
        wanted = twist.linear * facing
        allowed = complex(
            clipped(wanted.real, place.real, area.u_min, area.u_max),
            clipped(wanted.imag, place.imag, area.v_min, area.v_max),
        )
        most = STEERING * Twist(allowed, twist.turn).speed(self._lever)

        def steered(speed: float, place: float, low: float, high: float) -> float:
            under = max(low + motion.uncertainty - place, 0)
            over = max(place + motion.uncertainty - high, 0)
            back = math.copysign(min(RETURN_RATE * abs(under - over), most), under - over)
            return back if abs(speed) < abs(back) else speed

        allowed = complex(
            steered(allowed.real, place.real, area.u_min, area.u_max),
            steered(allowed.imag, place.imag, area.v_min, area.v_max),
        )
        return twist if allowed == wanted else Twist(allowed / facing, twist.turn)

    def changes(self, now: float, recovering: bool) -> Iterator[StartPoint | FenceState]:
        """What has changed since the last call."""
        if start := self._start:
            self._start = None
            yield start
        status = FenceStatus.ENFORCED
        if recovering:
            status = FenceStatus.RECOVERY
        elif self.hazard:
            status = FenceStatus.UNLOCATED
        elif not self.active:
            status = FenceStatus.NONE
        last = self._reported
        if not last or (last.status, last.area) != (status, self.area):
            self._reported = FenceState(now, status, self.area, self._outline)
            yield self._reported
