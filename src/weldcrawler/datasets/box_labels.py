"""Reads labelled boxes: YOLO, COCO, Pascal VOC and LabelMe."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

import cv2
import numpy as np
from defusedxml import ElementTree

from weldcrawler.core.arrays import Floats
from weldcrawler.core.errors import InputError, read_bytes
from weldcrawler.core.media import files_in
from weldcrawler.datasets import shapes as outlines
from weldcrawler.datasets.descriptions import read_class_names
from weldcrawler.datasets.labelled import Labelled, LabelledSet, find_labelled
from weldcrawler.datasets.shapes import Size, as_points, check_size, stated_size
from weldcrawler.datasets.text import MAX_LABEL_MB, read_json, yolo_rows
from weldcrawler.inspection.class_names import same_class

MAX_CLASSES = 200


class _Shape(NamedTuple):
    name: str
    corners: Floats  # two opposite ones of a box, or a polygon's
    outline: Floats | None = None  # where a box comes with a polygon


class _Label(NamedTuple):
    size: Size | None  # of the image that it says it is for
    shapes: list[_Shape]


def _yolo(sample: Labelled, names: list[str]) -> _Label:
    shapes = []
    for number, *row in yolo_rows(sample.label):
        if float(number) not in range(len(names)):
            raise ValueError(f"class {number} is not one of the {len(names)} that are named")
        if len(row) < 4 or len(row) % 2:
            raise ValueError("a line is not `class x y width height`, nor a polygon")
        points = as_points(row)
        if len(row) == 4:
            if (points[1] < 0).any():
                raise ValueError("a box has a negative size")
            points = points[0] + np.outer([-0.5, 0.5], points[1])
        shapes.append(_Shape(names[int(float(number))], points))
    return _Label(None, shapes)


def _coco(sample: Labelled) -> _Label:
    entry, annotations, categories = sample.content
    names, shapes = {category["id"]: category["name"] for category in categories}, []
    size = stated_size(entry["height"], entry["width"])
    for annotation in annotations:
        if annotation["category_id"] not in names:
            raise ValueError(f"category {annotation['category_id']} is not listed")
        segmentation = annotation.get("segmentation")
        outline = None
        if segmentation and isinstance(segmentation, list):
            outline = max(outlines.coco_polygons(segmentation), key=len)
        if annotation.get("bbox") or not segmentation:
            left, top, width, height = map(float, annotation["bbox"])
        elif isinstance(segmentation, dict):
            bitmap = outlines.coco_bitmap(segmentation, size)
            left, top, width, height = cv2.boundingRect(bitmap.astype(np.uint8))
        else:
            points = np.vstack(outlines.coco_polygons(segmentation))
            left, top = points.min(0)
            width, height = points.max(0) - points.min(0)
        if min(width, height) < 0:
            raise ValueError("a box has a negative size")
        corners = as_points([left, top, left + width, top + height])
        shapes.append(_Shape(names[annotation["category_id"]], corners, outline))
    return _Label(size, shapes)


def _voc(sample: Labelled) -> _Label:
    try:
        root = ElementTree.fromstring(read_bytes(sample.label, MAX_LABEL_MB).lstrip())
    except (ParseError, LookupError) as error:
        raise InputError(sample.label, f"not valid XML: {error}") from None
    for element in root.iter():
        element.tag = element.tag.lower()
    if root.tag != "annotation":
        raise ValueError("it is not a Pascal VOC annotation")

    def text(parent: Any, path: str) -> str:
        if not (found := (parent.findtext(path) or "").strip()):
            raise KeyError(path)
        return str(found)

    def numbers(parent: Any, folder: str, *names: str) -> list[float]:
        return [float(text(parent, f"{folder}/{name}").replace(",", ".")) for name in names]

    shapes = [
        _Shape(
            text(item, "name"), as_points(numbers(item, "bndbox", "xmin", "ymin", "xmax", "ymax"))
        )
        for item in root.findall("object")
    ]
    sides = ((root.findtext(f"size/{side}") or "").strip() for side in ("height", "width"))
    return _Label(stated_size(*(side.replace(",", ".") for side in sides)), shapes)


def _labelme(sample: Labelled) -> _Label:
    record = read_json(sample.label)
    shapes = [
        _Shape(shape.name, shape.corners)
        for shape in outlines.labelme_shapes(record)
        if shape.name not in (outlines.LABELME_IGNORE, outlines.LABELME_BACKGROUND)
    ]
    return _Label(stated_size(record["imageHeight"], record["imageWidth"]), shapes)


def _read_label(sample: Labelled, names: dict[Path, list[str]]) -> _Label:
    """`names` holds YOLO's classes by folder, since merged exports number theirs differently."""
    if sample.format == "background":
        return _Label(None, [])
    if sample.format == "yolo":
        nearest = next(
            (folder for folder in sample.label.parents if folder in names), next(iter(names))
        )
        return _yolo(sample, names[nearest])
    return {"coco": _coco, "voc": _voc, "labelme": _labelme}[sample.format](sample)


