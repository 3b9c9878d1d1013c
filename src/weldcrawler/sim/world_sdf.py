"""The Gazebo world in SDF: the wall, its beads, the light, and the robot at its start."""

from __future__ import annotations

import math
from collections.abc import Iterable
from xml.etree.ElementTree import Element

import numpy as np

from weldcrawler.hardware.xml_tree import add, to_xml
from weldcrawler.perception.camera_model import quaternion
from weldcrawler.perception.projection import body_pose
from weldcrawler.settings.robot import Robot
from weldcrawler.sim.meshes import Mesh
from weldcrawler.sim.robot_sdf import robot_sdf
from weldcrawler.sim.settings import SimSettings
from weldcrawler.sim.timing import PHYSICS_STEP
from weldcrawler.sim.wall import Wall
from weldcrawler.sim.world import World

# Gazebo's systems: each library's name, and its class.
SYSTEMS = {
    "physics": "Physics",
    "imu": "Imu",
    "sensors": "Sensors",
    "python-system-loader": "PythonSystemLoader",
}
GUI_SYSTEMS = {"scene-broadcaster": "SceneBroadcaster", "user-commands": "UserCommands"}
SYSTEM_OPTIONS = {
    "Sensors": {"render_engine": "ogre2"},
    "PythonSystemLoader": {"module_name": "weldcrawler.sim.plant"},
}
ROUGHNESS = {"bare": 0.5, "painted": 0.6, "rusty": 0.9}
SCENE = {
    "ambient": "0.3 0.3 0.3 1",
    "background": "0.7 0.8 0.9 1",
    "shadows": "false",
    "grid": "false",
}


def world_sdf(
    world: World,
    robot: Robot,
    meshes: Iterable[Mesh],
    settings: SimSettings,
    detail_size: tuple[int, int] | None = None,
) -> str:
    """Returns the whole SDF document that Gazebo loads."""
    root = Element("sdf", {"version": "1.10", "xmlns:gz": "http://gazebosim.org/schema"})
    scene = add(root, "world", name="wall")
    real_time_factor = 1 if settings.realtime or settings.gui else 0  # 0 is as fast as possible
    physics = {"max_step_size": PHYSICS_STEP, "real_time_factor": real_time_factor}
    add(scene, "physics", physics, name="default", type="dart")
    _add_systems(scene, SYSTEMS | GUI_SYSTEMS if settings.gui else SYSTEMS)
    add(scene, "scene", SCENE)
    _add_sun(scene, world, settings.seed)
    _add_wall(scene, world, meshes)
    if settings.gui:
        _add_gui(scene, world)
    model = robot_sdf(robot, settings.payload, world.conditions, detail_size)
    add(model, "pose", _start_pose(world, robot), rotation_format="quat_xyzw")
    scene.append(model)
    return to_xml(root)


def _add_systems(scene: Element, systems: dict[str, str]) -> None:
    for library, name in systems.items():
        options = SYSTEM_OPTIONS.get(name)
        filename = f"gz-sim-{library}-system"
        add(scene, "plugin", options, filename=filename, name=f"gz::sim::systems::{name}")


def _add_sun(scene: Element, world: World, seed: int) -> None:
    """Adds a light that shines from a random side on the robot's start."""
    azimuth = np.random.default_rng(seed).uniform(-1.2, 1.2)
    if world.wall.diameter:
        azimuth += 2 * world.start.u / world.wall.diameter
    sun = {
        "diffuse": "0.45 0.45 0.42 1",
        "direction": (-math.cos(azimuth), -math.sin(azimuth), -0.8),
        "cast_shadows": "false",
    }
    add(scene, "light", sun, name="sun", type="directional")


def _plate_collision(wall: Wall) -> dict[str, object]:
    if wall.diameter:
        return {
            "pose": (0.0, 0.0, wall.height / 2, 0, 0, 0),
            "geometry/cylinder": {"radius": wall.diameter / 2, "length": wall.height},
        }
    depth = 0.2  # more than the plate's, so that no wheel can tunnel through it in one step
    return {
        "pose": (-depth / 2, wall.span / 2, wall.height / 2, 0, 0, 0),
        "geometry/box/size": (depth, wall.span, wall.height),
    }


def _add_wall(scene: Element, world: World, meshes: Iterable[Mesh]) -> None:
    model = add(scene, "model", {"static": "true"}, name="wall")
    link = add(model, "link", name="steel")
    add(link, "collision", _plate_collision(world.wall), name="plate")
    for mesh in meshes:
        role = "visual" if mesh.texture else "collision"
        element = add(link, role, {"geometry/mesh/uri": mesh.file}, name=role + mesh.file.stem)
        if mesh.texture:
            pbr = {
                "albedo_map": mesh.texture,
                "roughness": ROUGHNESS[world.surface],
                "metalness": 0,
            }
            material = {"diffuse": "1 1 1 1", "specular": "0.5 0.5 0.5 1", "pbr/metal": pbr}
            add(element, "material", material)


def _add_gui(scene: Element, world: World) -> None:
    """Points Gazebo's window at the start. Its default view is from inside the shell."""
    start = world.start
    eye = world.wall.to_xyz(np.array(complex(start.u + 0.5, start.v + 0.9)), 1.3)
    x, y, z = world.wall.to_xyz(np.array(complex(start.u, start.v + 0.5))) - eye
    view = {
        "engine": "ogre2",
        "scene": "scene",
        "background_color": "0.7 0.8 0.9",
        "camera_pose": (*eye, 0, math.atan2(-z, math.hypot(x, y)), math.atan2(y, x)),
    }
    gui = add(scene, "gui")
    _add_gui_plugin(gui, "MinimalScene", "docked", view)
    for name in ("GzSceneManager", "InteractiveViewControl"):  # these have nothing to show
        plugin = _add_gui_plugin(gui, name, "floating", {})
        for side in ("width", "height"):
            add(plugin, "gz-gui/property", 5, key=side, type="double")


def _add_gui_plugin(gui: Element, name: str, state: str, options: object) -> Element:
    plugin = add(gui, "plugin", options, filename=name, name=name)
    add(plugin, "gz-gui/property", "false", key="showTitleBar", type="bool")
    add(plugin, "gz-gui/property", state, key="state", type="string")
    return plugin


def _start_pose(world: World, robot: Robot) -> tuple[float, ...]:
    """Returns x, y, z and a quaternion. Roll and yaw are ill-defined when the robot faces up."""
    start = world.start
    curvature = world.wall.plate.curvature
    robot_axes, height = body_pose(robot, curvature, math.radians(start.heading_deg))
    cos = math.cos(start.u * curvature)
    sin = math.sin(start.u * curvature)
    rotation = np.array([[-sin, 0, cos], [cos, 0, sin], [0, 1, 0]]) @ robot_axes
    position = world.wall.to_xyz(np.array(complex(start.u, start.v)), height)
    return *position, *quaternion(rotation)
