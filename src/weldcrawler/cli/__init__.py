"""The `crawler` command. Only the subcommand that is asked for is imported."""

from __future__ import annotations

import argparse
import importlib.util
import io
import os
import sys
from collections.abc import Sequence
from keyword import iskeyword

from weldcrawler.cli.options import Parser
from weldcrawler.core.errors import InputError
from weldcrawler.core.resources import version
from weldcrawler.core.threads import ONE_BLAS_THREAD

COMMANDS = {  # each a module here, with `add_arguments` and `run`
    "track": "find the seam in photos and videos",
    "inspect": "find flaws in photos, radiographs, depth scans and thermal videos",
    "import": "make a run and its report from a video or photos of a weld",
    "sim": "follow a seam or survey a wall in simulation",
    "report": "write a run's inspection report",
    "review": "decide on a run's findings and welds, in a browser or here",
    "sign": "sign a run's report",
    "attach": "add a radiograph, scan or thermal video to a run",
    "replay": "run perception and control over a bag",
    "dataset": "turn runs' reviews into a data set for training",
    "train": "train a model on your data",
    "evaluate": "score a model on labelled data",
    "adhesion": "say whether the robot will hold on a wall",
    "doctor": "check each part of the robot",
    "calibrate": "measure the camera, wheels, IMU or adhesion sensor",
    "bringup": "start the robot's nodes",
    "status": "show a running robot's mode, and why it brakes",
    "arm": "let a running robot drive",
    "stop": "brake at once, until reset",
    "reset": "clear a stop or a fault",
    "node": "run one ROS node",
}
EXTRAS = {  # what a plain `pip install` leaves out, and the extra that adds it
    **dict.fromkeys(("defusedxml", "openpyxl", "pycocotools"), "tools"),
    **dict.fromkeys(("gpiozero", "smbus2"), "robot"),
    **dict.fromkeys(("onnx", "scipy", "timm", "torch", "torchvision"), "train"),
}


def _install_hint(module: str) -> str | None:
    """What to install for a module that is missing; None if it is not an optional one."""
    package = module.partition(".")[0]
    if package in ("crawler", "rclpy"):
        return "ROS 2: use ./run in a checkout, or source a workspace that holds the package"
    if package in EXTRAS:
        return f"{package}: install weldcrawler with its [{EXTRAS[package]}] extra, or use ./run"
    return None


def parse(words: list[str]) -> argparse.Namespace:
    """Parses a command line. Its `command` is the function to run, and `ros_args` is for ROS."""
    parser = Parser(prog="crawler", description="A wall-climbing robot that inspects weld seams.")
    parser.add_argument("--version", action="version", version=version())
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    split = words.index("--ros-args") if "--ros-args" in words else len(words)
    given = argparse.Namespace(ros_args=words[split:])
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary)
        if words[:1] == [name]:
            module = importlib.import_module(f"{__name__}.{name}{'_' * iskeyword(name)}")
            command.description = module.__doc__
            module.add_arguments(command)
            command.set_defaults(command=module.run)
            if getattr(module, "INTERMIXED", False):
                return command.parse_intermixed_args(words[1:split], given)
    return parser.parse_args(words[:split], given)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command, and returns its exit status. Bad input gives one line of text and 2."""
    words = list(sys.argv[1:] if argv is None else argv) or ["--help"]
    if words[:1] != ["train"]:
        os.environ.update(ONE_BLAS_THREAD)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the locale cannot spell
    args = parse(words)
    try:
        if words[0] == "bringup" and not importlib.util.find_spec("rclpy"):
            raise ModuleNotFoundError(name="rclpy")  # once, and not from each of its nodes
        return int(args.command(args))
    except InputError as error:
        print(f"crawler: {error}", file=sys.stderr)
    except ModuleNotFoundError as error:
        hint = _install_hint(str(error.name))
        if hint is None:
            raise
        print(f"crawler: {words[0]} needs {hint}", file=sys.stderr)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141  # as a shell reports SIGPIPE
    except OSError as error:
        print(f"crawler: {error.filename or 'error'}: {error.strerror or error}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130  # as a shell reports SIGINT
    return 2
