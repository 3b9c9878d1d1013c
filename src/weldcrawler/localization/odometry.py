"""The robot's pose on the unrolled wall, from its encoders and IMU."""

from __future__ import annotations

import cmath
import math
from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from weldcrawler.core.arrays import FloatArray
from weldcrawler.core.geometry import STANDING, Pose, Twist, advance
from weldcrawler.core.signals import Gravity, ImuReading, MotionEstimate, StartPoint, WheelState
from weldcrawler.localization.heading_filter import HeadingFilter
from weldcrawler.settings.parameters import stages

Output = Iterator[MotionEstimate | Gravity]

GRAVITY_PERIOD, SLIP_TIME, REST_TIME = 0.099, 0.3, 1.0
GRAVITY_REPEAT, GRAVITY_CHANGE = 0.35, 0.3  # s and m/s², after which it is told again
WITHOUT_IMU = 5  # times the drift


def drift_rate(settings: stages.Odometry) -> float:
    return settings.drift * (1 if settings.use_imu else WITHOUT_IMU)


class Odometry:
    """With an IMU, each encoder reading waits for the IMU to reach its stamp.

    The result then does not depend on the order in which the two topics arrive.
    """

    def __init__(
        self,
        kinematics: Callable[[FloatArray], Twist],
        lever: float,
        site: stages.Site,
        settings: stages.Odometry,
    ) -> None:
        """`kinematics` turns the wheels' speeds into the body's twist."""
        self._kinematics = kinematics
        self._lever = lever
        self._settings = settings
        self._start = site.start
        self._pose = Pose(self._start, math.radians(site.start_heading_deg))
        self._start_heading = self._pose.heading
        self._twist = Twist()
        self._uncertainty = self._slip = 0.0
        self._compass = HeadingFilter(settings.gravity_time)
        self._last: WheelState | None = None
        self._waiting: deque[WheelState] = deque(maxlen=50)
        self._imu: deque[ImuReading] = deque(maxlen=20)
        self._rest: list[ImuReading] = []  # since the wheels last turned
        self._gravity = Gravity(-math.inf, 0j)

    def on_wheels(self, reading: WheelState, now: float) -> Output:
        if np.isfinite(reading.angles).all():
            self._waiting.append(reading)
        return self._catch_up()

    def on_imu(self, reading: ImuReading, now: float) -> Output:
        if self._imu and reading.stamp < self._imu[-1].stamp:  # the clock stepped back
            for queue in (self._imu, self._waiting, self._rest):
                queue.clear()
        if cmath.isfinite(reading.force + reading.turn_rate):
            self._imu.append(reading)
            if not 0 <= reading.stamp - self._gravity.stamp < GRAVITY_PERIOD:
                forces = [s.force for s in self._imu if s.stamp > reading.stamp - GRAVITY_PERIOD]
                gravity = Gravity(reading.stamp, -sum(forces) / len(forces))
                steady = 0 <= reading.stamp - self._gravity.stamp < GRAVITY_REPEAT
                if not steady or abs(gravity.down - self._gravity.down) > GRAVITY_CHANGE:
                    self._gravity = gravity
                    yield gravity
        yield from self._catch_up()

    def on_start(self, start: StartPoint, now: float) -> Output:
        self.reset_to_start()
        return iter(())

    def reset_to_start(self) -> None:
        heading = self._pose.heading if self._settings.use_imu else self._start_heading
        self._pose, self._uncertainty = Pose(self._start, heading), 0.0

    def _catch_up(self) -> Output:
        imu = self._imu[-1].stamp if self._imu else -math.inf
        while self._waiting and (self._waiting[0].stamp <= imu or not self._settings.use_imu):
            reading = self._waiting.popleft()
            if self._last and (seconds := reading.stamp - self._last.stamp) > 0:
                twist = self._kinematics((reading.angles - self._last.angles) / seconds)
                if self._settings.use_imu:
                    twist = self._with_imu(twist, self._last.stamp, reading.stamp)
                self._pose, self._twist = advance(self._pose, twist, seconds), twist
                if (speed := abs(twist.linear)) > STANDING / 2:
                    self._uncertainty += drift_rate(self._settings) * speed * seconds
            self._last = reading
            yield MotionEstimate(
                reading.stamp, self._pose, self._twist, self._uncertainty, abs(self._slip)
            )

    def _with_imu(self, wheels: Twist, start: float, end: float) -> Twist:
        """The gyro's mean over an interval, with the heading held to gravity's."""
        samples = [sample for sample in self._imu if start < sample.stamp <= end]
        if wheels.speed(self._lever) < STANDING:
            self._rest += samples
            self._settle()
        else:
            self._rest.clear()
        samples = samples or [next(sample for sample in self._imu if sample.stamp >= end)]
        rate = sum(sample.turn_rate for sample in samples) / len(samples) - self._compass.bias
        self._slip += (wheels.turn - rate - self._slip) * (end - start) / (SLIP_TIME + end - start)
        force, seconds = sum(sample.force for sample in samples) / len(samples), end - start
        heading = self._pose.heading + rate * seconds / 2
        self._turn(self._compass.see(force, heading, wheels.linear, rate, seconds))
        return Twist(wheels.linear, rate)

    def _settle(self) -> None:
        """A second of true rest shows the gyro's bias, and gravity then gives the heading."""
        if not self._rest or self._rest[-1].stamp - self._rest[0].stamp < REST_TIME:
            return
        rates = np.array([sample.turn_rate for sample in self._rest])
        forces = np.array([sample.force for sample in self._rest])
        self._rest.clear()
        half = len(forces) // 2
        if half and rates.std() < 0.01 and abs(forces[:half].mean() - forces[half:].mean()) < 0.05:
            self._turn(self._compass.rest(rates, complex(forces.mean()), self._pose.heading))

    def _turn(self, angle: float) -> None:
        self._pose = Pose(self._pose.place, self._pose.heading + angle)
