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
from weldcrawler.settings.parameters import load_parameters, write_parameters
from weldcrawler.sim import gazebo
from weldcrawler.sim.run_folder import RUN_VARIABLE, RunFolder, Settings
from weldcrawler.sim.scene import scene_sdf
from weldcrawler.sim.scenery import Scenery
from weldcrawler.sim.world import find_world, load_world
from weldcrawler.stack.processes import RosNode, is_installed, node_environment
from weldcrawler.stack.wiring import NODES, STAGES

LAST_WORDS = 0.4  # s for the recorder to hear how the run ended
EXPENDABLE = "surface", "console", "markers"  # a run goes on without them


def _new_folder(out: Path | None) -> Path:
    """Never one that holds anything, even when two runs start at once."""
    stem = time.strftime("runs/%Y%m%d-%H%M%S")
    candidates = (
        [out] if out else (Path(f"{stem}-{n}" if n > 1 else stem) for n in itertools.count(1))
    )
    for folder in candidates:
        try:
            if not (folder.exists() and any(folder.iterdir())):
                (folder / "logs").mkdir(parents=True)
                return folder
        except FileExistsError:  # another run got there first
            continue
    raise InputError(str(out), "already holds something; choose another --out")


def prepare(
    world_name: str,
    settings: Settings,
    out: Path | None,
    parameter_file: Path | None,
    changes: dict[str, Any],
    job_file: Path | None = None,
) -> RunFolder:
    """Check every input, and only then make the run folder."""
    world_file = find_world(world_name)
    world, job = load_world(world_file), load_job(job_file) if job_file else Job()
    if settings.engine == "loopback" and (world.weak_patches or settings.payload):
        what = "--payload" if settings.payload else "weak_patches"
        raise InputError(what, "the loopback engine has no physics; this needs Gazebo")
    changes = changes | {f"site.{name}": value for name, value in world.safe_site().items()}
    # The robot's own parameter file will do: Gazebo stands in for its parts.
    changes |= {f"{part}.kind": "topic" for part in ("camera", "imu", "grip")}
    changes |= {"battery.kind": "none", "site.inside": False, "files.calibration": ""}
    files = load_parameters(parameter_file, changes).files
    changes |= {f"files.{name}": str(Path(file).absolute()) for name, file in files if file}
    for name, file in load_parameters(parameter_file, changes).inspection:
        if file and (name == "limits" or name.endswith("_model")):
            changes[f"inspection.{name}"] = str(Path(file).absolute())
    parameters = load_parameters(parameter_file, changes, resource("config/sim.yaml"))
    robot = robot_of(parameters)
    if settings.payload > robot.max_payload:
        raise InputError(
            "payload", f"{settings.payload:g} kg is over the robot's {robot.max_payload:g} kg"
        )
    STAGES["perception"].build(parameters)
    for seam in world.seams:
        if seam.photo:
            read_image(world_file.parent / seam.photo.file)
    if settings.engine == "gazebo" and not gazebo.installed():
        raise InputError("Gazebo", "not installed with its Python modules; use ./run")

    run = RunFolder(_new_folder(out))
    shutil.copyfile(world_file, run.world_file)
    run.job_file.write_text(yaml.safe_dump(json.loads(job.as_json()), allow_unicode=True))
    parameters.files.job, record = str(run.job_file), parameters.record
    record.folder, record.run = str(run.path.parent), run.path.name
    write_parameters(parameters, run.parameter_file)
    run.write_settings(settings)
    run.urdf.write_text(urdf(robot))
    if settings.engine == "gazebo":
        meshes = Scenery(world, world_file.parent, run.path / "scene", settings.seed).meshes()
        run.sdf.write_text(scene_sdf(world, robot, meshes, settings))
    return run


def environment(run: RunFolder, domain: int) -> dict[str, str]:
    """Keeps the run on this computer, and apart from other runs and from a real robot."""
    return {
        **node_environment(),
        RUN_VARIABLE: str(run.path),
        "ROS_DOMAIN_ID": str(domain),
        "ROS_LOG_DIR": str(run.logs / "ros"),
        "GZ_IP": "127.0.0.1",
        "GZ_PARTITION": f"crawler-{os.getpid()}",
    }


def gazebo_commands(run: RunFolder) -> dict[str, list[str]]:
    seed = str(run.settings.seed + 1)  # Gazebo takes 0 for "any"
    server = [
        "gz",
        "sim",
        "-s",
        "-r",
        "-v",
        "1",
        "--headless-rendering",
        "--seed",
        seed,
        str(run.sdf),
    ]
    if not gazebo.is_harmonic():  # Jetty's clock would run while the wall is still loading
        server.insert(-1, "--wait-for-assets")
    return {"gazebo": server} | ({"gazebo_gui": ["gz", "sim", "-g"]} if run.settings.gui else {})


def nodes(run: RunFolder) -> list[RosNode]:
    simulated = {"use_sim_time": True}
    listed = [RosNode.ours(name, run.parameter_file, **simulated) for name in NODES if NODES[name]]
    settings = run.settings
    extras = ["recorder", *["depth"] * settings.scanner, *["surface"] * settings.inspect]
    listed += [
        RosNode.ours(name, run.parameter_file, **simulated) for name in (*extras, *settings.viewers)
    ]
    referee = RosNode.ours("referee")
    listed.append(referee._replace(arguments=[*referee.arguments, "--run", str(run.path)]))
    if is_installed("ros_gz_bridge"):
        topics = {"config_file": str(resource("config/bridge.yaml"))}
        listed.append(RosNode("bridge", "ros_gz_bridge", "parameter_bridge", [], topics))
    else:
        listed.append(RosNode.ours("bridge"))
    if is_installed(name := "robot_state_publisher"):
        listed.append(
            RosNode(name, name, name, [], simulated | {"robot_description": run.urdf.read_text()})
        )
    return listed
