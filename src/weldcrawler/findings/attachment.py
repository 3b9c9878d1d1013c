"""Results for one place on a weld: those of a radiograph, a scan or a thermal video."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from weldcrawler.core import media
from weldcrawler.core.arrays import ImageBGR, Points
from weldcrawler.core.errors import InputError
from weldcrawler.core.seam_map import pairs
from weldcrawler.core.states import Verdict
from weldcrawler.findings.recorded import Row
from weldcrawler.findings.review_log import ReviewLog
from weldcrawler.findings.weld_layout import MAX_WELD_OFFSET, WeldLayout
from weldcrawler.inspection.interface import Capture, Inspector, Report

MAX_PICTURE_SIDE = 1400  # pixels
END_TOLERANCE = 0.02  # m past a weld's end that still mean its end


@dataclass(frozen=True)
class Attachment:
    """A result that the record holds, located on its weld."""

    id: int
    method: str
    file: str  # in the run's folder; empty for a result that came during the run
    sha256: str
    date: str
    place: complex
    weld: str
    distance: float
    length: float  # of weld that it shows, about that distance; 0 if that is not known
    model: dict[str, str]
    result: dict[str, Any]  # as `crawler inspect --json` gives it
    picture: int | None

    @property
    def assessed(self) -> bool:
        return self.result["verdict"] != Verdict.NOT_ASSESSED

    def record(self) -> dict[str, Any]:
        """The attachment as JSON."""
        return {
            "id": self.id,
            "method": self.method,
            "file": self.file,
            "sha256": self.sha256,
            "date": self.date,
            "weld": self.weld,
            "distance_m": round(self.distance, 4) if self.weld else None,
            "length_m": self.length,
            "place": pairs(self.place),
            "model": self.model,
            **self.result,
        }


class InspectedCapture(NamedTuple):
    """An inspector's result for a file that is to be attached."""

    method: str
    report: Report
    length: float  # m of weld that it shows; 0 if that is not known
    annotated: ImageBGR
    film: ImageBGR | None  # the picture that the report's boxes are on, if there is one


def inspect_capture(
    inspector: Inspector, capture: Capture, stated_length: float | None
) -> InspectedCapture:
    """Inspects a capture. It shows the stated or the measured length, whichever is shorter."""
    report = inspector(capture)
    measured_length = (report.details.get("length_mm") or 0) / 1000
    length = min(filter(None, (stated_length, measured_length)), default=0)
    annotated = media.shrunk(inspector.annotate(capture, report), MAX_PICTURE_SIDE)
    film = inspector.picture(capture) if hasattr(inspector, "picture") else None
    return InspectedCapture(inspector.kind, report, length, annotated, film)


def defects_in(result: dict[str, Any]) -> list[dict[str, Any]]:
    """The indications of a result that become findings. A rejection with none is one itself."""
    defects = [indication for indication in result["indications"] if indication["defect"]]
    if result["verdict"] == Verdict.REJECT and not defects:
        return [{"label": "rejected", "score": 1.0}]
    return defects


def locate_attachments(rows: Sequence[Row], places: Points, layout: WeldLayout) -> list[Attachment]:
    """The rows of `attachments` at their places, each located on its weld."""
    located = layout.locate(places, MAX_WELD_OFFSET)
    return [
        Attachment(
            id=row["id"],
            method=row["method"],
            file=row["file"] or "",
            sha256=row["sha256"] or "",
            date=row["date"],
            place=complex(places[n]),
            weld=layout.name_of(located.weld[n]),
            distance=float(located.distance[n]),
            length=row["length"] or 0,
            model=json.loads(row["model"] or "{}"),
            result=json.loads(row["result"]),
            picture=row["picture"],
        )
        for n, row in enumerate(rows)
    ]


def not_removed(attachments: list[Attachment], log: ReviewLog) -> list[Attachment]:
    """The attachments that no reviewer has removed."""
    removed = log.removed_attachments()
    return [each for each in attachments if each.id not in removed]


def place_on_weld(layout: WeldLayout, name: str, distance: float, offset: float = 0) -> complex:
    """The place on the map that `--weld` and `--at` give. Raises InputError if there is none."""
    weld = layout.named(name)
    start, end = weld.distances[[0, -1]]
    if not start - END_TOLERANCE <= distance <= end + END_TOLERANCE:
        raise InputError("--at", f"{name} runs from {start:.3f} to {end:.3f} m")
    # A hair off the very point, which may lie just as well on a weld that crosses there.
    along = min(max(distance + 1e-6, start + 1e-3), end - 1e-3)
    return complex(weld.at(along) + 1j * offset * weld.direction(along))
