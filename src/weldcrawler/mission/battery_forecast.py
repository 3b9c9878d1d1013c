"""Forecasts the battery's range, so that a survey turns home in time."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

from weldcrawler.core.signals import BatteryVoltage

MIN_DRAIN = 0.002  # V/m: a pack's 2 V over the 1 km that it lasts
SPARE_VOLTAGE = 0.15  # V above the low voltage, that are not counted on
SAMPLE_SPACING = 1.0  # m between the voltages that the drain is judged by
SAMPLE_COUNT = 30


class _Sample(NamedTuple):
    """The smoothed voltage after so many metres."""

    distance: float
    volts: float


class BatteryForecast:
    """Judges the range that is left by how the voltage has fallen with distance."""

    def __init__(self, low_voltage: float, reserve: float) -> None:
        """The range must be `reserve` times any distance that the battery is to last for."""
        self._low_voltage = low_voltage
        self._reserve = reserve
        self._volts: float | None = None  # smoothed
        self._samples: deque[_Sample] = deque(maxlen=SAMPLE_COUNT)

    def update(self, voltage: BatteryVoltage, distance: float) -> None:
        """Takes in a reading, and the metres driven so far."""
        if not math.isfinite(voltage.volts):
            return
        if self._volts is None:
            self._volts = voltage.volts
        else:
            self._volts = 0.8 * self._volts + 0.2 * voltage.volts
        if not self._samples or distance - self._samples[-1].distance >= SAMPLE_SPACING:
            self._samples.append(_Sample(distance, self._volts))

    def lasts_for(self, metres: float) -> bool:
        """Whether the robot can drive that much farther. With no readings, it is taken to."""
        if self._volts is None:
            return True
        first = self._samples[0]
        last = self._samples[-1]
        # The motors' load moves the voltage too, so a short base would make a steep slope of it.
        base = max(last.distance - first.distance, 3 * SAMPLE_SPACING)
        drain = max((first.volts - last.volts) / base, MIN_DRAIN)
        return self._volts - self._low_voltage - SPARE_VOLTAGE > self._reserve * drain * metres
