"""What slows a survey or turns it home: the inspector's rate, and the battery."""

from __future__ import annotations

import math
from collections import deque

from weldcrawler.control.limits import stopping_speed
from weldcrawler.core.signals import BatteryVoltage, RecordState

GAP = 0.08  # m between inspected frames, which is well inside the length of a view
PATIENCE, FIRST_PATIENCE = 8.0, 2.0  # s after which an inspector is taken for dead, or absent
SLOWEST = 0.3  # of the top speed, however blurred the frames are

LEAST_DRAIN = 0.002  # V/m: a pack's 2 V over the 1 km that it lasts
SPARE = 0.15  # V
SAMPLE, SAMPLES = 1.0, 30  # m between the voltages that the drain is judged by, and how many


class InspectionPacer:
    """An inspector takes the newest frame as it finishes one. So the robot leaves no gap if it
    drives no more than `GAP` from one result to the next."""

    def __init__(self, braking: float, now: float) -> None:
        self._braking, self._heard = braking, now
        self._period, self._share, self._driven = 0.0, 1.0, 0.0
        self.inspected = 0.0

    def see(self, state: RecordState, now: float) -> None:
        if state.inspected > self.inspected:
            waited = min(now - self._heard, PATIENCE) if self.inspected else 0
            self._period += (waited - self._period) * 0.3
            self._share = min(max(self._share * (0.85 if state.blurred else 1.03), SLOWEST), 1)
            self.inspected, self._heard, self._driven = state.inspected, now, 0.0

    def pay_out(self, metres: float) -> None:
        self._driven += metres

    def alive(self, now: float) -> bool:
        return now - self._heard < (PATIENCE if self.inspected else FIRST_PATIENCE)

    def speed(self, top: float, now: float) -> float:
        if not self.alive(now):
            return top
        steady = GAP / self._period if self._period else math.inf
        return min(
            top * self._share, steady, stopping_speed(GAP - self._driven, 0.05, self._braking)
        )


class BatteryForecast:
    """Judges the range that is left by how the voltage has fallen with distance."""

    def __init__(self, low: float, reserve: float) -> None:
        self._low, self._reserve = low, reserve
        self._volts: float | None = None
        self._samples: deque[tuple[float, float]] = deque(maxlen=SAMPLES)

    def see(self, voltage: BatteryVoltage, distance: float) -> None:
        if not math.isfinite(voltage.volts):
            return
        self._volts = (
            voltage.volts if self._volts is None else 0.8 * self._volts + 0.2 * voltage.volts
        )
        if not self._samples or distance - self._samples[-1][0] >= SAMPLE:
            self._samples.append((distance, self._volts))

    def covers(self, metres: float) -> bool:
        if self._volts is None:
            return True
        (start, before), (end, after) = self._samples[0], self._samples[-1]
        # The motors' load moves the voltage too, so a short base would make a steep slope of it.
        drain = max((before - after) / max(end - start, 3 * SAMPLE), LEAST_DRAIN)
        return self._volts - self._low - SPARE > self._reserve * drain * metres
