"""An inspector as a stage: images come in, and a result goes out for each."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import (
    DetailFrame,
    Frame,
    InspectionPicture,
    InspectionResult,
    Jpeg,
    LogMessage,
    RawFrame,
)
from weldcrawler.core.states import Verdict
from weldcrawler.inspection import open_inspector
from weldcrawler.inspection.interface import Capture, Inspector, Report
from weldcrawler.settings.parameters import Parameters

Output = Iterator[InspectionResult | InspectionPicture | LogMessage]


class InspectorStage:
    """What cannot be read gets a result too, whose verdict is "not assessed"."""

    def __init__(self, inspector: Inspector) -> None:
        self._inspector = inspector

    def on_image(self, frame: Frame | RawFrame, now: float) -> Output:
        return self.inspect(frame)

    def on_file(self, file: Jpeg, now: float) -> Output:
        return self.inspect(file)

    def inspect(self, given: Frame | RawFrame | Jpeg, spacing: float = 0.0) -> Output:
        """Inspect one image. `spacing` is a pixel's size in mm, where the caller knows it."""

        def read() -> Capture:
            capture = self._capture(given)
            return replace(capture, spacing=(spacing, spacing)) if spacing else capture

        return self._results(given.stamp, read)

    def _capture(self, given: Frame | DetailFrame | RawFrame | Jpeg) -> Capture:
        if isinstance(given, Jpeg):
            return self._inspector.decode(given.data, "image")
        return Capture(given.image)

    def _results(self, stamp: float, read: Callable[[], Capture]) -> Output:
        kind = self._inspector.kind
        try:
            capture = read()
            report = self._inspector(capture)
        except InputError as error:
            yield from unreadable(kind, stamp, error)
            return
        height, width = capture.pixels.shape[:2]
        yield InspectionPicture(stamp, partial(self._inspector.annotate, capture, report))
        yield result_of(kind, stamp, (width, height), report)


def result_of(kind: str, stamp: float, size: tuple[int, int], report: Report) -> InspectionResult:
    """The signal for a report on an image of this size."""
    indications = [each.record() for each in report.indications]
    return InspectionResult(
        stamp, kind, size, report.verdict, report.reason, indications, report.details
    )


def not_assessed(kind: str, stamp: float, reason: str) -> InspectionResult:
    """The result when there was nothing to inspect."""
    return InspectionResult(stamp, kind, (0, 0), Verdict.NOT_ASSESSED, reason)


def unreadable(kind: str, stamp: float, error: InputError) -> Output:
    yield LogMessage(str(error), is_error=True)
    yield not_assessed(kind, stamp, error.cause)


def xray(parameters: Parameters) -> InspectorStage:
    settings = parameters.inspection
    return InspectorStage(open_inspector("xray", settings.xray_model, settings.threads))
