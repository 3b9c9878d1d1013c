"""RViz, watching a robot or a simulation that is running."""

from __future__ import annotations

import argparse
from typing import Any

from launch import LaunchDescription
from launch.actions import Shutdown

from weldcrawler.cli.bringup import namespace
from weldcrawler.cli.options import between
from weldcrawler.ros import launching
from weldcrawler.ros.viewing import rviz
from weldcrawler.stack.processes import node_environment


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--network", action="store_true", help="the robot is another computer")
    add("--namespace", type=namespace, default="", help="as given to bring-up")
    add("--domain", type=between(0, 232, int), help="default: $ROS_DOMAIN_ID")


def _start(args: argparse.Namespace) -> list[Any]:
    domain = {} if args.domain is None else {"ROS_DOMAIN_ID": str(args.domain)}
    env = node_environment(args.network) | domain
    return [launching.node(rviz(), env, Shutdown(), args.namespace)]


def generate_launch_description() -> LaunchDescription:
    return launching.description(_add_arguments, _start)
