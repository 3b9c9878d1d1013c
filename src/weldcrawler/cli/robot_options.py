"""Arguments that the commands for a real robot share."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from weldcrawler.settings.parameters import Parameters

FILES = {
    "params": "changes to config/crawler.yaml (default: ~/.config/crawler/parameters.yaml)",
    "robot": "changes to config/robot.yaml (default: ~/.config/crawler/robot.yaml)",
    "calibration": "the file of `crawler calibrate` (default: ~/.config/crawler/calibration.yaml)",
}


def add_files(parser: argparse.ArgumentParser) -> None:
    """Adds --params, --robot and --calibration."""
    for name, text in FILES.items():
        parser.add_argument(f"--{name}", type=Path, metavar="FILE", help=text)


def configure(
    args: argparse.Namespace, changes: dict[str, Any] | None = None, mock: Path | None = None
) -> Parameters:
    """Loads the robot's parameters from the files in `args`, with the changes that are not None."""
    from weldcrawler.bringup import configuration

    given = {name: value for name, value in (changes or {}).items() if value is not None}
    files = configuration.ConfigFiles(args.params, args.robot, args.calibration)
    return configuration.configure(files, given, mock)
