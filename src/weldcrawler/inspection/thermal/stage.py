"""The thermal inspector as a stage. It judges each spot weld in a camera's stream."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

from weldcrawler.core.arrays import RawImage
from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import Frame, RawFrame
from weldcrawler.inspection.interface import Capture
from weldcrawler.inspection.stage import InspectorStage, Output, unreadable
from weldcrawler.inspection.thermal.inspector import ThermalInspector
from weldcrawler.inspection.thermal.stream import VideoSplitter
from weldcrawler.settings.parameters import Parameters

PAUSE = 0.5  # s without a frame that end a weld's video


class ThermalStage(InspectorStage):
    """A weld's result has the stamp of its last frame."""

    def __init__(self, parameters: Parameters) -> None:
        settings = parameters.inspection
        model = Path(settings.thermal_model) if settings.thermal_model else None
        inspector = ThermalInspector(
            model, settings.threads, thickness=settings.sheet or None, k=settings.k
        )
        super().__init__(inspector)
        self._splitter = VideoSplitter(**inspector.metadata["stream"])
        self._stamp = 0.0
        self._received_at = math.inf

    def on_image(self, frame: Frame | RawFrame, now: float) -> Output:
        self._stamp = frame.stamp
        self._received_at = now
        grey = frame.image if frame.image.ndim == 2 else frame.image.mean(2)
        return self._inspect_video(partial(self._splitter.add, frame.stamp, grey))

    def on_tick(self, now: float) -> Output:
        if now - self._received_at >= PAUSE:
            yield from self._inspect_video(self._splitter.flush)

    def _inspect_video(self, split: Callable[[], RawImage | None]) -> Output:
        try:
            video = split()
        except InputError as error:
            yield from unreadable(self._inspector.kind, self._stamp, error)
            return
        if video is not None:
            yield from self._results(self._stamp, partial(Capture, video))
