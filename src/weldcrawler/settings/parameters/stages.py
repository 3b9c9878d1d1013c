"""The stages' parameters, each as Annotated[type, unit, help, Field(range)]."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from weldcrawler.core.area import Area
from weldcrawler.core.signals import MotionEstimate
from weldcrawler.settings.schema import Schema

Coordinate = Annotated[float, "m", Field(ge=-1e4, le=1e4)]


class Files(Schema):
    """The other files that the nodes read."""

    robot: Annotated[str, "", "A file of changes to config/robot.yaml; empty for none"]
    model: Annotated[str, "", "The seam model; empty for the shipped one"]
    calibration: Annotated[str, "", "The file that `crawler calibrate` wrote; empty for none"]
    job: Annotated[str, "", "The job file; empty for none"]
    old_job: Annotated[
        str, "", "The job file's revision, if it is left from an earlier start; set by bring-up"
    ]
    mock: Annotated[str, "", "The file in which mocked parts share their state; set by `--mock`"]


class Site(Schema):
    """All that the nodes know of the wall. Seen from outside, +u is right and +v is up."""

    diameter: Annotated[float, "m", "The shell's diameter; 0 for a flat wall", Field(ge=0, le=200)]
    inside: Annotated[bool, "", "The robot is inside the shell, where the pull is less"] = False
    thickness: Annotated[float, "m", "Plate thickness", Field(ge=0.001, le=0.2)]
    coating: Annotated[
        float, "m", "Thickness of paint or lining over the steel", Field(ge=0, le=0.02)
    ]
    u_min: Annotated[Coordinate, "Left edge of the work area"]
    u_max: Annotated[Coordinate, "Right edge of the work area"]
    v_min: Annotated[Coordinate, "Lower edge of the work area"]
    v_max: Annotated[Coordinate, "Upper edge of the work area"]
    start_u: Annotated[Coordinate, "The u of the place where the robot was put down"]
    start_v: Annotated[Coordinate, "The v of the place where the robot was put down"]
    start_heading_deg: Annotated[
        float, "deg", "The heading at the start: 0 is along +u and 90 is up", Field(ge=-360, le=360)
    ]

    @property
    def fenced(self) -> bool:
        """Whether a work area is set."""
        return self.u_min < self.u_max and self.v_min < self.v_max

    @property
    def area(self) -> Area:
        return Area(self.u_min, self.u_max, self.v_min, self.v_max) if self.fenced else Area()

    @property
    def start(self) -> complex:
        return complex(self.start_u, self.start_v)

    @property
    def curvature(self) -> float:
        return 2 / self.diameter if self.diameter else 0.0

    def wrap_offset(self, offset: Any) -> Any:
        """Wraps an offset u + iv, or an array of them, to the short way round a shell."""
        circumference = np.pi * self.diameter
        if not circumference:
            return offset
        return offset - np.round(offset.real / circumference) * circumference

    def narrowed(self, edges: dict[str, float]) -> Site:
        """A copy whose work area is cut down to `edges`, which are named as `u_min` is.

        The area stays as it is if the result would not be bounded.
        """
        area = self.area & Area(**edges)
        return Site(**dict(self) | (area._asdict() if area.bounded else {}))

    def why_not_at_start(self, motion: MotionEstimate, tolerance: float) -> str:
        """Why a robot that knows its place on the map cannot be at the start; empty if it can."""
        distance = abs(self.wrap_offset(motion.pose.place - self.start))
        if distance <= tolerance + motion.uncertainty:
            return ""
        return f"the robot is {distance:.2f} m from the start, and has not been lifted"

    def distance_inside(self, place: Any) -> Any:
        """How far inside the work area a place u + iv is, or each of an array of them."""
        u, v = place.real, place.imag
        return np.minimum.reduce([u - self.u_min, self.u_max - u, v - self.v_min, self.v_max - v])


class Perception(Schema):
    """How the seam model is run."""

    threads: Annotated[int, "", "Threads for the seam model", Field(ge=1, le=64)]
    precision: Annotated[
        Literal["auto", "fp32", "int8"],
        "",
        "The seam model's number format; auto chooses by the processor",
    ]


class Odometry(Schema):
    """How the robot estimates its own motion."""

    use_imu: Annotated[bool, "", "Take the heading from the gyro and gravity, not the wheels"]
    use_camera: Annotated[
        bool,
        "",
        "Measure wheel slip with the camera; bring-up sets it once the camera is calibrated",
    ]
    gravity_time: Annotated[
        float, "s", "The time constant with which gravity corrects the gyro", Field(ge=1, le=600)
    ]
    drift: Annotated[
        float,
        "",
        "Position uncertainty per metre driven; 5 times this with no IMU",
        Field(ge=0.005, le=0.5),
    ]


class Follower(Schema):
    """How the robot steers along a seam."""

    speed: Annotated[float, "m/s", "Speed along the seam", Field(ge=0.01, le=0.5)]
    acceleration: Annotated[
        float,
        "m/s²",
        "Acceleration along the seam; at most gate.acceleration",
        Field(ge=0.05, le=3),
    ]
    turn_rate: Annotated[
        float,
        "rad/s",
        "The highest turn rate; a curve that needs more is taken slower",
        Field(ge=0.1, le=2),
    ]
    lateral_gain: Annotated[
        float, "1/s", "Sideways speed per metre off the path", Field(ge=0.5, le=10)
    ]
    heading_gain: Annotated[
        float, "1/s", "Turn rate per radian of heading error", Field(ge=0.5, le=10)
    ]
    max_gap: Annotated[
        float, "m", "A longer gap in the bead counts as the seam's end", Field(ge=0.02, le=0.12)
    ]
    latency: Annotated[
        float, "s", "The least time from a frame's capture to the motors", Field(ge=0.02, le=0.08)
    ]
    patience: Annotated[
        float, "s", "How long to wait for a seam, or for a sensor to return", Field(ge=0.3, le=60)
    ]


class Survey(Schema):
    """How the robot surveys all welds in a work area."""

    drift: Annotated[
        float,
        "",
        "Position uncertainty per metre driven while the camera measures slip",
        Field(ge=0.001, le=0.5),
    ]
    detour_speed: Annotated[
        float, "m/s", "Speed while not following a seam", Field(ge=0.02, le=0.2)
    ]
    reserve: Annotated[
        float,
        "",
        "Return when the charge is this many times what the way back needs",
        Field(ge=1, le=10),
    ]


class Adhesion(Schema):
    """When the magnets' pull is too weak to drive on."""

    monitor: Annotated[
        bool, "", "Monitor the magnets' pull; it can be turned off in simulation only"
    ]
    stop_margin: Annotated[
        float,
        "",
        "Stop when the pull falls to this many times what is needed",
        Field(ge=1.2, le=10),
    ]
    delay: Annotated[float, "s", "The adhesion sensor's own delay", Field(ge=0, le=1)]
    bead: Annotated[
        float,
        "m",
        "A run starts only on a wall where the robot can cross a bead this high",
        Field(ge=0, le=0.02),
    ]


