"""The gate's latest readings, and the hazards that they show."""

from __future__ import annotations

import cmath
import math

from weldcrawler.control.limits import CLOCK_SKEW, SILENCE
from weldcrawler.core.geometry import Twist
from weldcrawler.core.signals import Adhesion, BatteryVoltage, MotionEstimate
from weldcrawler.core.states import Hazard
from weldcrawler.settings.parameters import Parameters

BATTERY_TIMEOUT = 3.0
MOVING, SLIPPING = 0.015, 0.35  # m/s; rad/s
PERSISTENCE = {
    Hazard.STALL: 0.5,
    Hazard.SLIP: 0.5,
    Hazard.LOW_BATTERY: 2.0,
}  # s before each is believed


class HazardMonitor:
    def __init__(self, parameters: Parameters, lever: float) -> None:
        self._lever, self._low = lever, parameters.battery.low
        self._monitored = parameters.adhesion.monitor
        parts = {
            Hazard.NO_ADHESION: parameters.grip.kind,
            Hazard.NO_ODOMETRY: parameters.encoders.kind,
            Hazard.NO_BATTERY: parameters.battery.kind,
        }
        # When each part last gave a good reading. One that is left out may be done without.
        self._heard = {hazard: -math.inf for hazard, kind in parts.items() if kind != "none"}
        self._spells: dict[Hazard, tuple[float, float]] = {}  # when each was first and last seen
        self.adhesion: Adhesion | None = None

    def see_motion(self, motion: MotionEstimate, driven: Twist, now: float) -> bool:
        """Whether it is to be believed."""
        twist, lever = motion.twist, self._lever
        numbers = *motion.pose, *twist, motion.uncertainty, motion.slip
        if not self._hear(Hazard.NO_ODOMETRY, motion.stamp, all(map(cmath.isfinite, numbers)), now):
            return False
        asked = driven.speed(lever)
        rolling = asked == 0 and twist.speed(lever) > 2 * MOVING
        self._note(Hazard.STALL, asked > MOVING and twist.along(driven, lever) < asked / 4, now)
        self._note(Hazard.SLIP, rolling or motion.slip > SLIPPING, now)
        return True

    def see_adhesion(self, adhesion: Adhesion, now: float) -> bool:
        """Whether it is to be believed."""
        sane = adhesion.valid and math.isfinite(adhesion.margin + adhesion.reach + adhesion.delay)
        if not (self._monitored and self._hear(Hazard.NO_ADHESION, adhesion.stamp, sane, now)):
            self.adhesion = None
            return False
        self.adhesion = adhesion
        return True

    def see_voltage(self, voltage: BatteryVoltage, now: float) -> None:
        if self._hear(Hazard.NO_BATTERY, voltage.stamp, math.isfinite(voltage.volts), now):
            self._note(Hazard.LOW_BATTERY, voltage.volts < self._low, now)

    def fault(self) -> Hazard:
        """A hazard that readings have shown to last, and that only `reset` may clear.

        One bad reading and then silence is not that: silence brakes the robot by itself.
        """
        spells = self._spells.items()
        return next((name for name, (a, b) in spells if b - a >= PERSISTENCE[name]), Hazard.NONE)

    def lack(self, now: float, by_hand: bool) -> Hazard:
        """What is missing for driving. By hand, only the parts that the robot has are needed."""
        needed = dict.fromkeys(
            () if by_hand else (Hazard.NO_ADHESION, Hazard.NO_ODOMETRY), -math.inf
        )
        for hazard, stamp in (needed | self._heard).items():
            timeout = BATTERY_TIMEOUT if hazard == Hazard.NO_BATTERY else SILENCE
            fresh = -CLOCK_SKEW <= now - stamp <= timeout
            if not fresh and (self._monitored or hazard != Hazard.NO_ADHESION):
                return hazard
        return Hazard.NONE

    def senses_grip(self, now: float) -> bool:
        return self.adhesion is not None and now - self.adhesion.stamp <= SILENCE

    def _hear(self, part: Hazard, stamp: float, sane: bool, now: float) -> bool:
        sane = sane and stamp <= now + CLOCK_SKEW
        self._heard[part] = stamp if sane else -math.inf
        return sane

    def _note(self, hazard: Hazard, present: bool, now: float) -> None:
        if present:
            self._spells[hazard] = min(self._spells.get(hazard, (now,))[0], now), now
        else:
            self._spells.pop(hazard, None)
