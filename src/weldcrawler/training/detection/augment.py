"""Augments images with boxes: random windows, mosaics, colour jitter and copy-paste."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from weldcrawler.core.arrays import FloatArray, ImageBGR, Mask
from weldcrawler.inspection.boxes import NEUTRAL, iou
from weldcrawler.training.detection.data import class_counts

Size = tuple[int, int]  # width, height
MIN_VISIBLE = 0.3  # of a box's area that must be in view for it to stay a label
MIN_AREA = 9  # square pixels that a label must cover
PASTE_SHARE = 0.35  # of the window's width and height that a pasted defect may cover
NO_BOXES = np.zeros((0, 7), np.float32)


class Example(NamedTuple):
    """An image with its boxes, for training."""

    image: ImageBGR
    boxes: FloatArray  # x1, y1, x2, y2, the centroid's x and y, class
    known: Mask | None = None  # the classes whose every instance has a label; by default, all
    weld: bool | None = None  # whether it shows a weld, if that is known
    certain: bool = False  # its flaws were planted or confirmed, so each should score high


@dataclass(frozen=True)
class Jitter:
    """The ranges of a random warp: scale and aspect as natural logarithms, and turn in degrees."""

    scale: float
    aspect: float
    turn: float
    transposed: float = 0.5  # the share of views


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """A random number from `low` to `high` whose logarithm is uniform."""
    return float(low * (high / low) ** rng.random())


def transform_boxes(boxes: FloatArray, matrix: FloatArray, size: Size) -> FloatArray:
    """The boxes after an affine map, cut to the window, less those that have left it."""
    linear = matrix[:, :2]
    shift = matrix[:, 2]
    middles = (boxes[:, :2] + boxes[:, 2:4]) / 2 @ linear.T + shift
    # As for the ellipse inside the box: turning its corners would make it ever looser.
    half = np.sqrt(((boxes[:, 2:4] - boxes[:, :2]) / 2) ** 2 @ (linear**2).T)
    low = np.clip(middles - half, 0, size)
    high = np.clip(middles + half, 0, size)
    offsets = boxes[:, 4:6] @ linear.T + shift - middles
    centroids = np.clip((low + high) / 2 + offsets, low, high)
    kept = ((high - low).prod(1) > MIN_VISIBLE * 4 * half.prod(1)) & (
        (high - low).prod(1) > MIN_AREA
    )
    return np.hstack([low, high, centroids, boxes[:, 6:]])[kept].astype(np.float32)


def random_window(
    example: Example,
    size: Size,
    scale: float,
    jitter: Jitter,
    rng: Generator,
    focus: FloatArray | None = None,
) -> Example:
    """A view of `size`, mirrored at random, that holds the point `focus` if one is given."""
    zoom, stretch, turn = rng.uniform(-1, 1, 3) * (jitter.scale, jitter.aspect, jitter.turn)
    linear = np.diag(scale * np.exp([zoom + stretch, zoom - stretch]) * rng.choice([-1, 1], 2))
    linear = cv2.getRotationMatrix2D((0, 0), turn, 1)[:, :2] @ linear
    extent = np.array(example.image.shape[1::-1])
    if extent.max() < 2 * extent.min() and rng.random() < jitter.transposed:  # not a strip
        linear = linear[::-1]
    if focus is None:
        play = np.abs(np.abs(linear) @ extent - size) / 2 + 0.05 * np.array(size)
        focus = extent / 2
        place = np.divide(size, 2) + rng.uniform(-play, play)
    else:
        place = rng.uniform(0.12, 0.88, 2) * size
    matrix = np.column_stack([linear, place - linear @ focus])
    # Labels count from the image's corner, and OpenCV from its first pixel's middle.
    pixels = np.column_stack([linear, matrix[:, 2] + linear.sum(1) / 2 - 0.5])
    image = cv2.warpAffine(example.image, pixels, size, borderValue=[NEUTRAL] * 3)
    return example._replace(image=image, boxes=transform_boxes(example.boxes, matrix, size))


def jitter_colour(image: ImageBGR, rng: Generator, strength: float = 1) -> ImageBGR:
    """The image with a random brightness, contrast, tint and saturation."""
    gain, saturation = np.exp(rng.uniform(-1, 1, 2) * (0.35, 0.6) * strength)
    saturation *= rng.random() > 0.07 * strength
    mixing = saturation * np.eye(3) + (1 - saturation) / 3
    mixing *= gain * np.exp(rng.uniform(-0.1, 0.1, (3, 1)) * strength)
    offset = np.full(3, (1 - gain) * 60 + rng.uniform(-25, 25) * strength)
    return cv2.transform(image, np.column_stack([mixing, offset]))


def group_weights(groups: list[str]) -> FloatArray:
    """The chance of drawing each image. Frames of one clip are alike, so each counts for less."""
    sizes = Counter(groups)
    weights = np.array([sizes[group] ** -0.4 for group in groups])
    return weights / weights.sum()


class CopyPaste:
    """Pastes defects, mostly of rare classes, rescaled and relit, where a view has no label."""

    def __init__(self, examples: list[Example], defects: list[bool]) -> None:
        counts = class_counts(examples, len(defects))
        self.sources = [
            (example.image, box)
            for example in examples
            for box in example.boxes
            if defects[int(box[6])]
            # Whatever else is inside the box would be pasted with no label.
            and (iou(box[None], example.boxes)[0][_smaller(example.boxes, box)] == 0).all()
        ]
        rarity = np.array([counts[int(box[6])] ** -1.5 for _, box in self.sources])
        self.weights = rarity / rarity.sum()

    def __call__(self, view: Example, scale: float, rng: Generator) -> Example:
        image = view.image.copy()
        boxes = view.boxes
        extent = np.array(image.shape[1::-1])
        for _ in range(rng.integers(1, 4) if self.sources else 0):
            source, box = self.sources[rng.choice(len(self.sources), p=self.weights)]
            sides = box[2:4] - box[:2]
            zoom = min(scale * rng.uniform(0.7, 1.3), *(PASTE_SHARE * extent / sides))
            rim = int(max(2, 0.15 * zoom * sides.min()))  # it fades out over this, outside its box
            size = np.ceil(sides * zoom).astype(int) + 2 * rim
            corner = rng.integers(0, np.maximum(extent - size, 0) + 1)
            if (size > extent).any() or iou(np.r_[corner, corner + size][None], boxes).any():
                continue
            matrix = np.column_stack([zoom * np.eye(2), rim - zoom * box[:2]])
            pixels = matrix + np.array([0, 0, (zoom - 1) / 2])
            patch = cv2.warpAffine(source, pixels, tuple(size), borderMode=cv2.BORDER_REFLECT)
            across, down = (np.minimum(np.arange(n), np.arange(n)[::-1]) / rim for n in size)
            alpha = np.minimum.outer(down, across).clip(0, 1).astype(np.float32)
            target = image[corner[1] : corner[1] + size[1], corner[0] : corner[0] + size[0]]
            target[:] = cv2.blendLinear(jitter_colour(patch, rng, 0.5), target, alpha, 1 - alpha)
            matrix[:, 2] += corner
            boxes = np.vstack([boxes, transform_boxes(box[None], matrix, tuple(extent))])
        return view._replace(image=image, boxes=boxes)


def _smaller(boxes: FloatArray, box: FloatArray) -> Mask:
    return (boxes[:, 2:4] - boxes[:, :2]).prod(1) < (box[2:4] - box[:2]).prod()


def stacked(parts: list[Example], side_by_side: bool = False) -> Example:
    """Joins views from top to bottom, or from left to right. They know the same classes."""
    axis = 1 if side_by_side else 0
    starts = np.cumsum([0, *(part.image.shape[axis] for part in parts[:-1])])
    shift = np.array([1, 0] * 3 + [0] if side_by_side else [0, 1] * 3 + [0])
    boxes = np.vstack([part.boxes + at * shift for part, at in zip(parts, starts, strict=True)])
    welds = {part.weld for part in parts}
    weld = True if True in welds else None if None in welds else False
    image = np.concatenate([part.image for part in parts], axis)
    certain = any(part.certain for part in parts)
    return Example(image, boxes.astype(np.float32), parts[0].known, weld, certain)


def mosaic(tiles: list[Example]) -> Example:
    """Joins four views into one: top left, top right, bottom left, bottom right."""
    return stacked([stacked(tiles[n : n + 2], side_by_side=True) for n in (0, 2)])
