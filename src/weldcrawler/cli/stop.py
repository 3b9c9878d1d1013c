"""Brake until `crawler reset`. With no robot named, this stops every real one on this computer."""

from __future__ import annotations

import argparse
from operator import itemgetter

from weldcrawler.cli import running


def add_arguments(parser: argparse.ArgumentParser) -> None:
    running.add_robot_arguments(parser)


def run(args: argparse.Namespace) -> int:
    return running.send(args, running.every_robot(args), "stop", itemgetter("message"))
