"""Which stage feeds which. The ROS nodes and the runner without ROS are both built from this.

A stage is a plain object. Each of its handlers takes an input and the time, and yields signals;
a signal goes to those of the stage's output topics that carry its type.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from weldcrawler.settings.calibration import robot_of
from weldcrawler.settings.job import saved_area
from weldcrawler.settings.parameters import Parameters


@dataclass(frozen=True)
class Stage:
    build: Callable[[Parameters], Any]
    inputs: dict[str, str]  # topic: handler
    outputs: tuple[str, ...]
    services: dict[str, str] = field(default_factory=dict)  # name, which is also the method: type
    actions: dict[str, str] = field(default_factory=dict)  # the same; `cancel` ends any
    tick: float = 0.0  # s between calls of its `on_tick`
    parts: tuple[str, ...] = ()  # whose drivers run in its process, on the robot


# Each stage is imported as it is built, so that a process loads only what it runs.
def _perception(parameters: Parameters) -> Any:
    import cv2

    from weldcrawler.perception.detector import SeamDetector
    from weldcrawler.perception.stage import Perception

    model, settings = parameters.files.model, parameters.perception
    cv2.setNumThreads(settings.threads)
    return Perception(
        SeamDetector(Path(model) if model else None, settings.threads, settings.precision)
    )


def _odometry(parameters: Parameters) -> Any:
    from weldcrawler.control.kinematics import Mecanum
    from weldcrawler.localization.odometry import Odometry

    wheels = robot_of(parameters).wheels
    return Odometry(Mecanum(wheels).twist, wheels.lever, parameters.site, parameters.odometry)


def _follower(parameters: Parameters) -> Any:
    from weldcrawler.mission.stage import Mission

    return Mission(robot_of(parameters), parameters, saved_area(parameters.files.job))


def _flow(parameters: Parameters) -> Any:
    from weldcrawler.localization.visual_odometry import VisualOdometry

    return VisualOdometry(
        robot_of(parameters), parameters.site.diameter, parameters.odometry.use_camera
    )


def _adhesion(parameters: Parameters) -> Any:
    from weldcrawler.safety.adhesion_monitor import AdhesionMonitor

    return AdhesionMonitor(robot_of(parameters), parameters)


def _gate(parameters: Parameters) -> Any:
    from weldcrawler.safety.gate import Gate

    robot = robot_of(parameters)
    return Gate(parameters, robot.wheels.lever, saved_area(parameters.files.job), robot.outline)


STAGES = {
    "perception": Stage(
        _perception,
        {"camera/image_raw": "on_frame"},
        ("seam/centerline", "seam/mask"),
        parts=("camera",),
    ),
    "odometry": Stage(
        _odometry,
        {"joint_states": "on_wheels", "imu": "on_imu", "map/start": "on_start"},
        ("odom", "/tf", "gravity"),
        parts=("imu",),
    ),
    "adhesion": Stage(
        _adhesion,
        {"gravity": "on_gravity", "odom": "on_motion", "adhesion/pull": "on_pull"},
        ("adhesion",),
        parts=("grip", "battery"),
    ),
    "follower": Stage(
        _follower,
        {
            "gate/state": "on_gate",
            "camera/camera_info": "on_lens",
            "pan_tilt/state": "on_aim",
            "odom": "on_motion",
            "seam/centerline": "on_view",
            "odom/slip": "on_slip",
            "record/state": "on_record",
            "battery": "on_voltage",
            "camera/image_raw": "on_frame",
            "map/start": "on_start",
            "job/area": "on_job_area",
        },
        (
            "cmd_vel_auto",
            "seam/path",
            "map/fix",
            "/tf",
            "map/placement",
            "map/seams",
            "run/area",
            "run/state",
        ),
        services={"pause": "SetBool", "return_to_start": "Trigger"},
        actions={"follow_seam": "FollowSeam", "survey": "Survey"},
        tick=0.25,
    ),
    "flow": Stage(
        _flow,
        {
            "camera/camera_info": "on_lens",
            "pan_tilt/state": "on_aim",
            "odom": "on_motion",
            "seam/centerline": "on_view",
            "camera/image_raw": "on_frame",
        },
        ("odom/slip",),
    ),
    "gate": Stage(
        _gate,
        {
            "drive/state": "on_drive",
            "adhesion": "on_adhesion",
            "odom": "on_motion",
            "map/fix": "on_fix",
            "map/placement": "on_placement",
            "job/area": "on_job_area",
            "run/area": "on_run_area",
            "battery": "on_voltage",
            "cmd_vel": "on_operator",
            "cmd_vel_auto": "on_follower",
        },
        ("cmd_vel_safe", "gate/state", "gate/fence", "map/start"),
        services={
            "arm": "SetBool",
            "estop": "Trigger",
            "reset": "Trigger",
            "recover": "SetBool",
            "set_start": "Trigger",
        },
        tick=0.05,
    ),
}


class Part(NamedTuple):
    """A driver: a thread that yields signals, and may take some in."""

    outputs: tuple[str, ...]
    inputs: dict[str, str]


# By the name of their parameters.
PARTS = {
    "camera": Part(("camera/camera_info", "camera/image_raw", "camera/image_raw/compressed"), {}),
    "imu": Part(("imu",), {}),
    "grip": Part(("adhesion/pull",), {}),
    "battery": Part(("battery",), {}),
    "motors": Part(
        ("joint_states", "drive/state"),
        {"gate/state": "on_gate", "cmd_vel_safe": "on_command", "gravity": "on_gravity"},
    ),
    "servos": Part(("pan_tilt/state", "/tf"), {"pan_tilt/command": "on_aim"}),
}

# Each is a process. rclpy copies every message, so those that steer by a frame share one.
NODES = {
    "pilot": ("perception", "odometry", "follower", "flow"),
    "adhesion": ("adhesion",),
    "gate": ("gate",),
    "drive": (),
}


def members(node: str) -> tuple[list[str], list[str]]:
    """The stages and the parts of a node. Any one stage can also be run as a node by itself."""
    stages = list(NODES.get(node, [node]))
    parts = [part for stage in stages for part in STAGES[stage].parts]
    return stages, parts if stages else ["motors", "servos"]
