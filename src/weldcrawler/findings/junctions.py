"""Locates findings from the nearest junction of welds, which a crew can find on the wall."""

from __future__ import annotations

from collections import defaultdict
from enum import StrEnum, auto
from typing import Any, NamedTuple

import numpy as np

from weldcrawler.core.seam_map import SeamMap
from weldcrawler.findings.finding import Finding
from weldcrawler.findings.neighbours import argmin_by_group, pairs_within
from weldcrawler.findings.weld_layout import CHORD_LENGTH, WeldKind, WeldLayout

MAX_GAP = 0.03  # m from a junction to a weld that meets there
JSON_FIELDS = "junction,from_junction_m,junction_direction,u_from_junction_m,v_from_junction_m"


class Direction(StrEnum):
    """The way from a junction along a weld, facing the wall."""

    UP = auto()
    DOWN = auto()
    LEFT = auto()
    RIGHT = auto()
    CLOCKWISE = auto()
    ANTICLOCKWISE = auto()


DIRECTIONS = {  # of falling and of rising distance
    WeldKind.HORIZONTAL: (Direction.LEFT, Direction.RIGHT),
    WeldKind.VERTICAL: (Direction.DOWN, Direction.UP),
    WeldKind.RING: (Direction.CLOCKWISE, Direction.ANTICLOCKWISE),
}


class _Junction(NamedTuple):
    name: str
    place: complex
    distances: dict[str, float]  # along each weld that meets there


class FromJunction(NamedTuple):
    """A finding's place as it is measured from a junction, in metres."""

    junction: str  # its name, such as "H1/V2"
    distance: float  # along the finding's weld, or straight if that does not meet the junction
    direction: Direction | None  # None for a straight distance
    offset: complex  # to the right, plus i times upwards


def junction_fields(located: FromJunction | None) -> dict[str, Any]:
    """The fields that a finding has for its junction in JSON and CSV."""
    names = JSON_FIELDS.split(",")
    if not located:
        return dict.fromkeys(names)
    junction, distance, direction, offset = located
    values = junction, round(distance, 4), direction, round(offset.real, 4), round(offset.imag, 4)
    return dict(zip(names, values, strict=True))


def _junctions(seams: SeamMap, layout: WeldLayout) -> list[_Junction]:
    """The map's junctions that lie on a weld, each named by its welds."""
    meetings = [each for each in seams.junctions if each.kind != "end"]
    places = np.array([each.place for each in meetings], complex)
    distances: list[dict[str, float]] = [{} for _ in meetings]
    for weld in layout.welds if meetings else ():
        junction, point = pairs_within(places, weld.points, MAX_GAP + CHORD_LENGTH / 2, layout.site)
        offsets = layout.site.wrap_offset(places[junction] - weld.points[point])
        for n in argmin_by_group(junction, np.abs(offsets)):
            along = weld.distances[point[n]]
            along += (offsets[n] / weld.direction(along)).real
            distances[junction[n]][weld.name] = float(along)
    junctions = []
    for meeting, welds in zip(meetings, distances, strict=True):
        names = list(welds)
        if len(names) == 1:
            names.append("corner" if meeting.kind == "corner" else "unmapped seam")
        if names:
            junctions.append(_Junction("/".join(names), meeting.place, welds))
    return junctions


def locate_from_junctions(
    findings: list[Finding], seams: SeamMap, layout: WeldLayout
) -> dict[int, FromJunction]:
    """Each finding's place from a junction, by its number; empty if the map has no junction.

    That is the nearest along the finding's own weld. If there is none, it is the nearest of all.
    """
    junctions = _junctions(seams, layout)
    places = np.array([junction.place for junction in junctions], complex)
    on_weld = defaultdict(list)
    for junction in junctions:
        for name in junction.distances:
            on_weld[name].append(junction)
    located = {}
    for finding in findings if junctions else ():
        if finding.distance is not None and on_weld[finding.weld]:
            weld = layout.named(finding.weld)
            own = on_weld[weld.name]
            steps = [weld.between(each.distances[weld.name], finding.distance) for each in own]
            step, junction = min(zip(steps, own, strict=True), key=lambda each: abs(each[0]))
            offset = complex(layout.site.wrap_offset(finding.place - junction.place))
            direction = DIRECTIONS[weld.kind][step >= 0]
            located[finding.id] = FromJunction(junction.name, abs(step), direction, offset)
        else:
            offsets = layout.site.wrap_offset(finding.place - places)
            n = int(np.abs(offsets).argmin())
            offset = complex(offsets[n])
            located[finding.id] = FromJunction(junctions[n].name, abs(offset), None, offset)
    return located
