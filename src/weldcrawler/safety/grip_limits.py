"""Speed limits that let the robot stop before an edge in the steel takes its grip.

An edge is a sharp border of steel that the magnets do not hold on, such as a stainless insert.
"""

from __future__ import annotations

from weldcrawler.control.limits import stopping_speed
from weldcrawler.core.geometry import Twist

# How many times faster than driving ahead each motion can take the magnets over an edge.
STRAFING_FACTOR = 2.0  # all modules cross it at once
TURNING_FACTOR = 0.5  # for a turn's speed at the wheels' lever

MAX_HALL_STRAFE = 0.03  # m/s. Hall sensors on the centreline feel an edge at the side very late.


def edge_speed(twist: Twist, lever: float) -> float:
    """The speed straight ahead that could lose pull to an edge as fast as this twist."""
    ahead = abs(twist.linear.real)
    sideways = abs(twist.linear.imag)
    return ahead + STRAFING_FACTOR * sideways + TURNING_FACTOR * lever * abs(twist.turn)


def limit_to_grip(
    twist: Twist, reach: float, delay: float, deceleration: float, lever: float
) -> Twist:
    """The twist, slowed so that the robot can stop within `reach` metres of `edge_speed`."""
    max_speed = stopping_speed(reach, delay, deceleration)
    speed = edge_speed(twist, lever)
    return twist if speed <= max_speed else twist.scaled(max_speed / speed)


def limit_strafing(twist: Twist, max_speed: float) -> Twist:
    """The twist, scaled down until its sideways part is at most `max_speed`."""
    sideways = abs(twist.linear.imag)
    return twist if sideways <= max_speed else twist.scaled(max_speed / sideways)
