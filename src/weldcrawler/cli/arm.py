"""Let the robot drive. If several robots run on this computer, one must be named."""

from __future__ import annotations

import argparse

from weldcrawler.cli import running


def add_arguments(parser: argparse.ArgumentParser) -> None:
    running.add_robot_arguments(parser)


def run(args: argparse.Namespace) -> int:
    return running.send(args, [running.only_robot(args)], "arm", running.summary)
