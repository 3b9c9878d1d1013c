"""The conditions against sliding and overturning on a vertical wall.

Each is linear in the pulls p of the magnets' cells, so together they are the rows of
`weights @ p >= loads`.
"""

from __future__ import annotations

import cmath
import itertools
import math

import numpy as np

from weldcrawler.core.arrays import FloatArray, Points
from weldcrawler.settings.robot import GRAVITY, WHEELS, Robot

OVERTURNING = slice(0, 4)  # a row for each wheel, which must stay pressed on
SLIDING = slice(4, None)  # a row for each pair of wheels
ACCELERATION_DIRECTIONS = 8  # that are tried

_X, _Y = np.array(list(WHEELS.values())).T  # each wheel's side: +1 is front, and left
_FIRST, _SECOND = np.array(list(itertools.combinations(range(4), 2))).T  # wheel of each pair


class StabilityConditions:
    """The linear inequalities that the magnets' pulls must meet for the robot to stay on."""

    def __init__(self, robot: Robot, places: Points) -> None:
        """`places` are those of the magnets' cells, as x + iy in the robot's frame."""
        self._robot = robot
        wheels = robot.wheels
        # Each wheel is pressed on by its axle's share of each cell. The rear axle pivots, so the
        # front one takes all the moment of a cell that is off the centreline.
        pressed = (0.5 + _X[:, None] * places.real / wheels.wheelbase) / 2
        pressed += ((_X > 0) * _Y)[:, None] * places.imag / wheels.track
        self.weights = np.vstack([pressed, pressed[_FIRST] + pressed[_SECOND]])
        self._least_useful_first = self.weights.argsort(1)
        self._sorted_weights = np.sort(self.weights, 1)

    def loads(self, payload: float, heading: float, acceleration: complex = 0) -> FloatArray:
        """Each condition's load in newtons. `acceleration` is in the robot's frame."""
        robot = self._robot
        wheels = robot.wheels
        height = robot.centre_of_mass
        up = cmath.rect(GRAVITY, math.pi / 2 - heading)
        force = (robot.mass + payload) * (up + acceleration)  # that the wheels must give
        # The weight's moment unloads each wheel. The rear axle pivots at hub height, which leaves
        # the front one most of the roll.
        roll_arm = np.where(_X > 0, height - wheels.radius / 2, wheels.radius / 2)
        unloading = _X * force.real * height / wheels.wheelbase / 2
        unloading += _Y * force.imag * roll_arm / wheels.track
        # A wheel grips only along its roller's axis. Four such forces balance the weight in many
        # ways, which differ by the same amount added at the front and taken from the rear. One of
        # them is within friction at every wheel exactly if it is so for every two wheels.
        traction = _X * (force.real - _X * _Y * force.imag) / math.sqrt(8)
        normal_force = np.abs(traction[_FIRST] - traction[_SECOND]) / wheels.friction
        sliding = normal_force + unloading[_FIRST] + unloading[_SECOND]
        return np.r_[unloading, sliding]

    def worst_loads(self, payload: float, heading: float, acceleration: float) -> FloatArray:
        """The greatest loads, with all of the payload or none, accelerating in any direction."""
        accelerations = [
            cmath.rect(acceleration, math.tau * n / ACCELERATION_DIRECTIONS - heading)
            for n in range(ACCELERATION_DIRECTIONS)
        ]
        loads = np.max([self.loads(payload, heading, each) for each in accelerations], 0)
        # Where the weight's moment presses a wheel on, the lightest robot is the worst.
        return np.maximum(loads, loads * self._robot.mass / (self._robot.mass + payload))

    def margin(self, pulls: FloatArray, loads: FloatArray, rows: slice = slice(None)) -> float:
        """The factor by which all cells could weaken alike before one of these rows fails."""
        return float((self.weights[rows] @ pulls / np.maximum(loads[rows], 1e-9)).min())

    def needed_pull(self, pulls: FloatArray, loads: FloatArray) -> float:
        """The least total pull that holds, whichever cells bad steel takes.

        `pulls` are those on sound steel. A sensor reads only the total, so each condition is
        tested with the loss in the cells that do most for it.
        """
        margin = self.margin(pulls, loads)
        if margin <= 1:
            return float(pulls.sum() / max(margin, 1e-3)) or math.inf
        ordered = pulls[self._least_useful_first]
        surplus = (ordered * self._sorted_weights).cumsum(1) - loads[:, None]
        # The last cell that each condition cannot do without, and how much of that cell is spare.
        failing = surplus < 0
        last = np.where(failing.any(1), len(pulls) - failing[:, ::-1].argmax(1), 0)
        cell = np.arange(len(loads)), np.minimum(last, len(pulls) - 1)
        spare = surplus[cell] / np.maximum(self._sorted_weights[cell], 1e-9)
        return float((ordered.cumsum(1)[cell] - spare).max())
