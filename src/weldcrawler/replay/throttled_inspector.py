"""The surface inspector for a replay, which gives the same results on every computer."""

from __future__ import annotations

import math

from weldcrawler.core.signals import Frame, Jpeg, RawFrame
from weldcrawler.inspection.surface import SurfaceInspector
from weldcrawler.inspection.surface.stage import Output, SurfaceStage
from weldcrawler.settings.parameters import Parameters

PERIOD = 0.19  # s


class ThrottledInspector(SurfaceStage):
    """Inspects the recorded strips. If the bag has none, it takes five frames of each second."""

    def __init__(
        self, parameters: Parameters, inspector: SurfaceInspector, has_strips: bool
    ) -> None:
        super().__init__(parameters, inspector)
        self._has_strips = has_strips
        self._last_stamp = -math.inf

    def on_image(self, frame: Frame | RawFrame | Jpeg, now: float) -> Output:
        if not (self._has_strips or 0 <= frame.stamp - self._last_stamp < PERIOD):
            self._last_stamp = frame.stamp
            yield from self.inspect(frame)
