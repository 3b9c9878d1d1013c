"""Arguments and output that several commands share."""

from __future__ import annotations

import argparse
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

ALL_CORES = "how many cores to use (default: all for a folder or a video, else 1)"


class Parser(argparse.ArgumentParser):
    """An argument parser whose errors take one line."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def between(low: float, high: float, kind: type = float) -> Callable[[str], Any]:
    """An argument type for a number from `low` to `high`."""

    def number(text: str) -> Any:
        value = kind(text)
        if not low <= value <= high:
            raise argparse.ArgumentTypeError(f"{text} is not between {low} and {high}")
        return value

    return number


def numbers(text: str) -> tuple[float, ...]:
    """Parses a list of numbers, separated by commas, semicolons or spaces."""
    return tuple(float(word) for word in re.split(r"[,;\s]+", text.strip("[]() ")))


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")


def add_model(
    parser: argparse.ArgumentParser, threads: str = "threads for the model (default: 1)"
) -> None:
    """Adds --model, --threads and --precision. `threads` is the help text of --threads."""
    add = parser.add_argument
    add("--model", type=Path, metavar="FILE", help="a model from `crawler train`")
    add("--threads", type=between(1, 64, int), metavar="N", help=threads)
    add(
        "--precision",
        choices=("auto", "fp32", "int8"),
        help="auto, the default, is int8 on a processor with AVX2 or Arm's dot product, else fp32",
    )


def open_model(args: argparse.Namespace, kind: str, workers: int = 1, **options: Any) -> Any:
    """Opens the seam detector or an inspector, as the arguments of `add_model` ask.

    With several `workers`, each has the model on one thread.
    """
    import cv2

    from weldcrawler.inspection import DETECTORS, open_inspector
    from weldcrawler.perception.detector import SeamDetector

    threads = args.threads if args.threads and workers == 1 else 1
    precision: Any = args.precision or "auto"
    cv2.setNumThreads(threads)
    if kind == "seam":
        return SeamDetector(args.model, threads, precision)
    if kind in DETECTORS:
        options["precision"] = precision
    return open_inspector(kind, args.model, threads, **options)


def reviewer(name: str) -> str:
    """Who makes a decision on the command line: `name`, or else whoever is logged in."""
    import getpass

    return name.strip() or getpass.getuser()


def emit(args: argparse.Namespace, record: dict[str, Any], text: str) -> None:
    """Prints `record` as JSON if --json was given, and otherwise `text`."""
    print(json.dumps(record) if args.json else text, flush=True)
