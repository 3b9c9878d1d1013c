"""The robot's links and joints, and its URDF. The simulator makes its SDF from the same links."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.etree.ElementTree import Element

from weldcrawler.hardware.xml_tree import add, to_xml
from weldcrawler.settings.robot import BASE_FRAME, CAMERA_FRAME, WHEEL_JOINTS, WHEELS, Robot

Vector3 = tuple[float, float, float]
ZERO = 0.0, 0.0, 0.0
AXLE_LINK = "rear_axle"
AXLE_JOINT = "rear_axle_joint"
CAMERA_LINK = "camera_link"

# Red, green, blue and alpha.
GREY = "0.6 0.6 0.62 1"
DARK = "0.08 0.08 0.09 1"
ORANGE = "0.9 0.4 0.05 1"


class Geometry(NamedTuple):
    """A shape in the terms that URDF and SDF share."""

    tag: str
    dimensions: dict[str, float | tuple[float, ...]]
    rpy: Vector3


class Part(NamedTuple):
    """One visible piece of a link: a box or a wheel."""

    origin: Vector3  # in the link's frame
    size: tuple[float, ...]  # a box's three sides, or a wheel's radius and width
    colour: str

    @property
    def is_box(self) -> bool:
        return len(self.size) == 3

    @property
    def geometry(self) -> Geometry:
        if self.is_box:
            return Geometry("box", {"size": self.size}, ZERO)
        radius, width = self.size
        return Geometry("cylinder", {"radius": radius, "length": width}, (math.pi / 2, 0, 0))


@dataclass(frozen=True)
class Link:
    """A rigid body of the robot, with the joint that attaches it to its parent."""

    name: str
    mass: float
    parts: list[Part] = field(default_factory=list)  # the first gives the inertia
    parent: str = ""
    joint: str = ""
    origin: Vector3 = ZERO  # the joint's position in the parent's frame
    axis: Vector3 = ZERO

    def inertia(self) -> dict[str, float]:
        """Returns the inertia tensor of a solid box. A wheel counts as a cube of its diameter."""
        part = self.parts[0]
        x, y, z = part.size if part.is_box else (2 * part.size[0],) * 3
        squares = {"ixx": y * y + z * z, "iyy": x * x + z * z, "izz": x * x + y * y}
        moments = {name: self.mass * square / 12 for name, square in squares.items()}
        return {"ixy": 0, "ixz": 0, "iyz": 0} | moments


def _body_parts(robot: Robot) -> list[Part]:
    """Returns the chassis, the camera's mast and housing, and the magnet modules."""
    body = robot.body
    # Heights are above the axles.
    magnet_z = robot.magnets.clearance - robot.wheels.radius
    camera_z = robot.camera.height - robot.wheels.radius
    centre_z = robot.centre_of_mass - robot.wheels.radius
    chassis = Part((0, 0, centre_z), (body.length, body.width, body.height), ORANGE)
    mast_origin = body.length / 2 - 0.02, 0, camera_z / 2 + 0.01
    mast = Part(mast_origin, (0.012, 0.03, camera_z + 0.02), GREY)
    housing = Part((robot.camera.x - 0.015, 0, camera_z + 0.02), (0.06, 0.1, 0.02), DARK)
    magnets = [
        Part((module.x, 0, magnet_z + 0.005), (*size, 0.01), GREY)
        for module, size in zip(robot.magnets.modules, robot.module_sizes, strict=True)
    ]
    return [chassis, mast, housing, *magnets]


def links(robot: Robot, payload: float = 0.0) -> list[Link]:
    """Returns the base, the rear axle and the four wheels, each parent before its children.

    The rear axle pivots, because four rigid wheels cannot all touch a shell at a slant.
    """
    wheels = robot.wheels
    beam = Part(ZERO, (0.01, wheels.track, 0.01), GREY)
    tyre = Part(ZERO, (wheels.radius, 0.03), DARK)
    pivot = -wheels.wheelbase / 2, 0, 0
    result = [
        Link(BASE_FRAME, robot.mass + payload - 5 * wheels.mass, _body_parts(robot)),
        Link(AXLE_LINK, wheels.mass, [beam], BASE_FRAME, AXLE_JOINT, pivot, (1, 0, 0)),
    ]
    for (name, (x_sign, y_sign)), joint in zip(WHEELS.items(), WHEEL_JOINTS, strict=True):
        is_front = x_sign > 0
        parent = BASE_FRAME if is_front else AXLE_LINK
        hub = wheels.wheelbase / 2 if is_front else 0.0, y_sign * wheels.track / 2, 0.0
        result.append(Link(f"{name}_wheel", wheels.mass, [tyre], parent, joint, hub, (0, 1, 0)))
    return result


def camera_pose(robot: Robot, pitch_error_deg: float = 0.0) -> tuple[Vector3, Vector3]:
    """Returns the camera's position and its roll, pitch and yaw, with x along the optical axis."""
    camera = robot.camera
    degrees = camera.roll_deg, camera.pitch_deg + pitch_error_deg, camera.yaw_deg
    roll, pitch, yaw = map(math.radians, degrees)
    return (camera.x, camera.y, camera.height - robot.wheels.radius), (roll, pitch, yaw)


def _add_link(root: Element, link: Link) -> None:
    element = add(root, "link", name=link.name)
    add(element, "inertial/origin", xyz=link.parts[0].origin)
    add(element, "inertial/mass", value=link.mass)
    add(element, "inertial/inertia", **link.inertia())
    for part in link.parts:
        geometry = part.geometry
        visual = add(element, "visual")
        add(visual, "origin", xyz=part.origin, rpy=geometry.rpy)
        add(visual, f"geometry/{geometry.tag}", **geometry.dimensions)
        material = add(visual, "material", name=part.colour)
        add(material, "color", rgba=part.colour)


def _add_joint(
    root: Element, name: str, kind: str, parent: str, child: str, xyz: Vector3, rpy: Vector3
) -> Element:
    joint = add(root, "joint", name=name, type=kind)
    add(joint, "parent", link=parent)
    add(joint, "child", link=child)
    add(joint, "origin", xyz=xyz, rpy=rpy)
    return joint


def _add_camera_frames(root: Element, robot: Robot) -> None:
    add(root, "link", name=CAMERA_LINK)
    add(root, "link", name=CAMERA_FRAME)
    _add_joint(root, "camera_joint", "fixed", BASE_FRAME, CAMERA_LINK, *camera_pose(robot))
    optical_rpy = -math.pi / 2, 0, -math.pi / 2
    _add_joint(root, "camera_optical_joint", "fixed", CAMERA_LINK, CAMERA_FRAME, ZERO, optical_rpy)


def urdf(robot: Robot, simulated: bool = True) -> str:
    """Returns the robot's URDF.

    The real robot's has no camera frames, which the drive node publishes. Its rear axle is fixed,
    because nothing measures that angle.
    """
    root = Element("robot", name="crawler")
    for link in links(robot):
        _add_link(root, link)
        if link.parent:
            kind = "continuous" if simulated or link.joint != AXLE_JOINT else "fixed"
            joint = _add_joint(root, link.joint, kind, link.parent, link.name, link.origin, ZERO)
            add(joint, "axis", xyz=link.axis)
            add(joint, "limit", effort=robot.wheels.max_torque, velocity=robot.wheels.max_speed)
    if simulated:
        _add_camera_frames(root, robot)
    return to_xml(root)
