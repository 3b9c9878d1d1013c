"""What a run knows of the videos and photos that it was imported from."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

# With no scale, the bead is taken to be this wide. The record is then in make-believe metres, and
# the report gives none of them.
NOMINAL_BEAD_WIDTH = 0.0125
LENGTH_FIELDS = {"u", "v", "points", "place", "datum"}  # and those with these endings
LENGTH_ENDINGS = "_m", "_mm", "_u", "_v"
SAME_WELD = 0.1  # m on the map between a weld's line and a place on it


class ScaleBasis(StrEnum):
    """What an import's lengths rest on. A value is the wording in reports; `NONE` is false."""

    NONE = ""
    SPACING = "the given size of a pixel"
    BEAD_WIDTH = "the given width of the bead"

    @classmethod
    def of(cls, spacing: float | None, bead_width: float | None) -> ScaleBasis:
        return cls.SPACING if spacing else cls.BEAD_WIDTH if bead_width else cls.NONE


@dataclass(frozen=True)
class Footage:
    """The pictures of one imported weld, or a clip in which none was found."""

    file: str
    sha256: str  # empty for a folder
    scale: str  # a `ScaleBasis`
    notes: list[str]  # on what could not be used
    v: float | None = None  # of the weld's line on the map
    certain_to: float | None = None  # the distance at which the camera's place was first lost
    pictures: list[tuple[float, str]] = field(default_factory=list)  # distance, and time or file

    def shows(self, place: complex) -> bool:
        return self.v is not None and abs(place.imag - self.v) < SAME_WELD

    def is_uncertain(self, place: complex) -> bool:
        """Whether a place's distance rests on a guess."""
        return self.certain_to is not None and place.real > self.certain_to

    def picture_of(self, place: complex) -> str:
        """The time in the video, or the photo, that has a place nearest to its middle."""
        return min(self.pictures, key=lambda picture: abs(picture[0] - place.real))[1]


def is_scaled(footage: list[Footage]) -> bool:
    """Whether a run's lengths are true ones."""
    return all(each.scale for each in footage)


def without_lengths(content: Any) -> Any:
    """A copy of JSON content with null for each length."""
    if isinstance(content, list):
        return [without_lengths(each) for each in content]
    if not isinstance(content, dict):
        return content
    return {
        name: None
        if name in LENGTH_FIELDS or name.endswith(LENGTH_ENDINGS)
        else without_lengths(value)
        for name, value in content.items()
    }
