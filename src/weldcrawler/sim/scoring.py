"""Scores a run along one seam against ground truth: tracking error, speed and where it stopped."""

from __future__ import annotations

from typing import Any

import numpy as np

from weldcrawler.core.arrays import FloatArray, Points
from weldcrawler.localization.odometry import drift_rate
from weldcrawler.settings.parameters.stages import Odometry, Site
from weldcrawler.sim.truth import GroundTruth
from weldcrawler.sim.wall import Wall, distance_to_segments
from weldcrawler.sim.world import Seam, World

SETTLE_DISTANCE = 0.2  # m of travel before the tracking error counts
STOP_TOLERANCE = 0.03  # m from where a completed run should stop
MAX_BRIDGED_GAP = 0.1  # m; a longer gap in a bead leaves two ends


def _travel(truth: GroundTruth) -> FloatArray:
    """Returns the distance driven up to each row."""
    return np.r_[0, np.abs(np.diff(truth.places)).cumsum()][: len(truth.places)]


def _distances_to_seam(wall: Wall, seam: Seam, places: Points) -> FloatArray:
    vertices, along = seam.vertices(wall)
    # No segment may be long enough to reach round a shell.
    vertices = np.interp(np.union1d(along, np.arange(0, along[-1], 0.5)), along, vertices)
    segments = np.diff(vertices) + 1e-12
    distances: list[FloatArray] = [np.zeros(0)]
    for chunk in np.array_split(places, 1 + len(places) * len(segments) // 10**6):
        offsets = wall.shortest_offset(chunk[:, None] - vertices[:-1])
        distances.append(distance_to_segments(offsets, segments))
    return np.concatenate(distances)


def _followed_seam(world: World, truth: GroundTruth) -> Seam:
    """Returns the seam that the robot set off along. Straying onto another counts as error."""
    places = truth.places[_travel(truth) <= 2 * SETTLE_DISTANCE][::5]
    return min(world.seams, key=lambda seam: _distances_to_seam(world.wall, seam, places).mean())


def tracking_errors(world: World, truth: GroundTruth) -> tuple[FloatArray, FloatArray]:
    """Returns the distance driven and the tracking error, in m, at each row after settling."""
    travel = _travel(truth)
    settled = travel >= SETTLE_DISTANCE
    if not world.seams or not settled.any():
        return np.zeros(0), np.zeros(0)
    seam = _followed_seam(world, truth)
    return travel[settled], _distances_to_seam(world.wall, seam, truth.places[settled])


def tracking_figures(world: World, truth: GroundTruth) -> dict[str, Any]:
    """Returns result.json's distance, mean speed and lateral error."""
    travel = _travel(truth)
    distance = float(travel[-1]) if len(travel) else 0.0
    # The first and last millimetre are left out, and with them the time spent standing.
    moving_times = truth.times[(travel > 0.001) & (travel < distance - 0.001)]
    speed = (distance - 0.002) / np.ptp(moving_times) if len(moving_times) > 1 else 0.0
    _, errors = tracking_errors(world, truth)
    errors_mm = errors * 1000
    lateral_error: dict[str, float | None] = {"rms": None, "max": None}
    if len(errors_mm):
        lateral_error["rms"] = round(float(np.mean(errors_mm**2) ** 0.5), 3)
        lateral_error["max"] = round(float(errors_mm.max()), 3)
    return {
        "distance_m": round(distance, 4),
        "mean_speed_m_s": round(speed, 4),
        "lateral_error_mm": lateral_error,
    }


def _bead_ends(wall: Wall, seam: Seam, closed: bool) -> list[float]:
    """Returns the distances along a seam at which a run may rightly stop."""
    long_gaps = [(low, high) for low, high in seam.gaps if high - low > MAX_BRIDGED_GAP - 0.02]
    ends = [end for gap in long_gaps for end in gap]
    if not closed:
        stretches = list(seam.stretches(wall)) or [(0, seam.length(wall))]
        first_start, _ = stretches[0]
        _, last_end = stretches[-1]
        ends += [first_start, last_end]
    return ends


def why_incomplete(world: World, site: Site, odometry: Odometry, truth: GroundTruth) -> str:
    """Returns why a run that the robot calls completed is not, or "" if it is."""
    if not world.seams or len(truth.places) == 0:
        return "there is no seam"
    wall = world.wall
    seam = _followed_seam(world, truth)
    stop = truth.places[-1]
    off_seam = _distances_to_seam(wall, seam, np.array([stop]))[0]
    if off_seam > STOP_TOLERANCE:
        return f"it stopped {off_seam * 1000:.0f} mm from the seam"

    # The work area's edge is known only by odometry, whose error grows with the distance.
    distance = _travel(truth)[-1]
    edge_tolerance = STOP_TOLERANCE + 0.03 * distance
    fence_inset = drift_rate(odometry) * distance
    if -edge_tolerance <= site.distance_inside(stop) <= edge_tolerance + fence_inset:
        return ""

    vertices, _ = seam.vertices(wall)
    length = seam.length(wall)
    closed = abs(wall.shortest_offset(vertices[-1] - vertices[0])) < STOP_TOLERANCE
    if closed and distance >= length - STOP_TOLERANCE:
        return ""
    ends = _bead_ends(wall, seam, closed)
    if not ends:
        return f"it drove {distance:.2f} m of a {length:.2f} m lap"
    to_end = np.abs(wall.shortest_offset(seam.at(wall, np.array(ends)) - stop)).min()
    if to_end > STOP_TOLERANCE:
        return f"it stopped {to_end * 1000:.0f} mm from the nearest end"
    return ""
