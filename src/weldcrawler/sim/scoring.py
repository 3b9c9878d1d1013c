"""Judges a run by ground truth: rows of t, u, v, heading_deg and gap."""

from __future__ import annotations

from typing import Any

import numpy as np

from weldcrawler.core.arrays import Floats
from weldcrawler.localization.odometry import drift_rate
from weldcrawler.settings.parameters.stages import Odometry, Site
from weldcrawler.sim.world import Seam, Wall, World

SETTLING = 0.2  # m of travel before the error counts
AT_THE_END = 0.03
LONG_GAP = 0.1  # a longer gap leaves two ends


def _places(truth: Floats) -> Floats:
    return truth[:, 1] + 1j * truth[:, 2]


def _travel(truth: Floats) -> Floats:
    return np.r_[0, np.abs(np.diff(_places(truth))).cumsum()][: len(truth)]


def _distances(wall: Wall, seam: Seam, places: Floats) -> Floats:
    """From each place to the seam's centreline."""
    corners, along = seam.corners(wall)
    # No piece may be long enough to reach round a shell.
    corners = np.interp(np.union1d(along, np.arange(0, along[-1], 0.5)), along, corners)
    steps = np.diff(corners) + 1e-12
    nearest = [np.zeros(0)]
    for chunk in np.array_split(places, 1 + len(places) * len(steps) // 10**6):
        offsets = wall.nearest(chunk[:, None] - corners[:-1])
        nearest.append(np.abs(offsets - np.clip((offsets / steps).real, 0, 1) * steps).min(1))
    return np.concatenate(nearest)


def followed(world: World, truth: Floats) -> Seam:
    """The seam that the robot set off along; straying onto another counts as error."""
    places = _places(truth)[_travel(truth) <= 2 * SETTLING][::5]
    return min(world.seams, key=lambda seam: _distances(world.wall, seam, places).mean())


def errors(world: World, truth: Floats) -> tuple[Floats, Floats]:
    """Distance travelled and tracking error, in metres, from 0.2 m of travel until the stop."""
    travel = _travel(truth)
    if not world.seams or not (counted := travel >= SETTLING).any():
        return np.zeros(0), np.zeros(0)
    return travel[counted], _distances(world.wall, followed(world, truth), _places(truth)[counted])


def figures(world: World, truth: Floats) -> dict[str, Any]:
    travel = _travel(truth)
    distance = float(travel[-1]) if len(travel) else 0.0
    moving = truth[(travel > 0.001) & (travel < distance - 0.001), 0]
    error = errors(world, truth)[1] * 1000
    rms, worst = (
        (round(float(x), 3) for x in (np.mean(error**2) ** 0.5, error.max()))
        if len(error)
        else (None, None)
    )
    return {
        "distance_m": round(distance, 4),
        "mean_speed_m_s": round((distance - 0.002) / np.ptp(moving), 4) if len(moving) > 1 else 0.0,
        "lateral_error_mm": {"rms": rms, "max": worst},
    }


def doubt(world: World, site: Site, odometry: Odometry, truth: Floats) -> str:
    """Why a run that the robot calls completed is not; empty if it is."""
    if not world.seams or len(truth) == 0:
        return "there is no seam"
    wall, seam, stop = world.wall, followed(world, truth), _places(truth)[-1]
    distance, length = _travel(truth)[-1], seam.length(wall)
    if (off := _distances(wall, seam, np.array([stop]))[0]) > AT_THE_END:
        return f"it stopped {off * 1000:.0f} mm from the seam"
    # The edge is known only by odometry, whose error grows with the distance.
    error, shrunk = AT_THE_END + 0.03 * distance, drift_rate(odometry) * distance
    if -error <= site.margin(stop) <= error + shrunk:
        return ""
    corners = seam.corners(wall)[0]
    closed = abs(wall.nearest(corners[-1] - corners[0])) < AT_THE_END
    if closed and distance >= length - AT_THE_END:
        return ""
    ends = [s for low, high in seam.gaps if high - low > LONG_GAP - 0.02 for s in (low, high)]
    if not closed:
        stretches = list(seam.stretches(wall)) or [(0, length)]
        ends += [stretches[0][0], stretches[-1][1]]
    if not ends:
        return f"it drove {distance:.2f} m of a {length:.2f} m lap"
    short = np.abs(wall.nearest(seam.at(wall, np.array(ends)) - stop)).min()
    return "" if short <= AT_THE_END else f"it stopped {short * 1000:.0f} mm from the nearest end"
