"""The base of the inspectors whose model finds boxes. They never accept or reject a weld."""

from __future__ import annotations

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR, RawImage
from weldcrawler.core.errors import InputError
from weldcrawler.core.inference import Precision, open_network
from weldcrawler.core.resources import resource
from weldcrawler.core.states import Verdict
from weldcrawler.inspection.drawing import annotated
from weldcrawler.inspection.image_quality import QualityProblem
from weldcrawler.inspection.interface import Capture, Indication, Inspector, Report


@dataclass(frozen=True)
class SearchResult:
    """What a detector found in one image, before the thresholds of its classes are applied."""

    boxes: FloatArray  # rows of x1, y1, x2, y2, score and class, best first
    problem: QualityProblem | None  # with the image itself
    details: dict[str, Any] = field(default_factory=dict)  # for the report


class Detector(Inspector):
    """An inspector that boxes defects for a person to review."""

    view_keys: ClassVar[tuple[str, ...]]  # the fields of the model's `input` that `search` takes
    # Finds boxes. It takes a network, the pixels, the lowest score and the fields in `view_keys`.
    search: ClassVar[Callable[..., FloatArray]]

    def __init__(
        self,
        model: Path | None = None,
        threads: int = 1,
        precision: Precision = "auto",
        min_score: float | None = None,
    ) -> None:
        """Opens the model. `min_score` replaces its own threshold for every class."""
        model = model or resource(f"models/{self.kind}.onnx")
        self.network = open_network(model, self.kind, threads, precision)
        self.precision = self.network.precision  # of the file that was opened
        metadata = self.network.metadata
        try:
            self.classes = [str(name) for name in metadata["classes"]]
            self.defects = [name for name in self.classes if name in metadata["defects"]]
            self._prepare_search(metadata)
            self.thresholds = {
                name: float(metadata["thresholds"][name]) if min_score is None else min_score
                for name in self.classes
            }
            self.recall = {
                name: _recall_at(metadata["recall"][name], self.thresholds[name])
                for name in self.defects
            }
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(model, f"metadata: bad or missing {error}") from None
        self._class_thresholds = np.array([*self.thresholds.values()])

    def _prepare_search(self, metadata: dict[str, Any]) -> None:
        self.view = {key: float(metadata["input"][key]) for key in self.view_keys}

    @staticmethod
    @abstractmethod
    def prepare_pixels(pixels: RawImage) -> RawImage:
        """Converts pixels to the form that `search` takes, or raises InputError."""

    @staticmethod
    @abstractmethod
    def check_quality(pixels: Any, /) -> QualityProblem | None:
        """Says why the converted pixels may not show a defect, if there is a reason."""

    @abstractmethod
    def picture(self, capture: Capture) -> ImageBGR:
        """The capture as 8-bit BGR, to draw indications on."""

    def annotate(self, capture: Capture, report: Report) -> ImageBGR:
        return annotated(self.picture(capture), report, self.classes)

    @abstractmethod
    def boxes(self, capture: Capture, min_score: float = 0) -> SearchResult:
        """Searches the capture for everything that scores at least `min_score`."""

    def inspect(self, capture: Capture) -> Report:
        result = self.boxes(capture, self._class_thresholds.min())
        boxes = result.boxes
        boxes = boxes[boxes[:, 4] >= self._class_thresholds[boxes[:, 5].astype(int)]]
        found = [self._indication(row, capture) for row in boxes.tolist()]
        return self.report(found, result.problem, result.details)

    def report(
        self, found: list[Indication], problem: QualityProblem | None, details: dict[str, Any]
    ) -> Report:
        """Gives the verdict on what was found in an image, which may have a `problem`."""
        defects = Counter(indication.label for indication in found if indication.defect)
        details = {"recall": self.recall, "precision": self.precision, **details}
        if defects:
            counts = ", ".join(f"{count} {label}" for label, count in defects.items())
            reason = f"{counts}; {problem.reason}" if problem else counts
            return Report(Verdict.REVIEW, reason, found, details)
        if problem:
            return Report(Verdict.NOT_ASSESSED, problem.reason, found, details)
        recall = ", ".join(
            f"{name} {'unmeasured' if share is None else format(share, '.0%')}"
            for name, share in self.recall.items()
        )
        reason = f"this is not an acceptance; the model's recall on val is {recall}"
        return Report(Verdict.NO_INDICATION, reason, found, details)

    def _indication(self, row: list[float], capture: Capture) -> Indication:
        *box, score, label = row
        name = self.classes[int(label)]
        size = None
        if capture.spacing:
            size = tuple(round((box[n + 2] - box[n]) * capture.spacing[n], 3) for n in (0, 1))
        corners = tuple(round(value, 2) for value in box)
        return Indication(name, name in self.defects, round(score, 5), corners, size)


def _recall_at(curve: Any, threshold: float) -> float | None:
    """The recall at a threshold, from a curve of it at scores of 0, 0.01 ... 1.

    Between two scores, the lower recall counts.
    """
    return None if curve is None else float(curve[min(int(np.ceil(100 * threshold - 1e-6)), 100)])
