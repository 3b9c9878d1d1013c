"""Gathers sound beads from the public data, as a folder for `crawler train surface --walls`."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from weldcrawler.core import media
from weldcrawler.core.arrays import FloatArray, ImageBGR, ImageGrey
from weldcrawler.datasets.box_labels import read_boxes
from weldcrawler.datasets.seam_labels import train_and_val

SIDE_SHARE = 0.3  # of a vessel photo's width. Most were taken to show a flaw in the middle.
SAME_PHOTO = 0.97  # correlation of thumbnails
PIPE_STEP = 2  # the pipe photos are of few welds

Wall = tuple[str, ImageBGR, ImageGrey]  # a name, the photo and the bead's mask


def thumbnail(photo: ImageBGR) -> FloatArray:
    grey = cv2.resize(photo, (24, 24), interpolation=cv2.INTER_AREA).mean(2).ravel()
    return (grey - grey.mean()) / np.linalg.norm(grey - grey.mean())


def only_class(root: Path, name: str) -> Iterator[tuple[Path, ImageBGR, FloatArray]]:
    """The training photos in which every box is of the class `name`."""
    data = read_boxes(root, media.IMAGE_SUFFIXES)
    for sample in data.samples:
        names = {box.name for box in data.labels[sample.image].boxes}
        if sample.split == "train" and names == {name}:
            photo = media.read_image(sample.image)
            yield sample.image, photo, data.boxes(sample, photo.shape[:2], data.classes)


def vessels(data: Path) -> Iterator[Wall]:
    """The side of each photo that has more bead, mirrored to about the photo's width."""
    for sample in train_and_val(data / "seam-vessel")[0]:
        wall = np.dstack(sample.load())
        width = int(SIDE_SHARE * wall.shape[1])
        side = max(wall[:, :width], wall[:, -width:], key=lambda part: part[..., 3].sum())
        wide = cv2.copyMakeBorder(side, 0, 0, width, width, cv2.BORDER_REFLECT)
        yield f"vessel-{sample.image.stem}", wide[..., :3], wide[..., 3]


def workshops(data: Path) -> Iterator[Wall]:
    """The outlined photos that `surface-defects` labels as good welds and nothing else."""
    good = [thumbnail(photo) for _, photo, _ in only_class(data / "surface-defects", "good_weld")]
    for sample in train_and_val(data / "seam-workshop")[0]:
        photo, mask = sample.load()
        if (np.array(good) @ thumbnail(photo)).max() > SAME_PHOTO:
            yield f"workshop-{sample.image.stem}", photo, mask


def pipes(data: Path) -> Iterator[Wall]:
    """These beads run along or across the photo, so the box serves as the outline."""
    for file, photo, boxes in [*only_class(data / "beads-pipe", "good")][::PIPE_STEP]:
        mask = np.zeros(photo.shape[:2], np.uint8)
        for left, top, right, bottom in boxes[:, :4].astype(int):
            mask[top:bottom, left:right] = 255
        yield f"pipe-{file.stem}", photo, cv2.erode(mask, np.ones((31, 31)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds the data sets of docs/surface-model.md")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    for source in vessels, workshops, pipes:
        for number, (name, photo, mask) in enumerate(source(args.data)):
            split = "train" if number else "val"
            media.write_image(args.out / "images" / split / f"{name}.jpg", photo)
            media.write_image(args.out / "masks" / split / f"{name}.png", mask)


if __name__ == "__main__":
    main()
