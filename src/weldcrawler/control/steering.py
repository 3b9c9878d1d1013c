"""The control law: strafe to keep the midpoint on the path, turn to keep the camera on it."""

from __future__ import annotations

import cmath
import math

from weldcrawler.control.path import SPACING, FusedPath
from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.settings.parameters import stages

MAX_STRAFE = 0.08  # m/s


def _aim(path: FusedPath, index: float, look: float) -> tuple[float, float]:
    """The heading that puts the camera's aim on the path, and its change per metre driven."""
    (here, tangent), (there, tangent_there) = path.at(index), path.at(index + look / SPACING)
    return cmath.phase(there - here), ((tangent_there - tangent) / (there - here)).imag


def safe_speed(
    path: FusedPath, index: float, remaining: float, look: float, settings: stages.Follower
) -> float:
    """The most that the bend ahead and the distance left to stop in allow."""
    bend = abs(_aim(path, index, look)[1])
    braking = math.sqrt(2 * settings.acceleration * max(remaining, 0))
    return min(settings.turn_rate / max(bend, 1e-6), braking, 8 * max(remaining, 0) + 0.01)


def steer(
    path: FusedPath, pose: Pose, speed: float, look: float, period: float, settings: stages.Follower
) -> Twist:
    """The twist to hold for `period` seconds, from `pose`."""
    index, left = path.locate(pose.place)
    tangent = path.at(index + speed * period / 2 / SPACING)[1]
    strafe = min(max(-settings.lateral_gain * left, -MAX_STRAFE), MAX_STRAFE) + path.slip * speed
    heading, bend = _aim(path, index, look)
    turn = bend * speed + settings.heading_gain * math.remainder(heading - pose.heading, math.tau)
    turn = min(max(turn, -settings.turn_rate), settings.turn_rate)
    return Twist(
        complex(speed, strafe) * tangent / cmath.rect(1, pose.heading + turn * period / 2), turn
    )
