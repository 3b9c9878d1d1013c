"""Trains YOLO26n from random weights for a given CPU time, and scores it as our models are."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import torch
import yaml

from weldcrawler.cli.evaluate import describe_boxes
from weldcrawler.datasets.box_labels import read_boxes
from weldcrawler.datasets.box_scores import BoxEvaluation
from weldcrawler.datasets.detector_evaluation import load_images
from weldcrawler.inspection.surface import SurfaceInspector


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="in YOLO's format, with train and val")
    parser.add_argument("--minutes", type=float, required=True)
    parser.add_argument("--size", type=int, default=448)
    parser.add_argument("--peers", help="the folder that ultralytics was installed into")
    args = parser.parse_args()
    sys.path.append(args.peers or ".")
    os.environ |= {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "TQDM_DISABLE": "1"}
    from ultralytics import YOLO

    data = read_boxes(args.data, SurfaceInspector.suffixes)
    model = YOLO("yolo26n.yaml")
    model.add_callback("on_train_start", lambda _: torch.set_num_threads(1))
    cpu_clock = SimpleNamespace(time=time.process_time, sleep=time.sleep)
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(args.data, Path(folder, "data"))  # it writes beside the labels
        splits = {"train": "images/train", "val": "images/val"}
        listing = Path(folder, "data.yaml")
        listing.write_text(yaml.dump({"path": str(copy), "names": data.classes, **splits}))
        with mock.patch("ultralytics.engine.trainer.time", cpu_clock):
            # Its defaults are for long runs: in a short one it does better to step every batch.
            model.train(
                data=listing, time=args.minutes / 60, imgsz=args.size, batch=8, nbs=8,
                warmup_epochs=1, close_mosaic=2, optimizer="AdamW", lr0=0.002, warmup_bias_lr=0.0,
                cache="ram", workers=0, val=False, plots=False, device="cpu", project=folder,
            )  # fmt: skip
    val = [sample for sample in data.samples if sample.split == "val"]
    found = []
    truth = []
    for capture, boxes in load_images(SurfaceInspector, data, val, data.classes):
        (result,) = model.predict(capture.pixels, conf=0.001, imgsz=args.size, verbose=False)
        found.append(np.asarray(result.boxes.data))
        truth.append(boxes)
    evaluation = BoxEvaluation(data.classes, found, truth)
    print(f"{model.trainer.epoch + 1} epochs:")
    print(describe_boxes(evaluation.scores(evaluation.thresholds())))


if __name__ == "__main__":
    main()
