"""Each detector paper's ablation, at the robot's size and with the same steps for every row."""

from __future__ import annotations

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2

from weldcrawler.datasets.box_scores import BoxEvaluation
from weldcrawler.inspection import inspector_class
from weldcrawler.training import loop, team
from weldcrawler.training.detection import job, learning, presets
from weldcrawler.training.detection.batches import Batches

NONE = dict.fromkeys(presets.SWITCHES["surface"], False)
V4 = dict.fromkeys(presets.SWITCHES["xray"], False) | {"bottom_up": True}
CS1 = V4 | {"kmeans_anchors": True, "restacked": True, "bottom_up": False, "separable": True}
CS2 = CS1 | {"extra_pyramids": True, "wide_bypass": True}
ROWS = {
    "surface": {
        "YOLOv9": NONE,
        **{f"+ {name}": NONE | {name: True} for name in NONE},
        "YOLO-Weld": dict.fromkeys(NONE, True),
    },
    "xray": {
        "YOLOv4": V4,
        "YOLOv4-cs1": CS1,
        "YOLOv4-cs2": CS2,
        "YOLOv4-cs2, stock anchors": CS2 | {"kmeans_anchors": False},
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=list(ROWS))
    parser.add_argument("data", type=Path)
    parser.add_argument("--steps", type=int, default=750)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--row", type=int, action="append", help="only these, counted from 0")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    loop.WATCHES = 0
    preset, kind = presets.PRESETS[args.kind, "pi"], inspector_class(args.kind)
    data = job.load([args.data], preset)
    for number, (name, switches) in enumerate(ROWS[args.kind].items()):
        if args.row and number not in args.row:
            continue
        recipe = presets.switched(preset, switches)
        batches = Batches(recipe, data.batches.examples, data.batches.groups, data.defects)
        with tempfile.TemporaryDirectory() as folder:
            work = job.Job(
                [args.data], Path(folder), recipe, loop.Budget(args.steps), seed=args.seed
            )
            network, progress = job.learn(work, replace(data, batches=batches))
        forward = learning.forward_of(network.eval(), team.device())
        found = [
            kind.search(forward, capture.pixels, 0.001, **recipe.view) for capture, _ in data.val
        ]
        comparison = BoxEvaluation([*data.defects], found, [truth for _, truth in data.val])
        scores = comparison.scores(comparison.thresholds())
        by_class = {label: row["ap50"] for label, row in scores["classes"].items() if row["labels"]}
        print(
            f"{name}: mAP50 {scores['map50']}, {progress.cpu_seconds:.0f} s", by_class, flush=True
        )


if __name__ == "__main__":
    main()
