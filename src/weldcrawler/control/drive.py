"""Turns the gate's velocity command into wheel speeds, and stops the wheels when it is stale."""

from __future__ import annotations

import math

from weldcrawler.control.kinematics import MecanumKinematics
from weldcrawler.control.limits import WATCHDOG_TIMEOUT, brake_cause
from weldcrawler.core.arrays import FloatArray
from weldcrawler.core.geometry import Twist
from weldcrawler.core.signals import Command
from weldcrawler.settings.robot import Wheels


class Drive:
    """Holds the latest velocity command, and gives the wheel speeds for it.

    It checks the command's age itself, so the wheels also stop when the gate dies. In its
    methods, `now` is on the clock of the stamps, and `monotonic` is on one that never jumps.
    """

    def __init__(self, wheels: Wheels, timeout: float) -> None:
        self._kinematics = MecanumKinematics(wheels)
        self._timeout = timeout
        self._stopped = self._kinematics.wheel_speeds(Twist())
        self._speeds = self._stopped
        self._received_at = -math.inf
        self.command = Command(-math.inf, Twist())

    def set_command(self, command: Command, monotonic: float) -> None:
        """Replaces the command."""
        self.command = command
        self._received_at = monotonic
        finite = command.twist.speed(1) < 1e6  # false for NaN too
        self._speeds = self._kinematics.wheel_speeds(command.twist) if finite else self._stopped

    def wheel_speeds(self, now: float, monotonic: float) -> FloatArray:
        """Each wheel's target in rad/s. All are zero unless the command is fresh and valid."""
        silent = monotonic - self._received_at > WATCHDOG_TIMEOUT
        if silent or brake_cause(self.command, now, self._timeout):
            return self._stopped
        return self._speeds
