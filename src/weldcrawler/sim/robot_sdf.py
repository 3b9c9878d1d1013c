"""The robot as a Gazebo model: its links, mecanum wheels, camera, IMU and lamp, in SDF."""

from __future__ import annotations

import math
from xml.etree.ElementTree import Element

from weldcrawler.hardware.description import ZERO, Link, camera_pose, links
from weldcrawler.hardware.xml_tree import add
from weldcrawler.settings.robot import BASE_FRAME, WHEELS, Robot
from weldcrawler.sim.timing import PHYSICS_STEP
from weldcrawler.sim.world import Conditions

MODEL_NAME = "crawler"
RAW_IMAGE_TOPIC = "/crawler/raw/image"
RAW_DETAIL_TOPIC = "/crawler/raw_detail/image"
DETAIL_TRIGGER_TOPIC = "/crawler/raw_detail/trigger"
RAW_IMU_TOPIC = "/crawler/raw/imu"
IMU_NOISE = {
    "angular_velocity": {"stddev": 0.004, "bias_stddev": 0.0003},  # rad/s
    "linear_acceleration": {"stddev": 0.1, "bias_stddev": 0.02},  # m/s²
}


def robot_sdf(
    robot: Robot, payload: float, conditions: Conditions, detail_size: tuple[int, int] | None
) -> Element:
    """Returns the robot's `model` element, which has no pose yet."""
    model = Element("model", name=MODEL_NAME)
    roller_slants = {f"{name}_wheel": -x * y for name, (x, y) in WHEELS.items()}
    for link in links(robot, payload):
        element = _add_link(model, link)
        if not link.parent:
            _add_camera(element, robot, conditions, "camera", RAW_IMAGE_TOPIC)
            if detail_size:
                fine = robot.with_camera_pixels(detail_size)
                sensor = _add_camera(element, fine, conditions, "detail", RAW_DETAIL_TOPIC)
                add(sensor.findall("camera")[0], "triggered", "true")
                add(sensor.findall("camera")[0], "trigger_topic", DETAIL_TRIGGER_TOPIC)
            _add_imu(element)
            _add_lamp(element, robot)
            continue
        add(element, "pose", (*link.origin, *ZERO), relative_to=link.parent)
        hinge = {"parent": link.parent, "child": link.name, "axis/xyz": link.axis}
        joint = add(model, "joint", hinge, name=link.joint, type="revolute")
        if link.name in roller_slants:
            add(joint, "axis/limit/effort", robot.wheels.max_torque)
            _add_rollers(element, robot, roller_slants[link.name], conditions)
    return model


def _add_link(model: Element, link: Link) -> Element:
    element = add(model, "link", name=link.name)
    centre_of_mass = *link.parts[0].origin, *ZERO
    add(element, "inertial", {"pose": centre_of_mass, "mass": link.mass, "inertia": link.inertia()})
    for number, part in enumerate(link.parts):
        geometry = part.geometry
        visual = {
            "pose": (*part.origin, *geometry.rpy),
            f"geometry/{geometry.tag}": geometry.dimensions,
            "material": {"ambient": part.colour, "diffuse": part.colour},
        }
        add(element, "visual", visual, name=f"part{number}")
    return element


def _add_rollers(wheel: Element, robot: Robot, slant: int, conditions: Conditions) -> None:
    """Models a mecanum wheel as a sphere that has friction only along its roller's axis."""
    sphere = {"geometry/sphere/radius": robot.wheels.radius}
    collision = add(wheel, "collision", sphere, name="rollers")
    # Two wheels' worth of grip lies along any direction.
    compliance = conditions.slip * 2 / (robot.mass * 9.81)
    friction = {"mu": robot.wheels.friction, "mu2": 0, "slip1": compliance}
    ode = add(collision, "surface/friction/ode", friction)
    add(ode, "fdir1", (1, slant, 0)).set("gz:expressed_in", BASE_FRAME)


def _add_camera(
    base: Element, robot: Robot, conditions: Conditions, name: str, topic: str
) -> Element:
    camera = robot.camera
    position, rpy = camera_pose(robot, conditions.pitch_error_deg)
    width, height = camera.pixels
    sensor = {
        "pose": (*position, *rpy),
        "update_rate": camera.rate,
        "topic": topic,
        "camera": {
            "horizontal_fov": math.radians(camera.fov_deg),
            "image": {"width": width, "height": height, "format": "R8G8B8", "anti_aliasing": 1},
            "clip": {"near": 0.02, "far": 1.0},
        },
    }
    return add(base, "sensor", sensor, name=name, type="camera")


def _add_imu(base: Element) -> None:
    sensor = {"update_rate": 1 / PHYSICS_STEP, "topic": RAW_IMU_TOPIC}
    imu = add(base, "sensor", sensor, name="imu", type="imu")
    for quantity, noise in IMU_NOISE.items():
        for axis in "xyz":
            add(imu, f"imu/{quantity}/{axis}/noise", noise, type="gaussian")


def _add_lamp(base: Element, robot: Robot) -> None:
    (x, _, z), _ = camera_pose(robot)
    lamp = {
        "pose": (x + 0.02, 0, z, 0, 0, 0),
        "diffuse": "1 1 0.97 1",
        "specular": "0.3 0.3 0.3 1",
        "attenuation": {"range": 0.6, "constant": 1, "linear": 0, "quadratic": 5},
        "cast_shadows": "false",
        "visualize": "false",
    }
    add(base, "light", lamp, name="lamp", type="point")
