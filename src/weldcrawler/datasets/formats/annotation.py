"""The shapes that a label file draws on one image, in a form that every format shares."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any

import numpy as np

from weldcrawler.core.arrays import FloatArray, Mask

Size = tuple[int, int]  # height, width


class LabelFormat(StrEnum):
    MASK = auto()
    LABELME = auto()
    COCO = auto()
    VOC = auto()
    YOLO = auto()
    BACKGROUND = auto()  # there is no label file, and nothing to find


class ShapeRole(StrEnum):
    OBJECT = auto()
    BACKGROUND = auto()  # erases the objects under it
    VOID = auto()  # to be ignored


@dataclass(frozen=True)
class Shape:
    """One labelled region: a box, polygons, a bitmap, or several of those."""

    label: Any  # as the file has it: a name, YOLO's class number or COCO's category id
    box: Sequence[Any] | None = None  # left, top, width and height
    polygons: Sequence[FloatArray] = ()
    # Decoded on demand. It starts at the first polygon's first corner, or else fills the image.
    bitmap: Callable[[], Mask] | None = None
    role: ShapeRole = ShapeRole.OBJECT


@dataclass(frozen=True)
class Annotation:
    """The shapes of one image. Coordinates count from its corner, not its first pixel's centre."""

    shapes: list[Shape]
    size: Size | None = None  # of the image, if the file states it
    normalized: bool = False  # coordinates are shares of the width and height, and not pixels
    categories: Mapping[Any, Any] = field(default_factory=dict)  # COCO's class names by id


def as_points(numbers: Any) -> FloatArray:
    """Rows of x and y, from flat or nested coordinates."""
    return np.array(numbers, float).reshape(-1, 2)


def stated_size(height: Any, width: Any) -> Size | None:
    """An image's size from a label's fields. None for labelImg's 0x0, which means unknown."""
    size = int(float(height or 0)), int(float(width or 0))
    return size if any(size) else None


def check_size(label: Size | None, image: Size) -> None:
    """Refuses a label that was made for an image of another size."""
    if label and label != image:
        raise ValueError(f"it is for {label[1]}x{label[0]} pixels, not {image[1]}x{image[0]}")


def is_near_image(points: FloatArray, size: Size) -> bool:
    """Whether every point is a number, and at most a tenth of the image's size outside it."""
    return bool((np.abs(points / size[::-1] - 0.5) < 0.6).all())
