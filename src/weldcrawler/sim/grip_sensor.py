"""A load cell for the simulated robot: late, noisy, and now and then wrong."""

from __future__ import annotations

import random
from collections import deque

from weldcrawler.hardware.description import SENSOR_RATE

DELAY, NOISE = 0.04, 2.0  # s, N
SPIKE_EVERY = 97  # readings


class GripSensor:
    def __init__(self, faults: dict[str, float], seed: int) -> None:
        self._faults, self._random = faults, random.Random(seed)
        self._pulls: deque[float] = deque(maxlen=round(DELAY * SENSOR_RATE) + 1)
        self._count, self._last = 0, 0.0

    def dropped(self, now: float) -> bool:
        return now >= self._faults.get("adhesion_drop", now + 1)

    def __call__(self, pull: float, now: float) -> float | None:
        """Call at the sensor rate with the true pull."""
        self._pulls.append(pull)
        self._count += 1
        if now < self._faults.get("adhesion_freeze", now + 1):
            self._last = self._random.gauss(self._pulls[0], NOISE)
            if self._count % SPIKE_EVERY == 0:
                self._last *= self._random.choice((0, 3))
        return None if self.dropped(now) else self._last
