"""The adhesion stage: turns the sensor's pull into a margin, its trend, and a safe distance."""

from __future__ import annotations

import cmath
import math
import statistics
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from weldcrawler.control.limits import WATCHDOG_TIMEOUT
from weldcrawler.core.signals import Adhesion, Gravity, Health, MotionEstimate, PullReading
from weldcrawler.safety.grip_limits import edge_speed
from weldcrawler.safety.margin import GripModel
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import GRAVITY, Robot

FROZEN_COUNT = 6  # equal readings in a row; a live sensor's noise shows in its last digits
MAX_READING_GAP = 1.0  # s after which earlier readings are forgotten
# The range of valid readings, in units of the rated pull, or of this wall's if that is more.
MIN_PLAUSIBLE = -0.2
MAX_PLAUSIBLE = 2.5
IMPLAUSIBLE_PULL = -1e9  # N that stand for a reading that is not a number
TREND_TIME = 0.2  # s, the time constant of the margin's trend
GRAVITY_TIMEOUT = 0.5  # s
GAIN_TIME = 0.5  # s over which a pull above the model's is averaged
GAIN_DECAY_DISTANCE = 5.0  # m of driving in which it is forgotten again
OFF_WALL_RATIO = 0.1  # of the sound pull, under which the robot has been lifted
HEADING_TOLERANCE = 0.25  # rad between the odometry's heading and gravity's


class _OdometerReading(NamedTuple):
    """The integral of `edge_speed` up to a time."""

    stamp: float
    metres: float


