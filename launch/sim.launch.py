"""`crawler sim` for ros2 launch: the same run, with the same options as launch arguments."""

from __future__ import annotations

from functools import partial
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    LogInfo,
    OpaqueFunction,
    SetEnvironmentVariable,
    Shutdown,
)
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from weldcrawler.cli import sim
from weldcrawler.cli.options import Parser
from weldcrawler.sim import session
from weldcrawler.sim.record import RunFolder
from weldcrawler.sim.supervisor import death

OPTIONS = {
    "world": "A shipped world's name, or a file",
    "speed": "Along the seam, in m/s",
    "seed": "Of textures and noise",
    "payload": "In kg",
    "fault": "KIND@T, as for crawler sim",
    "timeout": "In simulated seconds",
    "domain": "The ROS domain; by default a free one from 60",
    "params": "A file of changes to config/crawler.yaml",
    "robot": "A file of changes to config/robot.yaml",
    "model": "A seam model",
    "out": "The run folder; by default runs/<date>-<time>",
}
FLAGS = {"gui": "Show Gazebo's window", "realtime": "Never wait for the nodes"}


def _ended(run: RunFolder, name: str, event: Any, context: LaunchContext) -> list[Any]:
    """The first process to end, ends the run. The referee does so once there is a result."""
    if context.is_shutdown:
        run.finish("interrupted", "the run was stopped")
        return []
    result = run.finish("fault", death(name, event.returncode))
    return [LogInfo(msg=f"{sim.describe(result)}\nrun folder: {run.path}"), Shutdown()]


def _start(context: LaunchContext) -> list[Any]:
    given = context.launch_configurations
    words = [f"--{name}={given[name]}" for name in OPTIONS if given[name]]
    words += [f"--{name}" for name in FLAGS if given[name].lower() == "true"]
    sim.add_arguments(parser := Parser(prog="sim.launch.py"))
    run, domain = sim.prepare(parser.parse_args(words))

    actions: list[Any] = [LogInfo(msg=f"ROS domain {domain}")]
    actions += [SetEnvironmentVariable(*item) for item in session.environment(run, domain).items()]
    for name, command in session.gazebo_commands(run).items():
        ended = partial(_ended, run, name)
        actions.append(ExecuteProcess(cmd=command, name=name, output="screen", on_exit=ended))
    for node in session.nodes(run):
        values = {k: ParameterValue(v, value_type=type(v)) for k, v in node.parameters.items()}
        actions.append(
            Node(
                package=node.package,
                executable=node.executable,
                name=node.name,
                exec_name=node.name,
                arguments=node.arguments,
                parameters=[source for source in (node.parameter_file, values) if source],
                output="screen",
                on_exit=partial(_ended, run, node.name),
            )
        )
    return actions


def generate_launch_description() -> LaunchDescription:
    booleans = ["true", "false", "True", "False"]
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(k, default_value="", description=v)
                for k, v in OPTIONS.items()
            ),
            *(
                DeclareLaunchArgument(k, default_value="false", description=v, choices=booleans)
                for k, v in FLAGS.items()
            ),
            OpaqueFunction(function=_start),
        ]
    )
