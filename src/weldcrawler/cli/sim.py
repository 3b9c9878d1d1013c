"""Follow a weld or survey a wall in simulation, and write a run folder."""

from __future__ import annotations

import argparse
import os
import re
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from weldcrawler.cli import options
from weldcrawler.cli.options import between
from weldcrawler.core.errors import InputError

if TYPE_CHECKING:
    from weldcrawler.sim.run_folder import RunFolder

FAULTS = ("camera_freeze", "camera_drop", "camera_dark", "adhesion_freeze", "adhesion_drop")
NEED_GAZEBO = "realtime", "manual", "scanner", "gui", "console", "rviz"


def fault(text: str) -> tuple[str, float]:
    kind, _, when = text.lower().replace("-", "_").partition("@")
    if kind not in FAULTS or not when:
        raise argparse.ArgumentTypeError(f"{text} is not KIND@T with one of {', '.join(FAULTS)}")
    return kind, between(0.5, 1e6)(when)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--world", default="vertical", metavar="NAME|FILE", help="default: %(default)s")
    add("--survey", action="store_true", help="cover every seam that can be reached")
    add("--job", type=Path, metavar="FILE", help="the item, inspector, weld names and so on")
    add("--inspect", choices=("surface", "none"), help="default: surface in a survey, or else none")
    add(
        "--engine",
        choices=("gazebo", "loopback"),
        help="loopback is fast, and has no physics (default: gazebo if installed)",
    )
    add("--console", action="store_true", help="serve the operator's page")
    add("--rviz", action="store_true", help="publish what rviz.launch.py shows")
    add("--speed", type=between(0.01, 0.5), metavar="M_S", help="default: 0.2")
    add(
        "--seed",
        type=between(0, 2**31 - 2, int),
        default=0,
        metavar="N",
        help="of textures and noise",
    )
    add("--payload", type=between(0, 100), default=0.0, metavar="KG", help="default: none")
    add(
        "--fault",
        type=fault,
        action="append",
        default=[],
        metavar="KIND@T",
        help=f"from T seconds on: {', '.join(FAULTS)}",
    )
    add("--realtime", action="store_true", help="never wait for the nodes")
    add("--manual", action="store_true", help="arm the robot and drive it yourself, in real time")
    add("--scanner", action="store_true", help="add a line scanner, and the depth inspector")
    add("--no-monitor", action="store_true", help="ignore the grip, to see what then happens")
    add("--gui", action="store_true", help="show Gazebo's window")
    add(
        "--domain",
        type=between(0, 232, int),
        metavar="N",
        help="ROS domain (default: a free one from 60)",
    )
    add(
        "--timeout",
        type=between(0.5, 1e6),
        metavar="S",
        help="simulated seconds (default: 600, or 6000 for a survey)",
    )
    add("--params", type=Path, metavar="FILE", help="changes to config/crawler.yaml")
    add("--robot", type=Path, metavar="FILE", help="changes to config/robot.yaml")
    add("--out", type=Path, metavar="DIR", help="default: runs/<date>-<time>")
    options.add_model(parser)
    options.add_json(parser)


def prepare(args: argparse.Namespace, engine: str) -> tuple[RunFolder, int]:
    """The run folder and the ROS domain."""
    from weldcrawler.sim import session, supervisor
    from weldcrawler.sim.run_folder import Settings

    for flag in NEED_GAZEBO if engine == "loopback" else ():
        if getattr(args, flag):
            raise InputError(f"--{flag}", "the loopback engine has no ROS; this needs Gazebo")
    if args.gui and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise InputError("--gui", "there is no display")
    given = {
        "follower.speed": args.speed,
        "files.model": args.model and str(args.model),
        "files.robot": args.robot and str(args.robot),
        "perception.threads": args.threads,
        "perception.precision": args.precision,
        "adhesion.monitor": False if args.no_monitor else None,
    }
    changes = {name: value for name, value in given.items() if value is not None}
    realtime, faults = args.realtime or args.manual, dict(args.fault)
    settings = Settings(
        args.seed, args.payload, faults, realtime, args.gui, args.manual, args.scanner,
        timeout=args.timeout or (6000.0 if args.survey else 600.0),
        engine=engine,
        survey=args.survey,
        inspect=args.inspect == "surface" if args.inspect else args.survey,
        viewers=("console",) * args.console + ("markers",) * args.rviz,
    )  # fmt: skip
    domain = supervisor.claim_domain(args.domain) if engine == "gazebo" else 0
    return session.prepare(args.world, settings, args.out, args.params, changes, args.job), domain


def _console_link(folder: RunFolder) -> str:
    """With its token only on a terminal, since a log may be passed on."""
    from weldcrawler.console import access

    if not (said := re.search(r"http://\S+:(\d+)/", (folder.logs / "console.log").read_text())):
        return ""
    return access.link(folder.parameters.console, int(said[1])) if sys.stderr.isatty() else said[0]


class _Progress:
    """One line that rewrites itself on a terminal; a line now and then in a log."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder, self._live = folder, sys.stderr.isatty()
        self._due, self._link = 0.0, "console" in folder.settings.viewers

    def __call__(self) -> None:
        if time.monotonic() < self._due or not self._folder.started.exists():
            return
        if self._link and (link := _console_link(self._folder)):
            print(f"the operator's page: {link}", file=sys.stderr)
            self._link = False
        self._due = time.monotonic() + (0.5 if self._live else 5)
        with self._folder.truth.open("rb") as truth:
            truth.seek(max(truth.seek(0, os.SEEK_END) - 200, 0))
            t, u, v = map(float, truth.read().split(b"\n")[-2].split(b",")[:3])
        line = f"{t:6.1f} s   u {u:.2f} m   v {v:.2f} m"
        print(line, end="\r" if self._live else "\n", file=sys.stderr, flush=True)


def describe(result: dict[str, Any]) -> str:
    text = f"{result['outcome']}: {result['reason']}"
    if (error := result["lateral_error_mm"])["rms"] is not None:
        text += f"\n{result['distance_m']:.2f} m at {result['mean_speed_m_s']:.3f} m/s, "
        text += f"off the seam by {error['rms']:.2f} mm RMS and {error['max']:.2f} mm at worst"
    if (survey := result.get("survey")) and survey["reachable_m"]:
        text += f"\ntruly {survey['covered']:.1%} of {survey['reachable_m']:.1f} m, "
        text += f"driving {survey['route_ratio']:.2f} times the shortest route"
    return text


def run(args: argparse.Namespace) -> int:
    from weldcrawler.sim import gazebo
    from weldcrawler.sim.results import conclude

    engine = args.engine or ("gazebo" if gazebo.installed() else "loopback")
    folder, domain = prepare(args, engine)
    if engine == "gazebo":
        from weldcrawler.sim.supervisor import supervise

        print(f"starting Gazebo and the nodes on ROS domain {domain}", file=sys.stderr)
        result = supervise(folder, domain, _Progress(folder))
    else:
        from weldcrawler.sim.loopback.run import run_loopback
        from weldcrawler.sim.world import find_world

        why = "" if args.engine else "Gazebo is not installed, so "
        print(f"{why}this is the loopback engine, which has no physics", file=sys.stderr)
        result = run_loopback(folder, find_world(args.world).parent, _Progress(folder))
    status = conclude(folder)
    options.emit(
        args,
        {"file": str(folder.path), **result},
        f"{describe(result):<40}\nreport: {status}\nrun folder: {folder.path}",
    )
    return 0 if result["outcome"] == "completed" else 1