class AdhesionMonitor:
    """Compares each reading of the magnets' pull with what the robot needs at its heading."""

    def __init__(self, robot: Robot, parameters: Parameters) -> None:
        self._settings = parameters.adhesion
        self._lever = robot.wheels.lever_arm
        self._model = GripModel(robot, parameters)
        expected = max(robot.magnets.pull, self._model.strongest_pull)
        self._min_pull = MIN_PLAUSIBLE * expected
        self._max_pull = MAX_PLAUSIBLE * expected
        self._readings: deque[PullReading] = deque(maxlen=FROZEN_COUNT)
        self._gravity = Gravity(-math.inf, 0j)
        self._odometry_heading = 0.0
        self._odometer: deque[_OdometerReading] = deque(maxlen=64)
        self._latest: Adhesion | None = None
        self._effective_pull = 0.0
        self._ratio = 1.0  # the recent mean of the pull over the model's sound pull
        self._gain = 1.0  # the slowly decaying peak of that

    def on_gravity(self, gravity: Gravity, now: float) -> Iterator[Adhesion]:
        self._gravity = gravity
        return iter(())

    def on_motion(self, motion: MotionEstimate, now: float) -> Iterator[Adhesion]:
        odometer = self._odometer
        speed = edge_speed(motion.twist, self._lever)
        last = odometer[-1] if odometer else None
        if not math.isfinite(speed + motion.pose.heading):
            odometer.clear()
        elif last and 0 <= motion.stamp - last.stamp <= WATCHDOG_TIMEOUT:
            metres = last.metres + speed * (motion.stamp - last.stamp)
            odometer.append(_OdometerReading(motion.stamp, metres))
        else:
            odometer.clear()
            odometer.append(_OdometerReading(motion.stamp, 0.0))
        self._odometry_heading = motion.pose.heading
        return iter(())

    def on_pull(self, reading: PullReading, now: float) -> Iterator[Adhesion]:
        readings = self._readings
        if readings and not 0 <= reading.stamp - readings[-1].stamp < MAX_READING_GAP:
            readings.clear()
            self._latest = None
        repeated = readings and reading.stamp == readings[-1].stamp
        if not repeated:
            finite = math.isfinite(reading.newtons)
            readings.append(reading if finite else PullReading(reading.stamp, IMPLAUSIBLE_PULL))
            self._latest = self._estimate()
        assert self._latest
        yield self._latest

    def health(self, now: float) -> Health:
        latest = self._latest
        if not latest:
            return Health("warn", "no readings, so the robot does not drive itself")
        if not latest.valid:
            return Health("error", "the sensor's readings are frozen or impossible")
        text = f"margin {latest.margin:.2f}: {latest.pull:.0f} N of {latest.needed:.0f} N needed"
        return Health("ok" if latest.margin >= self._settings.stop_margin else "error", text)

    def _estimate(self) -> Adhesion:
        """The adhesion at the newest reading."""
        recent = list(self._readings)[-3:]  # their median ignores one spike
        stamp = recent[-1].stamp
        pull = statistics.median_low(reading.newtons for reading in recent)
        delay = self._settings.delay + (stamp - recent[0].stamp) / 2
        frozen = [reading.newtons for reading in self._readings].count(pull) == FROZEN_COUNT
        valid = not frozen and self._min_pull <= pull <= self._max_pull

        last = self._latest if valid and self._latest and self._latest.valid else None
        seconds = stamp - last.stamp if last else 0.0
        travel = self._travel(stamp - delay - seconds, stamp - delay) if last else None
        heading, from_gravity = self._heading(stamp)
        grip = self._model.requirement(heading, from_gravity, self._gain)
        if travel is None:
            self._effective_pull = pull
        else:
            self._effective_pull = grip.effective_pull(pull, self._effective_pull, travel)

        margin = max(self._effective_pull, 0) / grip.needed_pull
        needed = pull / margin if margin else grip.needed_pull
        trend = 0.0
        if last:
            trend = (last.trend * TREND_TIME + margin - last.margin) / (TREND_TIME + seconds)
            self._learn_gain(pull / max(grip.sound_pull, 1) * self._gain, seconds, travel or 0.0)
        reach = grip.distance_to_failure(self._effective_pull)
        return Adhesion(stamp, valid, pull, needed, margin, trend, reach, delay)

    def _learn_gain(self, ratio: float, seconds: float, travel: float) -> None:
        """Scales the model up to steel that pulls harder than it says, which would hide a loss."""
        self._ratio += (ratio - self._ratio) * seconds / (GAIN_TIME + seconds)
        decayed = 1 + (self._gain - 1) * math.exp(-travel / GAIN_DECAY_DISTANCE)
        self._gain = 1.0 if self._ratio < OFF_WALL_RATIO else max(decayed, self._ratio)

    def _has_odometry(self, stamp: float) -> bool:
        return bool(self._odometer) and abs(stamp - self._odometer[-1].stamp) <= WATCHDOG_TIMEOUT

    def _travel(self, start: float, end: float) -> float | None:
        """The metres of `edge_speed` between two times, or None if the odometry does not say."""
        odometer = self._odometer
        if not (
            odometer and odometer[0].stamp <= start and end <= odometer[-1].stamp + WATCHDOG_TIMEOUT
        ):
            return None
        lag = max(end - odometer[-1].stamp, 0)  # if it lags, its latest stretch stands in
        stamps, metres = zip(*odometer, strict=True)
        at_start, at_end = np.interp([start - lag, end - lag], stamps, metres)
        return float(at_end - at_start)

    def _heading(self, stamp: float) -> tuple[float | None, bool]:
        """The robot's heading if it is known, and whether gravity has measured it."""
        down = self._gravity.down
        if abs(stamp - self._gravity.stamp) < GRAVITY_TIMEOUT and abs(down) > 0.9 * GRAVITY:
            by_gravity = cmath.phase(-1j / down)
            # The odometry's is steadier while the robot speeds up or brakes.
            difference = abs(math.remainder(self._odometry_heading - by_gravity, math.tau))
            confirmed = self._has_odometry(stamp) and difference < HEADING_TOLERANCE
            return (self._odometry_heading if confirmed else by_gravity), True
        return (self._odometry_heading if self._has_odometry(stamp) else None), False
