"""Every topic that the stages and drivers use: its signal, its message and its delivery."""

from __future__ import annotations

from enum import StrEnum, auto
from functools import cache
from typing import Any, NamedTuple

from weldcrawler.core import signals
from weldcrawler.core.seam_map import SeamMap
from weldcrawler.core.weld_strip import WeldStrips
from weldcrawler.findings import observations


class Delivery(StrEnum):
    """Which of a topic's messages a subscriber must get."""

    LATEST = auto()  # only the newest counts
    EVERY = auto()  # none is skipped
    STREAM = auto()  # none is skipped, even while the subscriber is busy for seconds
    LATCHED = auto()  # a late subscriber gets the last one


class Topic(NamedTuple):
    signal: Any  # its class, or a tuple of them of which the first is what subscribers get
    message: str  # the ROS type; empty for a topic that never leaves its process
    delivery: Delivery
    help: str


LATEST = Delivery.LATEST
EVERY = Delivery.EVERY
STREAM = Delivery.STREAM
LATCHED = Delivery.LATCHED

RAW_FRAMES = "camera/image_raw"
JPEG_FRAMES = "camera/image_raw/compressed"
DETAIL_FRAMES = "camera/detail/image_raw"
DETAIL_JPEGS = "camera/detail/image_raw/compressed"
STRIPS = "weld/strips"

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED = "sensor_msgs/msg/CompressedImage"
CLOUD = "sensor_msgs/msg/PointCloud2"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
JOINTS = "sensor_msgs/msg/JointState"
TWIST = "geometry_msgs/msg/TwistStamped"

# What the robot senses, decides and finds. A run's bag holds these.
ROBOT_TOPICS = {
    RAW_FRAMES: Topic(signals.Frame, IMAGE, LATEST, "Frames, stamped at capture"),
    JPEG_FRAMES: Topic((signals.Jpeg, signals.Frame), COMPRESSED, LATEST, "The frames as JPEG"),
    "camera/camera_info": Topic(
        signals.CameraInfo, CAMERA_INFO, LATEST, "The camera's calibration"
    ),
    "joint_states": Topic(signals.WheelState, JOINTS, EVERY, "The wheels' angles and speeds"),
    "imu": Topic(
        signals.ImuReading,
        "sensor_msgs/msg/Imu",
        EVERY,
        "Turn rate and gravity in base_link; only x, y and yaw",
    ),
    "seam/centerline": Topic(
        signals.SeamView, "crawler/msg/Centerline", LATEST, "The seam in each frame, in pixels"
    ),
    "seam/mask": Topic(signals.SeamMask, IMAGE, LATEST, "All beads in each frame"),
    "seam/path": Topic(
        signals.SeamPath, "nav_msgs/msg/Path", LATEST, "The fused path on the wall, in metres"
    ),
    "odom": Topic(
        signals.MotionEstimate,
        "nav_msgs/msg/Odometry",
        EVERY,
        "The pose on the unrolled wall: x is u and y is v",
    ),
    "/tf": Topic(
        (signals.MotionEstimate, signals.CameraMount, signals.MapTransform),
        "tf2_msgs/msg/TFMessage",
        EVERY,
        "map to odom, to base_link, and on to camera_optical_frame",
    ),
    "gravity": Topic(
        signals.Gravity, "geometry_msgs/msg/Vector3Stamped", LATEST, "Gravity in the robot's plane"
    ),
    "adhesion/pull": Topic(
        signals.PullReading,
        "geometry_msgs/msg/WrenchStamped",
        EVERY,
        "The adhesion sensor's reading, along -z",
    ),
    "adhesion": Topic(
        signals.Adhesion, "crawler/msg/Adhesion", LATEST, "The grip's margin and trend"
    ),
    "battery": Topic(
        signals.BatteryVoltage, "sensor_msgs/msg/BatteryState", LATEST, "The battery's voltage"
    ),
    "pan_tilt/command": Topic(
        signals.PanTiltState, JOINTS, LATEST, "Angles for pan_joint and tilt_joint"
    ),
    "pan_tilt/state": Topic(signals.PanTiltState, JOINTS, LATCHED, "Where the servos were sent"),
    "drive/state": Topic(
        signals.DriveState, "crawler/msg/DriveState", LATCHED, "The e-stop button, and faults"
    ),
    "cmd_vel": Topic(signals.Command, TWIST, LATEST, "The operator's velocity command"),
    "cmd_vel_auto": Topic(
        signals.Command, TWIST, LATEST, "The mission's command, stamped as its frame"
    ),
    "cmd_vel_safe": Topic(signals.Command, TWIST, LATEST, "The only command that the drive obeys"),
    "gate/state": Topic(
        signals.GateState, "crawler/msg/GateState", LATCHED, "The gate's mode, and why it brakes"
    ),
    "gate/fence": Topic(
        signals.FenceState, "crawler/msg/FenceState", LATCHED, "The area that the gate enforces"
    ),
    "job/area": Topic(
        signals.WorkArea, "crawler/msg/WorkArea", LATCHED, "The area saved on the operator's page"
    ),
    "run/area": Topic(
        signals.WorkArea, "crawler/msg/WorkArea", LATCHED, "The mission's active area"
    ),
    "map/start": Topic(
        signals.StartPoint, "geometry_msgs/msg/PointStamped", LATCHED, "The last `set_start`"
    ),
    "map/placement": Topic(
        signals.Placement,
        "crawler/msg/Placement",
        LATCHED,
        "Whether a resumed survey has found the robot's place",
    ),
    "odom/slip": Topic(
        signals.SlipEstimate,
        "crawler/msg/Slip",
        LATEST,
        "Motion that the camera saw and the wheels did not",
    ),
    "map/fix": Topic(signals.MapCorrection, "crawler/msg/Fix", EVERY, "Where odom lies on the map"),
    "map/seams": Topic(SeamMap, "crawler/msg/SeamMap", LATCHED, "The seams found so far"),
    "run/state": Topic(
        signals.RunState, "crawler/msg/RunState", LATCHED, "What the run is doing, or how it ended"
    ),
    "record/state": Topic(
        signals.RecordState, "crawler/msg/RecordState", LATEST, "Whether the run is being recorded"
    ),
    STRIPS: Topic(
        WeldStrips, "crawler/msg/WeldStrips", EVERY, "Each inspected frame's beads, straightened"
    ),
    "indications": Topic(
        signals.InspectionResult, "crawler/msg/Inspection", EVERY, "Each inspector's results"
    ),
}

