"""Every topic that the stages and drivers use."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from weldcrawler.core import signals
from weldcrawler.core.seam_map import SeamMap


class Topic(NamedTuple):
    signal: Any  # its class, or a tuple of them of which the first is what readers get
    message: str
    # latest: only the newest counts. every: none is skipped. latched: late joiners get the last.
    delivery: Literal["latest", "every", "latched"]
    help: str


TOPICS = {
    "camera/image_raw": Topic(
        signals.Frame, "sensor_msgs/msg/Image", "latest", "Frames, stamped at capture"
    ),
    "camera/image_raw/compressed": Topic(
        (signals.Jpeg, signals.Frame),
        "sensor_msgs/msg/CompressedImage",
        "latest",
        "The same as JPEG",
    ),
    "camera/camera_info": Topic(
        signals.CameraInfo, "sensor_msgs/msg/CameraInfo", "latest", "The lens"
    ),
    "joint_states": Topic(
        signals.WheelState, "sensor_msgs/msg/JointState", "every", "The wheels' encoders"
    ),
    "imu": Topic(
        signals.ImuReading,
        "sensor_msgs/msg/Imu",
        "every",
        "Turn rate and gravity in base_link; only x, y and yaw",
    ),
    "seam/centerline": Topic(
        signals.SeamView, "crawler/msg/Centerline", "latest", "The seam in each frame, in pixels"
    ),
    "seam/mask": Topic(
        signals.SeamMask, "sensor_msgs/msg/Image", "latest", "All beads in each frame"
    ),
    "seam/path": Topic(
        signals.SeamPath, "nav_msgs/msg/Path", "latest", "The fused path on the wall, in metres"
    ),
    "odom": Topic(
        signals.MotionEstimate,
        "nav_msgs/msg/Odometry",
        "every",
        "The pose on the unrolled wall: x is u and y is v",
    ),
    "/tf": Topic(
        (signals.MotionEstimate, signals.CameraMount, signals.MapCorrection),
        "tf2_msgs/msg/TFMessage",
        "every",
        "map to odom, to base_link, and on to camera_optical_frame",
    ),
    "gravity": Topic(
        signals.Gravity, "geometry_msgs/msg/Vector3Stamped", "latest", "In the robot's plane"
    ),
    "adhesion/pull": Topic(
        signals.PullReading,
        "geometry_msgs/msg/WrenchStamped",
        "every",
        "The sensor's reading, along -z",
    ),
    "adhesion": Topic(
        signals.Adhesion, "crawler/msg/Adhesion", "latest", "The grip's margin and trend"
    ),
    "battery": Topic(
        signals.BatteryVoltage, "sensor_msgs/msg/BatteryState", "latest", "The voltage"
    ),
    "pan_tilt/command": Topic(
        signals.PanTiltState,
        "sensor_msgs/msg/JointState",
        "latest",
        "Angles for pan_joint and tilt_joint",
    ),
    "pan_tilt/state": Topic(
        signals.PanTiltState, "sensor_msgs/msg/JointState", "latched", "Where the servos were sent"
    ),
    "drive/state": Topic(
        signals.DriveState, "crawler/msg/DriveState", "latched", "The e-stop button, and faults"
    ),
    "cmd_vel": Topic(
        signals.Command, "geometry_msgs/msg/TwistStamped", "latest", "The operator's velocity"
    ),
    "cmd_vel_auto": Topic(
        signals.Command,
        "geometry_msgs/msg/TwistStamped",
        "latest",
        "The follower's, stamped as its frame",
    ),
    "cmd_vel_safe": Topic(
        signals.Command, "geometry_msgs/msg/TwistStamped", "latest", "The drive's only input"
    ),
    "gate/state": Topic(
        signals.GateState, "crawler/msg/GateState", "latched", "The gate's mode, and why it brakes"
    ),
    "gate/fence": Topic(
        signals.FenceState, "crawler/msg/FenceState", "latched", "The area that the gate enforces"
    ),
    "job/area": Topic(
        signals.WorkArea, "crawler/msg/WorkArea", "latched", "The area saved on the operator's page"
    ),
    "run/area": Topic(
        signals.WorkArea, "crawler/msg/WorkArea", "latched", "The area of the run, or the last one"
    ),
    "map/start": Topic(
        signals.StartPoint, "geometry_msgs/msg/PointStamped", "latched", "The last `set_start`"
    ),
    "map/placement": Topic(
        signals.Placement,
        "crawler/msg/Placement",
        "latched",
        "Whether a resumed survey has found the robot's place",
    ),
    "odom/slip": Topic(
        signals.SlipEstimate,
        "geometry_msgs/msg/Vector3Stamped",
        "latest",
        "Motion that the camera saw and the wheels did not; z is the distance checked",
    ),
    "map/fix": Topic(
        signals.MapCorrection, "crawler/msg/Fix", "every", "Where odom lies on the map"
    ),
    "map/seams": Topic(SeamMap, "crawler/msg/SeamMap", "latched", "The seams found so far"),
    "run/state": Topic(
        signals.RunState,
        "crawler/msg/RunState",
        "latched",
        "What the run is doing, or how it ended",
    ),
    "record/state": Topic(
        signals.RecordState, "crawler/msg/RecordState", "latest", "Whether it is being recorded"
    ),
    "indications": Topic(
        signals.InspectionResult, "crawler/msg/Inspection", "every", "Each inspector's results"
    ),
}


def carrying(signal: object, topics: tuple[str, ...]) -> list[str]:
    return [topic for topic in topics if isinstance(signal, TOPICS[topic].signal)]
