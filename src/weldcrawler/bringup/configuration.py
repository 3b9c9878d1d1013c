"""Gathers a robot's settings and lists its nodes, for the launch file and the CLI alike."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from weldcrawler.core.errors import InputError
from weldcrawler.core.resources import resource
from weldcrawler.hardware.checks import check_wiring_and_calibration
from weldcrawler.hardware.description import urdf
from weldcrawler.hardware.mock.bench import create_bench
from weldcrawler.settings.calibration import (
    calibration_of,
    config_folder,
    robot_of,
    save_calibration_section,
)
from weldcrawler.settings.parameters import Parameters, load_parameters, write_parameters
from weldcrawler.stack.processes import RosNode, is_installed
from weldcrawler.stack.wiring import NODES, STAGES

GAMEPAD_NODES = {"joy": "game_controller_node", "teleop_twist_joy": "teleop_node"}  # by package
MOCK_ROOM = 0.1  # GB of free disk that a mock robot's run needs, at most


class ConfigFiles(NamedTuple):
    """The files that the user named. Each defaults to the file of its name in the config folder."""

    parameters: Path | None = None
    robot: Path | None = None
    calibration: Path | None = None


def configure(files: ConfigFiles, changes: dict[str, Any], mock: Path | None = None) -> Parameters:
    """Loads a robot's parameters with `changes`, and sets those that follow from its parts.

    For a mock robot, `mock` is the folder in which the mocked parts keep their state.
    """
    base = resource("config/bringup.yaml")
    path = files.parameters or _in_config_folder("parameters.yaml")
    parameters = load_parameters(path, changes, base)
    named = parameters.files
    usual_calibration = None if mock else _in_config_folder("calibration.yaml")
    changes = changes | {
        "files.mock": "",
        "files.robot": _absolute(files.robot or named.robot or _in_config_folder("robot.yaml")),
        "files.calibration": _absolute(files.calibration or named.calibration or usual_calibration),
        "files.model": _absolute(named.model),
    }
    if parameters.imu.kind == "none":
        changes["odometry.use_imu"] = False
    parameters = load_parameters(path, changes, base)
    camera = calibration_of(parameters).camera
    if camera:
        changes["odometry.use_camera"] = True
    if mock:
        changes["record.room"] = min(parameters.record.room, MOCK_ROOM)
        # Mock motors and sensors have a calibration of their own. Only the camera's is kept.
        changes |= create_bench(mock, parameters, robot_of(parameters))
        if camera:
            section = dict(camera) | {"mount": dict(camera.mount)}
            save_calibration_section(Path(changes["files.calibration"]), "camera", section)
    return load_parameters(path, changes, base)


def _in_config_folder(name: str) -> Path | None:
    path = config_folder() / name
    return path if path.exists() else None


def _absolute(file: Path | str | None) -> str:
    return str(Path(file).absolute()) if file else ""


def prepare_nodes(
    parameters: Parameters, folder: Path, extras: list[str], joy: bool
) -> list[RosNode]:
    """Checks the settings, writes them to a file in `folder`, and lists the nodes to start.

    `extras` names the optional nodes that are wanted, and `joy` adds those for a gamepad.
    """
    check_wiring_and_calibration(parameters)
    if parameters.files.model:  # a bad model is refused before anything is started
        STAGES["perception"].build(parameters)
    if parameters.camera.kind == "none" and "surface" in extras:
        raise InputError("surface", "this inspector needs the camera")
    file = folder / "parameters.yaml"
    write_parameters(parameters, file)
    substitutes = {"pilot": "odometry"} if parameters.camera.kind == "none" else {}
    nodes = [RosNode.ours(substitutes.get(name, name), file) for name in (*NODES, *extras)]
    publisher = "robot_state_publisher"
    if is_installed(publisher):
        description = {"robot_description": urdf(robot_of(parameters), simulated=False)}
        nodes.append(RosNode(publisher, publisher, publisher, [], description))
    if joy:
        nodes += _gamepad_nodes()
    return nodes


def _gamepad_nodes() -> list[RosNode]:
    settings = resource("config/gamepad.yaml")
    nodes = []
    for package, executable in GAMEPAD_NODES.items():
        if not is_installed(package):
            apt_name = f"ros-jazzy-{package.replace('_', '-')}"
            raise InputError(package, f"not installed; apt install {apt_name}")
        nodes.append(RosNode(package, package, executable, [], {}, settings))
    return nodes
