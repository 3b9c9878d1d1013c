"""Reads COCO's JSON files: boxes, polygons and run-length masks, for many images in one file."""

from __future__ import annotations

import re
import warnings
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from weldcrawler.core.arrays import Mask
from weldcrawler.core.media import MAX_MEGAPIXELS
from weldcrawler.datasets.formats.annotation import (
    Annotation,
    Shape,
    Size,
    as_points,
    check_size,
    stated_size,
)


class CocoImage(NamedTuple):
    """The part of a COCO file that is about one image."""

    entry: dict[str, Any]
    annotations: list[dict[str, Any]]
    categories: list[dict[str, Any]]


def list_images(record: dict[str, Any]) -> list[CocoImage]:
    """Each image of a parsed COCO file, with its own annotations."""
    by_image: dict[int, list[dict[str, Any]]] = {entry["id"]: [] for entry in record["images"]}
    for annotation in record["annotations"]:
        by_image[annotation["image_id"]].append(annotation)
    categories = record.get("categories") or []
    return [CocoImage(entry, by_image[entry["id"]], categories) for entry in record["images"]]


def read_annotation(image: CocoImage) -> Annotation:
    size = stated_size(image.entry["height"], image.entry["width"])
    shapes = [_shape(annotation, size) for annotation in image.annotations]
    names = {category.get("id"): category.get("name") for category in image.categories}
    return Annotation(shapes, size, categories=names)


def _shape(annotation: dict[str, Any], size: Size | None) -> Shape:
    category = annotation.get("category_id")
    box = annotation.get("bbox") or None
    segmentation = annotation.get("segmentation")
    if not segmentation:
        return Shape(category, box)
    if isinstance(segmentation, dict):
        return Shape(category, box, bitmap=partial(_decode_runs, segmentation, size))
    if not isinstance(segmentation[0], list):  # some converters leave out the outer list
        segmentation = [segmentation]
    return Shape(category, box, [as_points(polygon) for polygon in segmentation])


def _decode_runs(segmentation: dict[str, Any], size: Size | None) -> Mask:
    """The pixels of a run-length mask, whose runs are a list or COCO's compressed text."""
    height, width = map(int, segmentation["size"])
    check_size((height, width), size or (height, width))
    if not 0 < height * width <= MAX_MEGAPIXELS * 1e6 or height < 0:
        raise ValueError(f"a run-length mask is {width}x{height} pixels")
    runs = segmentation["counts"]
    damaged = ValueError(f"a run-length mask does not add up to {width}x{height} pixels")
    if isinstance(runs, list):
        if sum(runs) != height * width:
            raise damaged
        return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height).T
    from pycocotools import mask as rle

    # pycocotools trusts its input: it reads past a text that is cut, and leaves pixels unset.
    if not re.fullmatch(r"([P-o]{0,6}[0-O])+", runs):
        raise damaged
    with warnings.catch_warnings(action="ignore"):
        bitmap = rle.decode({"size": [height, width], "counts": runs.encode()})
    if rle.encode(bitmap)["counts"].decode() != runs:
        raise damaged
    return bitmap > 0
