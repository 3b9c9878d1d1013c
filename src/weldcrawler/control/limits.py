"""The checks that a velocity command must pass, and the limits on its speed and acceleration.

`lever` is the distance from the robot's middle at which a turn rate is counted as a speed.
"""

from __future__ import annotations

import cmath
import math

from weldcrawler.core.geometry import Twist
from weldcrawler.core.signals import Command
from weldcrawler.core.states import BrakeCause
from weldcrawler.settings.parameters import stages

MAX_CLOCK_SKEW = 0.1  # s that a sender's clock may be ahead of ours
WATCHDOG_TIMEOUT = 0.14  # s after which a program that should be sending is taken for dead
REACTION_TIME = 0.05  # s from a reading's arrival until the wheels answer


def brake_cause(command: Command, now: float, timeout: float) -> BrakeCause | None:
    """Why a command must not be obeyed, or None if it is valid and fresh."""
    if not (cmath.isfinite(command.twist.linear) and math.isfinite(command.twist.turn)):
        return BrakeCause.NOT_A_NUMBER
    if command.stamp > now + MAX_CLOCK_SKEW:
        return BrakeCause.FUTURE_COMMAND
    return None if now - command.stamp <= timeout else BrakeCause.NO_COMMAND


def limit_velocity(twist: Twist, limits: stages.Gate) -> Twist:
    """The twist within the gate's top speed and turn rate.

    It is scaled down as a whole, so that the robot keeps to the same curve.
    """
    speed = math.hypot(twist.linear.real, twist.linear.imag)
    excess = max(1, speed / limits.max_speed, abs(twist.turn) / limits.max_turn_rate)
    return Twist(twist.linear / excess, twist.turn / excess)


def limit_speed(twist: Twist, max_speed: float, lever: float) -> Twist:
    """The twist, scaled down to `max_speed` if it is faster."""
    speed = twist.speed(lever)
    return twist if speed <= max_speed else twist.scaled(max_speed / speed)


def limit_acceleration(twist: Twist, last: Twist, max_change: float, lever: float) -> Twist:
    """The twist, or as near to it as `max_change` m/s from the last one allows.

    Slowing down is never held back.
    """
    kept = limit_speed(last, max(twist.along(last, lever), 0), lever)
    change = limit_speed(
        Twist(twist.linear - kept.linear, twist.turn - kept.turn), max_change, lever
    )
    return Twist(kept.linear + change.linear, kept.turn + change.turn)


def stopping_speed(distance: float, delay: float, deceleration: float) -> float:
    """The highest speed from which the robot stops within `distance`, braking after `delay`."""
    lag = deceleration * delay
    return math.sqrt(lag**2 + 2 * deceleration * max(distance, 0)) - lag
