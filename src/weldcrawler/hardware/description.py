"""The robot's links and joints, written as URDF and as SDF from the one description."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from weldcrawler.settings.robot import BASE_FRAME, CAMERA_FRAME, WHEEL_JOINTS, WHEELS, Robot
from weldcrawler.sim.world import Conditions

Triple = tuple[float, float, float]
ORIGIN = 0.0, 0.0, 0.0
RAW_IMAGE, RAW_IMU = "/crawler/raw/image", "/crawler/raw/imu"
AXLE_JOINT = "rear_axle_joint"
STEP, SENSOR_RATE = 0.002, 50  # s of each physics step; encoder and IMU messages a second
STEPS_PER_READING = round(1 / SENSOR_RATE / STEP)
GREY, DARK, ORANGE = "0.6 0.6 0.62 1", "0.08 0.08 0.09 1", "0.9 0.4 0.05 1"


class Part(NamedTuple):
    """A box of three sizes, or a wheel of a radius and a width."""

    at: Triple
    size: tuple[float, ...]
    colour: str


@dataclass(frozen=True)
class Link:
    name: str
    mass: float
    parts: list[Part] = field(default_factory=list)  # the first gives the inertia
    parent: str = ""
    joint: str = ""
    at: Triple = ORIGIN  # in the parent
    axis: Triple = ORIGIN

    def inertia(self) -> dict[str, float]:
        size = self.parts[0].size
        x, y, z = size if len(size) == 3 else (2 * size[0],) * 3
        moments = {"ixx": y * y + z * z, "iyy": x * x + z * z, "izz": x * x + y * y}
        return {"ixy": 0, "ixz": 0, "iyz": 0} | {k: self.mass * v / 12 for k, v in moments.items()}


def text(value: Any) -> str:
    if isinstance(value, tuple | list):
        return " ".join(map(text, value))
    return f"{value:.9g}" if isinstance(value, float) else str(value)


def add(parent: Element, path: str, value: Any = None, **attributes: Any) -> Element:
    """Append `a/b/c`, going through the a and b that exist. A dict's items become children."""
    *through, tag = path.split("/")
    for name in through:
        parent = found if (found := parent.find(name)) is not None else SubElement(parent, name)
    element = SubElement(parent, tag, {key: text(item) for key, item in attributes.items()})
    if isinstance(value, dict):
        for key, item in value.items():
            add(element, key, item)
    elif value is not None:
        element.text = text(value)
    return element


def to_xml(root: Element) -> str:
    indent(root)
    return '<?xml version="1.0"?>\n' + tostring(root, "unicode") + "\n"


def links(robot: Robot, payload: float = 0.0) -> list[Link]:
    """The rear axle pivots: on a shell, four rigid wheels cannot all touch at a slant."""
    body, wheels, camera = robot.body, robot.wheels, robot.camera
    floor, mast = robot.magnets.clearance - wheels.radius, camera.height - wheels.radius
    centre = robot.centre_of_mass - wheels.radius
    parts = [
        Part((0, 0, centre), (body.length, body.width, body.height), ORANGE),
        Part((body.length / 2 - 0.02, 0, mast / 2 + 0.01), (0.012, 0.03, mast + 0.02), GREY),
        Part((camera.x - 0.015, 0, mast + 0.02), (0.06, 0.1, 0.02), DARK),
        *(
            Part((module.x, 0, floor + 0.005), (*size, 0.01), GREY)
            for module, size in zip(robot.magnets.modules, robot.module_sizes, strict=True)
        ),
    ]
    beam = Part(ORIGIN, (0.01, wheels.track, 0.01), GREY)
    tyre = Part(ORIGIN, (wheels.radius, 0.03), DARK)
    result = [
        Link(BASE_FRAME, robot.mass + payload - 5 * wheels.mass, parts),
        Link(
            "rear_axle",
            wheels.mass,
            [beam],
            BASE_FRAME,
            AXLE_JOINT,
            (-wheels.wheelbase / 2, 0, 0),
            (1, 0, 0),
        ),
    ]
    for (name, (x, y)), joint in zip(WHEELS.items(), WHEEL_JOINTS, strict=True):
        parent, forward = (BASE_FRAME, wheels.wheelbase / 2) if x > 0 else ("rear_axle", 0.0)
        at = forward, y * wheels.track / 2, 0.0
        result.append(Link(f"{name}_wheel", wheels.mass, [tyre], parent, joint, at, (0, 1, 0)))
    return result


def _camera_pose(robot: Robot, pitch_error_deg: float = 0.0) -> tuple[Triple, Triple]:
    """Its place, and its roll, pitch and yaw, with x along the optical axis."""
    camera = robot.camera
    angles = camera.roll_deg, camera.pitch_deg + pitch_error_deg, camera.yaw_deg
    roll, pitch, yaw = map(math.radians, angles)
    return (camera.x, camera.y, camera.height - robot.wheels.radius), (roll, pitch, yaw)


def _shape(part: Part) -> tuple[str, dict[str, Any], Triple]:
    if len(part.size) == 3:
        return "box", {"size": part.size}, ORIGIN
    return "cylinder", {"radius": part.size[0], "length": part.size[1]}, (math.pi / 2, 0, 0)


