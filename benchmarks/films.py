"""Scores the X-ray model on val as it is, inverted, in 16 bits, and joined into one long film."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np

from weldcrawler.core.arrays import FloatArray, RawImage
from weldcrawler.datasets.box_labels import read_boxes
from weldcrawler.datasets.box_scores import BoxEvaluation
from weldcrawler.datasets.detector_evaluation import evaluate_detector, load_images
from weldcrawler.inspection.interface import Capture
from weldcrawler.inspection.xray import XrayInspector

FORMS: dict[str, Callable[[RawImage], RawImage]] = {
    "as stored": lambda film: film,
    "inverted": lambda film: 255 - film,
    "16 bits": lambda film: film.astype(np.uint16) * 257,
    "12 of 16 bits, inverted": lambda film: 5000 - film.astype(np.uint16) * 16,
}


def show(name: str, evaluation: BoxEvaluation, thresholds: dict[str, float]) -> None:
    rows = evaluation.scores(thresholds)["classes"]
    print(f"{name}: AP50", {label: rows[label]["ap50"] for label in ("pore", "lack_of_fusion")})


def long_film(frames: list[tuple[Capture, FloatArray]]) -> tuple[RawImage, FloatArray]:
    """Joins frames of one size, two high and sixteen long, into a film of 30 megapixels."""
    height, width = frames[0][0].pixels.shape
    film = np.zeros((2 * height, 16 * width), np.uint16)
    labels = []
    for index in range(32):
        capture, boxes = frames[index % len(frames)]
        top = index % 2 * height
        left = index // 2 * width
        film[top : top + height, left : left + width] = FORMS["16 bits"](capture.pixels)
        labels.append(boxes + np.array([*(left, top) * 3, 0]))
    return film, np.vstack(labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    args = parser.parse_args()
    inspector = XrayInspector()
    data = read_boxes(args.data, inspector.suffixes)
    classes = inspector.classes
    samples = [sample for sample in data.samples if sample.split == "val"]
    val = list(load_images(XrayInspector, data, samples, classes))
    for name, form in FORMS.items():
        images = ((Capture(form(capture.pixels)), boxes) for capture, boxes in val)
        show(name, evaluate_detector(inspector, images, classes), inspector.thresholds)

    frames = [frame for frame in val if frame[0].pixels.shape == (816, 1182)]
    film, truth = long_film(frames)
    apart = evaluate_detector(
        inspector, (frames[index % len(frames)] for index in range(32)), classes
    )
    show("the long film's frames, one by one", apart, inspector.thresholds)
    show(
        "the long film",
        evaluate_detector(inspector, [(Capture(film), truth)], classes),
        inspector.thresholds,
    )


if __name__ == "__main__":
    main()
