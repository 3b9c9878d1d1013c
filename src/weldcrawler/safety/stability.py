"""The conditions against sliding and overturning on a vertical wall.

Each is linear in the pulls p of the magnets' cells, so together they are the rows of
`weights @ p >= loads`.
"""

from __future__ import annotations

import cmath
import itertools
import math

import numpy as np

from weldcrawler.core.arrays import Floats
from weldcrawler.settings.robot import GRAVITY, WHEELS, Robot

_X, _Y = np.array(list(WHEELS.values())).T
_PAIRS = np.array(list(itertools.combinations(range(4), 2))).T
OVERTURNING, SLIDING = slice(0, 4), slice(4, None)  # rows
PUSHES = 8  # directions of acceleration that are tried


class Conditions:
    """For cells at `places`, which are x + iy in the robot's frame."""

    def __init__(self, robot: Robot, places: Floats) -> None:
        self._robot = robot
        wheels = robot.wheels
        # Each wheel is pressed on by its axle's share of each cell. The rear axle pivots, so the
        # front one takes all the moment of a cell that is off the centreline.
        pressed = (0.5 + _X[:, None] * places.real / wheels.wheelbase) / 2
        pressed += ((_X > 0) * _Y)[:, None] * places.imag / wheels.track
        self.weights = np.vstack([pressed, pressed[_PAIRS[0]] + pressed[_PAIRS[1]]])
        self._least_useful_first = self.weights.argsort(1)
        self._sorted_weights = np.sort(self.weights, 1)

    def loads(self, payload: float, heading: float, acceleration: complex = 0) -> Floats:
        """For a robot that faces `heading`. `acceleration` is in its own frame."""
        robot = self._robot
        wheels, height = robot.wheels, robot.centre_of_mass
        up = (robot.mass + payload) * (cmath.rect(GRAVITY, math.pi / 2 - heading) + acceleration)
        # The weight's moment eases each wheel. The rear axle pivots at hub height, which leaves
        # the front one most of the roll.
        roll_arm = np.where(_X > 0, height - wheels.radius / 2, wheels.radius / 2)
        eased = _X * up.real * height / wheels.wheelbase / 2
        eased += _Y * up.imag * roll_arm / wheels.track
        # A wheel grips only along its roller's axis. Four such forces balance the weight in many
        # ways, which differ by the same amount added at the front and taken from the rear. One of
        # them is within friction at every wheel exactly if it is so for every two wheels.
        grip = _X * (up.real - _X * _Y * up.imag) / math.sqrt(8)
        one, other = _PAIRS
        sliding = np.abs(grip[one] - grip[other]) / wheels.friction + eased[one] + eased[other]
        return np.r_[eased, sliding]

    def worst_loads(self, payload: float, heading: float, acceleration: float) -> Floats:
        """With all of the payload or none, while speeding up or braking in any direction."""
        pushes = [cmath.rect(acceleration, math.tau * n / PUSHES - heading) for n in range(PUSHES)]
        loads = np.max([self.loads(payload, heading, push) for push in pushes], 0)
        # Where the weight's moment presses a wheel on, the lightest robot is the worst.
        return np.maximum(loads, loads * self._robot.mass / (self._robot.mass + payload))

    def margin(self, pulls: Floats, loads: Floats, rows: slice = slice(None)) -> float:
        """By what factor all cells could weaken alike."""
        return float((self.weights[rows] @ pulls / np.maximum(loads[rows], 1e-9)).min())

    def needed(self, pulls: Floats, loads: Floats) -> float:
        """The least total pull that holds, whichever cells bad steel takes.

        `pulls` are those on sound steel. A sensor reads only the total, so each condition is
        tested with the loss in the cells that do most for it.
        """
        if (margin := self.margin(pulls, loads)) <= 1:
            return float(pulls.sum() / max(margin, 1e-3)) or math.inf
        ordered = pulls[self._least_useful_first]
        surplus = (ordered * self._sorted_weights).cumsum(1) - loads[:, None]
        # The last cell that each condition cannot do without, and how much of that cell is spare.
        failing = surplus < 0
        last = np.where(failing.any(1), len(pulls) - failing[:, ::-1].argmax(1), 0)
        cell = np.arange(len(loads)), np.minimum(last, len(pulls) - 1)
        spare = surplus[cell] / np.maximum(self._sorted_weights[cell], 1e-9)
        return float((ordered.cumsum(1)[cell] - spare).max())
