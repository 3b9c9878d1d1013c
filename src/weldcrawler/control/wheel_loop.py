"""One wheel's speed controller. Motor power runs from -1 to 1."""

from __future__ import annotations

import math

from weldcrawler.settings.parameters.parts import Motors

SPEED_FILTER_TIME = 0.015  # s, the time constant of the measured speed
BREAKAWAY_POWER = 0.25  # that a wheel under load may take without turning
FAULT_ANGLE = 1.0  # rad that a wheel may fail to turn, or turn against its motor


def feedforward_power(motors: Motors, speed: float, torque: float) -> float:
    """The feedforward power for a speed against a torque, by the motor's data alone."""
    if not speed:
        return 0.0
    power = speed / motors.free_speed + torque / motors.stall_torque
    return min(max(power + math.copysign(motors.friction, speed), -1), 1)


class WheelLoop:
    """A PI controller of a wheel's speed, with feedforward.

    The integral of the speed's error is an angle, so at rest it holds the wheel in place.
    """

    def __init__(self, motors: Motors, resolution: float) -> None:
        """`resolution` is the encoder's, in radians."""
        self._motors = motors
        self._resolution = resolution
        self._stiffness = motors.angle_gain / motors.free_speed  # power per radian
        self._angle_error = 0.0  # rad that the wheel is behind
        self._speed = 0.0  # as measured
        self._target = 0.0
        self._power = 0.0
        self._stalled_angle = 0.0  # rad that the wheel should have turned while it stood
        self._reverse_angle = 0.0  # rad that it has turned against its motor
        self.fault = ""  # for the operator; empty while the wheel works

    def step(self, target: float, torque: float, turned: float, seconds: float) -> float:
        """The power for a target speed.

        `torque` is the load of gravity, and `turned` is the encoder's angle since the last step.
        """
        motors = self._motors
        self._detect_fault(turned, seconds)
        self._speed += (turned - self._speed * seconds) / (SPEED_FILTER_TIME + seconds)
        self._angle_error += self._target * seconds - turned
        # After a start or a stop, lost ground is not made up.
        if target and not self._target:
            self._angle_error = 0
        elif self._target and not target:
            self._angle_error = torque / motors.stall_torque / self._stiffness
        self._target = target
        base = feedforward_power(motors, target, torque)
        base += motors.speed_gain * (target - self._speed) / motors.free_speed
        base = min(max(base, -1), 1)
        # The integral never asks for more than the power that is left, so it cannot wind up.
        low = (-1 - base) / self._stiffness
        high = (1 - base) / self._stiffness
        self._angle_error = min(max(self._angle_error, low), high)
        self._power = min(max(base + self._stiffness * self._angle_error, -1), 1)
        return self._power

    def _detect_fault(self, turned: float, seconds: float) -> None:
        effort = max(abs(self._power) - BREAKAWAY_POWER, 0)
        if effort and not turned:
            self._stalled_angle += effort * self._motors.free_speed * seconds
        else:
            self._stalled_angle = 0
        if not effort or turned * self._power > 0:
            self._reverse_angle = 0
        else:
            self._reverse_angle += abs(turned)
        if self._stalled_angle > FAULT_ANGLE + self._resolution:
            self.fault = "its encoder is dead, or it is jammed"
        elif self._reverse_angle > FAULT_ANGLE + self._resolution:
            self.fault = "it turns against its motor; run `crawler calibrate wheels`"
