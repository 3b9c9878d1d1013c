"""Gives an inspector the delay that it has in its own process on the robot."""

from __future__ import annotations

from weldcrawler.core.signals import Frame, Jpeg
from weldcrawler.inspection.stage import InspectorStage, Output

INSPECTION_TIME = 0.25  # simulated seconds for a frame


class SlowInspector:
    """Stands in for an inspector's stage. It takes the newest frame as it finishes one."""

    def __init__(self, stage: InspectorStage) -> None:
        self.inspection_time = INSPECTION_TIME
        self._stage = stage
        self._newest: Frame | Jpeg | None = None
        self._current: Frame | Jpeg | None = None
        self._started_at = 0.0

    def on_image(self, frame: Frame | Jpeg, now: float) -> Output:
        self._newest = frame
        return iter(())

    on_file = on_image

    def on_tick(self, now: float) -> Output:
        if self._current and now >= self._started_at + self.inspection_time:
            yield from self._stage.inspect(self._current)
            self._current = None
        if self._newest and not self._current:
            self._current = self._newest
            self._newest = None
            self._started_at = now
