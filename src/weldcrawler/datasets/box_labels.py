"""A data set for a detector: each image with its label as boxes, and the classes of all."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray
from weldcrawler.core.errors import InputError
from weldcrawler.core.media import files_in
from weldcrawler.datasets.formats import yolo
from weldcrawler.datasets.formats.annotation import (
    Annotation,
    LabelFormat,
    Shape,
    ShapeRole,
    Size,
    as_points,
    check_size,
    is_near_image,
)
from weldcrawler.datasets.samples import Sample, SampleSet, list_samples
from weldcrawler.inspection.class_names import normalised_class_name

MAX_CLASSES = 200


class _Box(NamedTuple):
    name: str
    corners: FloatArray  # the top left and the bottom right
    centroid: FloatArray


class _ImageBoxes(NamedTuple):
    """The boxes of one image, with the `size` and `normalized` of their annotation."""

    boxes: list[_Box]
    size: Size | None
    normalized: bool


@dataclass(frozen=True)
class BoxDataset:
    """A folder of images whose labels have been read as boxes."""

    root: Path
    samples: SampleSet[Sample]
    classes: list[str]
    labels: dict[Path, _ImageBoxes]

    def boxes(self, sample: Sample, size: Size, classes: list[str]) -> FloatArray:
        """A sample's boxes in an image of `size`.

        Each row is x1, y1, x2, y2, the centroid's x and y, and the index into `classes`.
        """
        index = {normalised_class_name(name): number for number, name in enumerate(classes)}
        label = self.labels[sample.image]
        unit = size[::-1] if label.normalized else (1, 1)
        rows = []
        with sample.label_errors():
            check_size(label.size, size)
            for box in label.boxes:
                if not is_near_image(box.corners * unit, size):
                    raise ValueError("a box's corner is outside the image, or not a number")
                low, high = np.clip(box.corners * unit, 0, size[::-1])
                if (high > low).all():  # a click that was never dragged leaves a box with no area
                    rows.append(
                        [*low, *high, *box.centroid * unit, index[normalised_class_name(box.name)]]
                    )
            return np.array(rows, np.float32).reshape(-1, 7)


def read_boxes(root: Path, suffixes: set[str]) -> BoxDataset:
    """Reads every label below `root`, for the images that end in one of `suffixes`."""
    samples = list_samples(root, Sample, True, suffixes)
    yolo_names = {}
    if any(sample.format == LabelFormat.YOLO for sample in samples):
        yolo_names = yolo.read_class_names(files_in(root))
        if not yolo_names:
            raise InputError(root, "YOLO labels need class names, in data.yaml or classes.txt")
    labels = {sample.image: _read_image_boxes(sample, yolo_names) for sample in samples}
    listed = [name for names in yolo_names.values() for name in names]
    used = {box.name for label in labels.values() for box in label.boxes}
    classes: dict[str, str] = {}
    for name in [
        *listed,
        *sorted(used, key=lambda name: (normalised_class_name(name), name.swapcase())),
    ]:
        classes.setdefault(normalised_class_name(name), name.strip())
    if len(classes) > MAX_CLASSES:
        raise InputError(root, f"{len(classes)} classes; the limit is {MAX_CLASSES}")
    return BoxDataset(root, samples, list(classes.values()), labels)


def _read_image_boxes(sample: Sample, yolo_names: dict[Path, list[str]]) -> _ImageBoxes:
    """Reads one sample's label as boxes.

    `yolo_names` holds YOLO's classes by folder, since merged exports number theirs differently.
    """
    nearest = (yolo_names[folder] for folder in sample.label.parents if folder in yolo_names)
    names = next(chain(nearest, yolo_names.values()), [])
    with sample.label_errors():
        annotation = sample.read_annotation()
        boxes = [
            _bounding_box(shape, _class_name(shape, annotation, sample.format, names))
            for shape in annotation.shapes
            if shape.role is ShapeRole.OBJECT
        ]
    return _ImageBoxes(boxes, annotation.size, annotation.normalized)


def _class_name(
    shape: Shape, annotation: Annotation, label_format: LabelFormat, yolo_names: list[str]
) -> str:
    name = shape.label
    if label_format == LabelFormat.YOLO:
        if float(shape.label) not in range(len(yolo_names)):
            raise ValueError(f"class {name} is not one of the {len(yolo_names)} that are named")
        name = yolo_names[int(float(shape.label))]
    elif label_format == LabelFormat.COCO:
        if shape.label not in annotation.categories:
            raise ValueError(f"category {shape.label} is not listed")
        name = annotation.categories[shape.label]
    if not isinstance(name, str) or not name.strip():
        raise ValueError("a box's class has no name")
    return name.strip()


def _bounding_box(shape: Shape, name: str) -> _Box:
    """The shape's own box, or else the one around it. A polygon also gives the centroid."""
    if shape.box is None and shape.polygons:
        points = np.vstack(shape.polygons)
        corners = np.array([points.min(0), points.max(0)])
    else:
        box = shape.box
        if box is None and shape.bitmap:
            box = cv2.boundingRect(shape.bitmap().astype(np.uint8))
        if box is None:
            raise KeyError("bbox")
        left, top, width, height = map(float, box)
        if min(width, height) < 0:
            raise ValueError("a box has a negative size")
        corners = as_points([left, top, left + width, top + height])
    centroid = corners.mean(0)
    if shape.polygons:
        moments = cv2.moments(max(shape.polygons, key=len).astype(np.float32))
        if moments["m00"] > 0:
            centroid = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    return _Box(name, corners, centroid)
