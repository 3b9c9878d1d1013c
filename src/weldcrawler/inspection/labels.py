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

from weldcrawler.arrays import Floats
from weldcrawler.errors import InputError, read_bytes
from weldcrawler.labelled import (
    MAX_LABEL_MB,
    Labelled,
    Size,
    as_points,
    check_size,
    find_labelled,
    read_json,
    read_text,
    yolo_rows,
)
from weldcrawler.media import files_in
from weldcrawler.schema import read_yaml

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
    for annotation in annotations:
        if annotation["category_id"] not in names:
            raise ValueError(f"category {annotation['category_id']} is not listed")
        parts = annotation.get("segmentation")
        outline = as_points(max(parts, key=len)) if parts and isinstance(parts, list) else None
        left, top, width, height = map(float, annotation["bbox"])
        if min(width, height) < 0:
            raise ValueError("a box has a negative size")
        corners = as_points([left, top, left + width, top + height])
        shapes.append(_Shape(names[annotation["category_id"]], corners, outline))
    return _Label((int(entry["height"]), int(entry["width"])), shapes)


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
    height, width = map(int, numbers(root, "size", "height", "width"))
    return _Label((height, width), shapes)


def _labelme(sample: Labelled) -> _Label:
    record, shapes = read_json(sample.label), []
    for shape in record["shapes"]:
        points = as_points(shape["points"])
        kind = (shape.get("shape_type") or "polygon").strip().lower()
        if kind == "circle":
            points = points[0] + np.outer([-1, 1], [np.linalg.norm(points[1] - points[0])] * 2)
        elif kind not in ("rectangle", "polygon"):
            raise ValueError(f"a {kind} has no area; draw rectangles, circles or polygons")
        shapes.append(_Shape(shape["label"], points))
    return _Label((int(record["imageHeight"]), int(record["imageWidth"])), shapes)


def _yolo_names(root: Path) -> list[str]:
    for file in files_in(root, {".yaml", ".yml"}):
        if (names := read_yaml(file).get("names")) is None:
            continue
        if isinstance(names, dict):
            numbered = {str(number).strip(): name for number, name in names.items()}
            names = [numbered.get(str(number)) for number in range(len(names))]
        if not isinstance(names, list) or None in names:
            raise InputError(file, "names: give a list, or number them from 0 with none left out")
        return [str(name) for name in names]
    for file in files_in(root, {".txt", ".names"}):
        if file.name.lower() == "classes.txt" or file.suffix.lower() == ".names":
            return [line for line in read_text(file).splitlines() if line.strip()]
    raise InputError(root, "YOLO labels need class names, in data.yaml or classes.txt")


def _centroid(shape: _Shape) -> Floats:
    polygon = shape.corners if shape.outline is None else shape.outline
    moments = cv2.moments(polygon.astype(np.float32))
    if len(polygon) < 3 or moments["m00"] <= 0:
        return (shape.corners.min(0) + shape.corners.max(0)) / 2
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"]


def same_class(name: str) -> str:
    """What is left of a class's name when spellings that mean the same are made alike."""
    return "_".join(name.casefold().replace("-", " ").replace("_", " ").split())


@dataclass(frozen=True)
class BoxSet:
    """A folder of labelled images."""

    root: Path
    samples: list[Labelled]
    classes: list[str]
    labels: dict[Path, _Label]

    def boxes(self, sample: Labelled, size: Size, classes: list[str]) -> Floats:
        """Rows of x1, y1, x2, y2, the centroid's x and y, and the index into `classes`."""
        index = {same_class(name): number for number, name in enumerate(classes)}
        label, extent = self.labels[sample.image], np.array(size[::-1])
        unit = np.ones(2) if label.size else extent
        with sample.reading():
            check_size(label.size or size, size)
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
    listed = _yolo_names(root) if any(sample.format == "yolo" for sample in samples) else []
    labels, used = {}, set()
    for sample in samples:
        with sample.reading():
            read = {"coco": _coco, "voc": _voc, "labelme": _labelme}.get(sample.format)
            labels[sample.image] = label = read(sample) if read else _yolo(sample, listed)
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
