"""The values that stages hand to each other.

Stamps are seconds on whichever clock the stages are given. A place or a planar velocity is a
complex number: x + iy in the robot's frame, u + iv on the wall.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from weldcrawler.core.area import Area
from weldcrawler.core.arrays import Floats, Image
from weldcrawler.core.endings import Ending
from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.core.states import BrakeCause, FenceStatus, Hazard, Mode, Outcome, Phase, RunKind


class Reply(NamedTuple):
    success: bool
    message: str = ""


@dataclass(frozen=True)
class Frame:
    stamp: float
    image: Image


@dataclass(frozen=True)
class Jpeg:
    stamp: float
    data: bytes


@dataclass(frozen=True)
class CameraInfo:
    size: tuple[int, int]
    matrix: Floats
    distortion: Floats
    stamp: float = 0.0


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
class WheelState:
    stamp: float
    angles: Floats


@dataclass(frozen=True)
class ImuReading:
    stamp: float
    turn_rate: float
    force: complex  # the accelerometer's reading in the wall's plane; at rest it points up


@dataclass(frozen=True)
class MotionEstimate:
    stamp: float
    pose: Pose
    twist: Twist
    uncertainty: float = 0.0  # metres that the place may be off by
    slip: float = 0.0  # rad/s by which the wheels and the gyro disagree

    def rewound(self, before: MotionEstimate | None) -> bool:
        """Whether the odometry began anew in between, by `set_start` or a restart."""
        return before is not None and self.uncertainty < before.uncertainty - 1e-6


@dataclass(frozen=True)
class SlipEstimate:
    """What the camera adds to the wheels' count. Both figures are sums since it started."""

    stamp: float
    offset: complex  # metres that the robot has moved and the odometry has not
    checked: float  # metres of driving that the camera could check


@dataclass(frozen=True)
class MapCorrection:
    """Where the odometry's frame lies on the map."""

    stamp: float
    offset: complex = 0j
    uncertainty: float = 0.0
    basis: float = 0.0  # the odometry's own uncertainty at the time

    def applied(self, motion: MotionEstimate) -> MotionEstimate:
        """In the map frame. A fix is trusted less and less as the robot drives on."""
        grown = max(motion.uncertainty - self.basis, 0)
        pose = Pose(motion.pose.place + self.offset, motion.pose.heading)
        return replace(motion, pose=pose, uncertainty=self.uncertainty + grown)


@dataclass(frozen=True)
class StartPoint:
    """The operator has put the robot at the start, and the gate has accepted that."""

    stamp: float
    place: complex


@dataclass(frozen=True)
class Placement:
    """A resumed survey's word on whether the robot's place on the map is known."""

    stamp: float
    known: bool
    fix: MapCorrection


@dataclass(frozen=True)
class WorkArea:
    """An area that the gate is to narrow its fence to."""

    stamp: float
    area: Area


@dataclass(frozen=True)
class FenceState:
    stamp: float
    status: FenceStatus
    area: Area
    outline: float  # m by which a part of the robot can reach past the area


@dataclass(frozen=True)
class Gravity:
    stamp: float
    down: complex  # m/s² in the robot's plane


@dataclass(frozen=True)
class PullReading:
    """Of all magnets, as the sensor reads it."""

    stamp: float
    newtons: float


@dataclass(frozen=True)
class Adhesion:
    stamp: float
    valid: bool
    pull: float
    needed: float
    margin: float  # pull / needed: at 1 the robot may start to slide or tip
    trend: float  # of the margin, per second
    reach: float  # metres in which the margin could fall to 1
    delay: float  # seconds by which all this lags the wall


@dataclass(frozen=True)
class BatteryVoltage:
    stamp: float
    volts: float


@dataclass(frozen=True)
class PanTiltState:
    """The pan-tilt's angles from its rest: to the left and down."""

    stamp: float
    pan: float = 0.0
    tilt: float = 0.0
    rates: tuple[float, ...] = ()


@dataclass(frozen=True)
class CameraMount:
    """The camera's optical frame in the robot's."""

    stamp: float
    place: Floats
    axes: Floats


@dataclass(frozen=True)
class DriveState:
    stamp: float
    button: bool = False  # the e-stop is pressed, or its wire is cut
    fault: str = ""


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
    hazard: Hazard = Hazard.NONE
    cause: BrakeCause | None = None  # what `reason` says, unless that is a hazard


@dataclass(frozen=True)
class LogMessage:
    """A line for the log."""

    text: str


class Health(NamedTuple):
    level: Literal["ok", "warn", "error"]
    text: str


@dataclass(frozen=True)
class RunProgress:
    """How far a run has come. The last one has an ending."""

    distance: float
    ending: Ending | None = None

    @property
    def outcome(self) -> Outcome | None:
        return self.ending.outcome if self.ending else None

    @property
    def reason(self) -> str:
        return self.ending.reason if self.ending else ""


@dataclass(frozen=True)
class RunState:
    """Told twice a second while a run lasts, and on each change."""

    stamp: float
    run: str = ""  # its folder: a name under `record.folder`, or a whole path
    kind: RunKind = RunKind.NONE
    phase: Phase = Phase.ENDED
    distance: float = 0.0
    outcome: Outcome | None = None
    reason: str = ""
    job: str = "{}"
    speed: float = 0.0  # the goal's


@dataclass(frozen=True)
class RecordState:
    stamp: float
    run: str = ""  # that is being recorded
    trouble: str = ""  # why nothing can be
    inspected: float = 0.0  # the stamp of the newest frame that the surface inspector has judged
    blurred: bool = False  # and that frame was too blurred to count


@dataclass(frozen=True)
class InspectionResult:
    """What an inspector made of the frame with this stamp, as `crawler inspect --json` has it."""

    stamp: float
    kind: str
    size: tuple[int, int]
    verdict: str
    reason: str
    indications: list[dict[str, Any]]
    details: dict[str, Any]
