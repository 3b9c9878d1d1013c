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
from weldcrawler.core.states import Outcome
from weldcrawler.sim.settings import Engine, Fault, SimSettings

if TYPE_CHECKING:
    from weldcrawler.sim.run_folder import RunFolder

GAZEBO_ONLY_FLAGS = "realtime", "manual", "scanner", "gui", "console", "rviz"


def _parse_fault(text: str) -> tuple[Fault, float]:
    """Returns the fault and the start time in KIND@T."""
    kind, _, start_time = text.lower().replace("-", "_").partition("@")
    if kind not in list(Fault) or not start_time:
        raise argparse.ArgumentTypeError(f"{text} is not KIND@T with one of {', '.join(Fault)}")
    return Fault(kind), between(0.5, 1e6)(start_time)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--world", default="vertical", metavar="NAME|FILE", help="default: %(default)s")
    add("--survey", action="store_true", help="cover every seam that can be reached")
    add("--job", type=Path, metavar="FILE", help="the item, inspector, weld names and so on")
    add("--inspect", choices=("surface", "none"), help="default: surface in a survey, or else none")
    add(
        "--engine",
        choices=[engine.value for engine in Engine],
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
        type=_parse_fault,
        action="append",
        default=[],
        metavar="KIND@T",
        help=f"from T seconds on: {', '.join(Fault)}",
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


def _settings(args: argparse.Namespace, engine: Engine) -> SimSettings:
    viewers = {"console": args.console, "markers": args.rviz}
    return SimSettings(
        seed=args.seed,
        payload=args.payload,
        faults=dict(args.fault),
        realtime=args.realtime or args.manual,
        gui=args.gui,
        manual=args.manual,
        scanner=args.scanner,
        timeout=args.timeout or (6000.0 if args.survey else 600.0),
        engine=engine,
        survey=args.survey,
        inspect=args.inspect == "surface" if args.inspect else args.survey,
        viewers=tuple(node for node, wanted in viewers.items() if wanted),
    )


def _parameter_changes(args: argparse.Namespace) -> dict[str, Any]:
    changes = {
        "follower.speed": args.speed,
        "files.model": args.model and str(args.model),
        "files.robot": args.robot and str(args.robot),
        "perception.threads": args.threads,
        "perception.precision": args.precision,
        "adhesion.monitor": False if args.no_monitor else None,
    }
    return {name: value for name, value in changes.items() if value is not None}


def prepare(args: argparse.Namespace, engine: str) -> tuple[RunFolder, int]:
    """Checks the options and makes the run folder. Returns it with the run's ROS domain."""
    from weldcrawler.sim import session, supervisor

    if engine == Engine.LOOPBACK:
        for flag in GAZEBO_ONLY_FLAGS:
            if getattr(args, flag):
                raise InputError(f"--{flag}", "the loopback engine has no ROS; this needs Gazebo")
    if args.gui and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise InputError("--gui", "there is no display")
    settings = _settings(args, Engine(engine))
    changes = _parameter_changes(args)
    domain = supervisor.claim_domain(args.domain) if engine == Engine.GAZEBO else 0
    return session.prepare(args.world, settings, args.out, args.params, changes, args.job), domain


def _console_link(folder: RunFolder) -> str:
    """Returns the address of the operator's page, or "" until it is served.

    The token is included only on a terminal, since a log may be passed on.
    """
    from weldcrawler.console import access

    address = re.search(r"http://\S+:(?P<port>\d+)/", (folder.logs / "console.log").read_text())
    if not address:
        return ""
    if sys.stderr.isatty():
        return access.page_url_with_token(folder.parameters.console, int(address["port"]))
    return address.group()


class _Progress:
    """Prints the robot's time and place: on one line of a terminal, or now and then in a log."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._on_terminal = sys.stderr.isatty()
        self._next_print = 0.0
        self._link_pending = "console" in folder.settings.viewers

    def __call__(self) -> None:
        if time.monotonic() < self._next_print or not self._folder.started.exists():
            return
        link = _console_link(self._folder) if self._link_pending else ""
        if link:
            print(f"the operator's page: {link}", file=sys.stderr)
            self._link_pending = False
        self._next_print = time.monotonic() + (0.5 if self._on_terminal else 5)
        with self._folder.truth.open("rb") as truth:
            size = truth.seek(0, os.SEEK_END)
            truth.seek(max(size - 200, 0))
            *_, last_row, _unfinished = truth.read().split(b"\n")
        t, u, v = map(float, last_row.split(b",")[:3])
        line = f"{t:6.1f} s   u {u:.2f} m   v {v:.2f} m"
        print(line, end="\r" if self._on_terminal else "\n", file=sys.stderr, flush=True)


def describe(result: dict[str, Any]) -> str:
    """Returns the content of result.json as a few lines of text."""
    text = f"{result['outcome']}: {result['reason']}"
    error = result["lateral_error_mm"]
    if error["rms"] is not None:
        text += f"\n{result['distance_m']:.2f} m at {result['mean_speed_m_s']:.3f} m/s, "
        text += f"off the seam by {error['rms']:.2f} mm RMS and {error['max']:.2f} mm at worst"
    survey = result.get("survey")
    if survey and survey["reachable_m"]:
        text += f"\ntruly {survey['covered']:.1%} of {survey['reachable_m']:.1f} m, "
        text += f"driving {survey['route_ratio']:.2f} times the shortest route"
    return text


def run(args: argparse.Namespace) -> int:
    from weldcrawler.sim import gazebo
    from weldcrawler.sim.results import write_run_report

    engine = args.engine or (Engine.GAZEBO if gazebo.installed() else Engine.LOOPBACK)
    folder, domain = prepare(args, engine)
    if engine == Engine.GAZEBO:
        from weldcrawler.sim.supervisor import supervise

        print(f"starting Gazebo and the nodes on ROS domain {domain}", file=sys.stderr)
        result = supervise(folder, domain, _Progress(folder))
    else:
        from weldcrawler.sim.loopback.run import run_loopback
        from weldcrawler.sim.world import find_world

        why = "" if args.engine else "Gazebo is not installed, so "
        print(f"{why}this is the loopback engine, which has no physics", file=sys.stderr)
        result = run_loopback(folder, find_world(args.world).parent, _Progress(folder))
    status = write_run_report(folder)
    options.emit(
        args,
        {"file": str(folder.path), **result},
        f"{describe(result):<40}\nreport: {status}\nrun folder: {folder.path}",
    )
    return 0 if result["outcome"] == Outcome.COMPLETED else 1
