"""What a run has found out about the wall's seams, and its form as JSON.

Places are u + iv in the map frame. On a shell u runs on past the circumference, so two places are
the same if they differ by whole turns: `Site.nearest` takes those out.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from weldcrawler.core.arrays import Polyline

NO_BEAD = "no bead could be seen here"  # all that marks a break in a map with no `is_break`


class Weld(NamedTuple):
    """A weld's centreline, as far as it is known. It runs straight through junctions and breaks."""

    points: Polyline
    closed: bool = False  # it meets itself; on a girth seam the last point is a turn from the first


class Junction(NamedTuple):
    """A place where seams meet, or where one ends."""

    place: complex
    kind: Literal["tee", "cross", "corner", "end"]


class Skipped(NamedTuple):
    """Seam that is known or thought to be there, and that the robot has not driven."""

    points: Polyline
    reason: str
    is_break: bool = False  # the bead stops at the first point, and goes on from the last


class LoopClosure(NamedTuple):
    """A correction of the map frame, made at `stamp` when a known junction was seen again.

    Places noted at that time move by `shift`, those at `since` stay, and those between move in
    proportion. Each map correction from `stamp` on includes the shift.
    """

    since: float
    stamp: float
    shift: complex


def pairs(places: Any) -> Any:
    """A place as [u, v], or an array of them as a list of those, to 0.1 mm."""
    if isinstance(places, complex | float | int):
        return [round(float(places.real), 4), round(float(places.imag), 4)]
    return [pairs(place) for place in np.asarray(places).tolist()]


def places(pairs: Any) -> Polyline:
    """The inverse of `pairs`."""
    return np.array(pairs, float).reshape(-1, 2) @ (1, 1j)


def _skipped(content: Any) -> Skipped:
    reason = content["reason"]
    return Skipped(places(content["points"]), reason, content.get("is_break", reason == NO_BEAD))


@dataclass(frozen=True)
class SeamMap:
    """All that a run has mapped so far."""

    stamp: float
    run: str
    welds: list[Weld] = field(default_factory=list)
    junctions: list[Junction] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    closures: list[LoopClosure] = field(default_factory=list)  # all since the run began or resumed
    graph: dict[str, Any] = field(default_factory=dict)  # the survey's own, to resume from
    starts: list[complex] = field(default_factory=list)  # where it began, then each resumption

    def content(self) -> dict[str, Any]:
        """The form that records store as JSON."""
        return {
            "welds": [{"points": pairs(w.points), "closed": w.closed} for w in self.welds],
            "junctions": [{"place": pairs(j.place), "kind": j.kind} for j in self.junctions],
            "skipped": [s._replace(points=pairs(s.points))._asdict() for s in self.skipped],
            "closures": [c._replace(shift=pairs(c.shift))._asdict() for c in self.closures],
            "graph": self.graph,
            "starts": pairs(self.starts),
        }

    @classmethod
    def from_content(cls, stamp: float, run: str, content: Any) -> SeamMap:
        """Raises ValueError for content that `content` did not make."""
        try:
            return cls(
                stamp,
                run,
                [Weld(places(w["points"]), w["closed"]) for w in content["welds"]],
                [Junction(complex(*j["place"]), j["kind"]) for j in content["junctions"]],
                [_skipped(each) for each in content["skipped"]],
                [
                    LoopClosure(c["since"], c["stamp"], complex(*c["shift"]))
                    for c in content["closures"]
                ],
                content["graph"],
                places(content["starts"]).tolist(),
            )
        except (KeyError, TypeError) as error:
            raise ValueError(f"not a map of seams: {error!r}") from None
