"""The wiring table: every stage and driver of the robot, and the topics that join them.

The ROS nodes, the loopback engine and replay are all built from this table.

A stage is a plain object with no ROS in it. Each of its handlers takes an input and the time, and
yields signals. A signal goes to those of the stage's output topics that carry its type.
"""

from __future__ import annotations

import pkgutil
from dataclasses import dataclass, field
from typing import Any

from weldcrawler.messages.topics import (
    DETAIL_FRAMES,
    DETAIL_JPEGS,
    JPEG_FRAMES,
    RAW_FRAMES,
    ROBOT_TOPICS,
    STRIPS,
)
from weldcrawler.settings.parameters import Parameters

SET_BOOL = "std_srvs/srv/SetBool"
TRIGGER = "std_srvs/srv/Trigger"


@dataclass(frozen=True)
class Stage:
    """One row of the table."""

    # "module:name" in this package: a class or function that makes the stage from the parameters.
    # It is imported only by a process that runs the stage.
    factory: str
    # The process that it runs in. rclpy copies every message, so stages that steer share one.
    node: str
    inputs: dict[str, str]  # topic: handler
    outputs: tuple[str, ...]
    taps: tuple[str, ...] = ()  # topics that all go to its `take`, with their names
    services: dict[str, str] = field(default_factory=dict)  # name, which is the method's: type
    actions: dict[str, str] = field(default_factory=dict)  # the same; its `cancel` ends any
    tick: float = 0.0  # s between calls of its `on_tick`
    # Stages that an in-process topic joins have the same group, and always run together.
    group: str = ""
    # It steers nothing: it runs only when asked for, at low priority, and may lag behind.
    background: bool = False

    def build(self, parameters: Parameters) -> Any:
        return pkgutil.resolve_name(f"weldcrawler.{self.factory}")(parameters)


@dataclass(frozen=True)
class Driver:
    """A thread that yields a part's readings, and may take commands."""

    host: str  # the stage whose process it runs in, or else a node of its own
    outputs: tuple[str, ...]
    inputs: dict[str, str] = field(default_factory=dict)


def _inspector(
    kind: str, factory: str, inputs: dict[str, str], *outputs: str, tick: float = 0.0
) -> Stage:
    return Stage(
        factory,
        node=kind,
        inputs=inputs,
        outputs=(*outputs, "indications", f"inspect/{kind}/compressed"),
        services={f"inspect/{kind}": "crawler/srv/Inspect"},
        tick=tick,
        background=True,
    )


