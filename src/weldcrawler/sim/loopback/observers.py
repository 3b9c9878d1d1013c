"""The recorder and the surface inspector, stepped in the loopback's own process."""

from __future__ import annotations

from collections import deque
from typing import Any

from weldcrawler.core.signals import Frame, InspectionResult
from weldcrawler.inspection import open_inspector
from weldcrawler.record.recorder import Recorder
from weldcrawler.settings.parameters import Parameters
from weldcrawler.stack.runner import Runner

INSPECTION = 0.25  # simulated seconds that the inspector takes for a frame


class Observers:
    def __init__(self, runner: Runner, parameters: Parameters, inspecting: bool) -> None:
        self._runner, self._recorder, settings = runner, Recorder(parameters), parameters.inspection
        self._inspector = None
        if inspecting:
            self._inspector = open_inspector("surface", settings.surface_model, settings.threads)
        self._outbox: deque[tuple[str, Any]] = deque()
        self._newest: Frame | None = None
        self._taken: tuple[Frame, float] | None = None  # and when
        self.inspection = INSPECTION
        runner.listeners.append(self._hear)

    def step(self, now: float) -> None:
        self._outbox.extend(("record/state", state) for state in self._recorder.on_tick(now))
        if self._inspector and self._taken and now >= self._taken[1] + self.inspection:
            frame, self._taken = self._taken[0], None
            report = self._inspector(frame.image)
            found = [indication.record() for indication in report.indications]
            size = frame.image.shape[1], frame.image.shape[0]
            fields = size, report.verdict, report.reason, found, report.details
            self._outbox.append(("indications", InspectionResult(frame.stamp, "surface", *fields)))
        if self._newest and not self._taken:
            self._taken, self._newest = (self._newest, now), None
        while self._outbox:
            self._runner.publish(*self._outbox.popleft(), now)

    def close(self) -> None:
        self._recorder.close()

    def _hear(self, topic: str, signal: Any, now: float) -> None:
        if topic == "camera/image_raw":
            self._newest = signal
        self._outbox.extend(("record/state", s) for s in self._recorder.take(topic, signal, now))
