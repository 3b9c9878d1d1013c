"""The odometry's latest readings, for the pose at which a frame was captured."""

from __future__ import annotations

from collections import deque
from dataclasses import replace

from weldcrawler.core.geometry import advance
from weldcrawler.core.signals import MotionEstimate

EXTRAPOLATION = 0.2  # s that a pose may be carried to meet a frame


class PoseHistory:
    def __init__(self, readings: int = 100) -> None:
        self._motions: deque[MotionEstimate] = deque(maxlen=readings)

    @property
    def latest(self) -> MotionEstimate | None:
        return self._motions[-1] if self._motions else None

    def add(self, motion: MotionEstimate) -> bool:
        """False if the clock has stepped back, which forgets all that came before."""
        if stepped_back := bool(self._motions and motion.stamp < self._motions[-1].stamp):
            self._motions.clear()
        self._motions.append(motion)
        return not stepped_back

    def at(self, stamp: float) -> MotionEstimate | None:
        """Carried on from the last reading before the stamp; None while that is still due."""
        if not (motions := self._motions):
            return None
        known = next((m for m in reversed(motions) if m.stamp <= stamp), motions[0])
        period = motions[-1].stamp - motions[-2].stamp if len(motions) > 1 else 0
        seconds = stamp - known.stamp
        if abs(seconds) > EXTRAPOLATION or (known is motions[-1] and seconds > 0.95 * period):
            return None
        return replace(known, stamp=stamp, pose=advance(known.pose, known.twist, seconds))
