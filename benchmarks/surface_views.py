"""Scores the surface model on views like the robot's: recall, and false indications."""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from weldcrawler.core.arrays import ImageBGR, ImageBGRA
from weldcrawler.core.media import resized
from weldcrawler.datasets.detector_evaluation import evaluate_detector
from weldcrawler.datasets.seam_labels import train_and_val
from weldcrawler.inspection.interface import Capture
from weldcrawler.inspection.surface import SurfaceInspector
from weldcrawler.inspection.surface.photo_search import resize_for_network
from weldcrawler.training.detection.augment import Example
from weldcrawler.training.detection.robot_views import SHAPE, RobotViews, generated_wall

CAMERAS = (320, 240), (640, 480)


def indications(inspector: SurfaceInspector, images: Iterable[ImageBGR]) -> str:
    found = [[i.label for i in inspector(image).indications if i.defect] for image in images]
    counts = Counter(label for labels in found for label in labels)
    rate = 100 * counts.total() / len(found)
    return f"{rate:.1f} indications per 100 of {len(found)} frames {dict(counts)}"


def recall(inspector: SurfaceInspector, views: list[Example], size: tuple[int, int]) -> str:
    factors = [*[size[0] / SHAPE[1]] * 6, 1]
    pairs = [(Capture(resized(view.image, size)), view.boxes * factors) for view in views]
    rows = evaluate_detector(inspector, pairs, inspector.classes).scores(inspector.thresholds)[
        "classes"
    ]
    return ", ".join(
        f"{name} {row['recall']:.2f} of {row['labels']}"
        for name, row in rows.items()
        if row["labels"]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, help="real seams with masks; val is used")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--precision", choices=("fp32", "int8"), default="int8")
    parser.add_argument("--frames", type=int, default=200)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    inspector = SurfaceInspector(args.model, 1, args.precision)
    walls = RobotViews([], [], {name: name in inspector.defects for name in inspector.classes})
    rng = np.random.default_rng(2**40)

    def views(of: list[ImageBGRA], flawed: bool) -> list[Example]:
        chosen = (of[number % len(of)] for number in range(args.frames))
        return [walls.view_of(wall, SHAPE[::-1], 1, rng, flawed) for wall in chosen]

    drawn = (generated_wall(rng) for _ in range(args.frames))
    steel = [wall for wall in drawn if wall[..., 3].any()]
    sound = views(steel, False)
    flawed = views(steel, True)
    for size in CAMERAS:
        frames = (resized(view.image, size) for view in sound)
        print(f"generated, sound, {size}: {indications(inspector, frames)}")
        print(f"generated, flawed, {size}: recall {recall(inspector, flawed, size)}")
    if args.photos:
        photos = [np.dstack(sample.load()) for sample in train_and_val(args.photos)[1]]
        print(f"photos as they are: {indications(inspector, (p[..., :3] for p in photos))}")
        flawed = views([resize_for_network(photo, SHAPE[1]) for photo in photos], True)
        print(f"photos with drawn defects: recall {recall(inspector, flawed, CAMERAS[1])}")


if __name__ == "__main__":
    main()
