"""The control law: strafe to keep the midpoint on the path, turn to keep the camera on it.

`lookahead` is the distance from the robot's midpoint to the middle of the camera's view, and
`index` is the robot's place along the path, as a fractional knot number.
"""

from __future__ import annotations

import cmath
import math

from weldcrawler.control.path import KNOT_SPACING, FusedPath
from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.settings.parameters import stages

MAX_STRAFE = 0.08  # m/s
APPROACH_GAIN = 8  # m/s for each metre that is left before a stop
ARRIVAL_SPEED = 0.01  # m/s that is added to that, so that the robot gets there


def _target_heading(path: FusedPath, index: float, lookahead: float) -> tuple[float, float]:
    """The heading that centres the camera on the path, and its change per metre driven."""
    here, tangent_here = path.at(index)
    there, tangent_there = path.at(index + lookahead / KNOT_SPACING)
    return cmath.phase(there - here), ((tangent_there - tangent_here) / (there - here)).imag


def safe_speed(
    path: FusedPath, index: float, remaining: float, lookahead: float, settings: stages.Follower
) -> float:
    """The highest speed that the curve ahead allows, and a stop in `remaining` metres."""
    _, curvature = _target_heading(path, index, lookahead)
    turning_limit = settings.turn_rate / max(abs(curvature), 1e-6)
    braking_limit = math.sqrt(2 * settings.acceleration * max(remaining, 0))
    approach_limit = APPROACH_GAIN * max(remaining, 0) + ARRIVAL_SPEED
    return min(turning_limit, braking_limit, approach_limit)


def steer(
    path: FusedPath,
    pose: Pose,
    speed: float,
    lookahead: float,
    period: float,
    settings: stages.Follower,
) -> Twist:
    """The twist to hold for `period` seconds from `pose`, to follow the path at `speed`."""
    index, lateral_error = path.locate(pose.place)
    strafe = min(max(-settings.lateral_gain * lateral_error, -MAX_STRAFE), MAX_STRAFE)
    strafe += path.slip * speed
    heading, curvature = _target_heading(path, index, lookahead)
    heading_error = math.remainder(heading - pose.heading, math.tau)
    turn = curvature * speed + settings.heading_gain * heading_error
    turn = min(max(turn, -settings.turn_rate), settings.turn_rate)
    # Both directions are taken half way through the period.
    tangent = path.at(index + speed * period / 2 / KNOT_SPACING).direction
    facing = cmath.rect(1, pose.heading + turn * period / 2)
    return Twist(complex(speed, strafe) * tangent / facing, turn)
