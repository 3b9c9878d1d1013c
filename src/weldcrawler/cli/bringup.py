"""Start the robot's nodes, disarmed. `ros2 launch crawler bringup.launch.py` does the same."""

from __future__ import annotations

import argparse
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from weldcrawler.cli import robot_options
from weldcrawler.cli.options import between, numbers
from weldcrawler.inspection import KINDS

if TYPE_CHECKING:
    from weldcrawler.stack.processes import RosNode

FLAGS = {
    "mock": "run with no hardware: mock pins and chips, and a rendered camera",
    "network": "let other computers see and drive the robot",
    "joy": "drive with a gamepad that is plugged into the robot",
    "console": "serve the operator's page",
    "rviz": "publish what rviz.launch.py shows",
    "unrecorded": "keep no record of runs; there are then no surveys",
    **{kind: f"start the {kind} inspector" for kind in KINDS if kind != "surface"},
}
AREA_EDGES = "u_min", "u_max", "v_min", "v_max"


def work_area(text: str) -> dict[str, float]:
    """Parses --work-area into the `site` parameters for its four edges."""
    edges = numbers(text)
    if len(edges) != 4 or not (edges[0] < edges[1] and edges[2] < edges[3]):
        raise argparse.ArgumentTypeError(f"{text} is not LEFT,RIGHT,BOTTOM,TOP in rising pairs")
    return {f"site.{name}": edge for name, edge in zip(AREA_EDGES, edges, strict=True)}


def namespace(text: str) -> str:
    """Checks that an argument is a valid ROS namespace."""
    if not re.fullmatch(r"(/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*)?", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"{text} is not a ROS name")
    return text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    for name, text in FLAGS.items():
        add(f"--{name}", action="store_true", help=text)
    add(
        "--surface",
        action=argparse.BooleanOptionalAction,
        help="start the surface inspector (default: if there is a camera, and runs are recorded)",
    )
    add(
        "--work-area",
        type=work_area,
        default={},
        metavar="L,R,B,T",
        help="the left, right, bottom and top edges, at least 0.2 m from any rim, in metres "
        "from the start: for example --work-area=-1,1,-0.2,2",
    )
    add("--diameter", type=between(0, 200), metavar="M", help="shell diameter; 0 for a flat wall")
    add(
        "--job",
        type=Path,
        metavar="FILE",
        help="the job file (default: ~/.config/crawler/job.yaml, if it exists)",
    )
    robot_options.add_files(parser)
    add("--model", metavar="FILE", help="a model from `crawler train seam`")
    add(
        "--namespace",
        type=namespace,
        default="",
        metavar="NAME",
        help="the ROS namespace of all nodes and topics",
    )
    add(
        "--domain",
        type=between(0, 232, int),
        metavar="N",
        help="the ROS domain (default: $ROS_DOMAIN_ID)",
    )


def prepare(args: argparse.Namespace, folder: Path) -> tuple[list[RosNode], dict[str, str]]:
    """Returns the nodes to start, and their environment. `folder` must last as long as they run."""
    from weldcrawler.bringup.configuration import prepare_nodes
    from weldcrawler.settings.job import load_job
    from weldcrawler.settings.last_start import mark_leftovers, remember_start
    from weldcrawler.stack.processes import node_environment

    changes = args.work_area | {"site.diameter": args.diameter, "files.model": args.model}
    changes["record.required"] = not args.unrecorded
    if args.job:
        job = load_job(args.job)
        changes = {f"site.{name}": edge for name, edge in job.edges().items()} | changes
        changes["site.thickness"] = job.thickness_mm and job.thickness_mm / 1000
        changes["files.job"] = str(args.job.absolute())
    parameters = robot_options.configure(args, changes, folder if args.mock else None)
    mark_leftovers(parameters, job_named=bool(args.job))
    extras = _optional_nodes(args, has_camera=parameters.camera.kind != "none")
    domain = {} if args.domain is None else {"ROS_DOMAIN_ID": str(args.domain)}
    nodes = prepare_nodes(parameters, folder, extras, args.joy)
    remember_start(parameters)
    return nodes, node_environment(args.network) | domain


def _optional_nodes(args: argparse.Namespace, has_camera: bool) -> list[str]:
    wanted = {"recorder": not args.unrecorded, "console": args.console, "markers": args.rviz}
    wanted |= {kind: getattr(args, kind) for kind in KINDS}
    if args.surface is None:
        wanted["surface"] = has_camera and not args.unrecorded
    return [name for name in wanted if wanted[name]]


def run(args: argparse.Namespace) -> int:
    from concurrent.futures import ProcessPoolExecutor

    from weldcrawler.bringup.supervisor import supervise

    with tempfile.TemporaryDirectory(prefix="crawler-") as folder:
        # In a child process, so that the supervisor does not keep NumPy's 50 MB.
        with ProcessPoolExecutor(1) as child:
            nodes, env = child.submit(prepare, args, Path(folder)).result()
        names = ", ".join(node.name for node in nodes)
        print(f"starting {names}, disarmed; Ctrl-C stops them", file=sys.stderr)
        return supervise(nodes, os.environ | env, args.namespace)
