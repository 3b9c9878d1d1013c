"""Forward and inverse kinematics of four mecanum wheels."""

from __future__ import annotations

import numpy as np

from weldcrawler.core.arrays import FloatArray
from weldcrawler.core.geometry import Twist
from weldcrawler.settings.robot import WHEELS, Wheels


class MecanumKinematics:
    """Converts between the body's twist and the wheels' speeds, in the order of `WHEELS`.

    From above, the rollers form an X: the front left wheel alone pushes ahead and right.
    """

    def __init__(self, wheels: Wheels) -> None:
        rows = [[1, -x * y, -y * wheels.lever_arm] for x, y in WHEELS.values()]
        self._to_wheels = np.array(rows) / wheels.radius
        self._to_body = np.linalg.pinv(self._to_wheels)
        self._max_speed = wheels.max_speed

    def wheel_speeds(self, twist: Twist) -> FloatArray:
        """The wheel speeds for a twist, in rad/s.

        If one would be too fast, all slow down alike, so that the direction is kept.
        """
        speeds = self._to_wheels @ (twist.linear.real, twist.linear.imag, twist.turn)
        return speeds / max(1, np.abs(speeds).max() / self._max_speed)

    def torques(self, force: complex) -> FloatArray:
        """The wheel torques that push the robot with a force, given in its own frame."""
        return self._to_body.T @ (force.real, force.imag, 0)

    def twist(self, wheel_speeds: FloatArray) -> Twist:
        """The twist that best fits the wheel speeds."""
        forward, left, turn = (self._to_body @ wheel_speeds).tolist()
        return Twist(complex(forward, left), turn)
