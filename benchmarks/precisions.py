"""How far a detector's fp32 and int8 files agree on val, with each one's mAP50 and time."""

from __future__ import annotations

import argparse
import json
import time
from pathlib import Path

import cv2
import numpy as np

from weldcrawler.datasets.box_labels import read_boxes
from weldcrawler.datasets.detector_evaluation import evaluate_detector, load_images
from weldcrawler.datasets.samples import split_train_val
from weldcrawler.inspection import DETECTORS, inspector_class
from weldcrawler.inspection.interface import Report


def labels(report: Report) -> list[str]:
    return sorted(found.label for found in report.indications)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=DETECTORS)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    kind = inspector_class(args.kind)
    detectors = {name: kind(args.model, 1, name) for name in ("fp32", "int8")}
    classes = detectors["int8"].classes
    data = read_boxes(args.data, kind.suffixes)
    val = list(load_images(kind, data, split_train_val(data.samples)[1], classes))
    reports: dict[str, list[Report]] = {name: [] for name in detectors}
    seconds: dict[str, list[float]] = {name: [] for name in detectors}
    for capture, _ in val:
        for name, detector in detectors.items():
            start = time.process_time()
            reports[name].append(detector(capture))
            seconds[name].append(time.process_time() - start)
    pairs = list(zip(*reports.values(), strict=True))
    result: dict[str, object] = {
        "images": len(val),
        "other_verdict": sum(a.verdict != b.verdict for a, b in pairs),
        "other_labels": sum(labels(a) != labels(b) for a, b in pairs),
        "other_digits": sum(a.indications != b.indications for a, b in pairs),
    }
    for name, detector in detectors.items():
        map50 = evaluate_detector(detector, val, classes).scores(detector.thresholds)["map50"]
        result[name] = {"map50": map50, "cpu_ms": round(1000 * np.median(seconds[name]), 1)}
    print(json.dumps(result))


if __name__ == "__main__":
    main()
