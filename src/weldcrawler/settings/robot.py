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
from weldcrawler.settings.schema import Schema, deep_merge, read_yaml, validate

Length = Annotated[float, Field(ge=0.001, le=1)]
Offset = Annotated[float, Field(ge=-1, le=1)]
Pixels = Annotated[int, Field(ge=64, le=4096)]

# The signs of each wheel's x and y. Every list of four wheels is in this order.
WHEELS = {
    "front_left": (1, 1),
    "front_right": (1, -1),
    "rear_left": (-1, 1),
    "rear_right": (-1, -1),
}
WHEEL_JOINTS = [f"{name}_wheel_joint" for name in WHEELS]
SERVO_JOINTS = ["pan_joint", "tilt_joint"]
GRAVITY = 9.81  # m/s²
BASE_FRAME = "base_link"
CAMERA_FRAME = "camera_optical_frame"
ODOM_FRAME = "odom"
MAP_FRAME = "map"


class Body(Schema):
    """The size of the chassis."""

    length: Length
    width: Length
    height: Length


class Wheels(Schema):
    """The four mecanum wheels, with their motors and encoders."""

    radius: Length
    wheelbase: Length
    track: Length
    mass: Annotated[float, Field(ge=0.001, le=5)]
    max_torque: Annotated[float, Field(gt=0, le=100)]
    max_speed: Annotated[float, Field(gt=0, le=100)]
    counts_per_turn: Annotated[int, Field(ge=16)]
    friction: Annotated[float, Field(gt=0, le=2)]

    @property
    def lever_arm(self) -> float:
        """How far a wheel rolls for each radian that the robot turns."""
        return (self.wheelbase + self.track) / 2

    def sag(self, curvature: float, heading: float) -> float:
        """How much nearer to the robot a curved shell is midway between the wheels, in metres."""
        across = (self.wheelbase * math.cos(heading)) ** 2 + (self.track * math.sin(heading)) ** 2
        return across * curvature / (1 + curvature * self.radius) / 8

    def roll(self, curvature: float, heading: float) -> float:
        """The angle by which the front axle raises the robot's left side on a shell."""
        twist = self.wheelbase / 2 * math.cos(heading) * math.sin(heading)
        return twist * curvature / (1 + curvature * self.radius)


class MagnetModule(Schema):
    """A group of magnets. Its pull is spread evenly over a rectangle on the robot's centreline."""

    x: Offset
    share: Annotated[float, Field(gt=0, le=1)]
    length: Length | None = None  # by default, what gives it its share of the magnets' area
    width: Length | None = None  # by default, the body's


class DiscMagnets(Schema):
    """The disc magnets of all modules."""

    count: Annotated[int, Field(ge=0, le=100)]
    radius: Length
    thickness: Length


class BlockMagnets(Schema):
    """The block magnets of all modules."""

    count: Annotated[int, Field(ge=0, le=100)]
    length: Length
    width: Length
    thickness: Length


class Magnets(Schema):
    """The magnets that hold the robot on the wall."""

    pull: Annotated[float, Field(ge=0, le=10_000)]  # N, of all modules at the clearance
    clearance: Length
    falloff: Length
    modules: list[MagnetModule]
    remanence: Annotated[float, Field(ge=0.1, le=1.6)]
    discs: DiscMagnets
    blocks: BlockMagnets

    @property
    def faces(self) -> list[tuple[float, float]]:
        """The total area and the thickness of the discs, and of the blocks."""
        discs = self.discs
        blocks = self.blocks
        return [
            (discs.count * math.pi * discs.radius**2, discs.thickness),
            (blocks.count * blocks.length * blocks.width, blocks.thickness),
        ]

    def pull_at(self, gap: Any) -> Any:
        """The pull in newtons across an air gap, or across each of an array of gaps.

        It is an inverse cube, fitted to the image-method force of the paper's array at 4 to 15 mm.
        """
        distance = np.maximum(gap, 0) + self.falloff
        return self.pull * ((self.clearance + self.falloff) / distance) ** 3


class Camera(Schema):
    """The camera's pose on the robot, its field of view and its frames."""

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
        """The focal length in pixels, for an image that is `width` pixels wide."""
        return width / 2 / math.tan(math.radians(self.fov_deg) / 2)


class Scanner(Schema):
    """The laser line scanner: its place ahead of the midpoint, and its line across the weld."""

    x: Offset
    width: Length
    points: Annotated[int, Field(ge=16, le=5000)]


class Robot(Schema):
    """The fields of robot.yaml, in SI units unless a name ends in `_deg`."""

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
    def bounding_radius(self) -> float:
        """How far any part reaches from the midpoint. A wheel is taken to be as wide as tall."""
        wheels = self.wheels
        modules = zip(self.magnets.modules, self.module_sizes, strict=True)
        return max(
            *(math.hypot(abs(m.x) + length / 2, width / 2) for m, (length, width) in modules),
            math.hypot(self.body.length, self.body.width) / 2,
            math.hypot(wheels.wheelbase / 2 + wheels.radius, wheels.track / 2 + wheels.radius),
            math.hypot(self.camera.x, self.camera.y) + self.camera.arm,
        )

    def with_camera_pixels(self, size: tuple[int, int]) -> Robot:
        """The same robot, whose simulated camera gives frames of this size."""
        return self.model_copy(update={"camera": self.camera.model_copy(update={"pixels": size})})

    def with_camera_pitched(self, degrees: float) -> Robot:
        """A copy of the robot whose camera points `degrees` farther down."""
        robot = copy.deepcopy(self)
        robot.camera.pitch_deg += degrees
        return robot


def load_robot(path: Path | None = None, measured: dict[str, Any] | None = None) -> Robot:
    """Loads the shipped description, overridden by the file at `path` and then by `measured`."""
    shipped = resource("config/robot.yaml")
    source = path or shipped
    fields = deep_merge(read_yaml(shipped), read_yaml(path) if path else {})
    robot = validate(Robot, deep_merge(fields, measured or {}), source)
    if not math.isclose(sum(module.share for module in robot.magnets.modules), 1, abs_tol=0.011):
        raise InputError(source, "magnets.modules: the shares must add up to 1")
    if robot.mass <= 6 * robot.wheels.mass:
        raise InputError(source, "mass: too little for wheels of this mass")
    return robot
