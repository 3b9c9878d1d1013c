"""The values that stages hand to each other. Most have a ROS message: see `messages/`.

Stamps are seconds on whichever clock the stages are given. Lengths are metres. A place or a planar
velocity is a complex number: x + iy in the robot's frame, u + iv on the wall.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from weldcrawler.core.area import Area
from weldcrawler.core.endings import Ending
from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.core.states import BrakeCause, FenceStatus, Hazard, Mode, Outcome, Phase, RunKind

if TYPE_CHECKING:
    from weldcrawler.core.arrays import FloatArray, ImageBGR, ImageGrey, Polyline, RawImage


@dataclass(frozen=True)
class Frame:
    """A camera frame, stamped at its capture."""

    stamp: float
    image: ImageBGR


@dataclass(frozen=True)
class DetailFrame:
    """A frame at the camera's full resolution, for weld strips. Only a few are taken."""

    stamp: float
    image: ImageBGR


@dataclass(frozen=True)
class Jpeg:
    """A compressed frame: the bytes of an image file, usually JPEG."""

    stamp: float
    data: bytes


@dataclass(frozen=True)
class RawFrame:
    """A sensor's image at its full bit depth, for an inspector."""

    stamp: float
    image: RawImage
    encoding: str  # as in sensor_msgs/Image


@dataclass(frozen=True)
class PointCloud:
    """A depth sensor's points, as N x 3 metres in the named TF frame."""

    stamp: float
    points: FloatArray
    frame: str


@dataclass(frozen=True)
class CameraInfo:
    """The camera's calibration: its image size, 3 x 3 matrix and distortion coefficients."""

    size: tuple[int, int]
    matrix: FloatArray
    distortion: FloatArray
    stamp: float = 0.0


@dataclass(frozen=True)
class DepthCameraInfo:
    """A depth camera's image size and pinhole model. Its images have no distortion."""

    stamp: float
    size: tuple[int, int]
    intrinsics: tuple[float, ...]  # fx, fy, cx, cy; fx is 0 if it is not calibrated


@dataclass(frozen=True)
class SeamView:
    """The seam in one frame, in that frame's pixels."""

    stamp: float
    size: tuple[int, int]
    found: bool
    confidence: float
    frozen: bool  # the same picture as the frame before, under a new stamp
    centerline: FloatArray  # N x 2
    chords: FloatArray  # N x 2 x 2: lines that cross a bead from edge to edge


@dataclass(frozen=True)
class SeamMask:
    """A mask of all beads in one frame. It is drawn only if something subscribes."""

    stamp: float
    size: tuple[int, int]
    draw: Callable[[], ImageGrey]


@dataclass(frozen=True)
class SeamPath:
    """The path that the robot follows, in the odometry's frame."""

    stamp: float
    places: Polyline


@dataclass(frozen=True)
class WheelState:
    """The four wheels' encoder readings."""

    stamp: float
    angles: FloatArray  # rad
    speeds: FloatArray | None = None  # rad/s; another program's message may leave them out


@dataclass(frozen=True)
class ImuReading:
    """The gyro's and the accelerometer's readings in the wall's plane."""

    stamp: float
    turn_rate: float
    force: complex  # m/s²; at rest it points up


@dataclass(frozen=True)
class MotionEstimate:
    """The robot's pose and velocity, by odometry."""

    stamp: float
    pose: Pose
    twist: Twist
    uncertainty: float = 0.0  # m that the place may be off by
    slip: float = 0.0  # rad/s by which the wheels and the gyro disagree

    def was_reset_since(self, before: MotionEstimate | None) -> bool:
        """Whether the odometry began anew in between, by `set_start` or a restart."""
        return before is not None and self.uncertainty < before.uncertainty - 1e-6


@dataclass(frozen=True)
class SlipEstimate:
    """Wheel slip, as the camera measures it. Both figures are sums since its stage started."""

    stamp: float
    offset: complex  # m that the robot has moved and the odometry has not
    checked: float  # m of driving that the camera could check


@dataclass(frozen=True)
class MapCorrection:
    """The offset from the odometry's frame to the map frame."""

    stamp: float
    offset: complex = 0j
    uncertainty: float = 0.0
    basis: float = 0.0  # the odometry's own uncertainty at the time

    def applied(self, motion: MotionEstimate) -> MotionEstimate:
        """The motion in the map frame. Its uncertainty grows as the robot drives on."""
        grown = max(motion.uncertainty - self.basis, 0)
        pose = Pose(motion.pose.place + self.offset, motion.pose.heading)
        uncertainty = self.uncertainty + grown
        return MotionEstimate(motion.stamp, pose, motion.twist, uncertainty, motion.slip)


@dataclass(frozen=True)
class MapAdjustment:
    """The mission's finding that the robot is `shift` away from where the map had it."""

    stamp: float
    shift: complex
    uncertainty: float  # m that its place may be off by afterwards


