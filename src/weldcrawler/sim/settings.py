"""The options of one simulated run, and the sensor faults that it can inject."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass, field
from enum import StrEnum, auto

from weldcrawler.sim.endings import SimEndCause, SimEnding


class Engine(StrEnum):
    """The simulator that runs the robot."""

    GAZEBO = auto()
    LOOPBACK = auto()


class Fault(StrEnum):
    """A sensor failure that a run can inject."""

    CAMERA_FREEZE = auto()
    CAMERA_DROP = auto()
    CAMERA_DARK = auto()
    ADHESION_FREEZE = auto()
    ADHESION_DROP = auto()

    def is_active(self, faults: dict[str, float], now: float) -> bool:
        """Returns whether this fault has begun. `faults` gives each one's start time."""
        return now >= faults.get(self, math.inf)


@dataclass(frozen=True)
class SimSettings:
    """The options that `crawler sim` was given, as settings.json stores them."""

    seed: int = 0
    payload: float = 0.0  # kg
    faults: dict[str, float] = field(default_factory=dict)  # each `Fault`'s start, in s
    realtime: bool = False
    gui: bool = False
    manual: bool = False  # arm the robot, and leave the driving to `cmd_vel`
    scanner: bool = False
    timeout: float = 600.0  # simulated seconds
    owner: int = field(default_factory=os.getpid)  # the run ends if this process does
    engine: Engine = Engine.GAZEBO
    survey: bool = False
    inspect: bool = False  # the surface inspector runs
    viewers: tuple[str, ...] = ()  # nodes: console, markers

    @property
    def timed_out(self) -> SimEnding:
        """The ending of a run that reaches its timeout."""
        return SimEndCause.TIMEOUT.ending(seconds=self.timeout)
