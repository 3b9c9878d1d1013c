"""The surface inspector for a replay, which inspects about five frames of each recorded second."""

from __future__ import annotations

import math

from weldcrawler.core.signals import Frame, RawFrame
from weldcrawler.inspection.interface import Inspector
from weldcrawler.inspection.stage import InspectorStage, Output

PERIOD = 0.19  # s


class ThrottledInspector(InspectorStage):
    """Chooses frames by their stamps, so that every computer inspects the same ones."""

    def __init__(self, inspector: Inspector) -> None:
        super().__init__(inspector)
        self._last_stamp = -math.inf

    def on_image(self, frame: Frame | RawFrame, now: float) -> Output:
        if not 0 <= frame.stamp - self._last_stamp < PERIOD:
            self._last_stamp = frame.stamp
            yield from super().on_image(frame, now)
