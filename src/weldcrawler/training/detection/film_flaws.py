"""Draws pores, streaks and borders into a YOLOv4's training views of radiographs.

In real training sets, lack of fusion is rare and strong, and pores are all of one size. A network
trained on those alone misses faint streaks and large pores, and takes a frame's border for a
defect.
"""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from weldcrawler.core.arrays import FloatArray, Mask
from weldcrawler.inspection.boxes import NEUTRAL, iou
from weldcrawler.inspection.xray.yolo_search import (
    FINE_FILTER,
    FINE_NOISE,
    MEDIUM_FILTER,
    MEDIUM_NOISE,
)
from weldcrawler.training.detection.augment import Example, log_uniform, transform_boxes

STEP = 4  # pixels between the places that are considered


def _as_planes(brightness: FloatArray) -> FloatArray:
    """A change in brightness, in units of the film's noise, as the view's three planes."""
    fine, medium = (
        brightness - cv2.blur(brightness, (size, size)) for size in (FINE_FILTER, MEDIUM_FILTER)
    )
    return cv2.merge([fine * FINE_NOISE, medium * MEDIUM_NOISE, brightness])


def _relief(view: Example) -> tuple[FloatArray, Mask]:
    """The coarse plane, in which the weld is dark, and where it is well inside the film."""
    coarse = view.image[::STEP, ::STEP]
    beyond = cv2.dilate((coarse == NEUTRAL).all(2).view(np.uint8), np.ones((7, 7)))
    return cv2.blur(coarse[..., 2].astype(np.float32), (3, 3)), beyond == 0


def _offsets(view: Example, middle: FloatArray) -> tuple[FloatArray, FloatArray]:
    height, width = view.image.shape[:2]
    return np.arange(width) + 0.5 - middle[0], np.arange(height)[:, None] + 0.5 - middle[1]


def _added(
    view: Example, brightness: FloatArray, middle: FloatArray, half: FloatArray, label: int
) -> Example:
    """`view` with the defect, or as it is if that would lie on another or could not be seen."""
    size = view.image.shape[1], view.image.shape[0]
    box = np.array([[*middle - half, *middle + half, *middle, label]])
    column, row = np.clip(middle, 0, np.subtract(size, 1)).astype(int)
    if view.image[row, column, :2].min() == 0 or iou(box, view.boxes).any():
        return view
    image = cv2.add(view.image, _as_planes(brightness.astype(np.float32)), dtype=cv2.CV_8U)
    return Example(image, np.vstack([view.boxes, transform_boxes(box, np.eye(2, 3), size)]))


def with_streak(view: Example, label: int, rng: Generator) -> Example:
    """Adds lack of fusion: a thin line just inside the weld's edge."""
    relief, on_film = _relief(view)
    slope = np.dstack([np.gradient(relief, axis=axis) for axis in (1, 0)])
    steepness = np.linalg.norm(slope, axis=2) * (relief < NEUTRAL) * on_film
    if steepness.max() < 5:
        return view
    place = rng.choice(np.argwhere(steepness > 0.6 * steepness.max()))
    around = slope[max(place[0] - 3, 0) : place[0] + 4, max(place[1] - 3, 0) : place[1] + 4]
    outward = around.sum((0, 1))
    if np.linalg.norm(outward) <= 0.8 * np.linalg.norm(around, axis=2).sum():  # not a plain edge
        return view
    outward /= np.linalg.norm(outward)
    middle = place[::-1] * STEP - outward * rng.uniform(1, 18)
    outward = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 4), 1)[:, :2] @ outward
    along = np.array([-outward[1], outward[0]])
    reach = log_uniform(rng, 16, 70)
    thickness = log_uniform(rng, 0.9, 2.4)
    x, y = _offsets(view, middle)
    s = np.clip((x * along[0] + y * along[1]) / reach, -1, 1).astype(np.float32)
    t = (x * outward[0] + y * outward[1]).astype(np.float32) - rng.uniform(-2, 3) * s * s
    ripple = 1 + rng.uniform(0, 0.4) * np.sin(rng.uniform(2, 7) * s + rng.uniform(0, 6))
    profile = np.exp(-0.5 * np.minimum((t / thickness) ** 2, 30)) * (1 - (s * s) ** 2) * ripple
    half = 0.85 * np.abs(along) * reach + np.abs(outward) * rng.uniform(6, 10)
    return _added(view, profile * log_uniform(rng, 2, 11), middle, half, label)


def with_pore(view: Example, label: int, rng: Generator) -> Example:
    """Adds a pore to the weld. Its box has the margin that real labels have."""
    relief, on_film = _relief(view)
    places = np.argwhere((relief < NEUTRAL - 30) & on_film)
    if not len(places):
        return view
    middle = (rng.choice(places)[::-1] + rng.random(2)) * STEP
    radii = log_uniform(rng, 1.5, 14) * rng.uniform(0.85, 1.15, 2)
    x, y = _offsets(view, middle)
    depth = np.sqrt(np.maximum(1 - (x / radii[0]) ** 2 - (y / radii[1]) ** 2, 0))
    brightness = cv2.GaussianBlur(depth, (5, 5), 0.8) * log_uniform(rng, 9, 25)
    return _added(view, brightness, middle, radii + 2, label)


# By the name of the class that each is labelled as: how to draw it, and in what share of views.
DEFECTS = {"lack_of_fusion": (with_streak, 0.6), "pore": (with_pore, 0.25)}


def with_border(film: Example, rng: Generator) -> tuple[Example, FloatArray]:
    """Adds a frame grabber's bright or dark strip along one side. Gives a point on it."""
    axis, far = rng.integers(2, size=2)
    extent = np.array(film.image.shape[1::-1])
    strip = np.zeros((1, extent[axis]), np.float32)
    strip[0, : rng.integers(1, 10)] = rng.choice([-1, 1]) * rng.uniform(5, 60)
    added = _as_planes(cv2.GaussianBlur(strip[:, :: -1 if far else 1], (3, 1), 0)).astype(np.int16)
    image = (film.image + (added.swapaxes(0, 1) if axis else added)).clip(0, 255).astype(np.uint8)
    place = rng.uniform(0, extent)
    place[axis] = far * extent[axis]
    return Example(image, film.boxes), place
