"""Reads labelled photos: masks, LabelMe, COCO and YOLO polygons."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from weldcrawler.core import media
from weldcrawler.core.arrays import Floats, Image
from weldcrawler.datasets import shapes
from weldcrawler.datasets.labelled import Labelled, LabelledSet, find_labelled, split_up
from weldcrawler.datasets.masks import MaskSet
from weldcrawler.datasets.shapes import Size, as_points, check_size, stated_size
from weldcrawler.datasets.text import read_json, yolo_rows

VOID_BORDER = 0.03  # of a photo's shorter side. Narrower void is an outline, and hides no weld.


@dataclass(frozen=True)
class Sample(Labelled):
    masks: MaskSet | None = None  # those of its data set, if its label is a mask

    def load(self) -> tuple[Image, Image]:
        """The photo with its void areas painted out, and a mask of 0 and 255 for the bead."""
        image, mask, void = self.load_with_void()
        return without_void(image, void), mask

    def load_with_void(self) -> tuple[Image, Image, Image]:
        """The photo, a mask in which every labelled shape is bead, and the pixels to ignore."""
        if embedded := self.embedded_image():
            image = media.as_bgr(media.decode(embedded, self.label, colour=True))
        else:
            image = media.read_image(self.image)
        size = image.shape[0], image.shape[1]
        bead = void = np.zeros(size, bool)
        with self.reading():
            if self.masks:
                bead, void = self.masks.read(self.label)
                check_size(bead.shape, size)
            elif self.format == "labelme":
                bead, void = _paint_labelme(self.label, size)
            elif self.format == "coco":
                bead = _paint_coco(self.content[0], self.content[1], size)
            elif self.format == "yolo":
                bead = _paint_yolo(self.label, size)
        return image, bead.astype(np.uint8) * 255, void


def without_void(image: Image, void: Image) -> Image:
    """The photo in one flat colour wherever a weld could lie unlabelled."""
    if not void.any():
        return image
    width = max(round(VOID_BORDER * min(void.shape)), 7) | 1
    areas = cv2.morphologyEx(void.astype(np.uint8), cv2.MORPH_OPEN, np.ones((width, width), "u1"))
    return np.where(areas[..., None], np.array(cv2.mean(image)[:3], np.uint8), image)


def _fill(polygons: list[Floats], size: Size) -> Image:
    """Polygons whose coordinates count from the image's corner, not its first pixel's centre."""
    mask = np.zeros(size, np.uint8)
    for polygon in polygons:
        if len(polygon) < 3:
            raise ValueError("a polygon has fewer than three corners")
        if not (np.abs(polygon / size[::-1] - 0.5) < 0.6).all():
            raise ValueError("a polygon's corner is outside the image, or not a number")
        cv2.fillPoly(mask, [np.round((polygon - 0.5) * 16).astype(np.int32)], 1, shift=4)
    return mask.view(bool)


def _placed(bitmap: Image, corner: Floats, size: Size) -> Image:
    shift = np.c_[np.eye(2), np.floor(corner)]
    return cv2.warpAffine(bitmap.astype(np.uint8), shift, size[::-1], flags=cv2.INTER_NEAREST) > 0


def _paint_labelme(file: Path, size: Size) -> tuple[Image, Image]:
    """Bead and void. As in LabelMe's own export, a later shape covers an earlier one."""
    record = read_json(file)
    check_size(stated_size(record["imageHeight"], record["imageWidth"]), size)
    bead = np.zeros(size, bool)
    void = np.zeros(size, bool)
    for name, corners, bitmap in shapes.labelme_shapes(record):
        area = _fill([corners], size)  # which also checks the corners
        if bitmap is not None:
            area = _placed(bitmap, corners[0], size)
        bead[area] = name not in (shapes.LABELME_IGNORE, shapes.LABELME_BACKGROUND)
        void[area] = name == shapes.LABELME_IGNORE
    return bead, void


def _paint_coco(entry: dict[str, Any], annotations: list[dict[str, Any]], size: Size) -> Image:
    check_size(stated_size(entry["height"], entry["width"]), size)
    bead = np.zeros(size, bool)
    for annotation in annotations:
        if not (outline := annotation.get("segmentation")):
            raise ValueError("it has boxes; export polygons or masks")
        if isinstance(outline, dict):
            bead |= shapes.coco_bitmap(outline, size)
        else:
            bead |= _fill(shapes.coco_polygons(outline), size)
    return bead


def _paint_yolo(file: Path, size: Size) -> Image:
    rows = [row[1:] for row in yolo_rows(file)]
    if any(len(row) == 4 for row in rows):
        raise ValueError("it has boxes; export polygons")
    if any(len(row) % 2 for row in rows):
        raise ValueError("a line has an odd number of coordinates")
    return _fill([as_points(row) * size[::-1] for row in rows], size)


def find_samples(root: Path) -> LabelledSet[Sample]:
    """Every photo below `root` with its label. An empty label marks a photo with no weld."""
    samples = find_labelled(root, Sample, boxes=False)
    files = [sample.label for sample in samples if sample.format == "mask"]
    masks = MaskSet(files, next(root.glob("labelmap.txt"), None))
    samples[:] = [replace(s, masks=masks) if s.format == "mask" else s for s in samples]
    return samples


def train_and_val(root: Path) -> tuple[list[Sample], list[Sample]]:
    samples = find_samples(root)
    samples.print_notes()
    return split_up(root, samples)


def weld_free_crop(image: Image, mask: Image, rng: np.random.Generator) -> Image | None:
    """A random square of the photo that stays clear of every bead, if it has room for one."""
    side = min(mask.shape)
    free = cv2.copyMakeBorder(cv2.bitwise_not(mask), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    room = cv2.distanceTransform(free, cv2.DIST_C, 3)[1:-1, 1:-1] - 0.02 * side
    places = np.argwhere(room >= max(0.14 * side, 0.7 * room.max()))
    if len(places) == 0:
        return None
    y, x = places[rng.integers(len(places))]
    half = int(room[y, x])
    return image[y - half : y + half, x - half : x + half]
