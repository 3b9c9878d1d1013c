"""A Kalman filter that holds the gyro's heading to gravity, and learns both sensors' errors.

An accelerometer's bias turns with the robot and gravity does not, so a few turns tell them apart.
Left in, 0.02 m/s² of it would bend a survey's map by 2 mm in each metre.
"""

from __future__ import annotations

import cmath

import numpy as np

from weldcrawler.core.arrays import Floats
from weldcrawler.settings.robot import GRAVITY

MIN_GRAVITY = 7.0  # m/s² in the wall's plane; with less, as on a roof, it gives no heading
PERIOD = 0.2  # s of readings in each update
JOLTS = 0.02  # m/s² √s that are neither gravity nor the wheels' doing
TURN_ERROR = 0.003  # rad that the gyro adds for each √rad turned
SKEW = 0.03  # s by which the accelerometer may lag the gyro
ASTRAY = 0.02  # rad at rest, which only a robot that was moved by hand can be off by

# The heading's error, the gyro's bias, the accelerometer's x and y bias, and its scale's error.
_PRIOR = np.array([0.1, 0.001, 0.03, 0.03, 0.01]) ** 2
_WANDER = np.array([0, 1e-5, 3e-4, 3e-4, 1e-5]) ** 2  # a second


class HeadingFilter:
    def __init__(self, gravity_time: float) -> None:
        self._state, self._covariance = np.zeros(5), np.diag(_PRIOR)
        self._wander = _WANDER + np.eye(5)[0] * (JOLTS / GRAVITY / gravity_time) ** 2
        self._velocity, self._settled = 0j, False  # the first period starts at an unknown speed
        self._clear()

    @property
    def bias(self) -> float:
        """The gyro's."""
        return float(self._state[1])

    def see(
        self, force: complex, heading: float, velocity: complex, turn: float, seconds: float
    ) -> float:
        """Take in an interval's mean force and turn rate, and the wheels' velocity at its end.

        Gives what to add to the heading.
        """
        facing = cmath.rect(1, heading)
        velocity, before = velocity * facing, self._velocity
        self._velocity = velocity
        self._impulse += force * facing * seconds - (velocity - before)
        self._facing += facing * seconds
        self._turned += abs(turn) * seconds
        self._seconds += seconds
        if (seconds := self._seconds) < PERIOD:
            return 0.0
        up, facing = self._impulse / seconds, self._facing / seconds
        (step := np.eye(5))[0, 1] = -seconds
        self._covariance = step @ self._covariance @ step.T + np.diag(self._wander * seconds)
        self._covariance[0, 0] += TURN_ERROR**2 * self._turned
        noise = JOLTS**2 / seconds + (GRAVITY * SKEW * self._turned / seconds) ** 2
        self._clear()
        settled, self._settled = self._settled, True
        if abs(up) < MIN_GRAVITY or not settled:
            return 0.0
        measured = [GRAVITY * cmath.phase(1j / up), abs(up) - GRAVITY]
        rows = [
            [GRAVITY, 0, facing.real, -facing.imag, 0],
            [0, 0, facing.imag, facing.real, GRAVITY],
        ]
        return self._update(np.array(rows), measured, noise)

    def rest(self, rates: Floats, force: complex, heading: float) -> float:
        """Take in a spell of true rest. Gives what to add to the heading."""
        up = (force - complex(*self._state[2:4])) * cmath.rect(1, heading)
        error = cmath.phase(1j / up) if abs(up) >= MIN_GRAVITY else 0.0
        if astray := abs(error) > ASTRAY or abs(rates.mean() - self.bias) > 3 * _PRIOR[1] ** 0.5:
            self._state, self._covariance = np.eye(5)[1] * rates.mean(), np.diag(_PRIOR)
            self._clear()
        turn = self._update(np.eye(5)[[1]], [rates.mean()], (rates.var() + 1e-7) / len(rates))
        return error if astray else turn

    def _update(self, rows: Floats, measured: list[float], noise: float) -> float:
        shared = self._covariance @ rows.T
        gain = shared @ np.linalg.inv(rows @ shared + noise * np.eye(len(rows)))
        self._state += gain @ (measured - rows @ self._state)
        self._covariance -= gain @ shared.T
        turn, self._state[0] = float(self._state[0]), 0
        return turn

    def _clear(self) -> None:
        self._impulse = self._facing = 0j
        self._turned = self._seconds = 0.0
