"""Run one ROS node. Launch files and `crawler sim` start theirs this way."""

from __future__ import annotations

import argparse
import importlib
from pathlib import Path
from typing import TYPE_CHECKING

from weldcrawler.core.errors import InputError
from weldcrawler.inspection import KINDS

if TYPE_CHECKING:
    from weldcrawler.hardware.board import Board
    from weldcrawler.settings.parameters import Parameters

VIEWERS = "console", "markers", "player"  # each a module of `ros`, with its node


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", help="as in docs/reference.md; an inspector, bridge or referee")
    parser.add_argument("--run", type=Path, metavar="DIR", help="the referee's run folder")


def _board(parameters: Parameters) -> Board:
    from weldcrawler.hardware.checks import check_wiring_and_calibration
    from weldcrawler.hardware.mock.board import board_for

    check_wiring_and_calibration(parameters)
    return board_for(parameters)


def run(args: argparse.Namespace) -> int:
    from weldcrawler.ros.common import spin
    from weldcrawler.stack.transport import choose_for_node
    from weldcrawler.stack.wiring import drivers_of, stages_of

    choose_for_node(args.name)
    ros_args = ["crawler", *args.ros_args]
    stages = stages_of(args.name)
    if args.name in KINDS:
        from weldcrawler.ros import inspector

        inspector.main(args.name, ros_args)
    elif "recorder" in stages:
        from weldcrawler.ros import recorder

        recorder.main(ros_args)
    elif stages or drivers_of(args.name):
        from weldcrawler.ros.stage import StageNode

        spin(lambda: StageNode(args.name, _board), ros_args)
    elif args.name in VIEWERS:
        module = importlib.import_module(f"weldcrawler.ros.{args.name}")
        spin(getattr(module, f"{args.name.title()}Node"), ros_args)
    elif args.name == "bridge":
        from weldcrawler.ros.bridge import Bridge

        spin(Bridge, ros_args)
    elif args.name == "referee" and args.run:
        from weldcrawler.ros.sim_operator import SimOperator

        spin(lambda: SimOperator(args.run), ros_args)
    else:
        raise InputError(args.name, "no such node, or the referee without --run")
    return 0
