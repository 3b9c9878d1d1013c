"""The gate's fence: the work area in force, and whether the robot's place in it is known."""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterator
from dataclasses import replace

from weldcrawler.control.limits import REACTION_TIME, stopping_speed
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

LIFTED_MARGIN = 0.15  # adhesion margin under which the robot has been lifted
START_TOLERANCE = 0.02  # m, beyond the uncertainty, by which `set_start` may move a known place
MAX_RETURN_SHARE = 0.1  # of its speed, that a robot past an edge is steered back with
RETURN_GAIN = 4.0  # m/s for each metre past an edge
MIN_DRIVEN = 0.001  # m of uncertainty. Until then, lifting the robot only chooses another start.


class Fence:
    """Limits velocities so that the robot's midpoint stays inside the area.

    The area is what the robot's own, the saved job's and the mission's have in common.
    """

    def __init__(self, parameters: Parameters, lever: float, job: Area, outline: float) -> None:
        """`outline` is how far any part of the robot reaches from its midpoint."""
        self._site = parameters.site
        self._lever = lever
        self._outline = outline
        self._motion: MotionEstimate | None = None
        self._correction = MapCorrection(0)
        self._senses_lifting = False
        self._awaiting_reset = False  # the odometry was told to begin anew, and has not yet
        self._start: StartPoint | None = None  # still to be published
        self._reported: FenceState | None = None
        self._run_area = Area()
        self.set_job_area(job)
        self.hazard = Hazard.NONE if parameters.gate.at_start else Hazard.UNLOCATED

    def set_job_area(self, area: Area) -> None:
        self.area = self._site.area & area & self._run_area

    def set_run_area(self, area: Area) -> None:
        """The mission's area replaces the job's, which it has taken into account."""
        self._run_area = area
        self.area = self._site.area & area

    @property
    def active(self) -> bool:
        """Whether there is both an area and odometry to hold the robot to it."""
        return self._motion is not None and self.area.bounded

    def on_motion(self, motion: MotionEstimate) -> None:
        if motion.was_reset_since(self._motion):
            if (
                not self._awaiting_reset
            ):  # its node was restarted, and takes this place for the start
                self.hazard = Hazard.UNLOCATED
            self._correction = MapCorrection(0)
            self._awaiting_reset = False
        self._motion = motion

    def on_correction(self, correction: MapCorrection) -> None:
        sane = (
            cmath.isfinite(correction.offset + correction.basis)
            and 0 <= correction.uncertainty < math.inf
        )
        if sane and not self._awaiting_reset:
            self._correction = correction

    def on_placement(self, placement: Placement) -> None:
        self.on_correction(placement.fix)
        self.hazard = Hazard.NONE if placement.known else self.hazard or Hazard.UNLOCATED

    def on_margin(self, margin: float) -> None:
        self._senses_lifting = True
        moved = self._motion and self._correction.applied(self._motion).uncertainty > MIN_DRIVEN
        if margin < LIFTED_MARGIN and moved:
            self.hazard = Hazard.LIFTED

    def set_start(self, now: float) -> Reply:
        """Takes the operator's word that the robot is at the start, unless it knows better."""
        if not self._motion:
            return Reply(False, "no odometry")
        if self._motion.twist.speed(self._lever) > STANDING:
            return Reply(False, "the robot is moving")
        why = self._site.why_not_at_start(self._correction.applied(self._motion), START_TOLERANCE)
        if why and self.active and self._senses_lifting and not self.hazard:
            return Reply(False, why)
        start = self._site.start
        self.reset_to_start()
        self._start = StartPoint(now, start)
        return Reply(True, f"at u {start.real:g}, v {start.imag:g}")

    def reset_to_start(self) -> None:
        """Take the robot to be at the start, until the odometry has been reset and says so."""
        motion = self._motion
        if motion:
            self._correction = MapCorrection(
                0, self._site.start - motion.pose.place, 0, motion.uncertainty
            )
            self._awaiting_reset = replace(motion, uncertainty=0).was_reset_since(motion)
        self.hazard = Hazard.NONE

    def clip(self, twist: Twist, now: float, braking: float) -> Twist:
        """The twist, less any speed towards an edge that the robot could not stop short of.

        Wheels that roll also creep downhill. So a robot that moves on or past an edge is steered
        back in, by a small share of its own speed.
        """
        assert self._motion
        motion = self._correction.applied(self._motion)
        delay = max(now - motion.stamp, REACTION_TIME) + REACTION_TIME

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
        most = MAX_RETURN_SHARE * Twist(allowed, twist.turn).speed(self._lever)

        def steered(speed: float, place: float, low: float, high: float) -> float:
            under = max(low + motion.uncertainty - place, 0)
            over = max(place + motion.uncertainty - high, 0)
            back = math.copysign(min(RETURN_GAIN * abs(under - over), most), under - over)
            return back if abs(speed) < abs(back) else speed

        allowed = complex(
            steered(allowed.real, place.real, area.u_min, area.u_max),
            steered(allowed.imag, place.imag, area.v_min, area.v_max),
        )
        return twist if allowed == wanted else Twist(allowed / facing, twist.turn)

    def changes(self, now: float, recovering: bool) -> Iterator[StartPoint | FenceState]:
        """The signals to publish for what has changed since the last call."""
        start = self._start
        self._start = None
        if start:
            yield start
        status = FenceStatus.ENFORCED
        if recovering:
            status = FenceStatus.RECOVERY
        elif self.hazard:
            status = FenceStatus.UNLOCATED
        elif not self.active:
            status = FenceStatus.NONE
        last = self._reported
        area = self.area
        if not last or (last.status, last.area) != (status, area):
            self._reported = FenceState(now, status, area, self._outline)
            yield self._reported
