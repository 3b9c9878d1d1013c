"""Check each part of the robot, and say how to fix it. No motor is driven."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from weldcrawler.cli import options, robot_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--mock", action="store_true", help="check mocked parts")
    robot_options.add_files(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    from weldcrawler.bringup.doctor import Doctor
    from weldcrawler.hardware.mock.board import board_for

    failed = False
    with tempfile.TemporaryDirectory(prefix="crawler-") as folder:
        parameters = robot_options.configure(args, mock=Path(folder) if args.mock else None)
        for part, (level, text) in Doctor(parameters, board_for(parameters)).check_all():
            record = {"part": part, "level": level, "message": text}
            options.emit(args, record, f"{level:<5}  {part:<11}  {text}")
            failed |= level == "error"
    return int(failed)
