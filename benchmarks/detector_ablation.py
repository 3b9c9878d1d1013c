"""Each detector paper's ablation, at the robot's size and with the same steps for every row."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

import cv2

from weldcrawler.datasets.box_scores import BoxEvaluation
from weldcrawler.training import loop
from weldcrawler.training.detection import job, presets, task
from weldcrawler.training.detection.sampler import ViewSampler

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
    loop.VALIDATIONS = 0
    preset = presets.PRESETS[args.kind, "yolo" if args.kind == "xray" else "pi"]
    data = job.read_data([args.data], preset)
    for number, (name, switches) in enumerate(ROWS[args.kind].items()):
        if args.row and number not in args.row:
            continue
        recipe = presets.with_switches(preset, switches)
        with tempfile.TemporaryDirectory() as folder:
            work = job.Job(
                [args.data], Path(folder), recipe, loop.Budget(args.steps), seed=args.seed
            )
            network, progress = job.fit(work, ViewSampler(recipe, data))
        search = task.as_search(network.eval(), recipe)
        found = [search(capture.pixels, 0.001) for capture, _ in data.val]
        evaluation = BoxEvaluation(data.classes, found, [truth for _, truth in data.val])
        scores = evaluation.scores(evaluation.thresholds())
        by_class = {label: row["ap50"] for label, row in scores["classes"].items() if row["labels"]}
        print(
            f"{name}: mAP50 {scores['map50']}, {progress.cpu_seconds:.0f} s", by_class, flush=True
        )


if __name__ == "__main__":
    main()
