"""One strip's sighting of a flaw, placed on the wall, and whether two are of the same flaw."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from weldcrawler.core import media
from weldcrawler.core.arrays import FloatArray, ImageBGR, Points
from weldcrawler.core.weld_strip import PIXEL_SIZE, WeldStrip
from weldcrawler.findings.matching import MAX_SPOT_LENGTH
from weldcrawler.findings.pictures import closeup
from weldcrawler.inspection.surface.strip_search import Sighting

MAX_STEP = 0.006  # m that a small flaw may seem to move from one frame to the next
BORDER = 0.0006  # m from a strip's edge within which a flaw counts as cut by it
CONTEXT = 0.03  # m that a finding's picture shows at the least


def bounds_of(places: Points) -> FloatArray:
    """The lowest and the highest u and v, as 2 x 2."""
    return np.array([[f(places.real), f(places.imag)] for f in (np.min, np.max)])


@dataclass(frozen=True)
class PlacedSighting:
    """A sighting in a strip that lies on the wall."""

    seen: Sighting
    strip: WeldStrip

    @cached_property
    def _coordinates(self) -> Points:
        return self.strip.corners_of(self.seen.box)

    @cached_property
    def corners(self) -> Points:
        return self.strip.places_at(self._coordinates)

    @cached_property
    def place(self) -> complex:
        return complex(self.corners.mean())

    @cached_property
    def cut(self) -> bool:
        """Whether the strip's edge may hide a part of it."""
        return bool(self.strip.depth_of(self._coordinates).min() < BORDER)

    @property
    def length(self) -> float:
        return self.seen.length

    @property
    def merit(self) -> float:
        """How good a view it is: the surest and finest, or if cut, the one that shows most."""
        return self.length if self.cut else self.seen.score / self.strip.resolution

    def is_better_than(self, other: PlacedSighting) -> bool:
        return (not self.cut, self.merit) > (not other.cut, other.merit)

    def picture(self) -> ImageBGR:
        """A close-up. Raises InputError if the strip's picture is damaged."""
        image = media.decode_picture(self.strip.jpeg)
        return closeup(image, np.array(self.seen.box), CONTEXT / max(self.length, PIXEL_SIZE))

    def mismatch(self, other: PlacedSighting) -> float:
        """Under 1 if both are of the same flaw."""
        # A crack along an axis has hardly any area, and its place is never exact.
        padding = np.array([[-1], [1]]) * MAX_STEP / 3
        ours = bounds_of(self.corners) + padding
        theirs = bounds_of(other.corners) + padding
        overlap = (np.minimum(ours[1], theirs[1]) - np.maximum(ours[0], theirs[0])).clip(0).prod()
        small, large = sorted(np.ptp(each, axis=0).prod() for each in (ours, theirs))
        short, long = sorted((self.length, other.length))
        same_label = self.seen.label == other.seen.label
        if long > MAX_SPOT_LENGTH:  # a pore that lies on a bad stretch is not that stretch
            return 1.2 - overlap / small if same_label else math.inf
        if not same_label:
            return 1.3 - overlap / large
        distance = abs(self.place - other.place) / max(MAX_STEP, long / 3)
        is_part = self.cut or other.cut or (self.seen.label == "crack" and short < long / 2)
        return min(distance, 1.3 - overlap / small) if is_part else distance
