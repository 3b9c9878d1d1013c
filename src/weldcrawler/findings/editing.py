"""The geometry of a reviewer's edits: where a finding lies once it is resized, split or joined."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from weldcrawler.core.errors import InputError
from weldcrawler.findings.finding import Finding
from weldcrawler.findings.review_request import MAX_SIZE, MIN_SIZE
from weldcrawler.findings.reviews import Extent, ReviewScope, largest_sizes
from weldcrawler.findings.weld_layout import WeldLayout


class Outline(NamedTuple):
    """A flaw's place on the map, and its size in metres."""

    place: complex
    box: complex  # along the weld, plus i times across it
    length: float

    def extent_from(self, row: int, anchor: complex, layout: WeldLayout) -> Extent:
        """The outline as it is stored, given from a row of `findings` that is at `anchor`."""
        shift = complex(layout.site.wrap_offset(self.place - anchor))
        return Extent(row, shift.real, shift.imag, self.box.real, self.box.imag, self.length)


def outlined(finding: Finding, outline: Outline, layout: WeldLayout) -> ReviewScope:
    """What a decision covers that gives a finding this outline."""
    return finding.scope._replace(extent=outline.extent_from(finding.id, finding.anchor, layout))


def _moved(finding: Finding, step: complex, layout: WeldLayout) -> complex:
    """The place that lies `step` along, plus i times to the left of, a finding's weld from it."""
    if finding.distance is None or finding.offset is None:
        return finding.place + step
    weld = layout.named(finding.weld)
    distance = finding.distance + step.real
    if weld.closed:
        distance %= weld.length
    return complex(weld.beside(distance, finding.offset + step.imag))


def split(finding: Finding, share: float, layout: WeldLayout) -> list[Outline]:
    """The two parts of a finding that is cut through its longer side, `share` of the way."""
    box = finding.box
    side = complex(box.real) if box.real >= box.imag else 1j * box.imag
    if abs(side) * min(share, 1 - share) < MIN_SIZE:
        raise InputError(f"finding {finding.id}", "it is too small to split; resize it first")
    return [
        Outline(
            _moved(finding, sign * (1 - part) * side / 2, layout),
            box - (1 - part) * side,
            max(part * (finding.length or 0), min(box.real, box.imag)),
        )
        for sign, part in ((-1, share), (1, 1 - share))
    ]


def _step_to(finding: Finding, other: Finding, layout: WeldLayout) -> complex:
    """The inverse of `_moved`, for two findings on one weld or on the plate."""
    if finding.distance is None or other.distance is None:
        return complex(layout.site.wrap_offset(other.place - finding.place))
    along = layout.named(finding.weld).between(finding.distance, other.distance)
    return complex(along, (other.offset or 0) - (finding.offset or 0))


def joined(finding: Finding, other: Finding, layout: WeldLayout) -> ReviewScope:
    """What a decision covers that makes one finding of two.

    It has the first one's label, unless that would hide a crack.
    """
    both = f"findings {finding.id} and {other.id}"
    if finding is other or (finding.weld, finding.attachment) != (other.weld, other.attachment):
        raise InputError(both, "only two of the same weld and the same source can be joined")
    step = _step_to(finding, other, layout)
    corners = np.array([finding.box, -finding.box, other.box, -other.box]) / 2 + [0, 0, step, step]
    low = complex(corners.real.min(), corners.imag.min())
    box = complex(corners.real.max(), corners.imag.max()) - low
    length = max(box.real, box.imag, finding.length or 0, other.length or 0)
    if length > MAX_SIZE:
        raise InputError(both, f"together they would be longer than {MAX_SIZE:g} m")
    outline = Outline(_moved(finding, low + box / 2, layout), box, length)
    return ReviewScope(
        sorted(finding.scope.rows + other.scope.rows),
        other.label if other.is_crack else finding.label,
        largest_sizes([finding.sizes, other.sizes]),
        outlined(finding, outline, layout).extent if length else None,
    )
