"""The interface that all inspectors share: a capture goes in, and a report comes out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from weldcrawler.core.arrays import ImageBGR, RawImage
from weldcrawler.core.errors import read_bytes
from weldcrawler.core.media import MAX_FILE_MB
from weldcrawler.core.states import Verdict

OWN_LIMITS = "own limits"  # in place of a standard's name, where the user has changed its limits


@dataclass(frozen=True)
class Capture:
    """One image, scan or video to inspect."""

    pixels: RawImage
    spacing: tuple[float, float] | None = None  # mm from pixel to pixel: across, then down


@dataclass(frozen=True)
class Indication:
    """Something that an inspector found: a possible defect, or a sound feature such as the weld."""

    label: str
    defect: bool
    score: float
    box: tuple[float, ...]  # x1, y1, x2, y2, from the image's top left corner
    size_mm: tuple[float, ...] | None = None  # the box's width and height

    def record(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value is not None}


@dataclass(frozen=True)
class Report:
    """An inspector's result for one capture."""

    verdict: Verdict
    reason: str
    indications: list[Indication] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)  # this kind's own fields, fit for JSON

    def record(self) -> dict[str, Any]:
        """The report as `crawler inspect --json` prints it."""
        indications = [indication.record() for indication in self.indications]
        verdict = {"verdict": self.verdict.value, "reason": self.reason}
        return {"indications": indications, **verdict, **self.details}


class Inspector(ABC):
    """The base class of the inspectors. Call one with a file, an array or a capture."""

    kind: ClassVar[str]
    suffixes: ClassVar[set[str]]
    classes: list[str]  # every label that it can give

    def __call__(self, subject: str | Path | RawImage | Capture) -> Report:
        """Inspects a file, an array or a capture."""
        if isinstance(subject, str | Path):
            subject = self.read(Path(subject))
        return self.inspect(subject if isinstance(subject, Capture) else Capture(subject))

    @classmethod
    def reads(cls, file: Path) -> bool:
        """Whether a file that was found in a folder is for this inspector."""
        return file.suffix.lower() in cls.suffixes

    @classmethod
    def read(cls, file: Path) -> Capture:
        return cls.decode(read_bytes(file, MAX_FILE_MB), file)

    @classmethod
    @abstractmethod
    def decode(cls, content: bytes, source: str | Path) -> Capture:
        """Reads a capture from the bytes of a file. `source` names it in errors."""

    @abstractmethod
    def inspect(self, capture: Capture) -> Report: ...

    @abstractmethod
    def annotate(self, capture: Capture, report: Report) -> ImageBGR:
        """Draws a picture of the result."""
