"""The simulated robot's adhesion sensor."""

from __future__ import annotations

import random
from collections import deque

from weldcrawler.sim.settings import Fault
from weldcrawler.sim.timing import SENSOR_RATE

DELAY = 0.04  # s
NOISE = 2.0  # N, one standard deviation
SPIKE_INTERVAL = 97  # readings


class GripSensor:
    """A load cell that reads the magnets' pull with delay, noise, spikes and injected faults."""

    def __init__(self, faults: dict[str, float], seed: int) -> None:
        self._faults = faults
        self._random = random.Random(seed)
        self._true_pulls: deque[float] = deque(maxlen=round(DELAY * SENSOR_RATE) + 1)
        self._count = 0
        self._reading = 0.0

    def is_silent(self, now: float) -> bool:
        return Fault.ADHESION_DROP.is_active(self._faults, now)

    def __call__(self, true_pull: float, now: float) -> float | None:
        """Returns the reading in N, or None if there is none. Call it at the sensor rate."""
        self._true_pulls.append(true_pull)
        self._count += 1
        if not Fault.ADHESION_FREEZE.is_active(self._faults, now):
            self._reading = self._random.gauss(self._true_pulls[0], NOISE)
            if self._count % SPIKE_INTERVAL == 0:
                self._reading *= self._random.choice((0, 3))
        return None if self.is_silent(now) else self._reading
