"""One wheel's speed loop. Power runs from -1 to 1."""

from __future__ import annotations

import math

from weldcrawler.settings.parameters.parts import Motors

SMOOTHING = 0.015  # s, of the measured speed
LOADED = 0.25  # power that a wheel under load may take without turning
AMISS = 1.0  # rad that a wheel may fail to turn, or turn against its motor


def open_loop(motors: Motors, speed: float, torque: float) -> float:
    """The power for a speed against a torque, by the motor's data alone."""
    if not speed:
        return 0.0
    power = speed / motors.free_speed + torque / motors.stall_torque
    return min(max(power + math.copysign(motors.friction, speed), -1), 1)


class WheelLoop:
    """PI on speed, over the open-loop power. The integral is an angle, so at rest it holds."""

    def __init__(self, motors: Motors, resolution: float) -> None:
        self._motors, self._resolution = motors, resolution
        self._stiffness = motors.angle_gain / motors.free_speed  # power per radian
        self._behind = self._speed = self._target = self._power = 0.0
        self._unturned = self._against = 0.0
        self.fault = ""

    def step(self, target: float, torque: float, turned: float, seconds: float) -> float:
        """`torque` is what gravity takes; `turned` is the encoder's angle since the last step."""
        motors = self._motors
        self._check(turned, seconds)
        self._speed += (turned - self._speed * seconds) / (SMOOTHING + seconds)
        self._behind += self._target * seconds - turned
        if bool(target) != bool(self._target):  # make up no lost ground after a stop or a start
            self._behind = 0 if target else torque / motors.stall_torque / self._stiffness
        self._target = target
        base = open_loop(motors, target, torque)
        base += motors.speed_gain * (target - self._speed) / motors.free_speed
        base = min(max(base, -1), 1)
        # The integral never asks for more than the power that is left, so it cannot wind up.
        low, high = (-1 - base) / self._stiffness, (1 - base) / self._stiffness
        self._behind = min(max(self._behind, low), high)
        self._power = min(max(base + self._stiffness * self._behind, -1), 1)
        return self._power

    def _check(self, turned: float, seconds: float) -> None:
        effort = max(abs(self._power) - LOADED, 0)
        due = effort * self._motors.free_speed * seconds
        self._unturned = self._unturned + due if effort and not turned else 0
        if not effort or turned * self._power > 0:
            self._against = 0
        else:
            self._against += abs(turned)
        if self._unturned > AMISS + self._resolution:
            self.fault = "its encoder is dead, or it is jammed"
        elif self._against > AMISS + self._resolution:
            self.fault = "it turns against its motor; run `crawler calibrate wheels`"