# The optional inspectors' own sensors, and their pictures.
INSPECTOR_TOPICS = {
    DETAIL_FRAMES: Topic(
        signals.DetailFrame, IMAGE, LATEST, "A frame at full resolution, for each 35 mm of travel"
    ),
    DETAIL_JPEGS: Topic((signals.Jpeg, signals.DetailFrame), COMPRESSED, LATEST, "Those as JPEG"),
    "xray/image_raw": Topic(signals.RawFrame, IMAGE, LATEST, "Radiographs"),
    "xray/image_raw/compressed": Topic(signals.Jpeg, COMPRESSED, LATEST, "Radiographs as files"),
    "depth/image_raw": Topic(signals.RawFrame, IMAGE, LATEST, "Depth images"),
    "depth/image_raw/compressed": Topic(signals.Jpeg, COMPRESSED, LATEST, "Depth images as files"),
    "depth/camera_info": Topic(
        signals.DepthCameraInfo, CAMERA_INFO, LATEST, "The depth camera's calibration"
    ),
    "depth/points": Topic(signals.PointCloud, CLOUD, LATEST, "Whole scans"),
    "scanner/profile": Topic(signals.PointCloud, CLOUD, STREAM, "A line scanner's profiles"),
    "thermal/image_raw": Topic(signals.RawFrame, IMAGE, STREAM, "A thermal camera's frames"),
} | {
    f"inspect/{kind}/compressed": Topic(
        signals.InspectionPicture, COMPRESSED, LATEST, "Each result, drawn"
    )
    for kind in ("surface", "xray", "depth", "thermal")
}

# These have no ROS message, so the stages at their two ends form a group: see `wiring.Stage`.
IN_PROCESS_TOPICS = {
    "map/adjustment": Topic(
        signals.MapAdjustment, "", EVERY, "Loop closures, and a resumed survey's place"
    ),
    "findings/observations": Topic(
        (observations.SurfaceObservation, observations.SpotObservation),
        "",
        EVERY,
        "Results, placed on the wall and tracked into findings",
    ),
    "record/session": Topic(
        (observations.SessionStart, observations.SessionEnd),
        "",
        EVERY,
        "The opening and closing of a run's record",
    ),
}

TOPICS = ROBOT_TOPICS | INSPECTOR_TOPICS | IN_PROCESS_TOPICS


def carrying(signal: object, topics: tuple[str, ...]) -> tuple[str, ...]:
    """Those of the topics that carry this signal's type."""
    kind: type = type(signal)
    return _carrying(kind, topics)


@cache
def _carrying(kind: type, topics: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(topic for topic in topics if issubclass(kind, TOPICS[topic].signal))