def _centroid(shape: _Shape) -> Floats:
    polygon = shape.corners if shape.outline is None else shape.outline
    moments = cv2.moments(polygon.astype(np.float32))
    if len(polygon) < 3 or moments["m00"] <= 0:
        return (shape.corners.min(0) + shape.corners.max(0)) / 2
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"]


@dataclass(frozen=True)
class BoxSet:
    """A folder of labelled images."""

    root: Path
    samples: LabelledSet[Labelled]
    classes: list[str]
    labels: dict[Path, _Label]

    def boxes(self, sample: Labelled, size: Size, classes: list[str]) -> Floats:
        """Rows of x1, y1, x2, y2, the centroid's x and y, and the index into `classes`."""
        index = {same_class(name): number for number, name in enumerate(classes)}
        label, extent = self.labels[sample.image], np.array(size[::-1])
        unit = extent if sample.format == "yolo" else np.ones(2)
        with sample.reading():
            check_size(label.size, size)
            return np.array(list(_rows(label.shapes, unit, extent, index)), "f4").reshape(-1, 7)


def _rows(
    shapes: list[_Shape], unit: Floats, extent: Floats, index: dict[str, int]
) -> Iterator[list[float]]:
    for shape in shapes:
        corners = shape.corners * unit
        if not (np.abs(corners / extent - 0.5) < 0.6).all():
            raise ValueError("a box's corner is outside the image, or not a number")
        low, high = np.clip([corners.min(0), corners.max(0)], 0, extent)
        if (high > low).all():  # a click that was never dragged leaves a box with no area
            yield [*low, *high, *_centroid(shape) * unit, index[same_class(shape.name)]]


def read_boxes(root: Path, suffixes: set[str]) -> BoxSet:
    samples = find_labelled(root, Labelled, True, suffixes)
    names = {}
    if any(sample.format == "yolo" for sample in samples):
        names = read_class_names(files_in(root))
        if not names:
            raise InputError(root, "YOLO labels need class names, in data.yaml or classes.txt")
    listed = [name for own in names.values() for name in own]
    labels, used = {}, set()
    for sample in samples:
        with sample.reading():
            labels[sample.image] = label = _read_label(sample, names)
            if not all(
                isinstance(shape.name, str) and shape.name.strip() for shape in label.shapes
            ):
                raise ValueError("a box's class has no name")
            used |= {shape.name.strip() for shape in label.shapes}
    classes: dict[str, str] = {}
    for name in [*listed, *sorted(used, key=lambda name: (same_class(name), name.swapcase()))]:
        classes.setdefault(same_class(name), name.strip())
    if len(classes) > MAX_CLASSES:
        raise InputError(root, f"{len(classes)} classes; the limit is {MAX_CLASSES}")
    return BoxSet(root, samples, list(classes.values()), labels)
