"""The SDF world: wall, beads, light, and the robot at its start."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from weldcrawler.hardware.description import STEP, add, sdf_model, to_xml
from weldcrawler.perception.camera_model import quaternion
from weldcrawler.perception.projection import stance
from weldcrawler.settings.robot import Robot
from weldcrawler.sim.run_folder import Settings
from weldcrawler.sim.scenery import Mesh
from weldcrawler.sim.world import World

SYSTEMS = {
    "physics": "Physics",
    "imu": "Imu",
    "sensors": "Sensors",
    "python-system-loader": "PythonSystemLoader",
}


def _start_pose(world: World, robot: Robot) -> tuple[float, ...]:
    wall, start = world.wall, world.start
    curvature = 2 / wall.diameter if wall.diameter else 0.0
    axes, height = stance(robot, curvature, math.radians(start.heading_deg))
    cos, sin = math.cos(start.u * curvature), math.sin(start.u * curvature)
    turn = np.array([[-sin, 0, cos], [cos, 0, sin], [0, 1, 0]]) @ axes
    place = wall.to_space(np.array(complex(start.u, start.v)), height)
    # Roll and yaw are ill-defined for a robot that faces straight up, so it is a quaternion.
    return *place, *quaternion(turn)


def _add_wall(scene: Element, world: World, meshes: Iterable[Mesh]) -> None:
    link = add(add(scene, "model", {"static": "true"}, name="wall"), "link", name="steel")
    wall = world.wall
    shape: dict[str, dict[str, Any]]
    if wall.diameter:
        centre, shape = (
            (0.0, 0.0),
            {"cylinder": {"radius": wall.diameter / 2, "length": wall.height}},
        )
    else:  # deeper than the plate, so that no wheel can tunnel through it in one step
        centre, shape = (-0.1, wall.span / 2), {"box": {"size": (0.2, wall.span, wall.height)}}
    add(
        link,
        "collision",
        {"pose": (*centre, wall.height / 2, 0, 0, 0), "geometry": shape},
        name="plate",
    )
    for mesh in meshes:
        content = {"geometry/mesh/uri": mesh.file}
        role = "visual" if mesh.texture else "collision"
        element = add(link, role, content, name=role + mesh.file.stem)
        if mesh.texture:
            roughness = {"bare": 0.5, "painted": 0.6, "rusty": 0.9}[world.surface]
            finish = {
                "albedo_map": mesh.texture,
                "roughness": roughness,
                "metalness": 0,
            }
            add(
                element,
                "material",
                {"diffuse": "1 1 1 1", "specular": "0.5 0.5 0.5 1", "pbr/metal": finish},
            )


def _add_window(scene: Element, world: World) -> None:
    """Gazebo's default view is from the origin, which is inside the shell."""
    wall, start = world.wall, world.start
    eye = wall.to_space(np.array(complex(start.u + 0.5, start.v + 0.9)), 1.3)
    x, y, z = wall.to_space(np.array(complex(start.u, start.v + 0.5))) - eye
    view: dict[str, Any] = {
        "engine": "ogre2",
        "scene": "scene",
        "background_color": "0.7 0.8 0.9",
        "camera_pose": (*eye, 0, math.atan2(-z, math.hypot(x, y)), math.atan2(y, x)),
    }
    gui = add(scene, "gui")
    plugins = {"MinimalScene": view, "GzSceneManager": {}, "InteractiveViewControl": {}}
    for name, settings in plugins.items():
        plugin = add(gui, "plugin", settings, filename=name, name=name)
        add(plugin, "gz-gui/property", "false", key="showTitleBar", type="bool")
        add(
            plugin,
            "gz-gui/property",
            "docked" if settings else "floating",
            key="state",
            type="string",
        )
        for side in () if settings else ("width", "height"):
            add(plugin, "gz-gui/property", 5, key=side, type="double")


def scene_sdf(world: World, robot: Robot, meshes: Iterable[Mesh], settings: Settings) -> str:
    root = Element("sdf", {"version": "1.10", "xmlns:gz": "http://gazebosim.org/schema"})
    scene = add(root, "world", name="wall")
    pace = {"max_step_size": STEP, "real_time_factor": int(settings.realtime or settings.gui)}
    add(scene, "physics", pace, name="default", type="dart")
    viewer = {"scene-broadcaster": "SceneBroadcaster", "user-commands": "UserCommands"}
    for file, name in (SYSTEMS | viewer if settings.gui else SYSTEMS).items():
        plugin = add(
            scene, "plugin", filename=f"gz-sim-{file}-system", name=f"gz::sim::systems::{name}"
        )
        if name == "Sensors":
            add(plugin, "render_engine", "ogre2")
        if name == "PythonSystemLoader":
            add(plugin, "module_name", "weldcrawler.sim.plant")
    add(
        scene,
        "scene",
        {
            "ambient": "0.3 0.3 0.3 1",
            "background": "0.7 0.8 0.9 1",
            "shadows": "false",
            "grid": "false",
        },
    )
    azimuth = np.random.default_rng(settings.seed).uniform(-1.2, 1.2)
    azimuth += 2 * world.start.u / world.wall.diameter if world.wall.diameter else 0
    sun = {
        "diffuse": "0.45 0.45 0.42 1",
        "direction": (-math.cos(azimuth), -math.sin(azimuth), -0.8),
        "cast_shadows": "false",
    }
    add(scene, "light", sun, name="sun", type="directional")
    _add_wall(scene, world, meshes)
    if settings.gui:
        _add_window(scene, world)
    scene.append(model := sdf_model(robot, settings.payload, world.conditions))
    add(model, "pose", _start_pose(world, robot), rotation_format="quat_xyzw")
    return to_xml(root)