# Where several stages in one process take a topic, they get it in this order.
STAGES = {
    "perception": Stage(
        "stack.factories:perception",
        node="pilot",
        inputs={RAW_FRAMES: "on_frame"},
        outputs=("seam/centerline", "seam/mask"),
    ),
    "odometry": Stage(
        "stack.factories:odometry",
        node="pilot",
        inputs={"joint_states": "on_wheels", "imu": "on_imu", "map/start": "on_start"},
        outputs=("odom", "/tf", "gravity"),
    ),
    "adhesion": Stage(
        "stack.factories:adhesion",
        node="adhesion",
        inputs={"gravity": "on_gravity", "odom": "on_motion", "adhesion/pull": "on_pull"},
        outputs=("adhesion",),
    ),
    "localization": Stage(
        "localization.localizer:Localizer",
        node="pilot",
        group="follower",
        inputs={
            "odom": "on_motion",
            "odom/slip": "on_slip",
            "map/start": "on_start",
            "map/adjustment": "on_adjustment",
            "map/seams": "on_seams",
        },
        outputs=("map/fix", "/tf"),
    ),
    "mission": Stage(
        "mission.stage:Mission",
        node="pilot",
        group="follower",
        inputs={
            "gate/state": "on_gate",
            "camera/camera_info": "on_camera_info",
            "pan_tilt/state": "on_pan_tilt",
            "odom": "on_motion",
            "map/fix": "on_correction",
            "seam/centerline": "on_view",
            "record/state": "on_record",
            "battery": "on_voltage",
            RAW_FRAMES: "on_frame",
            "map/start": "on_start",
            "job/area": "on_job_area",
        },
        outputs=(
            "cmd_vel_auto",
            "seam/path",
            "map/adjustment",
            "map/placement",
            "map/seams",
            "run/area",
            "run/state",
        ),
        services={"pause": SET_BOOL, "return_to_start": TRIGGER},
        actions={"follow_seam": "crawler/action/FollowSeam", "survey": "crawler/action/Survey"},
        tick=0.25,
    ),
    "flow": Stage(
        "stack.factories:visual_odometry",
        node="pilot",
        inputs={
            "camera/camera_info": "on_camera_info",
            "pan_tilt/state": "on_pan_tilt",
            "odom": "on_motion",
            "seam/centerline": "on_view",
            RAW_FRAMES: "on_frame",
        },
        outputs=("odom/slip",),
    ),
    "gate": Stage(
        "stack.factories:gate",
        node="gate",
        inputs={
            "drive/state": "on_drive",
            "adhesion": "on_adhesion",
            "odom": "on_motion",
            "map/fix": "on_correction",
            "map/placement": "on_placement",
            "job/area": "on_job_area",
            "run/area": "on_run_area",
            "battery": "on_voltage",
            "cmd_vel": "on_operator",
            "cmd_vel_auto": "on_mission",
        },
        outputs=("cmd_vel_safe", "gate/state", "gate/fence", "map/start"),
        services={
            "arm": SET_BOOL,
            "estop": TRIGGER,
            "reset": TRIGGER,
            "recover": SET_BOOL,
            "set_start": TRIGGER,
        },
        tick=0.05,
    ),
    "surface": _inspector(
        "surface",
        "inspection.surface.stage:SurfaceStage",
        {
            RAW_FRAMES: "on_image",
            JPEG_FRAMES: "on_file",
            DETAIL_FRAMES: "on_detail",
            DETAIL_JPEGS: "on_detail",
            "camera/camera_info": "on_camera_info",
            "pan_tilt/state": "on_pan_tilt",
            "odom": "on_motion",
            "run/state": "on_run",
        },
        STRIPS,
    ),
    "xray": _inspector(
        "xray",
        "inspection.stage:xray",
        {"xray/image_raw": "on_image", "xray/image_raw/compressed": "on_file"},
    ),
    "depth": _inspector(
        "depth",
        "inspection.depth.stage:DepthStage",
        {
            "depth/image_raw": "on_image",
            "depth/image_raw/compressed": "on_file",
            "depth/camera_info": "on_camera_info",
            "depth/points": "on_cloud",
            "scanner/profile": "on_profile",
            "odom": "on_motion",
            "run/state": "on_run",
        },
    ),
    "thermal": _inspector(
        "thermal",
        "inspection.thermal.stage:ThermalStage",
        {"thermal/image_raw": "on_image"},
        tick=0.25,
    ),
    "defect_mapper": Stage(
        "findings.defect_mapper:DefectMapper",
        node="recorder",
        group="recorder",
        inputs={
            "record/session": "on_session",
            "run/state": "on_run",
            "odom": "on_motion",
            "map/fix": "on_correction",
            STRIPS: "on_strips",
            "indications": "on_result",
        },
        outputs=("findings/observations",),
        tick=0.1,
        background=True,
    ),
    "recorder": Stage(
        "record.recorder:Recorder",
        node="recorder",
        group="recorder",
        inputs={"findings/observations": "on_observation"},
        taps=tuple(topic for topic in ROBOT_TOPICS if topic not in ("seam/mask", "record/state")),
        outputs=("record/state", "record/session"),
        tick=0.1,
        background=True,
    ),
}

# By the name of their parameters.
DRIVERS = {
    "camera": Driver(
        "perception",
        ("camera/camera_info", RAW_FRAMES, JPEG_FRAMES, DETAIL_FRAMES, DETAIL_JPEGS),
        {"odom": "on_motion"},
    ),
    "imu": Driver("odometry", ("imu",)),
    "grip": Driver("adhesion", ("adhesion/pull",)),
    "battery": Driver("adhesion", ("battery",)),
    "motors": Driver(
        "drive",
        ("joint_states", "drive/state"),
        {"gate/state": "on_gate", "cmd_vel_safe": "on_command", "gravity": "on_gravity"},
    ),
    "servos": Driver(
        "drive", ("pan_tilt/state", "/tf"), {"pan_tilt/command": "on_pan_tilt_command"}
    ),
}


def stages_of(name: str) -> list[str]:
    """The stages that `crawler node NAME` runs. The name is a node's, a group's or a stage's."""
    if name in STAGES:
        name = STAGES[name].group or name
    return [stage for stage, row in STAGES.items() if name in (stage, row.group, row.node)]


def drivers_of(name: str) -> list[str]:
    """The drivers that `crawler node NAME` runs."""
    hosts = {name, *stages_of(name)}
    return [driver for driver, row in DRIVERS.items() if row.host in hosts]


# The processes that a robot always runs, each with its stages.
NODES: dict[str, list[str]] = {
    row.node: stages_of(row.node) for row in STAGES.values() if not row.background
} | {"drive": []}
