"""Reads the shapes in LabelMe and COCO files: polygons, circles and bitmaps."""

from __future__ import annotations

import base64
import re
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from weldcrawler.core import media
from weldcrawler.core.arrays import Floats, Image
from weldcrawler.core.errors import InputError

Size = tuple[int, int]  # height, width

LABELME_IGNORE = "__ignore__"
LABELME_BACKGROUND = "_background_"
CIRCLE_CORNERS = 64


class LabelMeShape(NamedTuple):
    name: Any
    corners: Floats  # of a polygon
    bitmap: Image | None  # for a painted shape: which pixels it covers, from the first corner on


def as_points(numbers: Any) -> Floats:
    return np.array(numbers, float).reshape(-1, 2)


def stated_size(height: Any, width: Any) -> Size | None:
    """None for the 0x0 that labelImg writes when it cannot read the size."""
    size = int(float(height or 0)), int(float(width or 0))
    return size if any(size) else None


def check_size(label: Size | None, image: Size) -> None:
    if label and label != image:
        raise ValueError(f"it is for {label[1]}x{label[0]} pixels, not {image[1]}x{image[0]}")


def labelme_shapes(record: dict[str, Any]) -> Iterator[LabelMeShape]:
    for shape in record["shapes"]:
        points = as_points(shape["points"])
        kind = (shape.get("shape_type") or "polygon").strip().lower()
        bitmap = None
        if kind in ("rectangle", "mask"):
            left, top = points.min(0)
            right, bottom = points.max(0)
            points = as_points([left, top, right, top, right, bottom, left, bottom])
        elif kind == "circle":
            angles = np.linspace(0, 2 * np.pi, CIRCLE_CORNERS, endpoint=False)
            radius = np.linalg.norm(points[1] - points[0])
            points = points[0] + radius * np.c_[np.cos(angles), np.sin(angles)]
        elif kind not in ("polygon", "oriented_rectangle", "rotation"):
            raise ValueError(f"a {kind} has no area; draw rectangles, circles or polygons")
        if kind == "mask":
            try:
                bitmap = media.decode(base64.b64decode(shape["mask"]), "mask", colour=False) > 0
            except InputError as error:
                raise ValueError(f"a shape's mask is {error.cause}") from None
        yield LabelMeShape(shape.get("label"), points, bitmap)


def coco_polygons(segmentation: list[Any]) -> list[Floats]:
    """Some converters leave out the outer list."""
    nested = isinstance(segmentation[0], list)
    return [as_points(part) for part in (segmentation if nested else [segmentation])]


def coco_bitmap(segmentation: dict[str, Any], size: Size | None) -> Image:
    """The pixels of a run-length mask, whose runs are a list or COCO's compressed text."""
    height, width = map(int, segmentation["size"])
    check_size((height, width), size or (height, width))
    if not 0 < height * width <= media.MAX_MEGAPIXELS * 1e6 or height < 0:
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
