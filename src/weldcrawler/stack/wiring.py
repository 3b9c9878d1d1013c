"""Which stage feeds which. The ROS nodes and the runner without ROS are both built from this.

A stage is a plain object. Each of its handlers takes an input and the time, and yields signals;
a signal goes to those of the stage's output topics that carry its type.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from weldcrawler import signals
from weldcrawler.parameters import Parameters
from weldcrawler.robot import Robot, load_robot

TICK = 0.05  # s between calls of a stage's `on_tick`


class Topic(NamedTuple):
    signal: type
    message: str
    # latest: only the newest counts. every: none is skipped. latched: late joiners get the last.
    delivery: Literal["latest", "every", "latched"]
    help: str


TOPICS = {
    "camera/image_raw": Topic(
        signals.Frame, "sensor_msgs/msg/Image", "latest", "Frames, stamped at capture"
    ),
    "camera/camera_info": Topic(signals.Lens, "sensor_msgs/msg/CameraInfo", "latest", "The lens"),
    "joint_states": Topic(
        signals.WheelAngles, "sensor_msgs/msg/JointState", "every", "The wheels' encoders"
    ),
    "imu": Topic(
        signals.Inertial, "sensor_msgs/msg/Imu", "every", "Turn rate and gravity, in base_link"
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
        signals.Motion,
        "nav_msgs/msg/Odometry",
        "every",
        "The pose on the unrolled wall: x is u and y is v",
    ),
    "/tf": Topic(signals.Motion, "tf2_msgs/msg/TFMessage", "every", "odom to base_link"),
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
}


@dataclass(frozen=True)
class Stage:
    build: Callable[[Parameters], Any]
    inputs: dict[str, str]  # topic: handler
    outputs: tuple[str, ...]
    services: dict[str, str] = field(default_factory=dict)  # name, which is also the method: type
    action: str | None = None  # served by the stage's `start` and `cancel`

    def topics_for(self, signal: object) -> list[str]:
        return [topic for topic in self.outputs if TOPICS[topic].signal is type(signal)]


def robot_of(parameters: Parameters) -> Robot:
    return load_robot(Path(parameters.files.robot) if parameters.files.robot else None)


# Each stage is imported as it is built, so that a process loads only what it runs.
def _perception(parameters: Parameters) -> Any:
    import cv2

    from weldcrawler.seam.detector import SeamDetector
    from weldcrawler.seam.perception import Perception

    model, settings = parameters.files.model, parameters.perception
    cv2.setNumThreads(settings.threads)
    return Perception(
        SeamDetector(Path(model) if model else None, settings.threads, settings.precision)
    )


def _odometry(parameters: Parameters) -> Any:
    from weldcrawler.motion.odometry import Odometry

    return Odometry(robot_of(parameters).wheels, parameters.site, parameters.odometry)


def _follower(parameters: Parameters) -> Any:
    from weldcrawler.motion.follower import Follower

    return Follower(robot_of(parameters), parameters)


def _gate(parameters: Parameters) -> Any:
    from weldcrawler.safety.gate import Gate

    return Gate(parameters.gate)


STAGES = {
    "perception": Stage(
        _perception, {"camera/image_raw": "on_frame"}, ("seam/centerline", "seam/mask")
    ),
    "odometry": Stage(_odometry, {"joint_states": "on_wheels", "imu": "on_imu"}, ("odom", "/tf")),
    "follower": Stage(
        _follower,
        {
            "gate/state": "on_gate",
            "camera/camera_info": "on_lens",
            "odom": "on_motion",
            "seam/centerline": "on_view",
        },
        ("cmd_vel_auto", "seam/path"),
        action="follow_seam",
    ),
    "gate": Stage(
        _gate,
        {"cmd_vel": "on_operator", "cmd_vel_auto": "on_follower"},
        ("cmd_vel_safe", "gate/state"),
        services={"arm": "SetBool", "estop": "Trigger", "reset": "Trigger"},
    ),
}
