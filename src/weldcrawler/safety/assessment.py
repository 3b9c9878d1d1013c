"""Predicts whether the robot will hold on a wall, and whether it can cross a bead there.

`crawler adhesion` prints this verdict, and a run sets off only if it is `holds`.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

import numpy as np

from weldcrawler.core.arrays import FloatArray
from weldcrawler.core.endings import EndCause, Ending
from weldcrawler.safety.magnets import Plate, array_pull
from weldcrawler.safety.margin import GripModel, GripRequirement
from weldcrawler.safety.stability import OVERTURNING, SLIDING
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import GRAVITY, Robot

HEADINGS = np.arange(0, 361, 5)  # degrees
FLATTEST_CAP = 0.03  # m of radius. A flat bead looks most like bad steel to the monitor.
TORQUE_RESERVE = 1.1  # the motors' torque over what a climb may take


class WallVerdict(StrEnum):
    """What would happen to the robot on a wall."""

    HOLDS = auto()
    MARGINAL = auto()
    STALLS = auto()
    SCRAPES = auto()
    FALLS = auto()


_WORDING = {
    WallVerdict.HOLDS: "it holds at every heading",
    WallVerdict.MARGINAL: (
        "the grip has too little in hand: with {payload:g} kg aboard, "
        "the monitor would stop it on a {bead_mm:g} mm bead"
    ),
    WallVerdict.STALLS: (
        "the magnets pull {pull:.0f} N on this wall, "
        "and the motors climb a {bead_mm:g} mm bead against at most {climbable:.0f} N"
    ),
    WallVerdict.SCRAPES: (
        "the magnets clear this wall by {clearance_mm:.1f} mm, "
        "so they would hit a {bead_mm:g} mm bead"
    ),
    WallVerdict.FALLS: "the grip is too weak: it would slide or tip off",
}


@dataclass(frozen=True)
class Assessment:
    """The predicted grip of a robot on a wall.

    Each array has a value for each of `HEADINGS`, with one axle on a bead.
    """

    robot: Robot
    plate: Plate
    payload: float  # kg
    bead: float  # m, the bead's height
    stop_margin: float
    clearance: float  # m under the lowest magnet, at the worst heading
    strongest_pull: float  # N off the bead, at any heading
    pull: FloatArray  # N
    needed_pull: FloatArray  # N
    sliding_margin: FloatArray
    overturning_margin: FloatArray
    monitor_margin: FloatArray  # the least margin that the monitor would show

    @property
    def verdict(self) -> WallVerdict:
        if self.clearance <= 0:
            return WallVerdict.SCRAPES
        if min(self.sliding_margin.min(), self.overturning_margin.min()) < 1:
            return WallVerdict.FALLS
        if self.strongest_pull > climbable_pull(self.robot, self.bead):
            return WallVerdict.STALLS
        if self.clearance < self.bead - 1e-6:
            return WallVerdict.SCRAPES
        if self.monitor_margin.min() >= self.stop_margin:
            return WallVerdict.HOLDS
        return WallVerdict.MARGINAL

    @property
    def cause(self) -> str:
        """The verdict in words."""
        return _WORDING[self.verdict].format(
            payload=self.robot.max_payload,
            bead_mm=self.bead * 1000,
            pull=self.strongest_pull,
            climbable=climbable_pull(self.robot, self.bead),
            clearance_mm=max(self.clearance, 0) * 1000,
        )

    def figures(self) -> dict[str, Any]:
        """What `crawler adhesion --json` prints."""
        magnets = self.robot.magnets
        return {
            "verdict": self.verdict.value,
            "holds": self.verdict is WallVerdict.HOLDS,
            "cause": self.cause,
            "pull_n": round(float(self.pull.min()), 1),
            "strongest_pull_n": round(self.strongest_pull, 1),
            "clearance_mm": round(self.clearance * 1000, 1),
            "margin": round(float(self.monitor_margin.min()), 2),
            "worst_heading_deg": int(HEADINGS[self.monitor_margin.argmin()]),
            "sliding_margin": round(float(self.sliding_margin.min()), 2),
            "overturning_margin": round(float(self.overturning_margin.min()), 2),
            "rated_pull_n": magnets.pull,
            "array_pull_n": round(array_pull(magnets, magnets.clearance), 1),
        }


def climbable_pull(robot: Robot, bead: float) -> float:
    """The most pull against which the motors take an axle up a half-round bead, going up."""
    wheels = robot.wheels
    slope = math.acos(wheels.radius / (wheels.radius + bead))  # where the wheel meets the bead
    # For each metre that two wheels roll up that slope, the other two roll its cosine.
    drive = 2 * (1 + math.cos(slope)) * wheels.max_torque / wheels.radius / TORQUE_RESERVE
    spare = drive - (robot.mass + robot.max_payload) * GRAVITY * math.cos(slope)
    return 2 * max(spare, 0) / max(math.sin(slope), 1e-6)


def _least_margin(
    grip: GripRequirement, pull_on_top: float, bead: float, wheel_radius: float
) -> float:
    """The least margin that the monitor shows while an axle rolls over a bead."""
    radius = wheel_radius + FLATTEST_CAP  # of the hub's path
    half_length = math.sqrt(radius**2 - (radius - bead) ** 2)  # of the crossing
    positions, step = np.linspace(-1, 1, 21, retstep=True)
    effective_pull = grip.sound_pull
    least = effective_pull
    for pull in pull_on_top + (grip.sound_pull - pull_on_top) * positions**2:
        effective_pull = grip.effective_pull(pull, effective_pull, float(step) * half_length)
        least = min(least, effective_pull)
    return least / grip.needed_pull


def assess(robot: Robot, parameters: Parameters, payload: float | None = None) -> Assessment:
    """Assesses the wall in `parameters.site`, with the robot's full payload unless one is given.

    The monitor cannot weigh the payload, so a lighter one does not change its margin.
    """
    payload = robot.max_payload if payload is None else payload
    robot = robot.model_copy(update={"max_payload": max(robot.max_payload, payload)})
    model = GripModel(robot, parameters)
    footprint = model.footprint
    conditions = model.conditions
    plate = model.plate
    bead = parameters.adhesion.bead
    rows = []
    for heading in np.radians(HEADINGS):
        loads = conditions.worst_loads(payload, heading, parameters.gate.acceleration)
        on_bead = [footprint.sound_pulls(plate, heading, lift) for lift in ((bead, 0), (0, bead))]
        pull = min(pulls.sum() for pulls in on_bead)
        sliding = min(conditions.margin(pulls, loads, SLIDING) for pulls in on_bead)
        overturning = min(conditions.margin(pulls, loads, OVERTURNING) for pulls in on_bead)
        grip = model.requirement(heading, parameters.odometry.use_imu)
        monitored = _least_margin(grip, pull, bead, robot.wheels.radius)
        rows.append((pull, grip.needed_pull, sliding, overturning, monitored))
    clearance = min(float(footprint.gaps(plate, h).min()) for h in np.radians(HEADINGS))
    stop_margin = parameters.adhesion.stop_margin
    return Assessment(
        robot, plate, payload, bead, stop_margin, clearance, model.strongest_pull, *np.array(rows).T
    )


def wall_refusal(robot: Robot, parameters: Parameters) -> Ending | None:
    """How a run on this wall ends before it has set off, or None if it may go."""
    if not parameters.adhesion.monitor:
        return None
    assessment = assess(robot, parameters)
    if assessment.verdict is WallVerdict.HOLDS:
        return None
    too_weak = assessment.verdict in (WallVerdict.MARGINAL, WallVerdict.FALLS)
    return (EndCause.WEAK_WALL if too_weak else EndCause.UNFIT_WALL).ending(why=assessment.cause)
