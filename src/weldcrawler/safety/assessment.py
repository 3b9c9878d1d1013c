"""Will it hold on this wall, and can it cross a bead there?

`crawler adhesion` prints this verdict, and a run sets off only if it is `holds`.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from weldcrawler.core.arrays import Floats
from weldcrawler.core.endings import EndCause, Ending
from weldcrawler.safety.magnets import Plate, array_pull
from weldcrawler.safety.margin import Grip, GripModel
from weldcrawler.safety.stability import OVERTURNING, SLIDING
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import GRAVITY, Robot

Verdict = Literal["holds", "marginal", "stalls", "scrapes", "falls"]

HEADINGS = np.arange(0, 361, 5)  # degrees
FLATTEST_CAP = 0.03  # m of radius. A flat bead looks most like bad steel to the monitor.
TORQUE_RESERVE = 1.1


@dataclass(frozen=True)
class Assessment:
    """Each array has a value for each heading, with one axle on a bead."""

    robot: Robot
    plate: Plate
    payload: float
    bead: float  # its height
    stop_margin: float
    clearance: float  # m under the lowest magnet, at the worst heading
    strongest_pull: float  # N off the bead, at any heading
    pull: Floats
    needed: Floats
    sliding: Floats
    overturning: Floats
    monitored: Floats  # the least margin that the monitor would show

    @property
    def verdict(self) -> Verdict:
        if self.clearance <= 0:
            return "scrapes"
        if min(self.sliding.min(), self.overturning.min()) < 1:
            return "falls"
        if self.strongest_pull > climbable_pull(self.robot, self.bead):
            return "stalls"
        if self.clearance < self.bead - 1e-6:
            return "scrapes"
        return "holds" if self.monitored.min() >= self.stop_margin else "marginal"

    @property
    def cause(self) -> str:
        """The verdict in words."""
        bead = f"a {self.bead * 1000:g} mm bead"
        causes: dict[Verdict, str] = {
            "holds": "it holds at every heading",
            "marginal": f"the grip has too little in hand: with {self.robot.max_payload:g} kg "
            f"aboard, the monitor would stop it on {bead}",
            "stalls": f"the magnets pull {self.strongest_pull:.0f} N on this wall, and the motors "
            f"climb {bead} against at most {climbable_pull(self.robot, self.bead):.0f} N",
            "scrapes": f"the magnets clear this wall by {max(self.clearance, 0) * 1000:.1f} mm, "
            f"so they would hit {bead}",
            "falls": "the grip is too weak: it would slide or tip off",
        }
        return causes[self.verdict]

    def figures(self) -> dict[str, Any]:
        magnets = self.robot.magnets
        return {
            "verdict": self.verdict,
            "holds": self.verdict == "holds",
            "cause": self.cause,
            "pull_n": round(float(self.pull.min()), 1),
            "strongest_pull_n": round(self.strongest_pull, 1),
            "clearance_mm": round(self.clearance * 1000, 1),
            "margin": round(float(self.monitored.min()), 2),
            "worst_heading_deg": int(HEADINGS[self.monitored.argmin()]),
            "sliding_margin": round(float(self.sliding.min()), 2),
            "overturning_margin": round(float(self.overturning.min()), 2),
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


def _least_margin(grip: Grip, on_top: float, bead: float, wheel_radius: float) -> float:
    """What the monitor shows while an axle crosses a bead, whose top leaves the pull `on_top`."""
    radius = wheel_radius + FLATTEST_CAP  # of the hub's path
    ramp = math.sqrt(radius**2 - (radius - bead) ** 2)
    places, step = np.linspace(-1, 1, 21, retstep=True)
    least = steel_pull = grip.sound
    for pull in on_top + (grip.sound - on_top) * places**2:
        steel_pull = grip.steel_pull(pull, steel_pull, float(step) * ramp)
        least = min(least, steel_pull)
    return least / grip.needed


def assess(robot: Robot, parameters: Parameters, payload: float | None = None) -> Assessment:
    """With the robot's most payload, unless another is given.

    The monitor cannot weigh the payload, so a lighter one does not change its margin.
    """
    payload = robot.max_payload if payload is None else payload
    robot = robot.model_copy(update={"max_payload": max(robot.max_payload, payload)})
    model = GripModel(robot, parameters)
    footprint, conditions, plate = model.footprint, model.conditions, model.plate
    bead = parameters.adhesion.bead
    rows = []
    for heading in np.radians(HEADINGS):
        loads = conditions.worst_loads(payload, heading, parameters.gate.acceleration)
        lifted = [footprint.sound_pulls(plate, heading, lift) for lift in ((bead, 0), (0, bead))]
        pull = min(pulls.sum() for pulls in lifted)
        sliding, overturning = (
            min(conditions.margin(pulls, loads, kind) for pulls in lifted)
            for kind in (SLIDING, OVERTURNING)
        )
        grip = model.grip(heading, parameters.odometry.use_imu)
        monitored = _least_margin(grip, pull, bead, robot.wheels.radius)
        rows.append((pull, grip.needed, sliding, overturning, monitored))
    clearance = min(float(footprint.gaps(plate, h).min()) for h in np.radians(HEADINGS))
    stop_margin = parameters.adhesion.stop_margin
    return Assessment(
        robot, plate, payload, bead, stop_margin, clearance, model.strongest, *np.array(rows).T
    )


def refusal(robot: Robot, parameters: Parameters) -> Ending | None:
    """How a run on this wall ends before it has set off; None if it may go."""
    if not parameters.adhesion.monitor or (result := assess(robot, parameters)).verdict == "holds":
        return None
    cause = EndCause.WEAK_WALL if result.verdict in ("marginal", "falls") else EndCause.UNFIT_WALL
    return cause.ending(why=result.cause)
