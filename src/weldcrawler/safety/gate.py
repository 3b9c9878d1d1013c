"""The one place that every velocity passes. It has no I/O: events and the time come in."""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterator

from weldcrawler import parameters
from weldcrawler.signals import Command, GateState, Mode, Reply, Twist

CLOCK_SKEW = 0.1  # s that a sender's clock may be ahead of ours
REPORT_EVERY = 0.5


def objection(command: Command, now: float, timeout: float) -> str:
    """Why a command must not be obeyed; empty if it may."""
    if not (cmath.isfinite(command.twist.linear) and math.isfinite(command.twist.turn)):
        return "the command is not a number"
    if command.stamp > now + CLOCK_SKEW:
        return "the command is stamped in the future"
    return "" if now - command.stamp <= timeout else "no fresh command"


def limited(twist: Twist, limits: parameters.Gate) -> Twist:
    """Scaled down as a whole, so that the robot keeps to the same curve."""
    speed = math.hypot(twist.linear.real, twist.linear.imag)
    excess = max(1, speed / limits.max_speed, abs(twist.turn) / limits.max_turn_rate)
    return Twist(twist.linear / excess, twist.turn / excess)


class Gate:
    """Starts disarmed. The operator overrides the follower, and an e-stop holds until `reset`."""

    def __init__(self, limits: parameters.Gate) -> None:
        self._limits = limits
        self._armed = self._stopped = False
        self._passing: Command | None = None
        self._by_operator = False
        self._reported = GateState(-math.inf, "disarmed", "")

    def on_operator(self, command: Command, now: float) -> Iterator[Command | GateState]:
        self._by_operator = True
        return self._decide(command, now)

    def on_follower(self, command: Command, now: float) -> Iterator[Command | GateState]:
        if self._mode(now) != "manual":
            self._by_operator = False
            yield from self._decide(command, now)

    def on_tick(self, now: float) -> Iterator[Command | GateState]:
        if not (reason := self._objection(self._passing, now)):
            return
        self._passing = None
        yield Command(now, Twist())
        yield from self._report(reason, now)

    def arm(self, armed: bool) -> Reply:
        if armed and self._stopped:
            return Reply(False, "the e-stop is latched; call reset first")
        self._armed = armed
        return Reply(True, "armed" if armed else "disarmed")

    def estop(self) -> Reply:
        self._armed, self._stopped = False, True
        return Reply(True, "stopped until reset")

    def reset(self) -> Reply:
        self._armed = self._stopped = False
        return Reply(True, "disarmed")

    def _mode(self, now: float) -> Mode:
        if not self._armed:
            return "estop" if self._stopped else "disarmed"
        return (
            "manual" if self._by_operator and not self._objection(self._passing, now) else "armed"
        )

    def _objection(self, command: Command | None, now: float) -> str:
        if not self._armed:
            return "e-stop" if self._stopped else "disarmed"
        return objection(command, now, self._limits.timeout) if command else "no fresh command"

    def _decide(self, command: Command, now: float) -> Iterator[Command | GateState]:
        reason = self._objection(command, now)
        self._passing = None if reason else command
        yield Command(command.stamp, Twist() if reason else limited(command.twist, self._limits))
        yield from self._report(reason, now)

    def _report(self, reason: str, now: float) -> Iterator[GateState]:
        state, last = GateState(now, self._mode(now), reason), self._reported
        if (state.mode, reason) != (last.mode, last.reason) or abs(
            now - last.stamp
        ) >= REPORT_EVERY:
            self._reported = state
            yield state
