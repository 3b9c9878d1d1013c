"""Checks a robot's configuration, and lists its nodes. The launch file and the CLI share it."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from weldcrawler.core.errors import InputError
from weldcrawler.core.resources import resource
from weldcrawler.hardware.checks import check
from weldcrawler.hardware.description import urdf
from weldcrawler.hardware.mock import bench
from weldcrawler.settings.calibration import config_folder, load_calibration, robot_of, store
from weldcrawler.settings.parameters import Parameters, load_parameters, write_parameters
from weldcrawler.stack.processes import RosNode, is_installed
from weldcrawler.stack.wiring import NODES, STAGES


class Files(NamedTuple):
    """As given by the user. Each defaults to the file of its name in the config folder."""

    parameters: Path | None = None
    robot: Path | None = None
    calibration: Path | None = None


def configure(files: Files, changes: dict[str, Any], mock: Path | None = None) -> Parameters:
    """`mock` is a folder for the state of mocked parts."""
    base = resource("config/bringup.yaml")
    own = config_folder() / "parameters.yaml"
    path = files.parameters or (own if own.exists() else None)
    parameters = load_parameters(path, changes, base)
    changes = changes | {"files.mock": ""}
    for name, given in {
        "robot": files.robot,
        "calibration": files.calibration,
        "model": None,
    }.items():
        own = config_folder() / f"{name}.yaml"
        usual = own if own.exists() and not (mock and name == "calibration") else ""
        file = given or getattr(parameters.files, name) or usual
        changes[f"files.{name}"] = file and str(Path(file).absolute())
    if parameters.imu.kind == "none":
        changes["odometry.use_imu"] = False
    parameters = load_parameters(path, changes, base)
    if (file := parameters.files.calibration) and load_calibration(Path(file)).camera:
        changes["odometry.use_camera"] = True
    if mock:  # whose motors and sensors are not those of the real robot's calibration
        changes["record.room"] = min(parameters.record.room, 0.1)
        changes |= bench.set_up(mock, parameters, robot_of(parameters))
        if (file := parameters.files.calibration) and (
            optics := load_calibration(Path(file)).camera
        ):
            fields = dict(optics) | {"mount": dict(optics.mount)}
            store(Path(changes["files.calibration"]), "camera", fields)
    return load_parameters(path, changes, base)


def nodes(parameters: Parameters, folder: Path, extras: list[str], joy: bool) -> list[RosNode]:
    """Raises before anything is started. The nodes' parameter file is written to `folder`."""
    check(parameters)
    if parameters.files.model:
        STAGES["perception"].build(parameters)
    if parameters.camera.kind == "none" and "surface" in extras:
        raise InputError("surface", "this inspector needs the camera")
    write_parameters(parameters, file := folder / "parameters.yaml")
    blind = {"pilot": "odometry"} if parameters.camera.kind == "none" else {}
    listed = [RosNode.ours(blind.get(name, name), file) for name in (*NODES, *extras)]
    if is_installed(name := "robot_state_publisher"):
        description = urdf(robot_of(parameters), simulated=False)
        listed.append(RosNode(name, name, name, [], {"robot_description": description}))
    gamepad = {"joy": "game_controller_node", "teleop_twist_joy": "teleop_node"} if joy else {}
    for package, executable in gamepad.items():
        if not is_installed(package):
            raise InputError(
                package, f"not installed; apt install ros-jazzy-{package.replace('_', '-')}"
            )
        listed.append(
            RosNode(package, package, executable, [], {}, resource("config/gamepad.yaml"))
        )
    return listed
