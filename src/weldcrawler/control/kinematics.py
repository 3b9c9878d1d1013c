"""Mecanum kinematics, both ways."""

from __future__ import annotations

import numpy as np

from weldcrawler.core.arrays import Floats
from weldcrawler.core.geometry import Twist
from weldcrawler.settings.robot import WHEELS, Wheels


class Mecanum:
    """From above, the rollers form an X: the front left wheel alone pushes ahead and right."""

    def __init__(self, wheels: Wheels) -> None:
        rows = [[1, -x * y, -y * wheels.lever] for x, y in WHEELS.values()]
        self._to_wheels = np.array(rows) / wheels.radius
        self._to_body = np.linalg.pinv(self._to_wheels)
        self._max_speed = wheels.max_speed

    def wheel_speeds(self, twist: Twist) -> Floats:
        """In rad/s. All slow down alike if one would be too fast, so the direction is kept."""
        speeds = self._to_wheels @ (twist.linear.real, twist.linear.imag, twist.turn)
        return speeds / max(1, np.abs(speeds).max() / self._max_speed)

    def torques(self, force: complex) -> Floats:
        """That the wheels need in order to push the robot with a force."""
        return self._to_body.T @ (force.real, force.imag, 0)

    def twist(self, wheel_speeds: Floats) -> Twist:
        forward, left, turn = (self._to_body @ wheel_speeds).tolist()
        return Twist(complex(forward, left), turn)
