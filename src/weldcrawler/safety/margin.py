"""The grip's margin, and the distance in which a sharp edge could use it up.

The monitor feeds this model the sensor's readings, and `crawler adhesion` feeds it predicted ones.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from weldcrawler.core.arrays import Floats
from weldcrawler.safety.grip_limits import STRAFING_FACTOR
from weldcrawler.safety.magnets import MagnetFootprint, Plate
from weldcrawler.safety.stability import Conditions
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import Robot

HEADINGS = 72  # for which the pulls and the loads are worked out
DEEPEST_DIP = 0.75  # the least share of the pull that a wheel on an obstacle is trusted to leave


class Grip(NamedTuple):
    """What sound steel gives at one heading, and what the robot needs of it."""

    sound: float  # N
    needed: float  # N, if the loss is where it does most harm
    slope: float  # N that a sharp edge can take for each metre of `edge_speed`

    def reach(self, pull: float) -> float:
        """The metres in which this pull could fall to the needed one."""
        return max(pull - self.needed, 0) / max(self.slope, 1)

    def steel_pull(self, pull: float, before: float, travel: float) -> float:
        """The least pull that bad steel can have left, `travel` after it was at least `before`.

        A pull that falls faster than any edge could take it shows a wheel on a bead. That weakens
        whole axles evenly and does little harm, so only the edge's possible part of it counts.
        """
        return max(pull, min(before - self.slope * travel, pull / DEEPEST_DIP, self.sound))


class GripModel:
    """Of one robot on one wall, with its full payload, since nothing on it can weigh that."""

    def __init__(self, robot: Robot, parameters: Parameters) -> None:
        self.plate = Plate.of(parameters.site)
        self.footprint = MagnetFootprint(robot)
        self.conditions = Conditions(robot, self.footprint.places)
        headings = np.arange(HEADINGS) * math.tau / HEADINGS
        self._pulls = np.array([self.footprint.sound_pulls(self.plate, h) for h in headings])
        limit = parameters.gate.acceleration
        self._loads = np.array(
            [self.conditions.worst_loads(robot.max_payload, h, limit) for h in headings]
        )
        self._worst_loads = self._loads.max(0)
        self._worst_pulls = max(
            self._pulls, key=lambda pulls: self.conditions.needed(pulls, self._worst_loads)
        )
        self.strongest = float(self._pulls.sum(1).max())  # N, at any heading

    def grip(self, heading: float | None, measured: bool, gain: float = 1.0) -> Grip:
        """The heading shapes the gaps on a shell, and sets the loads if gravity has `measured` it.

        What is not known is taken at its worst. `gain` is the true sound pull over the model's.
        """
        pulls, loads = self._worst_pulls, self._worst_loads
        if heading is not None:
            step, part = divmod(heading / math.tau * HEADINGS, 1)
            pair = [int(step) % HEADINGS, int(step + 1) % HEADINGS]
            pulls = np.array([1 - part, part]) @ self._pulls[pair]
            loads = self._loads[pair].max(0) if measured else loads
        return self._grip(gain * pulls, loads)

    def _grip(self, pulls: Floats, loads: Floats) -> Grip:
        ahead, sideways = self.footprint.steepest_loss(pulls)
        needed = self.conditions.needed(pulls, loads)
        return Grip(float(pulls.sum()), needed, max(ahead, sideways / STRAFING_FACTOR))
