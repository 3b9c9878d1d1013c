"""What a command must pass, and the limits that trim it. Each is a plain function."""

from __future__ import annotations

import cmath
import math

from weldcrawler.core.geometry import Twist
from weldcrawler.core.signals import Command
from weldcrawler.core.states import BrakeCause
from weldcrawler.settings.parameters import stages

CLOCK_SKEW = 0.1  # s that a sender's clock may be ahead of ours
SILENCE = 0.14  # s after which a program that should be sending is taken for dead
REACTION = 0.05  # s from a reading's arrival until the wheels answer
# How many times faster than driving ahead these can take the magnets over an edge.
STRAFING = 2.0  # all modules cross it at once
TURNING = 0.5  # for a turn's speed at the wheels' lever
HALL_STRAFING = 0.03  # m/s. Hall sensors on the centreline feel an edge at the side very late.


def objection(command: Command, now: float, timeout: float) -> BrakeCause | None:
    """Why a command must not be obeyed; None if it may."""
    if not (cmath.isfinite(command.twist.linear) and math.isfinite(command.twist.turn)):
        return BrakeCause.NOT_A_NUMBER
    if command.stamp > now + CLOCK_SKEW:
        return BrakeCause.FUTURE_COMMAND
    return None if now - command.stamp <= timeout else BrakeCause.NO_COMMAND


def limited(twist: Twist, limits: stages.Gate) -> Twist:
    """Scaled down as a whole, so that the robot keeps to the same curve."""
    speed = math.hypot(twist.linear.real, twist.linear.imag)
    excess = max(1, speed / limits.max_speed, abs(twist.turn) / limits.max_turn_rate)
    return Twist(twist.linear / excess, twist.turn / excess)


def slowed(twist: Twist, speed: float, lever: float) -> Twist:
    return twist if (actual := twist.speed(lever)) <= speed else twist.scaled(speed / actual)


def ramped(twist: Twist, last: Twist, step: float, lever: float) -> Twist:
    """At most `step` from the last one. Slowing down is never held back."""
    kept = slowed(last, max(twist.along(last, lever), 0), lever)
    change = slowed(Twist(twist.linear - kept.linear, twist.turn - kept.turn), step, lever)
    return Twist(kept.linear + change.linear, kept.turn + change.turn)


def stopping_speed(room: float, delay: float, braking: float) -> float:
    """The most at which driving on for `delay` and then braking fits into `room`."""
    return math.sqrt((braking * delay) ** 2 + 2 * braking * max(room, 0)) - braking * delay


def edge_speed(twist: Twist, lever: float) -> float:
    """The speed straight ahead that could lose pull to a sharp edge as fast as this twist."""
    ahead, sideways = abs(twist.linear.real), abs(twist.linear.imag)
    return ahead + STRAFING * sideways + TURNING * lever * abs(twist.turn)


def within_grip(twist: Twist, reach: float, delay: float, braking: float, lever: float) -> Twist:
    """Slow enough to stop before an edge, `reach` metres straight ahead, has taken the grip."""
    most, speed = stopping_speed(reach, delay, braking), edge_speed(twist, lever)
    return twist if speed <= most else twist.scaled(most / speed)


def strafing_limited(twist: Twist, speed: float) -> Twist:
    sideways = abs(twist.linear.imag)
    return twist if sideways <= speed else twist.scaled(speed / sideways)
