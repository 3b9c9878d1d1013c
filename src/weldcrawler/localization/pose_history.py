"""A buffer of recent odometry, which gives the pose at which a frame was captured."""

from __future__ import annotations

from collections import deque
from dataclasses import replace

from weldcrawler.core.geometry import advance
from weldcrawler.core.signals import MotionEstimate

MAX_EXTRAPOLATION = 0.2  # s that a pose may be carried on to meet a frame


class PoseHistory:
    """Keeps the last so many odometry readings, and looks up a pose by its time."""

    def __init__(self, readings: int = 100) -> None:
        self._motions: deque[MotionEstimate] = deque(maxlen=readings)

    @property
    def latest(self) -> MotionEstimate | None:
        return self._motions[-1] if self._motions else None

    def add(self, motion: MotionEstimate) -> bool:
        """Keeps a reading. If the clock has stepped back, it forgets the rest and returns False."""
        stepped_back = bool(self._motions) and motion.stamp < self._motions[-1].stamp
        if stepped_back:
            self._motions.clear()
        self._motions.append(motion)
        return not stepped_back

    def at(self, stamp: float) -> MotionEstimate | None:
        """The motion at a time, extrapolated from the last reading before it.

        It is None if no reading is near enough, or if a nearer one is still due.
        """
        motions = self._motions
        if not motions:
            return None
        before = next((motion for motion in reversed(motions) if motion.stamp <= stamp), motions[0])
        period = motions[-1].stamp - motions[-2].stamp if len(motions) > 1 else 0
        seconds = stamp - before.stamp
        next_is_due = before is motions[-1] and seconds > 0.95 * period
        if abs(seconds) > MAX_EXTRAPOLATION or next_is_due:
            return None
        return replace(before, stamp=stamp, pose=advance(before.pose, before.twist, seconds))
