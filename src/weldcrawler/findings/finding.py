"""A finding: one defect as a reviewer and a report see it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from weldcrawler.core.errors import InputError
from weldcrawler.findings.footage import Footage, is_scaled, without_lengths
from weldcrawler.findings.review_log import Review
from weldcrawler.findings.reviews import (
    STATE_AFTER,
    Extent,
    ReviewScope,
    ReviewState,
    Sizes,
    changed_labels,
)
from weldcrawler.inspection.class_names import normalised_class_name
from weldcrawler.inspection.imperfections import imperfection


def _metres(value: float | None) -> float | None:
    return None if value is None else round(value, 4)


def _millimetres(metres: float | None) -> float | None:
    return None if metres is None else round(metres * 1000, 1)


@dataclass(frozen=True)
class Finding:
    """One defect, from all the passes that saw it. Lengths are in metres."""

    id: int
    method: str
    label: str
    also: list[str]  # other labels that the model gave it
    score: float
    place: complex  # on the map
    from_datum: complex
    weld: str  # empty if it is on the plate, away from any weld
    distance: float | None  # along that weld, from the datum
    offset: float | None  # from the weld, to the left of its direction
    length: float | None
    width: float | None
    box: complex  # its extent along the weld, plus i times that across it; 0 if it has no size
    cut: bool  # no frame showed all of it
    frames: int
    picture: int | None  # for `RunRecord.picture`
    attachment: int | None
    joined: list[int]  # the numbers that were joined into this one
    sizes: Sizes
    reviews: list[Review]
    state: ReviewState
    reopened: bool  # it was decided, but no decision covers what it is now
    # What the model said, whatever reviewers have made of it
    model_label: str
    model_length: float | None
    anchor: complex  # where its first sighting is on the map
    extent: Extent | None  # a reviewer's, which `place`, `length`, `width` and `box` follow
    # In an imported run
    seen_at: str = ""  # the time in the video, or the photo
    uncertain: bool = False  # the camera's place was lost before it
    scaled: bool = True  # or else its lengths are not true ones

    def in_footage(self, footage: list[Footage]) -> Finding:
        """The finding with what an import knows of its place."""
        if not footage:
            return self
        finding = replace(self, scaled=is_scaled(footage))
        for each in footage:
            if each.shows(self.place):
                uncertain = each.is_uncertain(self.place)
                return replace(finding, seen_at=each.picture_of(self.place), uncertain=uncertain)
        return finding

    @property
    def added(self) -> bool:
        """Whether a reviewer added it, and no model saw it."""
        return not self.frames

    @property
    def is_crack(self) -> bool:
        return normalised_class_name(self.label) == "crack"

    @property
    def resized(self) -> bool:
        """Whether a reviewer changed the size that the model gave it."""
        return bool(self.extent) and not self.added

    @property
    def decision(self) -> Review | None:
        """The review that gave it its state."""
        standing = [each for each in self.reviews if each.action in STATE_AFTER and not each.undone]
        return None if self.state == ReviewState.UNREVIEWED else standing[-1]

    @property
    def scope(self) -> ReviewScope:
        """What a decision on it would cover."""
        return ReviewScope([self.id, *self.joined], self.label, self.sizes, self.extent)

    def record(self) -> dict[str, Any]:
        """The finding as JSON, with units in the names."""
        fields = {
            "id": self.id,
            "weld": self.weld,
            "distance_m": _metres(self.distance),
            "offset_mm": _millimetres(self.offset),
            "u_from_datum_m": _metres(self.from_datum.real),
            "v_from_datum_m": _metres(self.from_datum.imag),
            "u": _metres(self.place.real),
            "v": _metres(self.place.imag),
            "method": self.method,
            "label": self.label,
            "name": imperfection(self.label).name,
            "iso_6520": imperfection(self.label).number,
            "also": self.also,
            "score": round(self.score, 3),
            "length_mm": _millimetres(self.length),
            "width_mm": _millimetres(self.width),
            "cut": self.cut,
            "frames": self.frames,
            "added": self.added,
            "model_label": None if self.added else self.model_label,
            "model_length_mm": None if self.added else _millimetres(self.model_length),
            "attachment": self.attachment,
            "joined": self.joined,
            "largest_mm": {label: _millimetres(size) for label, size in self.sizes.items()},
            "state": self.state,
            "reopened": self.reopened,
            "reviews": [review._asdict() for review in self.reviews],
            "seen_at": self.seen_at,
            "uncertain": self.uncertain,
        }
        return fields if self.scaled else without_lengths(fields)


def find_by_number(findings: list[Finding], number: int, run: Path) -> Finding:
    """The finding that a reviewer names. Raises InputError if the run has none of that number."""
    for finding in findings:
        if finding.id == number:
            return finding
        if number in finding.joined:
            cause = f"finding {number} was joined into finding {finding.id}"
            raise InputError(run, f"{cause}; look at that one, and review it")
    raise InputError(run, f"there is no finding {number}")


def check_unchanged(finding: Finding, shown_mm: dict[str, float], run: Path) -> None:
    """Raises InputError if the finding has grown or gained a label since it was shown."""
    shown = {label: mm / 1000 for label, mm in shown_mm.items()}
    labels = changed_labels(finding.sizes, shown)
    if labels:
        news = ", ".join(f"{label} of {finding.sizes[label] * 1000:.1f} mm" for label in labels)
        cause = f"finding {finding.id} has changed since it was shown, and now holds {news}"
        raise InputError(run, f"{cause}; look at it on the page or in a new report")
