"""Limits a survey's speed to what the inspector can keep up with."""

from __future__ import annotations

import math

from weldcrawler.control.limits import stopping_speed
from weldcrawler.core.signals import RecordState
from weldcrawler.core.weld_strip import PIXEL_SIZE

MAX_GAP = 0.08  # m between inspected frames, which is well inside the length of a view
INSPECTOR_TIMEOUT = 8.0  # s without a result, after which an inspector is taken for dead
FIRST_RESULT_TIMEOUT = 2.0  # s after which there is taken to be none
MIN_SPEED_FACTOR = 0.3  # of the top speed, however blurred the frames are
MIN_SHARP_SPEED = 0.02  # m/s, however long the exposure is
BRAKING_DELAY = 0.05  # s


class InspectionPacer:
    """Slows the robot so that it leaves no gap between inspected frames, and they are sharp.

    An inspector takes the newest frame as it finishes one. So there is no gap if the robot drives
    no more than `MAX_GAP` from one result to the next. It also drives no more than one of a strip's
    pixels during an exposure.
    """

    def __init__(self, deceleration: float, exposure: float, now: float) -> None:
        self._sharp_speed = max(PIXEL_SIZE / exposure, MIN_SHARP_SPEED)
        self._deceleration = deceleration
        self._last_result_at = now
        self._period = 0.0  # s, the running mean from one result to the next
        self._speed_factor = 1.0  # falls while frames are blurred
        self._driven = 0.0  # m since the last result
        self.last_inspected = 0.0  # the stamp of the newest inspected frame

    def update(self, state: RecordState, now: float) -> None:
        """Takes in the recorder's state, which says how far the inspector has come."""
        if state.inspected > self.last_inspected:
            waited = (
                min(now - self._last_result_at, INSPECTOR_TIMEOUT) if self.last_inspected else 0
            )
            self._period += (waited - self._period) * 0.3
            factor = self._speed_factor * (0.85 if state.blurred else 1.03)
            self._speed_factor = min(max(factor, MIN_SPEED_FACTOR), 1)
            self.last_inspected = state.inspected
            self._last_result_at = now
            self._driven = 0.0

    def add_distance(self, metres: float) -> None:
        self._driven += metres

    def inspector_alive(self, now: float) -> bool:
        timeout = INSPECTOR_TIMEOUT if self.last_inspected else FIRST_RESULT_TIMEOUT
        return now - self._last_result_at < timeout

    def speed_limit(self, top_speed: float, now: float) -> float:
        """The speed that the robot may drive at. A dead inspector is not waited for."""
        if not self.inspector_alive(now):
            return top_speed
        return min(
            min(top_speed, self._sharp_speed) * self._speed_factor,
            MAX_GAP / self._period if self._period else math.inf,
            stopping_speed(MAX_GAP - self._driven, BRAKING_DELAY, self._deceleration),
        )
