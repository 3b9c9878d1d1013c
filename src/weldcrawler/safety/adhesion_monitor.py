"""The adhesion stage: the sensor's pull becomes a margin, its trend, and room to drive in."""

from __future__ import annotations

import cmath
import math
import statistics
from collections import deque
from collections.abc import Iterator

import numpy as np

from weldcrawler.control.limits import SILENCE
from weldcrawler.core.signals import Adhesion, Gravity, Health, MotionEstimate, PullReading
from weldcrawler.safety.grip_limits import edge_speed
from weldcrawler.safety.margin import GripModel
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import GRAVITY, Robot

FROZEN = 6  # equal readings in a row; a live sensor's noise shows in its last digits
PLAUSIBLE = -0.2, 2.5  # times the rated pull, or the pull on this wall if that is more
TREND_TIME, GRAVITY_TIMEOUT = 0.2, 0.5
GAIN_TIME = 0.5  # s over which a pull above the model's is averaged
GAIN_MEMORY = 5.0  # m of driving in which it is forgotten again
OFF_THE_WALL = 0.1  # of the sound pull
AGREEMENT = 0.25  # rad between the odometry's heading and gravity's


class AdhesionMonitor:
    def __init__(self, robot: Robot, parameters: Parameters) -> None:
        self._settings = parameters.adhesion
        self._lever = robot.wheels.lever
        self._model = GripModel(robot, parameters)
        expected = max(robot.magnets.pull, self._model.strongest)
        self._plausible = [share * expected for share in PLAUSIBLE]
        self._readings: deque[PullReading] = deque(maxlen=FROZEN)
        self._gravity = Gravity(-math.inf, 0j)
        self._heading = 0.0  # the odometry's
        self._odometer: deque[tuple[float, float]] = deque(maxlen=64)  # stamp, metres
        self._latest: Adhesion | None = None
        self._steel_pull = 0.0
        # The pull over the model's sound pull: its recent mean, and the most that this has been.
        self._ratio = self._gain = 1.0

    def on_gravity(self, gravity: Gravity, now: float) -> Iterator[Adhesion]:
        self._gravity = gravity
        return iter(())

    def on_motion(self, motion: MotionEstimate, now: float) -> Iterator[Adhesion]:
        odometer, speed = self._odometer, edge_speed(motion.twist, self._lever)
        stamp, metres = odometer[-1] if odometer else (-math.inf, 0.0)
        if not math.isfinite(speed + motion.pose.heading):
            odometer.clear()
        elif 0 <= motion.stamp - stamp <= SILENCE:
            odometer.append((motion.stamp, metres + speed * (motion.stamp - stamp)))
        else:
            odometer.clear()
            odometer.append((motion.stamp, 0.0))
        self._heading = motion.pose.heading
        return iter(())

    def on_pull(self, reading: PullReading, now: float) -> Iterator[Adhesion]:
        readings = self._readings
        if readings and not 0 <= reading.stamp - readings[-1].stamp < 1:
            readings.clear()
            self._latest = None
        if not (readings and reading.stamp == readings[-1].stamp):
            readings.append(
                reading if math.isfinite(reading.newtons) else PullReading(reading.stamp, -1e9)
            )
            self._latest = self._judge()
        assert self._latest
        yield self._latest

    def health(self, now: float) -> Health:
        if not (latest := self._latest):
            return Health("warn", "no readings, so the robot does not drive itself")
        if not latest.valid:
            return Health("error", "the sensor's readings are frozen or impossible")
        text = f"margin {latest.margin:.2f}: {latest.pull:.0f} N of {latest.needed:.0f} N needed"
        return Health("ok" if latest.margin >= self._settings.stop_margin else "error", text)

    def _judge(self) -> Adhesion:
        recent = list(self._readings)[-3:]  # their median ignores one spike
        stamp, pull = recent[-1].stamp, statistics.median_low(r.newtons for r in recent)
        frozen = [r.newtons for r in self._readings].count(pull) == FROZEN
        valid = not frozen and self._plausible[0] <= pull <= self._plausible[1]
        delay = self._settings.delay + (stamp - recent[0].stamp) / 2
        last = self._latest if valid and self._latest and self._latest.valid else None
        seconds = stamp - last.stamp if last else 0.0
        travel = self._travel(stamp - delay - seconds, stamp - delay) if last else None
        grip = self._model.grip(*self._facing(stamp), self._gain)
        if travel is None:
            self._steel_pull = pull
        else:
            self._steel_pull = grip.steel_pull(pull, self._steel_pull, travel)
        margin = max(self._steel_pull, 0) / grip.needed
        needed = pull / margin if margin else grip.needed
        trend = 0.0
        if last:
            trend = (last.trend * TREND_TIME + margin - last.margin) / (TREND_TIME + seconds)
            self._learn_gain(pull / max(grip.sound, 1) * self._gain, seconds, travel or 0.0)
        reach = grip.reach(self._steel_pull)
        return Adhesion(stamp, valid, pull, needed, margin, trend, reach, delay)

    def _learn_gain(self, ratio: float, seconds: float, travel: float) -> None:
        """Sound steel that pulls harder than the model says must not hide a loss."""
        self._ratio += (ratio - self._ratio) * seconds / (GAIN_TIME + seconds)
        remembered = 1 + (self._gain - 1) * math.exp(-travel / GAIN_MEMORY)
        self._gain = 1.0 if self._ratio < OFF_THE_WALL else max(remembered, self._ratio)

    def _has_odometry(self, stamp: float) -> bool:
        return bool(self._odometer) and abs(stamp - self._odometer[-1][0]) <= SILENCE

    def _travel(self, start: float, end: float) -> float | None:
        """The metres of `edge_speed` between two times; None if the odometry does not say."""
        odometer = self._odometer
        if not (odometer and odometer[0][0] <= start and end <= odometer[-1][0] + SILENCE):
            return None
        late = max(end - odometer[-1][0], 0)  # then the latest stretch stands in
        stamps, metres = np.array(odometer).T
        first, last = np.interp([start - late, end - late], stamps, metres)
        return float(last - first)

    def _facing(self, stamp: float) -> tuple[float | None, bool]:
        """The heading if it is known, and whether gravity has measured it."""
        down = self._gravity.down
        if abs(stamp - self._gravity.stamp) < GRAVITY_TIMEOUT and abs(down) > 0.9 * GRAVITY:
            heading = cmath.phase(-1j / down)
            # The odometry's is steadier while the robot speeds up or brakes.
            off = abs(math.remainder(self._heading - heading, math.tau))
            steady = self._has_odometry(stamp) and off < AGREEMENT
            return self._heading if steady else heading, True
        return self._heading if self._has_odometry(stamp) else None, False
