"""Train a model on labelled images. Run the same command again to resume."""

from __future__ import annotations

import argparse
import contextlib
import math
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from weldcrawler.cli import evaluate, measuring, measuring_models, options
from weldcrawler.core.errors import InputError
from weldcrawler.core.resources import resource
from weldcrawler.inspection import DETECTORS, KINDS

if TYPE_CHECKING:
    from weldcrawler.training.loop import Budget

MINUTES = 7
PRESETS = "pi", "paper", "teacher", "yolo"

Outcome = tuple[Any, list[str]]  # the record for --json, and the lines of text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("kind", choices=["seam", *KINDS])
    add(
        "data",
        nargs="+",
        type=Path,
        metavar="DATA",
        help="a folder of images with YOLO, COCO or LabelMe labels, masks (seam) or Pascal VOC;"
        " for xray also the word `generated`; for depth and thermal, see docs/depth.md and"
        " docs/thermal.md",
    )
    add("--out", type=Path, metavar="DIR", help="default: runs/KIND")
    add("--preset", choices=PRESETS, default="pi", help="default: %(default)s")
    add(
        "--start",
        metavar="FILE|imagenet|scratch",
        help="a .pt file to fine-tune (default: the shipped one for pi, else the preset's start)",
    )
    add("--minutes", type=options.between(0.01, 100_000), help=f"default: {MINUTES}")
    add("--steps", type=options.between(1, 10**8, int), help="train for this many steps instead")
    add("--seed", type=options.between(0, 2**31, int), default=0)
    add("--teacher", type=Path, metavar="FILE", help="seam, surface: a .pt of the teacher preset")
    options.add_json(parser)
    add = parser.add_argument_group("seam only").add_argument
    add("--compile", action="store_true", help="use torch.compile: worth it for long GPU runs")
    add = measuring.add_scan_options(parser)
    add("--plain", action="store_true", help="ordinary convolutions in place of DGConv")
    add = parser.add_argument_group("surface and xray only").add_argument
    add("--sound", nargs="*", metavar="CLASS", help="not defects (default: good, good_weld, ok...)")
    add("--batch", type=options.between(2, 4096, int), metavar="N", help="for each process")
    add(
        "--walls",
        nargs="*",
        type=Path,
        metavar="DIR",
        help="surface: photos of sound seams with the bead outlined, to plant flaws on",
    )
    add("--no-weld", nargs="+", type=Path, metavar="DIR", help="surface: photos with no weld")
    add("--beads", nargs="+", type=Path, metavar="DIR", help="surface: photos of any weld")
    for flag, verb in (("--with", "on"), ("--without", "off")):
        help_text = f"ideas of the paper to switch {verb}"
        add(flag, dest=verb, nargs="+", action="extend", metavar="SWITCH", help=help_text)


def _start(args: argparse.Namespace, origin: str, use_shipped: bool) -> Path | None:
    """The weights to fine-tune, or None to start from the preset's `origin`."""
    if args.start in ("imagenet", "scratch") and args.start != origin:
        raise InputError("--start", f"this preset starts from {origin}, or from a .pt file")
    start = args.start or (resource(f"models/{args.kind}.pt") if use_shipped else origin)
    return None if start == origin else Path(start).with_suffix(".pt")


def _seam(args: argparse.Namespace, out: Path, budget: Budget) -> Outcome:
    from weldcrawler.training.seam import job, presets

    start = _start(args, "imagenet", use_shipped=args.preset == "pi")
    recipe = replace(presets.recipe_for(args.preset, bool(start)), compile=args.compile)
    result = job.train(job.Job(args.data, out, recipe, budget, start, args.teacher, args.seed))
    scores = result["scores"].get("fp32", {})
    return result, [f"{name} (val): {evaluate.describe(row)}" for name, row in scores.items()]


