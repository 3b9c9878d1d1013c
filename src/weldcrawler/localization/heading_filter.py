"""A Kalman filter that corrects the gyro's heading by gravity, and learns both sensors' errors.

An accelerometer's bias turns with the robot and gravity does not, so a few turns tell them apart.
Left in, 0.02 m/s² of it would bend a survey's map by 2 mm in each metre.
"""

from __future__ import annotations

import cmath

import numpy as np

from weldcrawler.core.arrays import FloatArray
from weldcrawler.settings.robot import GRAVITY

MIN_GRAVITY = 7.0  # m/s² in the wall's plane; with less, as on a roof, it gives no heading
UPDATE_PERIOD = 0.2  # s of readings in each update
ACCEL_NOISE = 0.02  # m/s² √s that are neither gravity nor the wheels' doing
GYRO_TURN_NOISE = 0.003  # rad that the gyro adds for each √rad turned
ACCEL_LAG = 0.03  # s by which the accelerometer may lag the gyro
MAX_REST_ERROR = 0.02  # rad. Only a robot that was moved by hand is off by more at rest.

# The state is the heading's error, the gyro's bias, the accelerometer's bias in x and in y, and
# the error of its scale.
_STATE_SIZE = 5
_HEADING = 0
_GYRO_BIAS = 1
_ACCEL_BIAS = slice(2, 4)
_PRIOR_VARIANCE = np.array([0.1, 0.001, 0.03, 0.03, 0.01]) ** 2
_RANDOM_WALK = np.array([0, 1e-5, 3e-4, 3e-4, 1e-5]) ** 2  # variance a second


class HeadingFilter:
    """An error-state filter: the caller integrates the gyro, and adds the corrections given here.

    A force is the accelerometer's reading, as x + iy in the robot's frame. At rest it points up.
    """

    def __init__(self, gravity_time: float) -> None:
        """`gravity_time` is the time constant, in seconds, with which gravity corrects the gyro."""
        self._state = np.zeros(_STATE_SIZE)
        self._covariance = np.diag(_PRIOR_VARIANCE)
        self._process_noise = _RANDOM_WALK.copy()
        self._process_noise[_HEADING] = (ACCEL_NOISE / GRAVITY / gravity_time) ** 2
        self._velocity = 0j  # on the wall
        self._is_first_period = True
        self._start_period()

    @property
    def gyro_bias(self) -> float:
        """The gyro's bias, in rad/s."""
        return float(self._state[_GYRO_BIAS])

    def update(
        self, force: complex, heading: float, velocity: complex, turn: float, seconds: float
    ) -> float:
        """Takes in an interval's mean force and turn rate, and the wheels' velocity at its end.

        Returns the correction to add to the heading, which is zero between updates.
        """
        facing = cmath.rect(1, heading)
        wall_velocity = velocity * facing
        self._gravity_integral += force * facing * seconds - (wall_velocity - self._velocity)
        self._velocity = wall_velocity
        self._facing_integral += facing * seconds
        self._turned += abs(turn) * seconds
        self._elapsed += seconds
        return 0.0 if self._elapsed < UPDATE_PERIOD else self._end_period()

    def update_at_rest(self, rates: FloatArray, force: complex, heading: float) -> float:
        """Takes in the gyro's readings and the mean force while the robot stood still.

        Returns the correction to add to the heading.
        """
        up = (force - complex(*self._state[_ACCEL_BIAS])) * cmath.rect(1, heading)
        error = cmath.phase(1j / up) if abs(up) >= MIN_GRAVITY else 0.0
        bias_error = abs(rates.mean() - self.gyro_bias)
        diverged = (
            abs(error) > MAX_REST_ERROR or bias_error > 3 * _PRIOR_VARIANCE[_GYRO_BIAS] ** 0.5
        )
        if diverged:
            self._state = np.zeros(_STATE_SIZE)
            self._state[_GYRO_BIAS] = rates.mean()
            self._covariance = np.diag(_PRIOR_VARIANCE)
            self._start_period()
        variance = (rates.var() + 1e-7) / len(rates)
        correction = self._correct(np.eye(_STATE_SIZE)[[_GYRO_BIAS]], [rates.mean()], variance)
        return error if diverged else correction

    def _start_period(self) -> None:
        self._gravity_integral = 0j  # of the force on the wall, less the wheels' acceleration
        self._facing_integral = 0j
        self._turned = 0.0
        self._elapsed = 0.0

    def _end_period(self) -> float:
        """Predicts over the period, and corrects by gravity's mean direction and size in it."""
        seconds = self._elapsed
        up = self._gravity_integral / seconds
        facing = self._facing_integral / seconds
        variance = ACCEL_NOISE**2 / seconds + (GRAVITY * ACCEL_LAG * self._turned / seconds) ** 2
        self._predict(seconds, self._turned)
        self._start_period()
        if self._is_first_period:  # it began at an unknown speed
            self._is_first_period = False
            return 0.0
        if abs(up) < MIN_GRAVITY:
            return 0.0
        measured = [GRAVITY * cmath.phase(1j / up), abs(up) - GRAVITY]
        jacobian = [
            [GRAVITY, 0, facing.real, -facing.imag, 0],
            [0, 0, facing.imag, facing.real, GRAVITY],
        ]
        return self._correct(np.array(jacobian), measured, variance)

    def _predict(self, seconds: float, turned: float) -> None:
        transition = np.eye(_STATE_SIZE)
        transition[_HEADING, _GYRO_BIAS] = -seconds
        noise = np.diag(self._process_noise * seconds)
        self._covariance = transition @ self._covariance @ transition.T + noise
        self._covariance[_HEADING, _HEADING] += GYRO_TURN_NOISE**2 * turned

    def _correct(self, jacobian: FloatArray, measured: list[float], variance: float) -> float:
        """The Kalman update. It returns the heading's error, and zeroes that in the state."""
        cross_covariance = self._covariance @ jacobian.T
        innovation_covariance = jacobian @ cross_covariance + variance * np.eye(len(jacobian))
        gain = cross_covariance @ np.linalg.inv(innovation_covariance)
        self._state += gain @ (measured - jacobian @ self._state)
        self._covariance -= gain @ cross_covariance.T
        correction = float(self._state[_HEADING])
        self._state[_HEADING] = 0
        return correction
