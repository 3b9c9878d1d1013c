"""The stages' parameters, each as Annotated[type, unit, help, Field(range)]."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from weldcrawler.core.area import Area
from weldcrawler.core.signals import MotionEstimate
from weldcrawler.settings.schema import Model

Place = Annotated[float, "m", Field(ge=-1e4, le=1e4)]


class Files(Model):
    robot: Annotated[str, "", "Changes to config/robot.yaml; empty for none"]
    model: Annotated[str, "", "The seam model; empty for the shipped one"]
    calibration: Annotated[str, "", "From `crawler calibrate`; empty for none"]
    job: Annotated[str, "", "The job file; empty for none"]
    old_job: Annotated[str, "", "Marks a job that is left from an earlier start; set by bring-up"]
    mock: Annotated[str, "", "Where mocked parts share their state; set by `--mock`"]


class Site(Model):
    """All that the nodes know of the wall. Seen from outside, +u is right and +v is up."""

    diameter: Annotated[float, "m", "Of the shell; 0 for a flat wall", Field(ge=0, le=200)]
    inside: Annotated[bool, "", "On the inside of the shell, where the pull is less"] = False
    thickness: Annotated[float, "m", "Of the plate", Field(ge=0.001, le=0.2)]
    coating: Annotated[float, "m", "Paint or lining over the steel", Field(ge=0, le=0.02)]
    u_min: Annotated[Place, "Left edge of the work area"]
    u_max: Annotated[Place, "Right edge of the work area"]
    v_min: Annotated[Place, "Lower edge of the work area"]
    v_max: Annotated[Place, "Upper edge of the work area"]
    start_u: Annotated[Place, "Where the robot was put down"]
    start_v: Annotated[Place, "Where the robot was put down"]
    start_heading_deg: Annotated[float, "deg", "0 is along +u and 90 is up", Field(ge=-360, le=360)]

    @property
    def fenced(self) -> bool:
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

    def nearest(self, offset: Any) -> Any:
        """An offset u + iv, or an array of them, the short way round a shell."""
        turn = np.pi * self.diameter
        return offset - np.round(offset.real / turn) * turn if turn else offset

    def narrowed(self, edges: dict[str, float]) -> Site:
        """With those of these edges, such as `u_min`, that lie inside its own area, if any."""
        area = self.area & Area(**edges)
        return Site(**dict(self) | (area._asdict() if area.bounded else {}))

    def not_at_start(self, motion: MotionEstimate, tolerance: float) -> str:
        """Why a robot that knows its place on the map cannot be at the start; empty if it can."""
        away = abs(self.nearest(motion.pose.place - self.start))
        if away <= tolerance + motion.uncertainty:
            return ""
        return f"the robot is {away:.2f} m from the start, and has not been lifted"

    def margin(self, place: Any) -> Any:
        """How far inside the work area a place u + iv is, or each of an array of them."""
        sides = place.real - self.u_min, self.u_max - place.real, place.imag - self.v_min
        return np.minimum.reduce([*sides, self.v_max - place.imag])


class Perception(Model):
    threads: Annotated[int, "", "For the network", Field(ge=1, le=64)]
    precision: Annotated[Literal["auto", "fp32", "int8"], "", "auto goes by the processor"]


class Odometry(Model):
    use_imu: Annotated[bool, "", "Take the heading from the gyro and gravity, not the wheels"]
    use_camera: Annotated[
        bool, "", "Measure slip by the camera; bring-up sets it once that is calibrated"
    ]
    gravity_time: Annotated[float, "s", "How slowly gravity corrects the gyro", Field(ge=1, le=600)]
    drift: Annotated[
        float, "", "Uncertainty per metre driven; 5 times this with no IMU", Field(ge=0.005, le=0.5)
    ]


class Follower(Model):
    speed: Annotated[float, "m/s", "Along the seam", Field(ge=0.01, le=0.5)]
    acceleration: Annotated[
        float, "m/s²", "Its own ramp; at most gate.acceleration", Field(ge=0.05, le=3)
    ]
    turn_rate: Annotated[
        float, "rad/s", "Curves that need more are taken slower", Field(ge=0.1, le=2)
    ]
    lateral_gain: Annotated[
        float, "1/s", "Strafing speed per metre off the path", Field(ge=0.5, le=10)
    ]
    heading_gain: Annotated[float, "1/s", "Turn rate per radian off", Field(ge=0.5, le=10)]
    max_gap: Annotated[float, "m", "A longer break in the bead is its end", Field(ge=0.02, le=0.12)]
    latency: Annotated[
        float, "s", "The least time from capture to the motors", Field(ge=0.02, le=0.08)
    ]
    patience: Annotated[
        float, "s", "Wait for a seam, or for a sensor to return", Field(ge=0.3, le=60)
    ]


class Survey(Model):
    drift: Annotated[
        float, "", "Uncertainty per metre that the camera has checked", Field(ge=0.001, le=0.5)
    ]
    detour_speed: Annotated[float, "m/s", "Away from any seam", Field(ge=0.02, le=0.2)]
    reserve: Annotated[
        float, "", "Turn home with this many times the charge for the way", Field(ge=1, le=10)
    ]


class Adhesion(Model):
    monitor: Annotated[bool, "", "Can be turned off in simulation only"]
    stop_margin: Annotated[
        float, "", "Stop at this many times the needed pull", Field(ge=1.2, le=10)
    ]
    delay: Annotated[float, "s", "Of the sensor itself", Field(ge=0, le=1)]
    bead: Annotated[
        float, "m", "A run needs a wall where it can cross a bead this high", Field(ge=0, le=0.02)
    ]


class Gate(Model):
    max_speed: Annotated[float, "m/s", "Faster commands are scaled down", Field(ge=0.01, le=0.5)]
    max_turn_rate: Annotated[float, "rad/s", "Faster commands are scaled down", Field(ge=0.1, le=3)]
    timeout: Annotated[float, "s", "An older command means brake", Field(ge=0.05, le=0.5)]
    acceleration: Annotated[
        float,
        "m/s²",
        "For speeding up and planned braking; the grip must bear it",
        Field(ge=0.2, le=5),
    ]
    crawl_speed: Annotated[
        float, "m/s", "Backing out, in recovery, and with no fence", Field(ge=0.02, le=0.1)
    ]
    at_start: Annotated[bool, "", "If not, it waits for `set_start`; set by bring-up"]


class Inspection(Model):
    surface_model: Annotated[str, "", "Empty for the shipped one"]
    xray_model: Annotated[str, "", "Empty for the shipped one"]
    depth_model: Annotated[str, "", "Empty for the shipped one"]
    thermal_model: Annotated[str, "", "From `crawler train thermal`"]
    level: Annotated[str, "", "B, C or D, where the job gives none"]
    limits: Annotated[str, "", "An edited copy of config/iso5817.yaml; empty for that"]
    thickness: Annotated[float, "mm", "Of the plate, where the job gives none", Field(ge=0, le=500)]
    throat: Annotated[float, "mm", "A fillet's design throat; 0 for none", Field(ge=0, le=500)]
    pixel_size: Annotated[float, "mm", "Of depth images; 0 for camera_info", Field(ge=0, le=100)]
    depth_units: Annotated[str, "", "Of depth images and scan files; empty for the usual ones"]
    sheet: Annotated[
        float, "mm", "A spot weld's thinner one; 0 for the model's", Field(ge=0, le=10)
    ]
    k: Annotated[float, "", "A nugget must be k sqrt(sheet) across", Field(ge=1, le=10)]
    threads: Annotated[int, "", "For each inspector's network", Field(ge=1, le=64)]
    compressed: Annotated[bool, "", "Take JPEG frames, as an inspector on another computer should"]
