"""The values that stages hand to each other.

Stamps are seconds on whichever clock the stages are given. A place or a planar velocity is a
complex number: x + iy in the robot's frame, u + iv on the wall.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from weldcrawler.arrays import Floats, Image

Outcome = Literal["completed", "seam_lost", "fell", "estop", "fault", "timeout", "interrupted"]
Mode = Literal["disarmed", "armed", "manual", "estop"]


class Pose(NamedTuple):
    place: complex
    heading: float


class Twist(NamedTuple):
    linear: complex = 0j  # forward + i left
    turn: float = 0.0


class Reply(NamedTuple):
    success: bool
    message: str = ""


@dataclass(frozen=True)
class Frame:
    stamp: float
    image: Image


@dataclass(frozen=True)
class Lens:
    size: tuple[int, int]
    matrix: Floats
    distortion: Floats


@dataclass(frozen=True)
class SeamView:
    """What one frame shows, in its pixels."""

    stamp: float
    size: tuple[int, int]
    found: bool
    confidence: float
    frozen: bool  # the same picture as the frame before, under a new stamp
    centerline: Floats
    chords: Floats


@dataclass(frozen=True)
class SeamMask:
    stamp: float
    size: tuple[int, int]
    draw: Callable[[], Image]  # called only if somebody is looking


@dataclass(frozen=True)
class SeamPath:
    stamp: float
    places: Floats


@dataclass(frozen=True)
class WheelAngles:
    stamp: float
    angles: Floats


@dataclass(frozen=True)
class Inertial:
    stamp: float
    turn_rate: float
    force: complex  # the accelerometer's reading in the wall's plane; at rest it points up


@dataclass(frozen=True)
class Motion:
    stamp: float
    pose: Pose
    twist: Twist


@dataclass(frozen=True)
class Command:
    """Stamped with the time of what it is based on: for the follower, the frame's capture."""

    stamp: float
    twist: Twist


@dataclass(frozen=True)
class GateState:
    stamp: float
    mode: Mode
    reason: str  # why it is braking; empty while a command passes


@dataclass(frozen=True)
class Progress:
    """Of a run. The last one has an outcome."""

    distance: float
    outcome: Outcome | None = None
    reason: str = ""
