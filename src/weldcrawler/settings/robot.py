"""The robot's description: config/robot.yaml."""

from __future__ import annotations

import copy
import math
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from weldcrawler.core.errors import InputError
from weldcrawler.core.resources import resource
from weldcrawler.settings.schema import Model, overlaid, read_yaml, validate

Length = Annotated[float, Field(ge=0.001, le=1)]
Offset = Annotated[float, Field(ge=-1, le=1)]
Pixels = Annotated[int, Field(ge=64, le=4096)]

# Every list of four wheels is in this order. Each has the signs of its x and y.
WHEELS = {
    "front_left": (1, 1),
    "front_right": (1, -1),
    "rear_left": (-1, 1),
    "rear_right": (-1, -1),
}
WHEEL_JOINTS = [f"{name}_wheel_joint" for name in WHEELS]
SERVO_JOINTS = ["pan_joint", "tilt_joint"]
GRAVITY = 9.81
BASE_FRAME, CAMERA_FRAME, ODOM_FRAME, MAP_FRAME = "base_link", "camera_optical_frame", "odom", "map"


class Body(Model):
    length: Length
    width: Length
    height: Length


class Wheels(Model):
    radius: Length
    wheelbase: Length
    track: Length
    mass: Annotated[float, Field(ge=0.001, le=5)]
    max_torque: Annotated[float, Field(gt=0, le=100)]
    max_speed: Annotated[float, Field(gt=0, le=100)]
    counts_per_turn: Annotated[int, Field(ge=16)]
    friction: Annotated[float, Field(gt=0, le=2)]

    @property
    def lever(self) -> float:
        """How far a wheel rolls for each radian that the robot turns."""
        return (self.wheelbase + self.track) / 2

    def sag(self, curvature: float, heading: float) -> float:
        """How much nearer a shell is midway between the wheels than under them."""
        across = (self.wheelbase * math.cos(heading)) ** 2 + (self.track * math.sin(heading)) ** 2
        return across * curvature / (1 + curvature * self.radius) / 8

    def roll(self, curvature: float, heading: float) -> float:
        """The angle by which the front axle raises the robot's left side on a shell."""
        twist = self.wheelbase / 2 * math.cos(heading) * math.sin(heading)
        return twist * curvature / (1 + curvature * self.radius)


class Module(Model):
    """A group of magnets. Its pull is spread evenly over a rectangle on the robot's centreline."""

    x: Offset
    share: Annotated[float, Field(gt=0, le=1)]
    length: Length | None = None  # by default, what gives it its share of the magnets' area
    width: Length | None = None  # by default, the body's


class Discs(Model):
    count: Annotated[int, Field(ge=0, le=100)]
    radius: Length
    thickness: Length


class Blocks(Model):
    count: Annotated[int, Field(ge=0, le=100)]
    length: Length
    width: Length
    thickness: Length


class Magnets(Model):
    pull: Annotated[float, Field(ge=0, le=10_000)]  # of all modules, at the clearance
    clearance: Length
    falloff: Length
    modules: list[Module]
    remanence: Annotated[float, Field(ge=0.1, le=1.6)]
    discs: Discs
    blocks: Blocks

    @property
    def faces(self) -> list[tuple[float, float]]:
        """The total area and the thickness of the discs, and of the blocks."""
        discs, blocks = self.discs, self.blocks
        return [
            (discs.count * math.pi * discs.radius**2, discs.thickness),
            (blocks.count * blocks.length * blocks.width, blocks.thickness),
        ]

    def pull_at(self, gap: Any) -> Any:
        """An inverse cube, fitted to the image-method force of the paper's array at 4 to 15 mm."""
        distance = np.maximum(gap, 0) + self.falloff
        return self.pull * ((self.clearance + self.falloff) / distance) ** 3


class Camera(Model):
    x: Offset
    y: Offset
    height: Length
    pitch_deg: Annotated[float, Field(ge=30, le=90)]  # down from straight ahead
    yaw_deg: Annotated[float, Field(ge=-30, le=30)]  # to the left
    roll_deg: Annotated[float, Field(ge=-30, le=30)]
    arm: Annotated[float, Field(ge=0, le=0.2)]
    fov_deg: Annotated[float, Field(ge=20, le=120)]  # horizontal
    pixels: tuple[Pixels, Pixels]
    rate: Annotated[float, Field(ge=10, le=50)]

    def focal_length(self, width: int) -> float:
        return width / 2 / math.tan(math.radians(self.fov_deg) / 2)


class Scanner(Model):
    x: Offset
    width: Length
    points: Annotated[int, Field(ge=16, le=5000)]


class Robot(Model):
    mass: Annotated[float, Field(gt=0, le=100)]
    max_payload: Annotated[float, Field(ge=0, le=100)]
    centre_of_mass: Length
    body: Body
    wheels: Wheels
    magnets: Magnets
    camera: Camera
    scanner: Scanner

    @property
    def module_sizes(self) -> list[tuple[float, float]]:
        """The length and the width of each magnet module's footprint."""
        total_area = sum(area for area, _ in self.magnets.faces)
        sizes = []
        for module in self.magnets.modules:
            width = module.width or self.body.width
            sizes.append((module.length or max(module.share * total_area / width, 0.01), width))
        return sizes

    @property
    def outline(self) -> float:
        """How far any part reaches from the midpoint. A wheel is taken to be as wide as tall."""
        wheels = self.wheels
        modules = zip(self.magnets.modules, self.module_sizes, strict=True)
        return max(
            *(math.hypot(abs(m.x) + length / 2, width / 2) for m, (length, width) in modules),
            math.hypot(self.body.length, self.body.width) / 2,
            math.hypot(wheels.wheelbase / 2 + wheels.radius, wheels.track / 2 + wheels.radius),
            math.hypot(self.camera.x, self.camera.y) + self.camera.arm,
        )

    def pitched(self, degrees: float) -> Robot:
        """The same robot, with its camera mounted that much farther down."""
        robot = copy.deepcopy(self)
        robot.camera.pitch_deg += degrees
        return robot


def load_robot(path: Path | None = None, measured: dict[str, Any] | None = None) -> Robot:
    """The shipped description, under the fields of `path`, under those that were measured."""
    shipped = resource("config/robot.yaml")
    fields = overlaid(read_yaml(shipped), read_yaml(path) if path else {})
    robot = validate(Robot, overlaid(fields, measured or {}), path or shipped)
    if not math.isclose(sum(module.share for module in robot.magnets.modules), 1, abs_tol=0.011):
        raise InputError(path or shipped, "magnets.modules: the shares must add up to 1")
    if robot.mass <= 6 * robot.wheels.mass:
        raise InputError(path or shipped, "mass: too little for wheels of this mass")
    return robot
