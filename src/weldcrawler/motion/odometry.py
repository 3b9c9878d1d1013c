"""The robot's pose on the unrolled wall, from its encoders and IMU."""

from __future__ import annotations

import cmath
import math
from collections import deque
from collections.abc import Iterator

import numpy as np

from weldcrawler import parameters
from weldcrawler.motion.kinematics import Mecanum, advance
from weldcrawler.robot import Wheels
from weldcrawler.signals import Inertial, Motion, Pose, Twist, WheelAngles

MIN_GRAVITY = 7.0  # m/s² in the wall's plane; with less, as on a roof, it gives no heading


class Odometry:
    """With an IMU, each encoder reading waits for the IMU to reach its stamp.

    The result then does not depend on the order in which the two topics arrive.
    """

    def __init__(
        self, wheels: Wheels, site: parameters.Site, settings: parameters.Odometry
    ) -> None:
        self._kinematics, self._settings = Mecanum(wheels), settings
        self._pose = Pose(complex(site.start_u, site.start_v), math.radians(site.start_heading_deg))
        self._twist = Twist()
        self._last: WheelAngles | None = None
        self._waiting: deque[WheelAngles] = deque(maxlen=50)
        self._imu: deque[Inertial] = deque(maxlen=100)

    def on_wheels(self, reading: WheelAngles, now: float) -> Iterator[Motion]:
        if np.isfinite(reading.angles).all():
            self._waiting.append(reading)
        return self._catch_up()

    def on_imu(self, reading: Inertial, now: float) -> Iterator[Motion]:
        if self._imu and reading.stamp < self._imu[-1].stamp:  # the clock stepped back
            self._imu.clear()
            self._waiting.clear()
        if cmath.isfinite(reading.force + reading.turn_rate):
            self._imu.append(reading)
        return self._catch_up()

    def _catch_up(self) -> Iterator[Motion]:
        imu = self._imu[-1].stamp if self._imu else -math.inf
        while self._waiting and (self._waiting[0].stamp <= imu or not self._settings.use_imu):
            reading = self._waiting.popleft()
            if self._last and (seconds := reading.stamp - self._last.stamp) > 0:
                twist = self._kinematics.twist((reading.angles - self._last.angles) / seconds)
                if self._settings.use_imu:
                    twist = Twist(twist.linear, self._turn_rate(self._last.stamp, reading.stamp))
                self._pose, self._twist = advance(self._pose, twist, seconds), twist
            self._last = reading
            yield Motion(reading.stamp, self._pose, self._twist)

    def _turn_rate(self, start: float, end: float) -> float:
        """The gyro's mean over an interval, plus a slow pull towards gravity's heading."""
        samples = [sample for sample in self._imu if start < sample.stamp <= end]
        samples = samples or [next(sample for sample in self._imu if sample.stamp >= end)]
        rate = sum(sample.turn_rate for sample in samples) / len(samples)
        up = samples[-1].force * cmath.rect(1, self._pose.heading)
        if abs(up) < MIN_GRAVITY:
            return rate
        # Linear in the reading, so that a jolt and its rebound cancel.
        return rate + up.real / 9.81 / self._settings.gravity_time
