"""Reads LabelMe's JSON files: polygons, rectangles, circles and painted masks."""

from __future__ import annotations

import base64
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from weldcrawler.core import media
from weldcrawler.core.arrays import Mask
from weldcrawler.core.errors import InputError
from weldcrawler.datasets.formats.annotation import (
    Annotation,
    Shape,
    ShapeRole,
    as_points,
    stated_size,
)
from weldcrawler.datasets.formats.text import read_json

ROLES = {"__ignore__": ShapeRole.VOID, "_background_": ShapeRole.BACKGROUND}
CIRCLE_CORNERS = 64


def read_annotation(file: Path) -> Annotation:
    record = read_json(file)
    size = stated_size(record["imageHeight"], record["imageWidth"])
    return Annotation(read_shapes(record), size)


def read_shapes(record: dict[str, Any]) -> list[Shape]:
    """The shapes in a parsed LabelMe file."""
    return [_shape(entry) for entry in record["shapes"]]


def read_embedded_image(file: Path) -> bytes:
    """The copy of the image file that LabelMe keeps inside its label."""
    return base64.b64decode(read_json(file)["imageData"])


def _shape(entry: dict[str, Any]) -> Shape:
    points = as_points(entry["points"])
    kind = (entry.get("shape_type") or "polygon").strip().lower()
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
    label = entry.get("label")
    bitmap = partial(_decode_mask, entry["mask"]) if kind == "mask" else None
    role = ROLES.get(str(label), ShapeRole.OBJECT)
    return Shape(label, polygons=[points], bitmap=bitmap, role=role)


def _decode_mask(text: str) -> Mask:
    try:
        return media.decode(base64.b64decode(text), "mask", colour=False) > 0
    except InputError as error:
        raise ValueError(f"a shape's mask is {error.cause}") from None
