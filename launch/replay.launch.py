"""A replay at its own pace, to watch. It stays on this computer, in a ROS domain of its own."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import LogInfo, Shutdown

from weldcrawler.cli.options import between
from weldcrawler.core.errors import InputError
from weldcrawler.record.bag import Bag
from weldcrawler.ros import launching
from weldcrawler.ros.viewing import REPLAY, rviz
from weldcrawler.sim.supervisor import claim_domain
from weldcrawler.stack.processes import RosNode, node_environment


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--bag", default="", help="a run folder, a bag, or one file of it")
    add("--model", default="", help="a model from `crawler train seam`")
    add("--params", default="", help="changes to the run's parameters")
    add("--camera", default="", help="the bag's image topic, if it has several")
    add("--rate", type=between(0.01, 1000), default=1.0, help="1 is real time")
    add("--rviz", action="store_true", help="open RViz, and start once it is watching")
    add("--domain", type=between(0, 232, int), help="default: a free one")


def _start(args: argparse.Namespace) -> list[Any]:
    if not args.bag:
        raise InputError("bag", "name a run folder or a bag with bag:=PATH")
    Bag(Path(args.bag))  # or the error would be lost among the nodes' output
    domain = claim_domain(args.domain)
    env = node_environment() | {"ROS_DOMAIN_ID": str(domain)}
    given = {name: getattr(args, name) for name in ("bag", "model", "params", "camera", "rate")}
    player = RosNode.ours("player", wait=args.rviz, **{n: v for n, v in given.items() if v})
    nodes = [player, RosNode.ours("markers")]
    nodes += [rviz(f"/tf:={REPLAY}/tf")] if args.rviz else []
    last = nodes[-1 if args.rviz else 0]  # whose end is the end of it all
    return [
        LogInfo(msg=f"ROS domain {domain}, under {REPLAY}"),
        *(
            launching.node(node, env, Shutdown() if node is last else None, REPLAY)
            for node in nodes
        ),
    ]


def generate_launch_description() -> LaunchDescription:
    return launching.description(_add_arguments, _start)
