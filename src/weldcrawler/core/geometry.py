"""Poses and velocities in the wall's plane.

A place or a planar velocity is a complex number: x + iy in the robot's frame, u + iv on the wall.
"""

from __future__ import annotations

import cmath
import math
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from weldcrawler.core.arrays import Points

STANDING = 0.01  # m/s under which the robot is at rest: a held wheel still flickers by a count


class Pose(NamedTuple):
    place: complex
    heading: float

    def on_wall(self, places: Points) -> Points:
        """Where places in the frame of a robot at this pose are."""
        return self.place + places * cmath.rect(1, self.heading)


class Twist(NamedTuple):
    linear: complex = 0j  # forward + i left
    turn: float = 0.0

    def scaled(self, factor: float) -> Twist:
        return Twist(self.linear * factor, self.turn * factor)

    def speed(self, lever: float) -> float:
        """With the turn counted as the speed that it gives a point `lever` from the middle."""
        return math.hypot(self.linear.real, self.linear.imag, self.turn * lever)

    def along(self, other: Twist, lever: float) -> float:
        """The part of that speed that is in the direction of another twist."""
        product = (self.linear * other.linear.conjugate()).real + self.turn * other.turn * lever**2
        return product / (other.speed(lever) or 1)


def advance(pose: Pose, twist: Twist, seconds: float) -> Pose:
    """Where a steady twist leads: along an arc."""
    half = twist.turn * seconds / 2
    chord = twist.linear * seconds * (cmath.sin(half) / half if half else 1)
    return Pose(pose.place + chord * cmath.rect(1, pose.heading + half), pose.heading + 2 * half)