def _yolo(args: argparse.Namespace, out: Path, budget: Budget) -> Outcome:
    """Trains YOLO-Weld for `surface`, or a YOLOv4 for `xray`, whose small one is preset `yolo`."""
    from weldcrawler.training.detection import job, presets
    from weldcrawler.training.detection.scenes import SceneFolders

    name = "yolo" if (args.kind, args.preset) == ("xray", "pi") else args.preset
    preset = presets.PRESETS[args.kind, name]
    switches = dict.fromkeys(args.on or [], True) | dict.fromkeys(args.off or [], False)
    recipe = replace(presets.with_switches(preset, switches), batch=args.batch or preset.batch)
    start = _start(args, recipe.origin, use_shipped=name == "pi" and recipe.design == preset.design)
    if start:
        recipe = presets.for_fine_tuning(recipe)
    if args.teacher:
        recipe = presets.for_distillation(recipe)
    folders = args.walls, args.no_weld, args.beads
    scenes = None
    if recipe.weld_aware or folders != (None, None, None):
        scenes = SceneFolders(*(each or () for each in folders))
    result = job.train(
        job.Job(args.data, out, recipe, budget, start, args.sound, args.seed, scenes, args.teacher)
    )
    return result, _box_scores(result)


def _xray(args: argparse.Namespace, out: Path, budget: Budget) -> Outcome:
    """Trains the film network, unless the options, the weights or the images call for a YOLOv4."""
    from weldcrawler.training.xray import data, job

    if args.preset != "pi" or args.on or args.off:
        return _yolo(args, out, budget)
    start = _start(args, "scratch", use_shipped=True)
    if start and not job.is_film_network(start):
        return _yolo(args, out, budget)
    folders = [root for root in args.data if root != measuring_models.GENERATED or root.exists()]
    generated = folders != args.data
    batch = args.batch or job.BATCH
    try:
        result = job.train(
            job.Job(folders, out, budget, generated, start, args.sound, batch, args.seed)
        )
    except data.NoWeldsError as error:
        if generated or (start and args.start):
            raise
        print(f"{error}, so preset yolo is trained, which needs none")
        return _yolo(args, out, budget)
    return result, _box_scores(result)


def _box_scores(result: dict[str, Any] | None) -> list[str]:
    scores = result["scores"].get("fp32") if result else None  # a teacher is not exported
    return [f"val: {evaluate.describe_boxes(scores)}"] if scores else []


def _depth(args: argparse.Namespace, out: Path, budget: Budget) -> Outcome:
    start = _start(args, "scratch", use_shipped=args.preset == "pi")
    return measuring_models.train_depth(args, out, budget, start)


def _thermal(args: argparse.Namespace, out: Path, budget: Budget) -> Outcome:
    return measuring_models.train_thermal(args, out)


def _check_options(args: argparse.Namespace) -> None:
    """Refuses options that are for another kind of model."""
    uses = {
        "--sound": (args.sound, DETECTORS),
        "--batch": (args.batch, DETECTORS),
        "--with": (args.on, DETECTORS),
        "--without": (args.off, DETECTORS),
        "--teacher": (args.teacher, ["seam", "surface"]),
        "--walls": (args.walls is not None, ["surface"]),
        "--no-weld": (args.no_weld, ["surface"]),
        "--beads": (args.beads, ["surface"]),
        "--compile": (args.compile, ["seam"]),
        "--preset teacher": (args.preset == "teacher", ["seam", "surface"]),
        "--preset yolo": (args.preset == "yolo", ["xray"]),
        "--plain": (args.plain, ["depth"]),
        "--pixel-size": (args.spacing, ["depth"]),
        "--start": (args.start, ["seam", "depth", *DETECTORS]),
        "--minutes": (args.minutes, ["seam", "depth", *DETECTORS]),
    }
    for flag, (value, kinds) in uses.items():
        if value and args.kind not in kinds:
            raise InputError(flag, f"is not for {args.kind} models")
    measuring.chosen_options(args)


def run(args: argparse.Namespace) -> int:
    _check_options(args)
    from weldcrawler.training.loop import Budget

    budget = Budget(args.steps or math.inf, args.minutes or (math.inf if args.steps else MINUTES))
    trainers = {"seam": _seam, "xray": _xray, "depth": _depth, "thermal": _thermal}
    trainer = trainers.get(args.kind, _yolo)
    with contextlib.redirect_stdout(sys.stderr):
        result, lines = trainer(args, args.out or Path("runs", args.kind), budget)
    if result:
        options.emit(args, result, "\n".join([*lines, f"model: {result['model']}"]))
    return 0
