"""Reads labelled photos: mask folders, LabelMe, COCO and YOLO polygons."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from weldcrawler.arrays import Floats, Image
from weldcrawler.labelled import (
    Labelled,
    Size,
    as_points,
    check_size,
    find_labelled,
    read_json,
    split_up,
    yolo_rows,
)
from weldcrawler.media import read_image


class Sample(Labelled):
    def load(self) -> tuple[Image, Image]:
        """The photo, and a mask of 0 and 255 in which every labelled shape is bead."""
        image = read_image(self.image)
        size = image.shape[0], image.shape[1]
        with self.reading():
            if self.format == "coco":
                return image, _paint_coco(self.content[0], self.content[1], size)
            paint = {"mask": _paint_mask, "labelme": _paint_labelme, "yolo": _paint_yolo}
            return image, paint[self.format](self.label, size)


def _fill(polygons: list[Floats], size: Size) -> Image:
    """Polygons whose coordinates count from the image's corner, not its first pixel's centre."""
    mask = np.zeros(size, np.uint8)
    for polygon in polygons:
        if len(polygon) < 3:
            raise ValueError("a polygon has fewer than three corners")
        if not (np.abs(polygon / size[::-1] - 0.5) < 0.6).all():
            raise ValueError("a polygon's corner is outside the image, or not a number")
        cv2.fillPoly(mask, [np.round((polygon - 0.5) * 16).astype(np.int32)], 255, shift=4)
    return mask


def _paint_mask(file: Path, size: Size) -> Image:
    values = read_image(file).max(axis=2)
    check_size(values.shape, size)
    # 0 and 1, a palette colour, or 0 and 255 with a JPEG's ringing.
    return (values > values.max() // 2).astype(np.uint8) * 255


def _paint_labelme(file: Path, size: Size) -> Image:
    record = read_json(file)
    check_size((int(record["imageHeight"]), int(record["imageWidth"])), size)
    polygons = []
    for shape in record["shapes"]:
        points, kind = (
            as_points(shape["points"]),
            (shape.get("shape_type") or "polygon").strip().lower(),
        )
        if kind == "rectangle":
            (left, top), (right, bottom) = points.min(0), points.max(0)
            points = as_points([left, top, right, top, right, bottom, left, bottom])
        elif kind != "polygon":
            raise ValueError(f"a {kind} has no outline; draw beads as polygons")
        polygons.append(points)
    return _fill(polygons, size)


def _paint_coco(entry: dict[str, Any], annotations: list[dict[str, Any]], size: Size) -> Image:
    check_size((int(entry["height"]), int(entry["width"])), size)
    outlines = [annotation["segmentation"] for annotation in annotations]
    if not all(outline and isinstance(outline, list) for outline in outlines):
        raise ValueError("it has boxes or run-length masks; export polygons")
    return _fill([as_points(part) for outline in outlines for part in outline], size)


def _paint_yolo(file: Path, size: Size) -> Image:
    rows = [row[1:] for row in yolo_rows(file)]
    if any(len(row) == 4 for row in rows):
        raise ValueError("it has boxes; export polygons")
    if any(len(row) % 2 for row in rows):
        raise ValueError("a line has an odd number of coordinates")
    return _fill([as_points(row) * size[::-1] for row in rows], size)


def find_samples(root: Path) -> list[Sample]:
    """Every photo below `root` with its label. An empty label marks a photo with no weld."""
    return find_labelled(root, Sample, boxes=False)


def train_and_val(root: Path) -> tuple[list[Sample], list[Sample]]:
    return split_up(root, find_samples(root))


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
