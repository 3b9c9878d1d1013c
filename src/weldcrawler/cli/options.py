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
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def between(low: float, high: float, kind: type = float) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not low <= (value := kind(text)) <= high:
            raise argparse.ArgumentTypeError(f"{text} is not between {low} and {high}")
        return value

    return number


def numbers(text: str) -> tuple[float, ...]:
    return tuple(float(word) for word in re.split(r"[,;\s]+", text.strip("[]() ")))


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")


def add_model(parser: argparse.ArgumentParser, threads: str = "for the model (default: 1)") -> None:
    add = parser.add_argument
    add("--model", type=Path, metavar="FILE", help="a model from `crawler train`")
    add("--threads", type=between(1, 64, int), metavar="N", help=threads)
    add(
        "--precision",
        choices=("auto", "fp32", "int8"),
        help="auto, the default, is int8 on a processor with AVX2 or Arm's dot product, else fp32",
    )


def open_model(args: argparse.Namespace, kind: str, workers: int = 1, **options: Any) -> Any:
    """The seam detector or an inspector, as `add_model`'s arguments ask.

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


def emit(args: argparse.Namespace, record: dict[str, Any], text: str) -> None:
    print(json.dumps(record) if args.json else text, flush=True)
