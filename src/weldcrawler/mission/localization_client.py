"""The mission's side of localization: a copy of the robot's place, and requests to adjust it."""

from __future__ import annotations

from collections.abc import Iterator

from weldcrawler.core.seam_map import LoopClosure
from weldcrawler.core.signals import MapAdjustment
from weldcrawler.localization.map_estimate import MapEstimate


class LocalizationClient(MapEstimate):
    """An adjustment holds here at once, since the frame that led to it is still being steered."""

    def __init__(self) -> None:
        super().__init__()
        self.closures: list[LoopClosure] = []  # of the run under way
        self._unsent: list[MapAdjustment] = []

    def adjust(self, shift: complex, uncertainty: float, stamp: float) -> None:
        adjustment = MapAdjustment(stamp, shift, uncertainty)
        self.apply(adjustment)
        self._unsent.append(adjustment)

    def close(self, closure: LoopClosure, uncertainty: float) -> None:
        self.closures.append(closure)
        self.adjust(closure.shift, uncertainty, closure.stamp)

    def requests(self) -> Iterator[MapAdjustment]:
        """The adjustments that the localizer has not yet been sent."""
        while self._unsent:
            yield self._unsent.pop(0)
