"""Score a model on labelled images, and draw where it goes wrong."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from weldcrawler.cli import measuring, measuring_models, options
from weldcrawler.core.errors import InputError
from weldcrawler.inspection import KINDS

if TYPE_CHECKING:
    from weldcrawler.datasets.samples import SampleSet, SampleT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("kind", choices=["seam", *KINDS])
    add("data", nargs="+", type=Path, metavar="DATA", help="a folder of labelled images")
    add(
        "--split",
        choices=("train", "val", "test", "all"),
        help="default: val where the folder has one, else test, else all",
    )
    add(
        "--out",
        type=Path,
        default=Path("runs/evaluate"),
        metavar="DIR",
        help="where the pictures go (default: %(default)s)",
    )
    options.add_model(parser)
    options.add_json(parser)
    measuring.add_scan_options(parser)


def describe(scores: dict[str, Any]) -> str:
    """A seam model's scores as text."""
    text = f"mIoU {scores['miou']:.3f}, bead IoU {scores['bead_iou']:.3f}"
    text += f", pixel accuracy {scores['pixel_accuracy']:.1%} on {scores['photos']} photos"
    if scores["fits"]:
        text += f"\n  fits right: {scores['fits_right']:.1%} of {scores['fits']} turned photos"
    if scores["weld_free_views"]:
        text += f"\n  seam found in {scores['false_found']:.1%}"
        text += f" of {scores['weld_free_views']} views with no weld"
    return text


def describe_boxes(scores: dict[str, Any]) -> str:
    """A detector's scores as text, with a row for each class."""

    def figure(value: float | None) -> str:
        return "-" if value is None else f"{value:.3f}"

    width = max(map(len, ["class", *scores["classes"]]))
    keys = ("ap50", "recall", "precision")
    lines = [
        f"mAP50 {figure(scores['map50'])}, mAP50:95 {figure(scores['map50_95'])}"
        f" on {scores['images']} images",
        f"  {'class':{width}}  labels      AP50    recall precision",
    ]
    for name, row in scores["classes"].items():
        figures = "".join(f"{figure(row[key]):>10}" for key in keys)
        lines.append(f"  {name:{width}}{row['labels']:8}{figures}")
    photos = scores["photos"]
    rows = {f"with {name}, in which it is named": row for name, row in photos["defects"].items()}
    rows["with only sound labels, and a defect listed"] = photos["sound"]
    rows["with no label, and a defect listed"] = photos["unlabelled"]
    lines += [
        f"  images {words}: {row['listed']} of {row['photos']}"
        for words, row in rows.items()
        if row["photos"]
    ]
    return "\n".join(lines)


def _select_split(
    args: argparse.Namespace, samples: SampleSet[SampleT]
) -> tuple[str, Iterable[SampleT]]:
    """The name of the split to score, and its samples behind a progress bar."""
    from tqdm import tqdm

    present = {sample.split for sample in samples}
    split = args.split or next((name for name in ("val", "test") if name in present), "all")
    if not args.split and split == "all" and "train" in present:
        samples.notes.append("it has no val or test images, so its training images are scored")
    samples.print_notes()
    chosen = [sample for sample in samples if split in ("all", sample.split)]
    if not chosen:
        raise InputError(samples.root, f"has no {split} folder or list")
    return split, tqdm(chosen, unit="image", leave=False, disable=None)


def _seam(args: argparse.Namespace, detector: Any, root: Path) -> None:
    from weldcrawler.core.media import write_image
    from weldcrawler.datasets.seam_labels import find_samples
    from weldcrawler.datasets.seam_scores import evaluate

    found = find_samples(root)
    split, samples = _select_split(args, found)
    result = evaluate(detector, samples)
    sheet = args.out / f"{root.resolve().name}-{split}-worst.jpg"
    write_image(sheet, result.sheet())
    scores = result.scores()
    record = {
        "file": str(root),
        "split": split,
        **scores,
        "sheet": str(sheet),
        "notes": found.notes,
    }
    options.emit(args, record, f"{root} ({split}): {describe(scores)}\n  worst cases: {sheet}")


def _boxes(args: argparse.Namespace, detector: Any, root: Path) -> None:
    from weldcrawler.datasets.box_labels import read_boxes
    from weldcrawler.datasets.detector_evaluation import (
        evaluate_detector,
        load_images,
        merge_classes,
    )
    from weldcrawler.datasets.photo_scores import PhotoEvaluation
    from weldcrawler.datasets.score_plots import draw_scores

    data = read_boxes(root, detector.suffixes)
    split, samples = _select_split(args, data.samples)
    classes = merge_classes(detector.classes, data.classes)  # one that the model lacks scores 0
    if data.classes and len(classes) == len(detector.classes) + len(data.classes):
        raise InputError(root, f"has none of the model's classes: {', '.join(detector.classes)}")
    evaluation = evaluate_detector(
        detector, load_images(type(detector), data, samples, classes), classes
    )
    thresholds = dict.fromkeys(classes, 1.0) | detector.thresholds
    sheet = args.out / f"{root.resolve().name}-{split}-scores.png"
    draw_scores(evaluation, thresholds, sheet)
    scores = evaluation.scores(thresholds)
    scores["photos"] = PhotoEvaluation.of(evaluation, detector.defects).scores(thresholds)
    record = {"file": str(root), "split": split, **scores, "sheet": str(sheet)}
    record["confusion"] = evaluation.confusion(thresholds).tolist()
    record["notes"] = data.samples.notes
    text = f"{root} ({split}): {describe_boxes(scores)}\n  curves and confusion: {sheet}"
    options.emit(args, record, text)


def run(args: argparse.Namespace) -> int:
    measuring.chosen_options(args)
    detector = options.open_model(args, args.kind)
    kinds = {
        "seam": _seam,
        "depth": measuring_models.evaluate_depth,
        "thermal": measuring_models.evaluate_thermal,
    }
    for root in args.data:
        kinds.get(args.kind, _boxes)(args, detector, root)
    return 0
