"""Prepares a run, and lists the programs that make it up. The launch file and the CLI share it."""

from __future__ import annotations

import itertools
import json
import os
import shutil
import time
from pathlib import Path
from typing import Any

import yaml

from weldcrawler.core.errors import InputError
from weldcrawler.core.media import read_image
from weldcrawler.core.resources import resource
from weldcrawler.hardware.description import urdf
from weldcrawler.settings.calibration import robot_of
from weldcrawler.settings.job import Job, load_job
from weldcrawler.settings.parameters import Parameters, load_parameters, parts, write_parameters
from weldcrawler.sim import gazebo
from weldcrawler.sim.meshes import MeshWriter
from weldcrawler.sim.run_folder import RUN_VARIABLE, RunFolder
from weldcrawler.sim.settings import Engine, SimSettings
from weldcrawler.sim.world import World, find_world, load_world
from weldcrawler.sim.world_sdf import world_sdf
from weldcrawler.stack.processes import LOCKSTEP_VARIABLE, RosNode, is_installed, node_environment
from weldcrawler.stack.wiring import NODES, STAGES

SHUTDOWN_DELAY = 0.4  # s for the recorder to hear how the run ended
OPTIONAL_NODES = "surface", "console", "markers"  # nodes that a run goes on without


def _new_folder(out: Path | None) -> Path:
    """Makes the run folder. It never takes one that holds anything, even if two runs race."""
    stem = time.strftime("runs/%Y%m%d-%H%M%S")
    dated = (Path(f"{stem}-{n}" if n > 1 else stem) for n in itertools.count(1))
    for folder in [out] if out else dated:
        try:
            if not (folder.exists() and any(folder.iterdir())):
                (folder / "logs").mkdir(parents=True)
                return folder
        except FileExistsError:  # another run got there first
            continue
    raise InputError(str(out), "already holds something; choose another --out")


def _run_parameters(
    world: World, parameter_file: Path | None, changes: dict[str, Any]
) -> Parameters:
    """Returns the user's parameters with the world's site, simulated parts and absolute paths."""
    changes = changes | {
        f"site.{name}": value for name, value in world.safe_site_parameters().items()
    }
    # The robot's own parameter file will do: Gazebo stands in for its parts.
    changes |= {f"{part}.kind": "topic" for part in ("camera", "imu", "grip")}
    changes |= {"battery.kind": "none", "site.inside": False, "files.calibration": ""}
    given = load_parameters(parameter_file, changes)
    blur = world.conditions.exposure * given.gate.max_speed  # a robot knows its own exposure
    changes["camera.blur"] = min(max(blur, parts.MIN_BLUR), parts.MAX_BLUR)
    # The nodes run in another directory.
    changes |= {f"files.{name}": str(Path(file).absolute()) for name, file in given.files if file}
    for name, file in given.inspection:
        if file and (name == "limits" or name.endswith("_model")):
            changes[f"inspection.{name}"] = str(Path(file).absolute())
    return load_parameters(parameter_file, changes, resource("config/sim.yaml"))


def prepare(
    world_name: str,
    settings: SimSettings,
    out: Path | None,
    parameter_file: Path | None,
    changes: dict[str, Any],
    job_file: Path | None = None,
) -> RunFolder:
    """Checks every input, and only then makes the run folder and writes the inputs into it."""
    world_file = find_world(world_name)
    world = load_world(world_file)
    job = load_job(job_file) if job_file else Job()
    if settings.engine == Engine.LOOPBACK and (world.weak_patches or settings.payload):
        what = "--payload" if settings.payload else "weak_patches"
        raise InputError(what, "the loopback engine has no physics; this needs Gazebo")
    parameters = _run_parameters(world, parameter_file, changes)
    robot = robot_of(parameters)
    if settings.payload > robot.max_payload:
        raise InputError(
            "payload", f"{settings.payload:g} kg is over the robot's {robot.max_payload:g} kg"
        )
    # The seam model and the photos are opened only to refuse bad ones now.
    STAGES["perception"].build(parameters)
    for seam in world.seams:
        if seam.photo:
            read_image(world_file.parent / seam.photo.file)
    if settings.engine == Engine.GAZEBO and not gazebo.installed():
        raise InputError("Gazebo", "not installed with its Python modules; use ./run")

    run = RunFolder(_new_folder(out))
    shutil.copyfile(world_file, run.world_file)
    run.job_file.write_text(yaml.safe_dump(json.loads(job.as_json()), allow_unicode=True))
    parameters.files.job = str(run.job_file)
    parameters.record.folder = str(run.path.parent)
    parameters.record.run = run.path.name
    write_parameters(parameters, run.parameter_file)
    run.write_settings(settings)
    run.urdf.write_text(urdf(robot))
    if settings.engine == Engine.GAZEBO:
        meshes = MeshWriter(world, world_file.parent, run.path / "scene", settings.seed).meshes()
        run.sdf.write_text(world_sdf(world, robot, meshes, settings, run.detail_size))
    return run


def environment(run: RunFolder, domain: int) -> dict[str, str]:
    """Returns variables that keep a run on this computer, apart from other runs and real robots."""
    return {
        **node_environment(),
        LOCKSTEP_VARIABLE: "" if run.settings.realtime else "1",
        RUN_VARIABLE: str(run.path),
        "ROS_DOMAIN_ID": str(domain),
        "ROS_LOG_DIR": str(run.logs / "ros"),
        "GZ_IP": "127.0.0.1",
        "GZ_PARTITION": f"crawler-{os.getpid()}",
    }


def gazebo_commands(run: RunFolder) -> dict[str, list[str]]:
    """Returns the command of Gazebo's server, and that of its window if one is wanted."""
    seed = str(run.settings.seed + 1)  # Gazebo takes 0 for "any"
    server = ["gz", "sim", "-s", "-r", "-v", "1", "--headless-rendering", "--seed", seed]
    if not gazebo.is_harmonic():  # Jetty's clock would run while the wall is still loading
        server.append("--wait-for-assets")
    commands = {"gazebo": [*server, str(run.sdf)]}
    if run.settings.gui:
        commands["gazebo_gui"] = ["gz", "sim", "-g"]
    return commands


def nodes(run: RunFolder) -> list[RosNode]:
    """Returns the ROS nodes of a run in Gazebo."""
    names = [name for name in NODES if NODES[name]]
    names.append("recorder")
    if run.settings.scanner:
        names.append("depth")
    if run.settings.inspect:
        names.append("surface")
    names += run.settings.viewers
    listed = [RosNode.ours(name, run.parameter_file, use_sim_time=True) for name in names]
    operator = RosNode.ours("referee")
    listed.append(operator._replace(arguments=[*operator.arguments, "--run", str(run.path)]))
    if is_installed("ros_gz_bridge"):
        topics = {"config_file": str(resource("config/bridge.yaml"))}
        listed.append(RosNode("bridge", "ros_gz_bridge", "parameter_bridge", [], topics))
    else:
        listed.append(RosNode.ours("bridge"))
    publisher = "robot_state_publisher"
    if is_installed(publisher):
        parameters = {"use_sim_time": True, "robot_description": run.urdf.read_text()}
        listed.append(RosNode(publisher, publisher, publisher, [], parameters))
    return listed
