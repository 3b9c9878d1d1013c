"""Turns the bead boxes of three public sets into model-labelled masks, with Meta's SAM 2.1.

It reads train splits only, and needs `transformers`, which crawler itself does not use.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
import yaml
from transformers import Sam2Config, Sam2Model  # type: ignore[import-not-found]

from weldcrawler.core.arrays import FloatArray, ImageBGR, Mask
from weldcrawler.core.media import IMAGE_SUFFIXES, read_image
from weldcrawler.datasets.box_labels import read_boxes
from weldcrawler.datasets.seam_labels import train_and_val
from weldcrawler.training.device import mixed_precision

SAM = "facebook/sam2.1-hiera-tiny"
SIDE = 512  # px: half of SAM's own size, and still finer than the seam model's
MEAN, DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], "f4")  # ImageNet's
TOUCHING = 5  # px: boxes this close are stretches of one bead
SAME_PHOTO = 0.9  # correlation of thumbnails
SAME_SCENE = 15  # keypoints that agree on one transform
KEPT = Path(__file__).with_suffix(".yaml")


class Source(NamedTuple):
    beads: tuple[str, ...]  # the classes whose boxes hold a bead
    stride: int  # where photos nearly repeat each other, only one in so many is taken


SOURCES = {
    "beads-pipe": Source(("good", "wrong_size", "Not_fully_soldered", "crater", "Weld"), 4),
    "beads-coupons": Source(("good_weld", "bad_weld"), 6),
    "surface-defects": Source(("good_weld", "bad_weld"), 1),
}


class Outliner:
    """SAM, prompted with boxes."""

    def __init__(self) -> None:
        config = Sam2Config.from_pretrained(SAM)
        config.prompt_encoder_config.image_size = SIDE
        config.vision_config.backbone_feature_sizes = [[SIDE // n] * 2 for n in (4, 8, 16)]
        self._model = Sam2Model.from_pretrained(SAM, config=config).eval()

    @torch.inference_mode()
    def __call__(self, image: ImageBGR, boxes: FloatArray) -> Mask:
        """The largest piece that SAM finds in each box, with its holes filled."""
        pixels = torch.from_numpy((image[..., ::-1] / np.float32(255) - MEAN) / DEVIATION)
        with mixed_precision():
            found = self._model(
                pixel_values=pixels.permute(2, 0, 1)[None],
                input_boxes=torch.from_numpy(boxes).float()[None],
                multimask_output=False,
            )
        mask = np.zeros((SIDE, SIDE), np.uint8)
        for logits in found.pred_masks[0, :, 0].float().numpy():
            inside = cv2.resize(cv2.GaussianBlur(logits, None, 1), (SIDE, SIDE)) > 0
            pieces, _ = cv2.findContours(
                inside.view("u1"), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
            )
            cv2.fillPoly(mask, sorted(pieces, key=cv2.contourArea)[-1:], 1)
        return mask.view(bool)


class KnownPhotos:
    """Recognizes the photos of a seam set, even turned or mirrored, and other views of its val."""

    def __init__(self, root: Path) -> None:
        train, val = ([_read(sample.image) for sample in part] for part in train_and_val(root))
        self._thumbnails = np.array([_thumbnail(image) for image in train + val])
        self._orb = cv2.ORB_create(500)
        self._val = [
            self._orb.detectAndCompute(view, None)
            for image in val
            for view in (image, cv2.flip(image, 1))
        ]

    def has(self, image: ImageBGR) -> bool:
        turns = [np.rot90(side, n) for side in (image, image[::-1]) for n in range(4)]
        return max((self._thumbnails @ _thumbnail(turn)).max() for turn in turns) > SAME_PHOTO

    def shows_val(self, image: ImageBGR) -> bool:
        points, features = self._orb.detectAndCompute(image, None)
        if len(points) < SAME_SCENE:
            return False
        for val_points, val_features in self._val:
            pairs = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(features, val_features, 2)
            clear = [best for best, second in pairs if best.distance < 0.8 * second.distance]
            clear = list({match.trainIdx: match for match in clear}.values())
            if len(clear) >= SAME_SCENE:
                here = np.array([points[match.queryIdx].pt for match in clear], np.float32)
                there = np.array([val_points[match.trainIdx].pt for match in clear], np.float32)
                if cv2.estimateAffine2D(here, there)[1].sum() >= SAME_SCENE:
                    return True
        return False


def _read(file: Path) -> ImageBGR:
    return cv2.resize(read_image(file), (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def _thumbnail(image: ImageBGR) -> FloatArray:
    """A photo's coarse detail as a unit vector."""
    grey = cv2.resize(image[..., 1], (32, 32), interpolation=cv2.INTER_AREA).astype(np.float32)
    detail = (grey - cv2.blur(grey, (7, 7))).ravel()
    return detail / np.linalg.norm(detail)


def _joined(boxes: FloatArray) -> FloatArray:
    """One box around each group of boxes that touch."""
    canvas = np.zeros((SIDE, SIDE), np.uint8)
    for left, top, right, bottom in boxes.round().astype(int):
        canvas[top:bottom, left:right] = 1
    canvas = cv2.morphologyEx(canvas, cv2.MORPH_CLOSE, np.ones((TOUCHING, TOUCHING)))
    corner, size = np.hsplit(cv2.connectedComponentsWithStats(canvas)[2][1:, :4], 2)
    return np.hstack([corner, corner + size]).astype(np.float32)


def boxed_beads(data: Path) -> Iterator[tuple[str, Path, FloatArray]]:
    """The name, file and bead boxes of each training photo that has any."""
    for name, source in SOURCES.items():
        labels = read_boxes(data / name, IMAGE_SUFFIXES)
        beads = [labels.classes.index(label) for label in source.beads]
        train = [sample for sample in labels.samples if sample.split == "train"]
        for sample in train[:: source.stride]:
            size = read_image(sample.image).shape[:2]
            rows = labels.boxes(sample, size, labels.classes)
            boxes = rows[np.isin(rows[:, -1], beads), :4] * SIDE / np.tile(size[::-1], 2)
            if len(boxes):
                yield f"{name}-{sample.image.stem}", sample.image, _joined(boxes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the sets and seam-workshop")
    parser.add_argument("out", type=Path, help="a new folder, for `crawler train seam`")
    parser.add_argument("--all", action="store_true", help="also write the rest, to look at")
    args = parser.parse_args()
    splits = {
        f"{source}-{stem}": split
        for split, sources in yaml.safe_load(KEPT.read_text()).items()
        for source, stems in sources.items()
        for stem in stems.split()
    }
    workshop = KnownPhotos(args.data / "seam-workshop")
    outline = Outliner()
    for name, file, boxes in boxed_beads(args.data):
        if name not in splits and not args.all:
            continue
        image = _read(file)
        if workshop.has(image) or workshop.shows_val(image):
            continue
        mask = outline(image, boxes) * np.uint8(255)
        for kind, pixels in (("images", image), ("masks", mask)):
            folder = args.out / kind / splits.get(name, "rejected")
            folder.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(folder / f"{name}.png"), pixels)


if __name__ == "__main__":
    main()
