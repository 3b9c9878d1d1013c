"""Gives the surface inspector the delay that it has in its own process on the robot."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from weldcrawler.inspection.surface.stage import Output, SurfaceStage

INSPECTION_TIME = 0.15  # simulated seconds for a frame


class SlowInspector:
    """Stands in for the stage. It takes the newest frame of each size as it finishes one."""

    def __init__(self, stage: SurfaceStage) -> None:
        self.inspection_time = INSPECTION_TIME
        self._stage = stage
        self._newest: dict[Callable[[Any, float], Output], Any] = {}  # by the handler for it
        self._outputs: list[Any] = []  # of the frame that it is busy with
        self._started_at = 0.0
        self.on_detail = partial(self._keep, stage.on_detail)
        self.on_image = self.on_file = partial(self._keep, stage.on_image)

    def __getattr__(self, name: str) -> Any:
        """The stage's other handlers take no time."""
        return getattr(self._stage, name)

    def _keep(self, handler: Callable[[Any, float], Output], frame: Any, now: float) -> Output:
        self._newest[handler] = frame
        return iter(())

    def on_tick(self, now: float) -> Output:
        if self._outputs and now >= self._started_at + self.inspection_time:
            yield from self._outputs
            self._outputs = []
        for handler in (self._stage.on_detail, self._stage.on_image):
            if handler in self._newest and not self._outputs:
                self._outputs = [*handler(self._newest.pop(handler), now)]
                self._started_at = now
