"""The robot, its grip, the seams and the findings as RViz markers. The wall is the plane z = 0."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from geometry_msgs.msg import Point, Vector3
from visualization_msgs.msg import Marker

from weldcrawler.core.seam_map import SeamMap
from weldcrawler.core.signals import Adhesion
from weldcrawler.hardware.description import links
from weldcrawler.ros.common import message_class
from weldcrawler.settings.robot import BASE_FRAME, ODOM_FRAME, Robot

if TYPE_CHECKING:
    from weldcrawler.findings.finding import Finding

Colour = Sequence[float]
WHITE = (0.95, 0.95, 0.95)
GREY = (0.55, 0.55, 0.55)
BLUE = (0.35, 0.7, 1.0)
GREEN = (0.2, 0.8, 0.4)
AMBER = (1.0, 0.7, 0.1)
RED = (1.0, 0.2, 0.2)
STATES = {"unreviewed": AMBER, "confirmed": RED, "dismissed": GREY, "repaired": GREEN}
WARNING_FACTOR = 1.2  # times the margin at which the robot stops; under it the grip is amber
MAX_CAPTIONS = 100  # the newest findings have one. RViz slows down with thousands.


def _colour(colour: Colour) -> Any:
    return message_class("std_msgs/msg/ColorRGBA")(r=colour[0], g=colour[1], b=colour[2], a=1.0)


def _point(place: complex, z: float = 0.0) -> Point:
    return Point(x=float(place.real), y=float(place.imag), z=z)


def _marker(name: str, kind: int, size: Sequence[float], colour: Colour, frame: str) -> Marker:
    """A marker with no stamp, so that RViz draws it where its frame is now."""
    x, y, z = map(float, size)
    marker = Marker(ns=name, type=kind, scale=Vector3(x=x, y=y, z=z), color=_colour(colour))
    marker.header.frame_id = frame
    marker.frame_locked = frame == BASE_FRAME
    return marker


def _text(name: str, text: str, place: complex, colour: Colour, frame: str = ODOM_FRAME) -> Marker:
    marker = _marker(name, Marker.TEXT_VIEW_FACING, (0.015, 0, 0.04), colour, frame)
    marker.text = text
    marker.pose.position = _point(place, 0.3)
    return marker


def _line(name: str, places: Iterable[complex], width: float, colour: Colour, z: float) -> Marker:
    marker = _marker(name, Marker.LINE_STRIP, (width, 0, 0), colour, ODOM_FRAME)
    marker.points = [_point(place, z) for place in places]
    return marker


def _dots(name: str, places: Iterable[complex], size: float, colour: Colour, z: float) -> Marker:
    marker = _marker(name, Marker.SPHERE_LIST, (size,) * 3, colour, ODOM_FRAME)
    marker.points = [_point(place, z) for place in places]
    return marker


def body(robot: Robot) -> list[Marker]:
    markers = []
    origins = {"": (0.0, 0.0, 0.0)}
    for link in links(robot):
        x, y, z = (a + b for a, b in zip(origins[link.parent], link.origin, strict=True))
        origins[link.name] = x, y, z
        for at, size, paint in link.parts:
            colour = [float(share) for share in paint.split()]
            if len(size) == 3:
                marker = _marker("body", Marker.CUBE, size, colour, BASE_FRAME)
            else:
                across = 2 * size[0], 2 * size[0], size[1]
                marker = _marker("wheels", Marker.CYLINDER, across, colour, BASE_FRAME)
                marker.pose.orientation.x = marker.pose.orientation.w = math.sqrt(0.5)
            marker.pose.position = _point(complex(x + at[0], y + at[1]), z + at[2])
            markers.append(marker)
    return markers


def grip_colour(adhesion: Adhesion | None, stop_margin: float) -> Colour:
    if not (adhesion and adhesion.valid):
        return GREY
    if adhesion.margin >= WARNING_FACTOR * stop_margin:
        return GREEN
    return AMBER if adhesion.margin >= stop_margin else RED


def grip(
    adhesion: Adhesion | None, stop_margin: float, trail: Sequence[tuple[complex, Colour]]
) -> list[Marker]:
    """The adhesion margin as a caption, and the robot's trail, coloured by the margin there."""
    text = f"grip {adhesion.margin:.2f}" if adhesion and adhesion.valid else "grip unknown"
    way = _line("trail", (place for place, _ in trail), 0.05, WHITE, -0.02)
    way.colors = [_colour(colour) for _, colour in trail]
    caption = _text("margin", text, -0.25, grip_colour(adhesion, stop_margin), BASE_FRAME)
    return [caption, way] if len(trail) > 1 else [caption]


def seams(found: SeamMap, offset: complex) -> list[Marker]:
    """`offset` is where the odometry's frame lies on the map."""
    lines = [_line("welds", weld.points - offset, 0.014, WHITE, -0.01) for weld in found.welds]
    lines += [_line("not driven", s.points - offset, 0.014, RED, -0.005) for s in found.skipped]
    junctions = _dots("junctions", (j.place - offset for j in found.junctions), 0.04, BLUE, 0.0)
    drawn = [line for line in lines if len(line.points) > 1]
    return [*drawn, junctions] if found.junctions else drawn


def findings(found: Sequence[Finding], offset: complex) -> list[Marker]:
    dots = [
        _dots(state, (f.place - offset for f in found if f.state == state), 0.03, colour, 0.02)
        for state, colour in STATES.items()
    ]
    return [marker for marker in dots if marker.points] + [
        _text("labels", f"{f.id} {f.label}", f.place - offset + 0.04j, STATES[f.state])
        for f in found[-MAX_CAPTIONS:]
    ]
