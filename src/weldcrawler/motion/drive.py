"""From the gate's command to wheel speeds."""

from __future__ import annotations

import math

from weldcrawler.arrays import Floats
from weldcrawler.motion.kinematics import Mecanum
from weldcrawler.robot import Wheels
from weldcrawler.safety.gate import objection
from weldcrawler.signals import Command, Twist


class Drive:
    """Checks each command's age itself, so the wheels also stop when the gate dies."""

    def __init__(self, wheels: Wheels, timeout: float) -> None:
        self._kinematics, self._timeout = Mecanum(wheels), timeout
        self.command = Command(-math.inf, Twist())

    def wheel_speeds(self, now: float) -> Floats:
        stop = objection(self.command, now, self._timeout)
        return self._kinematics.wheel_speeds(Twist() if stop else self.command.twist)
