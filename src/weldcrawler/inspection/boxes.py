"""Turns a network's candidate boxes into one box for each object."""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR, RawImage

# Runs a network on BGRA bytes. A YOLO gives a row for each candidate: x1, y1, x2, y2, then each
# class's score.
Forward = Callable[[ImageBGR], FloatArray]

STRIDE = 32  # px; a network's input is padded to a multiple of this
NEUTRAL = 128  # the byte that a network reads as zero
SAME_OBJECT_IOU = 0.4  # from which two boxes are of one object
MIN_VOTE_RATIO = 0.5  # of the winner's score, from which a candidate helps to place its box
LOWEST_SCORE = 0.001  # that is ever searched for


def iou(first: FloatArray, second: FloatArray) -> FloatArray:
    """The intersection over union of each box in `first` with each in `second`."""
    a = first.T[:4, :, None]
    b = second.T[:4, None, :]
    width = np.maximum(np.minimum(a[2], b[2]) - np.maximum(a[0], b[0]), 0)
    shared = width * np.maximum(np.minimum(a[3], b[3]) - np.maximum(a[1], b[1]), 0)
    areas = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1])
    return shared / np.maximum(areas - shared, 1e-9)


def candidates(forward: Forward, image: ImageBGR, min_score: float) -> FloatArray:
    """Rows of x1, y1, x2, y2, score and class, of all that could vote for a box that is kept."""
    return candidates_in(forward(padded(image, STRIDE)), image, min_score)


def padded(image: ImageBGR, stride: int) -> ImageBGR:
    """The image with neutral rows below and columns to its right, up to multiples of `stride`."""
    height, width = image.shape[:2]
    return cv2.copyMakeBorder(
        image, 0, -height % stride, 0, -width % stride, cv2.BORDER_CONSTANT, value=[NEUTRAL] * 4
    )


def candidates_in(
    output: FloatArray, image: ImageBGR, min_score: float, gains: FloatArray | float = 1.0
) -> FloatArray:
    """The `candidates` in a network's output for `image`. Each class's scores take its gain."""
    height, width = image.shape[:2]
    scores = output[:, 4:] * gains
    rows, classes = np.nonzero(scores >= min_score * MIN_VOTE_RATIO)
    boxes = np.clip(output[rows, :4], 0, [width, height, width, height])
    found = np.column_stack([boxes, scores[rows, classes], classes]).astype(np.float32)
    return found[(boxes[:, 2:] - boxes[:, :2] >= 1).all(axis=1)]


def suppress(found: FloatArray, min_score: float) -> FloatArray:
    """Non-maximum suppression: each object's box is the weighted mean of its best candidates.

    The best comes first. Raising `min_score` only takes boxes away, and moves none.
    """
    kept = [found[:0]]
    for label in np.unique(found[:, 5]):
        rows = found[found[:, 5] == label]
        rectangles = np.hstack([rows[:, :2], rows[:, 2:4] - rows[:, :2]])
        order = np.array(
            cv2.dnn.NMSBoxes(rectangles.tolist(), rows[:, 4].tolist(), 0, SAME_OBJECT_IOU)
        )
        winners = rows[order.ravel()]
        winners = winners[winners[:, 4] >= min_score]
        for part in np.array_split(winners, 1 + len(winners) // 256):  # bounds the memory
            voters = (iou(part, rows) > SAME_OBJECT_IOU) & (
                rows[:, 4] >= MIN_VOTE_RATIO * part[:, 4:5]
            )
            weights = voters * rows[:, 4]
            part[:, :4] = weights @ rows[:, :4] / weights.sum(axis=1, keepdims=True)
            kept.append(part)
    boxes = np.vstack(kept)
    return boxes[np.argsort(-boxes[:, 4], kind="stable")]


def rescaled(boxes: FloatArray, resized: RawImage, original: RawImage) -> FloatArray:
    """Converts boxes from the pixels of a resized image to those of the original."""
    factors = np.divide(original.shape[1::-1], resized.shape[1::-1])
    return np.hstack([boxes[:, :4] * np.tile(factors, 2), boxes[:, 4:]])
