"""What `train` and `evaluate` do for the inspectors that measure: depth and thermal."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from weldcrawler.cli import measuring, options
from weldcrawler.core.errors import InputError

if TYPE_CHECKING:
    from weldcrawler.training.loop import Budget

GENERATED = Path("generated")  # in place of a folder
EXAMPLE_WELDS = 24  # in a generated thermal training set
TEST_SCANS = 300  # generated, to score a depth model


def _examples(args: argparse.Namespace, root: Path) -> Any:
    """Reads the labelled depth images below `root`."""
    from weldcrawler.datasets.depth import examples
    from weldcrawler.inspection.depth import DepthInspector

    def read(file: Path) -> Any:
        scan: Any = DepthInspector.read(file)
        spacing = (args.spacing, args.spacing) if args.spacing else None
        return replace(scan, spacing=spacing, **measuring.chosen_options(args))

    return examples.read_examples(root, read)


def _depth_scores(scores: dict[str, Any]) -> str:
    text = "mean accuracy {mean_accuracy:.1%}, mIoU {miou:.3f}, joint right in {joints_right:.0%}"
    return f"{text} of {{scans}} scans".format(**scores)


def train_depth(
    args: argparse.Namespace, out: Path, budget: Budget, start: Path | None
) -> tuple[Any, list[str]]:
    """Trains a depth model. Gives its result, and the lines to print."""
    from weldcrawler.training.depth import job

    own = [each for root in args.data if root != GENERATED for each in _examples(args, root)]
    result = job.train(job.Job(own, out, args.preset, budget, start, args.seed, not args.plain))
    return result, [f"val, on {result['scores']['on']}: {_depth_scores(result['scores'])}"]


def train_thermal(args: argparse.Namespace, out: Path) -> tuple[Any, list[str]]:
    """Trains a thermal model. Gives its result, and the lines to print."""
    from weldcrawler.datasets.thermal import generated, welds
    from weldcrawler.training.thermal import job

    if args.data == [GENERATED] and not GENERATED.exists():
        generated.write_example(GENERATED, EXAMPLE_WELDS, args.seed)
    listed = [weld for data in args.data for weld in welds.read_welds(data)]
    if len({weld.video.resolve() for weld in listed}) < len(listed):
        raise InputError("DATA", "a weld is in two of the tables")
    method = "paper" if args.preset == "paper" else "contours"
    result = job.train(listed, out, method, args.steps or job.STEPS, args.seed)
    source = "generated videos" if result["generated"] else f"{len(listed)} welds"
    lines = [f"RMS error in mm, in folds by weld, on {source}", f"{'':20} thickness  d_min  d_max"]
    for name, errors in result["rmse_in_folds"].items():
        lines.append("{:20} {:9.3f} {:6.3f} {:6.3f}".format(name, *errors.values()))
    return result, lines


def evaluate_depth(args: argparse.Namespace, inspector: Any, root: Path) -> None:
    from weldcrawler.datasets.depth import examples, generated

    if root == GENERATED:
        scans = examples.generate(TEST_SCANS, 2**40, generated.UNSEEN)
    else:
        scans = _examples(args, root)
    scores = examples.score(inspector.segmenter, scans)
    options.emit(args, {"file": str(root), **scores}, f"{root}: {_depth_scores(scores)}")


def evaluate_thermal(args: argparse.Namespace, inspector: Any, root: Path) -> None:
    from weldcrawler.datasets.thermal.evaluation import evaluate
    from weldcrawler.datasets.thermal.welds import read_welds

    scores = evaluate(inspector, read_welds(root))
    lines = [f"{root}: {scores['estimated']} of {scores['welds']} welds were like the training set"]
    for name, row in scores["sizes"].items():
        lines.append(
            f"  {name}: RMS error {row['rmse']:.3f}, {row['coverage']:.0%} in their intervals"
        )
    options.emit(args, {"file": str(root), **scores}, "\n".join(lines))
