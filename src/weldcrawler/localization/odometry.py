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

GRAVITY_PERIOD = 0.099  # s that gravity is averaged over
GRAVITY_REPEAT = 0.35  # s after which it is published again, even if it is steady
GRAVITY_CHANGE = 0.3  # m/s² of change that are published sooner
SLIP_TIME = 0.3  # s that the wheels' disagreement with the gyro is smoothed over
REST_TIME = 1.0  # s of standing still that show the gyro's bias
DRIFT_WITHOUT_IMU = 5  # times the drift with one


def drift_rate(settings: stages.Odometry) -> float:
    """Metres of uncertainty that each metre of driving adds."""
    return settings.drift * (1 if settings.use_imu else DRIFT_WITHOUT_IMU)


class Odometry:
    """The odometry stage.

    With an IMU, each encoder reading waits for the IMU to reach its stamp. The result then does
    not depend on the order in which the two topics arrive.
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
        self._heading_filter = HeadingFilter(settings.gravity_time)
        self._last: WheelState | None = None
        self._waiting: deque[WheelState] = deque(maxlen=50)
        self._imu: deque[ImuReading] = deque(maxlen=20)
        self._at_rest: list[ImuReading] = []  # since the wheels last turned
        self._gravity = Gravity(-math.inf, 0j)

    def on_wheels(self, reading: WheelState, now: float) -> Output:
        if np.isfinite(reading.angles).all():
            self._waiting.append(reading)
        return self._integrate()

    def on_imu(self, reading: ImuReading, now: float) -> Output:
        if self._imu and reading.stamp < self._imu[-1].stamp:  # the clock stepped back
            for queue in (self._imu, self._waiting, self._at_rest):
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
        yield from self._integrate()

    def on_start(self, start: StartPoint, now: float) -> Output:
        self.reset_to_start()
        return iter(())

    def reset_to_start(self) -> None:
        heading = self._pose.heading if self._settings.use_imu else self._start_heading
        self._pose = Pose(self._start, heading)
        self._uncertainty = 0.0

    def _integrate(self) -> Output:
        """Integrate the encoder readings that the IMU has reached."""
        imu = self._imu[-1].stamp if self._imu else -math.inf
        while self._waiting and (self._waiting[0].stamp <= imu or not self._settings.use_imu):
            reading = self._waiting.popleft()
            if self._last and reading.stamp > self._last.stamp:
                seconds = reading.stamp - self._last.stamp
                twist = self._kinematics((reading.angles - self._last.angles) / seconds)
                if self._settings.use_imu:
                    twist = self._with_imu(twist, self._last.stamp, reading.stamp)
                self._pose = advance(self._pose, twist, seconds)
                self._twist = twist
                speed = abs(twist.linear)
                if speed > STANDING / 2:
                    self._uncertainty += drift_rate(self._settings) * speed * seconds
            self._last = reading
            yield MotionEstimate(
                reading.stamp, self._pose, self._twist, self._uncertainty, abs(self._slip)
            )

    def _with_imu(self, wheels: Twist, start: float, end: float) -> Twist:
        """The gyro's mean over an interval, with the heading held to gravity's."""
        samples = [sample for sample in self._imu if start < sample.stamp <= end]
        if wheels.speed(self._lever) < STANDING:
            self._at_rest += samples
            self._calibrate_at_rest()
        else:
            self._at_rest.clear()
        samples = samples or [next(sample for sample in self._imu if sample.stamp >= end)]
        rate = (
            sum(sample.turn_rate for sample in samples) / len(samples)
            - self._heading_filter.gyro_bias
        )
        self._slip += (wheels.turn - rate - self._slip) * (end - start) / (SLIP_TIME + end - start)
        force = sum(sample.force for sample in samples) / len(samples)
        seconds = end - start
        heading = self._pose.heading + rate * seconds / 2
        self._turn(self._heading_filter.update(force, heading, wheels.linear, rate, seconds))
        return Twist(wheels.linear, rate)

    def _calibrate_at_rest(self) -> None:
        """A second of true rest shows the gyro's bias, and gravity then gives the heading."""
        if not self._at_rest or self._at_rest[-1].stamp - self._at_rest[0].stamp < REST_TIME:
            return
        rates = np.array([sample.turn_rate for sample in self._at_rest])
        forces = np.array([sample.force for sample in self._at_rest])
        self._at_rest.clear()
        half = len(forces) // 2
        if half and rates.std() < 0.01 and abs(forces[:half].mean() - forces[half:].mean()) < 0.05:
            self._turn(
                self._heading_filter.update_at_rest(
                    rates, complex(forces.mean()), self._pose.heading
                )
            )

    def _turn(self, angle: float) -> None:
        self._pose = Pose(self._pose.place, self._pose.heading + angle)
