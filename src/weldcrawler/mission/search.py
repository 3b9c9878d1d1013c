"""Driving off the seams: to find the first one, to find a lost one, and around weak steel."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable

from weldcrawler.control.path import FusedPath
from weldcrawler.core import polylines
from weldcrawler.core.geometry import Pose
from weldcrawler.mission.maneuvers import Maneuvers, Moves, WeakGripError

LOOKS = 8  # in a turn on the spot
SORTIE = 0.35  # m from the start to each place that it looks from
PROBE = 0.12  # m between looks for a seam that was lost
IN_LINE = 0.03  # m, and as much again for each 0.2 m ahead
ASIDE, BEYOND, WIDER = 0.55, 1.0, 0.3  # m: the first way around, and its growth
TRIES = 5  # on each side


def _glimpse(driver: Maneuvers) -> tuple[complex, complex] | None:
    """The place abreast of the robot on any seam in view, and its direction."""
    for facing in (driver.facing, driver.facing * 1j):
        if path := FusedPath.start(
            driver.tick.sighting, Pose(driver.place, cmath.phase(facing)), 0
        ):
            return path.at(path.locate(driver.place)[0])
    return None


def find_seam(
    driver: Maneuvers, speed: float, wanted: Callable[[complex, complex], object]
) -> Moves[bool]:
    """Ends on a seam nearby, with a leg begun. `wanted` judges its place and direction."""
    start, facing = driver.place, driver.facing
    for offset in (0, *(SORTIE * 1j**side for side in range(4))):
        for look in range(LOOKS):
            direction = facing * cmath.rect(1, math.tau * look / LOOKS)
            yield from driver.go(spot := start + offset * facing, direction, speed)
            if not (driver.tick.found and (seam := _glimpse(driver)) and wanted(*seam)):
                continue
            for way in (seam[1], -seam[1]):
                yield from driver.go(seam[0], way, speed)
                if (yield from driver.seek()) and abs(driver.path.locate(driver.place)[1]) < 0.05:
                    return True
            yield from driver.go(spot, speed=speed)
    return False


def look_beyond(
    driver: Maneuvers, end: complex, direction: complex, reach: float, speed: float
) -> Moves[bool]:
    """For more of a seam in line with its end, from there and from up to `reach` farther."""
    for step in range(round(reach / PROBE) + 1):
        if abs(driver.inside(spot := end + step * PROBE * direction) - spot) > 0.02:
            break
        yield from driver.go(spot, direction, speed)
        if (yield from driver.seek()):
            place, tangent = driver.first_knot()
            miss = (place - end) / direction
            if abs(miss.imag) < IN_LINE * (1 + miss.real / 0.2) and polylines.agree(
                tangent, direction
            ):
                return True
    driver.leg = None
    return False


def go_around(driver: Maneuvers, direction: complex, speed: float) -> Moves[list[complex]]:
    """Aside, past and back in, wider after each loss of grip.

    Ends on the seam's far part, with a leg begun, and gives the way. Or comes back and gives none.
    """
    start = driver.place
    sides = sorted((1j, -1j), key=lambda side: -driver.site.margin(start + side * direction))
    for side in sides:
        aside, beyond, way = ASIDE, BEYOND, [start]
        for _ in range(TRIES):
            corners = side * aside, side * aside + beyond, beyond
            route = [driver.inside(start + corner * direction) for corner in corners]
            try:
                for corner in route[len(way) - 1 :]:
                    yield from driver.go(corner, direction, speed)
                    way.append(driver.place)
            except WeakGripError:
                # Going in, it only has to go farther. Going past, it has to start again, wider.
                if (failed := len(way)) == 1 or abs(
                    route[failed - 1] - start - corners[failed - 1] * direction
                ) > 0.01:
                    break
                aside, beyond = (aside + WIDER, beyond) if failed == 2 else (aside, beyond + WIDER)
                yield from driver.go(way.pop(), speed=speed)
                continue
            if (yield from driver.seek()):
                return way
            break
        for corner in reversed(way):
            yield from driver.go(corner, speed=speed)
    return []
