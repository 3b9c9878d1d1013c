"""The real robot, disarmed. `crawler bringup` starts the same nodes, with the same options."""

from __future__ import annotations

import atexit
import shutil
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import LogInfo, Shutdown

from weldcrawler.bringup.supervisor import ESSENTIAL_NODES, describe_node_exit
from weldcrawler.cli import bringup
from weldcrawler.ros import launching


def _ended(name: str, event: Any, context: LaunchContext) -> list[Any]:
    if context.is_shutdown:
        return []
    return [
        LogInfo(msg=describe_node_exit(name, event.returncode)),
        *[Shutdown()] * (name in ESSENTIAL_NODES),
    ]


def _start(args: Any) -> list[Any]:
    folder = tempfile.mkdtemp(prefix="crawler-")
    atexit.register(shutil.rmtree, folder)
    nodes, env = bringup.prepare(args, Path(folder))
    return [launching.node(node, env, partial(_ended, node.name), args.namespace) for node in nodes]


def generate_launch_description() -> LaunchDescription:
    return launching.description(bringup.add_arguments, _start)
