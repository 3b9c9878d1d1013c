"""From the gate's command to wheel speeds."""

from __future__ import annotations

import math

from weldcrawler.control.kinematics import Mecanum
from weldcrawler.control.limits import SILENCE, objection
from weldcrawler.core.arrays import Floats
from weldcrawler.core.geometry import Twist
from weldcrawler.core.signals import Command
from weldcrawler.settings.robot import Wheels


class Drive:
    """Checks each command's age itself, so the wheels also stop when the gate dies."""

    def __init__(self, wheels: Wheels, timeout: float) -> None:
        self._kinematics, self._timeout = Mecanum(wheels), timeout
        self._speeds = self._rest = self._kinematics.wheel_speeds(Twist())
        self._heard = -math.inf
        self.command = Command(-math.inf, Twist())

    def obey(self, command: Command, steady: float) -> None:
        self.command, self._heard = command, steady
        sane = command.twist.speed(1) < 1e6  # which NaN is not
        self._speeds = self._kinematics.wheel_speeds(command.twist) if sane else self._rest

    def wheel_speeds(self, now: float, steady: float) -> Floats:
        """`now` is on the stamps' clock, and `steady` on one that never steps."""
        silent = steady - self._heard > SILENCE
        return self._rest if silent or objection(self.command, now, self._timeout) else self._speeds
