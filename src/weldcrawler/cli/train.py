"""Train a model on labelled photos. Run the same command again to resume."""

from __future__ import annotations

import argparse
import math
from dataclasses import replace
from pathlib import Path

from weldcrawler.cli import options
from weldcrawler.cli.evaluate import describe
from weldcrawler.errors import InputError

MINUTES = 7


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("kind", choices=["seam"])
    add(
        "data",
        nargs="+",
        type=Path,
        metavar="DATA",
        help="a folder of photos with masks, or with LabelMe, COCO or YOLO polygons",
    )
    add("--out", type=Path, default=Path("runs/seam"), metavar="DIR", help="default: %(default)s")
    add("--preset", choices=("pi", "paper", "teacher"), default="pi", help="default: %(default)s")
    add(
        "--start",
        metavar="FILE|imagenet",
        help="a seam.pt to fine-tune (default: the shipped one for pi, else imagenet)",
    )
    add("--teacher", type=Path, metavar="FILE", help="distil a seam.pt of the teacher preset")
    add("--minutes", type=options.between(0.01, 100_000), help=f"default: {MINUTES}")
    add("--steps", type=options.between(1, 10**8, int), help="train for this many steps instead")
    add("--seed", type=options.between(0, 2**31, int), default=0)
    add("--compile", action="store_true", help="use torch.compile: worth it for long GPU runs")
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    import contextlib
    import sys

    from weldcrawler.resources import resource

    try:
        from weldcrawler.training import presets, seam
        from weldcrawler.training.loop import Budget
    except ModuleNotFoundError as error:
        raise InputError(str(error.name), "not installed; `./run crawler train` adds it") from None

    start = args.start or (resource("models/seam.pt") if args.preset == "pi" else "imagenet")
    start = None if start == "imagenet" else Path(start).with_suffix(".pt")
    recipe = replace(presets.recipe_for(args.preset, bool(start)), compile=args.compile)
    budget = Budget(args.steps or math.inf, args.minutes or (math.inf if args.steps else MINUTES))
    job = seam.Job(args.data, args.out, recipe, budget, start, args.teacher, args.seed)
    with contextlib.redirect_stdout(sys.stderr):
        result = seam.train(job)
    scores = result["scores"].get("fp32", {})
    lines = [f"{name} (val): {describe(figures)}" for name, figures in scores.items()]
    options.emit(args, result, "\n".join([*lines, f"model: {result['model']}"]))
    return 0