@dataclass(frozen=True)
class MapTransform:
    """The map correction's offset, for TF."""

    stamp: float
    offset: complex


@dataclass(frozen=True)
class StartPoint:
    """The operator has put the robot at the start, and the gate has accepted that."""

    stamp: float
    place: complex


@dataclass(frozen=True)
class Placement:
    """Whether a resumed survey has found the robot's place on the map."""

    stamp: float
    known: bool
    fix: MapCorrection


@dataclass(frozen=True)
class WorkArea:
    """An area that the gate must narrow its fence to."""

    stamp: float
    area: Area


@dataclass(frozen=True)
class FenceState:
    """The area that the gate holds the robot's midpoint in."""

    stamp: float
    status: FenceStatus
    area: Area
    outline: float  # m by which a part of the robot can reach past the area


@dataclass(frozen=True)
class Gravity:
    """Gravity in the robot's plane."""

    stamp: float
    down: complex  # m/s²


@dataclass(frozen=True)
class PullReading:
    """The pull of all magnets, as the adhesion sensor reads it."""

    stamp: float
    newtons: float


@dataclass(frozen=True)
class Adhesion:
    """How well the magnets hold, and how fast that is changing."""

    stamp: float
    valid: bool
    pull: float  # N
    needed: float  # N
    margin: float  # pull / needed: at 1 the robot may start to slide or tip
    trend: float  # of the margin, per second
    reach: float  # m in which the margin could fall to 1
    delay: float  # s by which all this lags the wall


@dataclass(frozen=True)
class BatteryVoltage:
    """The battery's voltage."""

    stamp: float
    volts: float


@dataclass(frozen=True)
class PanTiltState:
    """The pan-tilt's angles from its rest position: to the left and down."""

    stamp: float
    pan: float = 0.0
    tilt: float = 0.0
    rates: tuple[float, ...] = ()  # rad/s


@dataclass(frozen=True)
class CameraMount:
    """The pose of the camera's optical frame in the robot's frame."""

    stamp: float
    place: FloatArray
    axes: FloatArray


@dataclass(frozen=True)
class DriveState:
    """The drive's e-stop button, and any fault of its wheels."""

    stamp: float
    button: bool = False  # the e-stop is pressed, or its wire is cut
    fault: str = ""


@dataclass(frozen=True)
class Command:
    """A velocity command. The mission's has the stamp of the frame that it is based on."""

    stamp: float
    twist: Twist


@dataclass(frozen=True)
class GateState:
    """The gate's mode, and why it is braking."""

    stamp: float
    mode: Mode
    reason: str  # for people; empty while a command passes
    hazard: Hazard = Hazard.NONE
    cause: BrakeCause | None = None  # what `reason` says, unless that is a hazard


@dataclass(frozen=True)
class RunState:
    """What a run is doing. It is published twice a second, and on each change."""

    stamp: float
    run: str = ""  # its folder: a name under `record.folder`, or a whole path
    kind: RunKind = RunKind.NONE
    phase: Phase = Phase.ENDED
    distance: float = 0.0
    outcome: Outcome | None = None
    reason: str = ""
    job: str = "{}"  # as JSON
    speed: float = 0.0  # the goal's


@dataclass(frozen=True)
class RecordState:
    """Which run is being recorded, and how far the surface inspector has come in it."""

    stamp: float
    run: str = ""
    trouble: str = ""  # why nothing can be recorded
    inspected: float = 0.0  # the stamp of the newest frame that the surface inspector has judged
    blurred: bool = False  # that frame was too blurred to count


@dataclass(frozen=True)
class InspectionResult:
    """An inspector's result for the capture with this stamp, as in `crawler inspect --json`."""

    stamp: float
    kind: str
    size: tuple[int, int]  # of the image; 0 if it could not be read
    verdict: str
    reason: str
    indications: list[dict[str, Any]] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def is_unread_frame(self) -> bool:
        """Whether the surface inspector could not read the camera's frame."""
        return self.kind == "surface" and min(self.size) <= 0


@dataclass(frozen=True)
class InspectionPicture:
    """A capture with its result drawn on it. It is drawn only if something subscribes."""

    stamp: float
    draw: Callable[[], ImageBGR]


# What follows has no topic: whatever runs the stages takes it.


class Reply(NamedTuple):
    """A stage's answer to a service call or a goal."""

    success: bool
    message: str = ""


class Health(NamedTuple):
    """A stage's or a driver's line in /diagnostics."""

    level: Literal["ok", "warn", "error"]
    text: str


@dataclass(frozen=True)
class LogMessage:
    """A line for the log."""

    text: str
    is_error: bool = False


@dataclass(frozen=True)
class RunProgress:
    """How far a run has come, for its action's feedback. The last one has an ending."""

    distance: float
    ending: Ending | None = None

    @property
    def outcome(self) -> Outcome | None:
        return self.ending.outcome if self.ending else None

    @property
    def reason(self) -> str:
        return self.ending.reason if self.ending else ""
