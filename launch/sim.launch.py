"""`crawler sim` for ros2 launch: the same run, with the same options as launch arguments."""

from __future__ import annotations

import atexit
from functools import partial
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import ExecuteProcess, LogInfo, Shutdown

from weldcrawler.cli import sim
from weldcrawler.core.errors import InputError
from weldcrawler.core.states import Outcome
from weldcrawler.ros import launching
from weldcrawler.sim import session
from weldcrawler.sim.endings import SimEndCause
from weldcrawler.sim.results import write_run_report
from weldcrawler.sim.run_folder import RunFolder
from weldcrawler.stack.processes import death


def _ended(run: RunFolder, name: str, event: Any, context: LaunchContext) -> list[Any]:
    """The first process to end, ends the run. The referee does so once there is a result."""
    if context.is_shutdown:
        run.finish(*SimEndCause.STOPPED.ending())
        return []
    if name in session.OPTIONAL_NODES:
        return []
    result = run.finish(Outcome.FAULT, death(name, event.returncode))
    return [LogInfo(msg=f"{sim.describe(result)}\nrun folder: {run.path}"), Shutdown()]


def _start(args: Any) -> list[Any]:
    if args.engine == "loopback":
        raise InputError("engine", "loopback has no nodes to launch; use `crawler sim`")
    run, domain = sim.prepare(args, "gazebo")
    atexit.register(write_run_report, run)
    env = session.environment(run, domain)
    actions: list[Any] = [LogInfo(msg=f"ROS domain {domain}")]
    for name, command in session.gazebo_commands(run).items():
        ended = partial(_ended, run, name)
        actions.append(
            ExecuteProcess(
                cmd=command, name=name, additional_env=env, output="screen", on_exit=ended
            )
        )
    for node in session.nodes(run):
        actions.append(launching.node(node, env, partial(_ended, run, node.name)))
    return actions


def generate_launch_description() -> LaunchDescription:
    return launching.description(sim.add_arguments, _start)
