"""Score a model on labelled photos, and draw its worst cases."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from weldcrawler.cli import options
from weldcrawler.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("kind", choices=["seam"])
    add("data", nargs="+", type=Path, metavar="DATA", help="a folder of labelled photos")
    add(
        "--split",
        choices=("train", "val", "test", "all"),
        help="default: val where the folder has one, else all",
    )
    add(
        "--out",
        type=Path,
        default=Path("runs/evaluate"),
        metavar="DIR",
        help="where the sheets go (default: %(default)s)",
    )
    options.add_model(parser)
    options.add_json(parser)


def describe(scores: dict[str, Any]) -> str:
    text = f"mIoU {scores['miou']:.3f}, bead IoU {scores['bead_iou']:.3f}"
    text += f", pixel accuracy {scores['pixel_accuracy']:.1%} on {scores['photos']} photos"
    if scores["fits"]:
        text += f"\n  fits right: {scores['fits_right']:.1%} of {scores['fits']} turned photos"
    if scores["weld_free_views"]:
        text += f"\n  seam found in {scores['false_found']:.1%}"
        text += f" of {scores['weld_free_views']} views with no weld"
    return text


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from weldcrawler.media import write_image
    from weldcrawler.seam.evaluation import evaluate
    from weldcrawler.seam.labels import find_samples

    detector = options.open_detector(args)
    for root in args.data:
        samples = find_samples(root)
        split = args.split or ("val" if any(s.split == "val" for s in samples) else "all")
        if not (samples := [sample for sample in samples if split in ("all", sample.split)]):
            raise InputError(root, f"has no {split} folder")
        result = evaluate(detector, tqdm(samples, unit="photo", leave=False, disable=None))
        sheet = args.out / f"{root.resolve().name}-{split}-worst.jpg"
        write_image(sheet, result.sheet())
        scores = result.scores()
        record = {"file": str(root), "split": split, **scores, "sheet": str(sheet)}
        options.emit(args, record, f"{root} ({split}): {describe(scores)}\n  worst cases: {sheet}")
    return 0