class Gate(Schema):
    """The limits that the safety gate puts on every velocity command."""

    max_speed: Annotated[float, "m/s", "Faster commands are scaled down", Field(ge=0.01, le=0.5)]
    max_turn_rate: Annotated[float, "rad/s", "Faster commands are scaled down", Field(ge=0.1, le=3)]
    timeout: Annotated[
        float,
        "s",
        "The robot brakes when its newest command is older than this",
        Field(ge=0.05, le=0.5),
    ]
    acceleration: Annotated[
        float,
        "m/s²",
        "The limit for speeding up and planned braking; the adhesion must bear it",
        Field(ge=0.2, le=5),
    ]
    crawl_speed: Annotated[
        float,
        "m/s",
        "The speed limit when backing out, in recovery, and with no fence",
        Field(ge=0.02, le=0.1),
    ]
    at_start: Annotated[
        bool, "", "The robot is at its start; if not, it waits for `set_start`. Set by bring-up"
    ]


class Inspection(Schema):
    """The inspectors' models, and what they need to know of the weld."""

    surface_model: Annotated[str, "", "The surface model; empty for the shipped one"]
    xray_model: Annotated[str, "", "The radiograph model; empty for the shipped one"]
    depth_model: Annotated[str, "", "The depth model; empty for the shipped one"]
    thermal_model: Annotated[str, "", "A model from `crawler train thermal`"]
    level: Annotated[str, "", "The ISO 5817 quality level, B, C or D, if the job gives none"]
    limits: Annotated[
        str, "", "An edited copy of config/iso5817.yaml; empty for the shipped limits"
    ]
    thickness: Annotated[float, "mm", "Plate thickness, if the job gives none", Field(ge=0, le=500)]
    throat: Annotated[float, "mm", "A fillet weld's design throat; 0 for none", Field(ge=0, le=500)]
    pixel_size: Annotated[
        float,
        "mm",
        "A depth image's pixel size; 0 to take it from camera_info",
        Field(ge=0, le=100),
    ]
    depth_units: Annotated[
        str, "", "The units of depth images and scan files; empty for the usual ones"
    ]
    sheet: Annotated[
        float,
        "mm",
        "The thickness of a spot weld's thinner sheet; 0 for the model's",
        Field(ge=0, le=10),
    ]
    k: Annotated[float, "", "A spot weld's nugget must be k sqrt(sheet) across", Field(ge=1, le=10)]
    threads: Annotated[int, "", "Threads for each inspector's model", Field(ge=1, le=64)]
    compressed: Annotated[
        bool, "", "Subscribe to JPEG frames, as an inspector on another computer should"
    ]
