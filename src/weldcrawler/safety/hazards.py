"""Checks the gate's sensor readings for hazards: a silent part, a stall, slip or a low battery."""

from __future__ import annotations

import cmath
import math
from typing import NamedTuple

from weldcrawler.control.limits import MAX_CLOCK_SKEW, WATCHDOG_TIMEOUT
from weldcrawler.core.geometry import Twist
from weldcrawler.core.signals import Adhesion, BatteryVoltage, MotionEstimate
from weldcrawler.core.states import Hazard
from weldcrawler.settings.parameters import Parameters

BATTERY_TIMEOUT = 3.0  # s without a reading
MOVING_SPEED = 0.015  # m/s above which a command must move the robot
MAX_SLIP_RATE = 0.35  # rad/s between the wheels and the gyro
DEBOUNCE_TIME = {  # s that each hazard must last to be a fault
    Hazard.STALL: 0.5,
    Hazard.SLIP: 0.5,
    Hazard.LOW_BATTERY: 2.0,
}
NEEDED_FOR_AUTONOMY = (Hazard.NO_ADHESION, Hazard.NO_ODOMETRY)


class _Interval(NamedTuple):
    """The first and the latest of a row of readings that showed a hazard."""

    start: float
    end: float


class HazardMonitor:
    """Keeps the time of each sensor's last valid reading, and how long each hazard has lasted.

    A sensor goes by the hazard that its silence raises, such as `Hazard.NO_ODOMETRY`.
    """

    def __init__(self, parameters: Parameters, lever: float) -> None:
        self._lever = lever
        self._low_voltage = parameters.battery.low
        self._monitors_adhesion = parameters.adhesion.monitor
        sensors = {
            Hazard.NO_ADHESION: parameters.grip.kind,
            Hazard.NO_ODOMETRY: parameters.encoders.kind,
            Hazard.NO_BATTERY: parameters.battery.kind,
        }
        # A sensor that the robot does not have is left out, and may be done without.
        self._last_valid = {sensor: -math.inf for sensor, kind in sensors.items() if kind != "none"}
        self._intervals: dict[Hazard, _Interval] = {}
        self.adhesion: Adhesion | None = None  # the latest reading, if it was valid

    def check_motion(self, motion: MotionEstimate, commanded: Twist, now: float) -> bool:
        """Compares the odometry with the command. Returns whether the reading is valid."""
        numbers = (*motion.pose, *motion.twist, motion.uncertainty, motion.slip)
        finite = all(map(cmath.isfinite, numbers))
        if not self._accept(Hazard.NO_ODOMETRY, motion.stamp, finite, now):
            return False
        lever = self._lever
        asked = commanded.speed(lever)
        stalled = asked > MOVING_SPEED and motion.twist.along(commanded, lever) < asked / 4
        rolling_away = asked == 0 and motion.twist.speed(lever) > 2 * MOVING_SPEED
        self._debounce(Hazard.STALL, stalled, now)
        self._debounce(Hazard.SLIP, rolling_away or motion.slip > MAX_SLIP_RATE, now)
        return True

    def check_adhesion(self, adhesion: Adhesion, now: float) -> bool:
        """Keeps the reading if it is valid and adhesion is monitored. Returns whether it did."""
        sane = adhesion.valid and math.isfinite(adhesion.margin + adhesion.reach + adhesion.delay)
        if self._monitors_adhesion and self._accept(Hazard.NO_ADHESION, adhesion.stamp, sane, now):
            self.adhesion = adhesion
            return True
        self.adhesion = None
        return False

    def check_voltage(self, voltage: BatteryVoltage, now: float) -> None:
        """Checks the battery."""
        if self._accept(Hazard.NO_BATTERY, voltage.stamp, math.isfinite(voltage.volts), now):
            self._debounce(Hazard.LOW_BATTERY, voltage.volts < self._low_voltage, now)

    def fault(self) -> Hazard:
        """A hazard that readings have shown to last, and that only `reset` may clear.

        One bad reading and then silence is not that: silence brakes the robot by itself.
        """
        for hazard, interval in self._intervals.items():
            if interval.end - interval.start >= DEBOUNCE_TIME[hazard]:
                return hazard
        return Hazard.NONE

    def missing_sensor(self, now: float, by_hand: bool) -> Hazard:
        """The first needed sensor that has no fresh reading, or `Hazard.NONE`.

        Driving by hand needs only the sensors that the robot has.
        """
        needed = {} if by_hand else dict.fromkeys(NEEDED_FOR_AUTONOMY, -math.inf)
        for sensor, stamp in (needed | self._last_valid).items():
            timeout = BATTERY_TIMEOUT if sensor == Hazard.NO_BATTERY else WATCHDOG_TIMEOUT
            fresh = -MAX_CLOCK_SKEW <= now - stamp <= timeout
            if not fresh and (self._monitors_adhesion or sensor != Hazard.NO_ADHESION):
                return sensor
        return Hazard.NONE

    def has_fresh_adhesion(self, now: float) -> bool:
        """Whether there is a fresh and valid adhesion reading."""
        return self.adhesion is not None and now - self.adhesion.stamp <= WATCHDOG_TIMEOUT

    def _accept(self, sensor: Hazard, stamp: float, sane: bool, now: float) -> bool:
        """Notes a reading, and returns whether it is valid. An invalid one counts as silence."""
        valid = sane and stamp <= now + MAX_CLOCK_SKEW
        self._last_valid[sensor] = stamp if valid else -math.inf
        return valid

    def _debounce(self, hazard: Hazard, present: bool, now: float) -> None:
        if present:
            earlier = self._intervals.get(hazard)
            self._intervals[hazard] = _Interval(min(earlier.start, now) if earlier else now, now)
        else:
            self._intervals.pop(hazard, None)
