"""Searches off the seams: for the first seam, for more of one that ends, and around weak steel."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable

from weldcrawler.control.path import FusedPath, PathPoint
from weldcrawler.core import polylines
from weldcrawler.core.geometry import Pose
from weldcrawler.mission.navigator import Maneuver, Navigator, WeakGripError

SEARCH_RADIUS = 0.35  # m from the start to the four viewpoints around it
SEARCH_HEADINGS = 8  # that are tried at each viewpoint
ON_SEAM_TOLERANCE = 0.05  # m from an acquired seam, within which the robot is on it
PROBE_STEP = 0.12  # m between the viewpoints beyond a seam's end
IN_LINE_TOLERANCE = 0.03  # m, and as much again for each 0.2 m beyond the end
DETOUR_WIDTH = 0.55  # m aside, at first
DETOUR_LENGTH = 1.0  # m onward, at first
DETOUR_GROWTH = 0.3  # m after each loss of grip
DETOUR_ATTEMPTS = 5  # on each side

# The corners that a detour drives to, by their index.
_ASIDE = 0
_PAST = 1


def find_seam(
    navigator: Navigator, speed: float, accept: Callable[[PathPoint], bool] = lambda seam: True
) -> Maneuver[bool]:
    """Turns on the spot, here and at four viewpoints around, until it sees a seam to `accept`.

    Returns whether it did. The robot is then on that seam, and has acquired it.
    """
    start = navigator.place
    facing = navigator.facing
    for offset in (0, *(SEARCH_RADIUS * 1j**quarter for quarter in range(4))):
        viewpoint = start + offset * facing
        for step in range(SEARCH_HEADINGS):
            direction = facing * cmath.rect(1, math.tau * step / SEARCH_HEADINGS)
            yield from navigator.drive_to(viewpoint, direction, speed)
            seam = _seam_in_view(navigator)
            if seam and accept(seam):
                if (yield from _move_onto(navigator, seam, speed)):
                    return True
                yield from navigator.drive_to(viewpoint, speed=speed)
    return False


def _seam_in_view(navigator: Navigator) -> PathPoint | None:
    """The point nearest to the robot of any seam in view, whether it runs ahead or across."""
    if not navigator.observation.found:
        return None
    for facing in (navigator.facing, navigator.facing * 1j):
        pose = Pose(navigator.place, cmath.phase(facing))
        path = FusedPath.initial_guess(navigator.observation.chords, pose, max_gap=0)
        if path:
            return path.abreast_of(navigator.place)
    return None


def _move_onto(navigator: Navigator, seam: PathPoint, speed: float) -> Maneuver[bool]:
    """Drives onto a seam, and acquires it in one direction or else the other."""
    for direction in (seam.direction, -seam.direction):
        yield from navigator.drive_to(seam.place, direction, speed)
        acquired = yield from navigator.acquire_seam()
        if acquired and abs(navigator.path.locate(navigator.place).left) < ON_SEAM_TOLERANCE:
            return True
    return False


def find_continuation(
    navigator: Navigator, end: complex, direction: complex, distance: float, speed: float
) -> Maneuver[bool]:
    """Looks for more seam in line with an end, from there and from up to `distance` beyond.

    Returns whether it found and acquired one.
    """
    for step in range(round(distance / PROBE_STEP) + 1):
        viewpoint = end + step * PROBE_STEP * direction
        if abs(navigator.within_fence(viewpoint) - viewpoint) > 0.02:
            break
        yield from navigator.drive_to(viewpoint, direction, speed)
        if (yield from navigator.acquire_seam()):
            bead = navigator.bead_start()
            gap = (bead.place - end) / direction
            in_line = abs(gap.imag) < IN_LINE_TOLERANCE * (1 + gap.real / 0.2)
            if in_line and polylines.aligned(bead.direction, direction):
                return True
    navigator.follower = None
    return False


def find_detour(navigator: Navigator, direction: complex, speed: float) -> Maneuver[list[complex]]:
    """Drives around weak steel that lies in `direction`, first on the side with more room.

    If it acquires the seam on the far side, it returns the waypoints from here to there. Otherwise
    it comes back, and returns none.
    """
    start = navigator.place
    sides = sorted(
        (1j, -1j), key=lambda side: -navigator.site.distance_inside(start + side * direction)
    )
    for side in sides:
        waypoints = [start]
        if (yield from _drive_around(navigator, waypoints, direction, side, speed)):
            return waypoints
        for waypoint in reversed(waypoints):
            yield from navigator.drive_to(waypoint, speed=speed)
    return []


def _drive_around(
    navigator: Navigator, waypoints: list[complex], direction: complex, side: complex, speed: float
) -> Maneuver[bool]:
    """Drives three sides of a rectangle: aside, past, and back in. Each loss of grip enlarges it.

    `waypoints` holds the start, and gains each corner that is reached. `side` is i for the left, or
    -i. Returns whether it acquired a seam at the end.
    """
    start = waypoints[0]
    width = DETOUR_WIDTH
    length = DETOUR_LENGTH
    for _ in range(DETOUR_ATTEMPTS):
        offsets = [corner * direction for corner in (side * width, side * width + length, length)]
        corners = [navigator.within_fence(start + offset) for offset in offsets]
        try:
            for corner in corners[len(waypoints) - 1 :]:
                yield from navigator.drive_to(corner, direction, speed)
                waypoints.append(navigator.place)
        except WeakGripError:
            missed = len(waypoints) - 1
            at_fence = abs(corners[missed] - start - offsets[missed]) > 0.01
            if missed == _ASIDE or at_fence:
                return False
            if missed == _PAST:
                width += DETOUR_GROWTH
            else:
                length += DETOUR_GROWTH
            yield from navigator.drive_to(waypoints.pop(), speed=speed)
        else:
            return (yield from navigator.acquire_seam())
    return False
