"""The model of the grip's margin, and of the distance in which an edge could use it up.

An edge is a sharp border of steel that the magnets do not hold on. The adhesion monitor feeds this
model the sensor's readings, and `crawler adhesion` feeds it predicted ones.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from weldcrawler.safety.grip_limits import STRAFING_FACTOR
from weldcrawler.safety.magnets import MagnetFootprint, Plate
from weldcrawler.safety.stability import StabilityConditions
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import Robot

HEADING_COUNT = 72  # for which the pulls and the loads are tabulated
MIN_SHARE_ON_BEAD = 0.75  # of the pull, that a wheel on an obstacle is trusted to leave


class GripRequirement(NamedTuple):
    """The pull that sound steel gives at one heading, and how much of it the robot needs."""

    sound_pull: float  # N
    needed_pull: float  # N, if the loss is where it does most harm
    loss_rate: float  # N that an edge can take for each metre of `edge_speed`

    def distance_to_failure(self, pull: float) -> float:
        """The metres in which an edge could take this pull down to the needed one."""
        return max(pull - self.needed_pull, 0) / max(self.loss_rate, 1)

    def effective_pull(self, pull: float, before: float, travel: float) -> float:
        """The measured pull, without any dip that a wheel on a bead explains.

        `before` is the effective pull `travel` metres ago. A pull that falls faster than any edge
        could take it shows a wheel on a bead. That weakens whole axles evenly and does little
        harm, so only the part of the loss that an edge could have caused counts.
        """
        after_edge = before - self.loss_rate * travel
        return max(pull, min(after_edge, pull / MIN_SHARE_ON_BEAD, self.sound_pull))


class GripModel:
    """The grip of one robot on one wall, at every heading.

    It assumes the full payload, since nothing on the robot can weigh that.
    """

    def __init__(self, robot: Robot, parameters: Parameters) -> None:
        self.plate = Plate.of(parameters.site)
        self.footprint = MagnetFootprint(robot)
        self.conditions = StabilityConditions(robot, self.footprint.places)
        headings = np.arange(HEADING_COUNT) * math.tau / HEADING_COUNT
        self._pulls = np.array([self.footprint.sound_pulls(self.plate, h) for h in headings])
        acceleration = parameters.gate.acceleration
        self._loads = np.array(
            [self.conditions.worst_loads(robot.max_payload, h, acceleration) for h in headings]
        )
        self._worst_loads = self._loads.max(0)
        self._worst_pulls = max(
            self._pulls, key=lambda pulls: self.conditions.needed_pull(pulls, self._worst_loads)
        )
        self.strongest_pull = float(self._pulls.sum(1).max())  # N, at any heading

    def requirement(
        self, heading: float | None, from_gravity: bool, gain: float = 1.0
    ) -> GripRequirement:
        """The requirement at a heading. Whatever is not known is taken at its worst.

        Any heading gives the magnets' gaps on a shell, but only one that is measured
        `from_gravity` is trusted for the loads. `gain` is the true sound pull over the model's.
        """
        pulls = self._worst_pulls
        loads = self._worst_loads
        if heading is not None:
            row, fraction = divmod(heading / math.tau * HEADING_COUNT, 1)
            rows = [int(row) % HEADING_COUNT, int(row + 1) % HEADING_COUNT]
            pulls = np.array([1 - fraction, fraction]) @ self._pulls[rows]
            if from_gravity:
                loads = self._loads[rows].max(0)
        pulls = gain * pulls
        ahead, sideways = self.footprint.steepest_loss(pulls)
        return GripRequirement(
            sound_pull=float(pulls.sum()),
            needed_pull=self.conditions.needed_pull(pulls, loads),
            loss_rate=max(ahead, sideways / STRAFING_FACTOR),
        )