def urdf(robot: Robot, simulated: bool = True) -> str:
    """On the real robot the drive node places the camera, and nothing measures the rear pivot."""
    root = Element("robot", name="crawler")

    def join(name: str, kind: str, parent: str, child: str, at: Triple, rpy: Triple) -> Element:
        joint = add(root, "joint", name=name, type=kind)
        add(joint, "parent", link=parent)
        add(joint, "child", link=child)
        add(joint, "origin", xyz=at, rpy=rpy)
        return joint

    for link in links(robot):
        element = add(root, "link", name=link.name)
        add(element, "inertial/origin", xyz=link.parts[0].at)
        add(element, "inertial/mass", None).set("value", text(link.mass))
        add(element, "inertial/inertia", None, **link.inertia())
        for part in link.parts:
            visual, (shape, sizes, rpy) = add(element, "visual"), _shape(part)
            add(visual, "origin", xyz=part.at, rpy=rpy)
            add(visual, f"geometry/{shape}", **sizes)
            add(add(visual, "material", name=part.colour), "color", rgba=part.colour)
        if link.parent:
            kind = "continuous" if simulated or link.joint != AXLE_JOINT else "fixed"
            joint = join(link.joint, kind, link.parent, link.name, link.at, ORIGIN)
            add(joint, "axis", xyz=link.axis)
            add(joint, "limit", effort=robot.wheels.max_torque, velocity=robot.wheels.max_speed)
    if simulated:
        for name in ("camera_link", CAMERA_FRAME):
            add(root, "link", name=name)
        join("camera_joint", "fixed", BASE_FRAME, "camera_link", *_camera_pose(robot))
        optical = -math.pi / 2, 0, -math.pi / 2
        join("camera_optical_joint", "fixed", "camera_link", CAMERA_FRAME, ORIGIN, optical)
    return to_xml(root)


def _add_rollers(link: Element, robot: Robot, slant: int, conditions: Conditions) -> None:
    """A sphere that grips along its roller's axis and not across it."""
    collision = add(
        link, "collision", {"geometry/sphere/radius": robot.wheels.radius}, name="rollers"
    )
    # Two wheels' worth of grip lies along any direction.
    compliance = conditions.slip * 2 / (robot.mass * 9.81)
    ode = add(
        collision,
        "surface/friction/ode",
        {"mu": robot.wheels.friction, "mu2": 0, "slip1": compliance},
    )
    add(ode, "fdir1", (1, slant, 0)).set("gz:expressed_in", BASE_FRAME)


def _add_sensors(base: Element, robot: Robot, conditions: Conditions) -> None:
    camera = robot.camera
    place, angles = _camera_pose(robot, conditions.pitch_error_deg)
    lens = {
        "horizontal_fov": math.radians(camera.fov_deg),
        "image": {
            "width": camera.pixels[0],
            "height": camera.pixels[1],
            "format": "R8G8B8",
            "anti_aliasing": 1,
        },
        "clip": {"near": 0.02, "far": 1.0},
    }
    pose = (*place, *angles)
    settings = {"pose": pose, "update_rate": camera.rate, "topic": RAW_IMAGE, "camera": lens}
    add(base, "sensor", settings, name="camera", type="camera")
    imu = add(base, "sensor", {"update_rate": 1 / STEP, "topic": RAW_IMU}, name="imu", type="imu")
    for quantity, noise, bias in (
        ("angular_velocity", 0.004, 0.0003),
        ("linear_acceleration", 0.1, 0.02),
    ):
        for axis in "xyz":
            add(
                imu,
                f"imu/{quantity}/{axis}/noise",
                {"stddev": noise, "bias_stddev": bias},
                type="gaussian",
            )
    lamp = {
        "pose": (camera.x + 0.02, 0, place[2], 0, 0, 0),
        "diffuse": "1 1 0.97 1",
        "specular": "0.3 0.3 0.3 1",
        "attenuation": {"range": 0.6, "constant": 1, "linear": 0, "quadratic": 5},
        "cast_shadows": "false",
        "visualize": "false",
    }
    add(base, "light", lamp, name="lamp", type="point")


def sdf_model(robot: Robot, payload: float, conditions: Conditions) -> Element:
    model = Element("model", name="crawler")
    slants = {f"{name}_wheel": -x * y for name, (x, y) in WHEELS.items()}
    for link in links(robot, payload):
        element = add(model, "link", name=link.name)
        add(
            element,
            "inertial",
            {"pose": (*link.parts[0].at, *ORIGIN), "mass": link.mass, "inertia": link.inertia()},
        )
        for number, part in enumerate(link.parts):
            shape, sizes, rpy = _shape(part)
            colours = {"ambient": part.colour, "diffuse": part.colour}
            looks = {"pose": (*part.at, *rpy), f"geometry/{shape}": sizes, "material": colours}
            add(element, "visual", looks, name=f"part{number}")
        if not link.parent:
            _add_sensors(element, robot, conditions)
            continue
        add(element, "pose", (*link.at, *ORIGIN), relative_to=link.parent)
        hinge = {"parent": link.parent, "child": link.name, "axis/xyz": link.axis}
        joint = add(model, "joint", hinge, name=link.joint, type="revolute")
        if link.name in slants:
            add(joint, "axis/limit/effort", robot.wheels.max_torque)
            _add_rollers(element, robot, slants[link.name], conditions)
    return model
