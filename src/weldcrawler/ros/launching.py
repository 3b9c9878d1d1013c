"""What the launch files share. Each takes its arguments from a command's options."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from weldcrawler.core.errors import InputError
from weldcrawler.stack.processes import RosNode

BOOLEANS = "true", "false", "True", "False"


def node(listed: RosNode, env: dict[str, str], on_exit: Any, namespace: str = "") -> Node:
    values = {k: ParameterValue(v, value_type=type(v)) for k, v in listed.parameters.items()}
    return Node(
        package=listed.package,
        executable=listed.executable,
        name=listed.name,
        exec_name=listed.name,
        namespace=namespace or None,
        arguments=listed.arguments,
        parameters=[source for source in (listed.parameter_file, values) if source],
        additional_env=env,
        output="screen",
        on_exit=on_exit,
    )


def _is_optional(option: argparse.Action) -> bool:
    """Whether it is a flag that may be true, false or left to the command."""
    return isinstance(option, argparse.BooleanOptionalAction)


def _choices(option: argparse.Action) -> list[str] | None:
    if option.nargs != 0:
        return None
    return [*BOOLEANS, ""] if _is_optional(option) else [*BOOLEANS]


def description(
    add_arguments: Callable[[argparse.ArgumentParser], None],
    start: Callable[[argparse.Namespace], list[Any]],
) -> LaunchDescription:
    """A launch description with a command's options: `--work-area X` becomes `work_area:=X`."""
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False)
    add_arguments(parser)
    options = {option.dest: option for option in parser._actions if option.dest != "json"}

    def parse(context: LaunchContext) -> list[Any]:
        # launch ignores an unknown argument, and `mok:=true` would then drive real pins. A launch
        # file that includes this one has declared its own arguments without our knowing.
        mine = Path(context.locals.current_launch_file_path).name in map(os.path.basename, sys.argv)
        for name in (word.partition(":=")[0] for word in context.argv if mine):
            if name not in options:
                raise InputError(name, f"no such argument; there are {', '.join(options)}")
        words = []
        for name, option in options.items():
            given = context.launch_configurations[name]
            flag = option.option_strings[0]
            if given and option.nargs != 0:
                words.append(f"{flag}={given}")
            elif given.lower() == "true":
                words.append(flag)
            elif given and _is_optional(option):
                words.append(option.option_strings[1])  # --no-...
        return start(parser.parse_args(words))

    declared = [
        DeclareLaunchArgument(
            name,
            description=(option.help or name) % vars(option),
            default_value="false" if option.nargs == 0 and not _is_optional(option) else "",
            choices=_choices(option),
        )
        for name, option in options.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=parse)])
