"""Training views of labelled images: windows, mosaics, light, and pasted rare defects."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import Flags, Floats, Image
from weldcrawler.inspection.boxes import NEUTRAL, iou

Size = tuple[int, int]  # width, height
KEPT_FROM = 0.3  # of a box's area that must be in view for it to stay a label
SMALLEST = 9  # square pixels that a label must cover
PASTE_SHARE = 0.35  # of the window's width and height that a pasted defect may cover


class Example(NamedTuple):
    image: Image
    boxes: Floats  # x1, y1, x2, y2, the centroid's x and y, class
    known: Flags | None = None  # the classes of which everything has a label; by default, all


@dataclass(frozen=True)
class Spread:
    """How far views stray from the image: natural logarithms of factors, and degrees."""

    scale: float
    aspect: float
    turn: float
    transposed: float = 0.5  # the share of views


def moved(boxes: Floats, matrix: Floats, size: Size) -> Floats:
    """The labels after an affine map, cut to the window, less those that have left it."""
    linear, shift = matrix[:, :2], matrix[:, 2]
    middles = (boxes[:, :2] + boxes[:, 2:4]) / 2 @ linear.T + shift
    # As for the ellipse inside the box: turning its corners would make it ever looser.
    half = np.sqrt(((boxes[:, 2:4] - boxes[:, :2]) / 2) ** 2 @ (linear**2).T)
    low, high = np.clip(middles - half, 0, size), np.clip(middles + half, 0, size)
    offsets = boxes[:, 4:6] @ linear.T + shift - middles
    centroids = np.clip((low + high) / 2 + offsets, low, high)
    kept = ((high - low).prod(1) > KEPT_FROM * 4 * half.prod(1)) & ((high - low).prod(1) > SMALLEST)
    return np.hstack([low, high, centroids, boxes[:, 6:]])[kept].astype(np.float32)


def window(
    example: Example,
    size: Size,
    scale: float,
    spread: Spread,
    random: np.random.Generator,
    focus: Floats | None = None,
) -> Example:
    """A view of `size`, mirrored at random, that holds the point `focus` if one is given."""
    zoom, stretch, turn = random.uniform(-1, 1, 3) * (spread.scale, spread.aspect, spread.turn)
    linear = np.diag(scale * np.exp([zoom + stretch, zoom - stretch]) * random.choice([-1, 1], 2))
    linear = cv2.getRotationMatrix2D((0, 0), turn, 1)[:, :2] @ linear
    extent = np.array(example.image.shape[1::-1])
    if extent.max() < 2 * extent.min() and random.random() < spread.transposed:  # not a strip
        linear = linear[::-1]
    if focus is None:
        slack = np.abs(np.abs(linear) @ extent - size) / 2 + 0.05 * np.array(size)
        focus, place = extent / 2, np.divide(size, 2) + random.uniform(-slack, slack)
    else:
        place = random.uniform(0.12, 0.88, 2) * size
    matrix = np.column_stack([linear, place - linear @ focus])
    # Labels count from the image's corner, and OpenCV from its first pixel's middle.
    pixels = np.column_stack([linear, matrix[:, 2] + linear.sum(1) / 2 - 0.5])
    image = cv2.warpAffine(example.image, pixels, size, borderValue=[NEUTRAL] * 3)
    return Example(image, moved(example.boxes, matrix, size))


def relit(image: Image, random: np.random.Generator, strength: float = 1) -> Image:
    """Another brightness, contrast, tint and saturation."""
    gain, saturation = np.exp(random.uniform(-1, 1, 2) * (0.35, 0.6) * strength)
    saturation *= random.random() > 0.07 * strength
    mixing = saturation * np.eye(3) + (1 - saturation) / 3
    mixing *= gain * np.exp(random.uniform(-0.1, 0.1, (3, 1)) * strength)
    offset = np.full(3, (1 - gain) * 60 + random.uniform(-25, 25) * strength)
    return cv2.transform(image, np.column_stack([mixing, offset]))


def class_counts(examples: list[Example], classes: int) -> Floats:
    labels = np.concatenate([example.boxes[:, 6] for example in examples]).astype(int)
    return np.bincount(labels, minlength=classes)


def chances(groups: list[str]) -> Floats:
    """Of drawing each image. Frames of one clip say much the same, so each counts for less."""
    sizes = Counter(groups)
    weights = np.array([sizes[group] ** -0.4 for group in groups])
    return weights / weights.sum()


class Paster:
    """Targeted copy-paste: defects of rare classes, rescaled and relit, where no label is."""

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
        self.chances = rarity / rarity.sum()

    def __call__(self, view: Example, scale: float, random: np.random.Generator) -> Example:
        image, boxes = view.image.copy(), view.boxes
        extent = np.array(image.shape[1::-1])
        for _ in range(random.integers(1, 4) if self.sources else 0):
            source, box = self.sources[random.choice(len(self.sources), p=self.chances)]
            sides = box[2:4] - box[:2]
            zoom = min(scale * random.uniform(0.7, 1.3), *(PASTE_SHARE * extent / sides))
            rim = int(max(2, 0.15 * zoom * sides.min()))  # it fades out over this, outside its box
            size = np.ceil(sides * zoom).astype(int) + 2 * rim
            corner = random.integers(0, np.maximum(extent - size, 0) + 1)
            if (size > extent).any() or iou(np.r_[corner, corner + size][None], boxes).any():
                continue
            matrix = np.column_stack([zoom * np.eye(2), rim - zoom * box[:2]])
            pixels = matrix + np.array([0, 0, (zoom - 1) / 2])
            patch = cv2.warpAffine(source, pixels, tuple(size), borderMode=cv2.BORDER_REFLECT)
            across, down = (np.minimum(np.arange(n), np.arange(n)[::-1]) / rim for n in size)
            alpha = np.minimum.outer(down, across).clip(0, 1).astype(np.float32)
            target = image[corner[1] : corner[1] + size[1], corner[0] : corner[0] + size[0]]
            target[:] = cv2.blendLinear(relit(patch, random, 0.5), target, alpha, 1 - alpha)
            matrix[:, 2] += corner
            boxes = np.vstack([boxes, moved(box[None], matrix, tuple(extent))])
        return Example(image, boxes)


def _smaller(boxes: Floats, box: Floats) -> Floats:
    return (boxes[:, 2:4] - boxes[:, :2]).prod(1) < (box[2:4] - box[:2]).prod()


def mosaic(panes: list[Example]) -> Example:
    """Four views as one: top left, top right, bottom left, bottom right."""
    height, width = panes[0].image.shape[:2]
    image = cv2.vconcat([cv2.hconcat([pane.image for pane in panes[n : n + 2]]) for n in (0, 2)])
    corners = (0, 0), (width, 0), (0, height), (width, height)
    boxes = [p.boxes + np.array([*at * 3, 0], "f4") for p, at in zip(panes, corners, strict=True)]
    return Example(image, np.vstack(boxes))
