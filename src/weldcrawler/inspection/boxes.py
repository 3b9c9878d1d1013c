"""From a network's candidates to boxes: the one decoder of both detectors."""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np

from weldcrawler.core.arrays import Floats, Image

# Takes BGRA bytes. Gives a row for each candidate: x1, y1, x2, y2, then each class's score.
Forward = Callable[[Image], Floats]

STRIDE = 32
NEUTRAL = 128  # the byte that a network reads as zero
SAME_OBJECT = 0.4  # IoU
VOTES_FROM = 0.5  # of the winner's score
LOWEST_SCORE = 0.001


def iou(first: Floats, second: Floats) -> Floats:
    """Of each box in `first` with each in `second`."""
    a, b = first.T[:4, :, None], second.T[:4, None, :]
    width = np.maximum(np.minimum(a[2], b[2]) - np.maximum(a[0], b[0]), 0)
    shared = width * np.maximum(np.minimum(a[3], b[3]) - np.maximum(a[1], b[1]), 0)
    areas = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1])
    return shared / np.maximum(areas - shared, 1e-9)


def candidates(forward: Forward, image: Image, floor: float) -> Floats:
    """Rows of x1, y1, x2, y2, score and class, for all that could vote for a box above `floor`."""
    height, width = image.shape[:2]
    padded = cv2.copyMakeBorder(
        image, 0, -height % STRIDE, 0, -width % STRIDE, cv2.BORDER_CONSTANT, value=[NEUTRAL] * 4
    )
    output = forward(padded)
    rows, classes = np.nonzero(output[:, 4:] >= floor * VOTES_FROM)
    boxes = np.clip(output[rows, :4], 0, [width, height, width, height])
    found = np.column_stack([boxes, output[rows, 4 + classes], classes]).astype(np.float32)
    return found[(boxes[:, 2:] - boxes[:, :2] >= 1).all(axis=1)]


def suppress(found: Floats, floor: float) -> Floats:
    """One box for each object, best first: the mean of its strongest candidates, by score.

    A box does not depend on `floor`, so raising that only takes boxes away.
    """
    kept = [found[:0]]
    for label in np.unique(found[:, 5]):
        rows = found[found[:, 5] == label]
        rectangles = np.hstack([rows[:, :2], rows[:, 2:4] - rows[:, :2]])
        order = np.array(cv2.dnn.NMSBoxes(rectangles.tolist(), rows[:, 4].tolist(), 0, SAME_OBJECT))
        winners = rows[order.ravel()]
        winners = winners[winners[:, 4] >= floor]
        for part in np.array_split(winners, 1 + len(winners) // 256):  # bounds the memory
            voters = (iou(part, rows) > SAME_OBJECT) & (rows[:, 4] >= VOTES_FROM * part[:, 4:5])
            weights = voters * rows[:, 4]
            part[:, :4] = weights @ rows[:, :4] / weights.sum(axis=1, keepdims=True)
            kept.append(part)
    boxes = np.vstack(kept)
    return boxes[np.argsort(-boxes[:, 4], kind="stable")]


def rescaled(boxes: Floats, seen: Image, original: Image) -> Floats:
    """`boxes`, found in `seen`, in the pixels of the image that it was resized from."""
    factors = np.divide(original.shape[1::-1], seen.shape[1::-1])
    return np.hstack([boxes[:, :4] * np.tile(factors, 2), boxes[:, 4:]])
