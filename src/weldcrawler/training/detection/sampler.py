"""Draws a detector's random training views from the labelled images."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from weldcrawler.core.arrays import FloatArray, RawImage
from weldcrawler.inspection.class_names import normalised_class_name
from weldcrawler.inspection.surface.photo_search import STRIDE, resize_for_network
from weldcrawler.inspection.xray.yolo_search import (
    FINE_NOISE,
    MEDIUM_NOISE,
    film_view,
    reduced_film,
)
from weldcrawler.training.detection import augment, film_flaws
from weldcrawler.training.detection.augment import NO_BOXES, Example, Jitter, Size
from weldcrawler.training.detection.data import BoxData
from weldcrawler.training.detection.presets import Recipe
from weldcrawler.training.detection.robot_views import RobotViews
from weldcrawler.training.detection.scenes import Scenes

ZOOM_HEADROOM = 1.25  # photos are held this much larger than they are shown, for zooming in
PHOTO_JITTER = Jitter(0.35, 0.2, 10)
FILM_JITTER = Jitter(0.25, 0.15, 10, 0.2)
STRONG_JITTER = Jitter(0.6, 0.3, 180)  # for views that have no boxes to keep tight
MOSAIC_ZOOM = 0.85
PLAIN_FROM = 0.92  # of the training, after which there are no mosaics and nothing is pasted

# Shares of the views, where there are such
ROBOT_VIEWS = 0.5
NO_WELD_VIEWS = 0.08
BEAD_VIEWS = 0.03


def prepare_example(recipe: Recipe, pixels: RawImage, boxes: FloatArray) -> Example:
    """An image and its boxes, brought to the scale at which they are held for training.

    A long picture is taken for a reviewed weld strip, which the robot searches at its own scale.
    """
    height, width = pixels.shape[:2]
    is_strip = recipe.weld_aware and width >= 2 * height
    if recipe.kind == "xray":
        image = film_view(reduced_film(pixels, recipe.scale))[..., :3].copy()
    else:
        side = min(recipe.side, math.sqrt(width * height)) if is_strip else recipe.side
        image = resize_for_network(pixels.astype(np.uint8, copy=False), side * ZOOM_HEADROOM)
    factors = np.divide(image.shape[1::-1], pixels.shape[1::-1])
    scaled = (boxes * [*factors, *factors, *factors, 1]).astype(np.float32)
    return Example(image, scaled, certain=is_strip)


def _one_of(examples: list[Example], rng: Generator) -> Example:
    return examples[rng.integers(len(examples))]


class ViewSampler:
    """Draws augmented views of `data` and of `scenes`, and views like the robot's."""

    def __init__(
        self, recipe: Recipe, data: BoxData[Example], scenes: Scenes | None = None
    ) -> None:
        """Without `scenes`, it draws only the labelled images."""
        examples = data.examples
        defects = data.defects
        self.robot_views = RobotViews(scenes.walls, examples, defects) if scenes else None
        self.recipe = recipe
        self.data = data
        self.examples = examples
        self.weights = augment.group_weights(data.groups)
        self._unknown = np.zeros(len(defects), bool)
        scenes = scenes or Scenes()
        self._no_weld = [Example(photo, NO_BOXES, weld=False) for photo in scenes.no_weld]
        self._beads = [Example(photo, NO_BOXES, self._unknown, True) for photo in scenes.beads]
        self.copy_paste = (
            augment.CopyPaste(examples, [*defects.values()]) if recipe.copy_paste else None
        )
        self.generated = [
            (label, *film_flaws.DEFECTS[name])
            for label, name in enumerate(map(normalised_class_name, defects))
            if recipe.generated and name in film_flaws.DEFECTS
        ]
        shape = np.median([example.image.shape[1::-1] for example in examples], axis=0)
        width, height = (max(round(n / ZOOM_HEADROOM / STRIDE), 1) * STRIDE for n in shape)
        self.size = width, height
        self.grain = np.random.default_rng(0).normal(size=(2 * recipe.side,) * 2).astype("f4")

    def draw(self, rng: Generator, done: float, count: int) -> list[Example]:
        """`count` views of one size. `done` is the share of training that is over."""
        if self.recipe.kind == "xray":
            return [self._film(rng) for _ in range(count)]
        # Evenly spread draws give every batch the same mix, and so steady batch statistics.
        draws = (np.arange(count) + rng.random()) / count
        return [self._surface(rng, draw, done < PLAIN_FROM) for draw in draws]

    def _surface(self, rng: Generator, draw: float, mix: bool) -> Example:
        """The kind of view that a `draw` from 0 to 1 falls on."""
        if self.robot_views and draw < ROBOT_VIEWS:
            return self.robot_views.view(self.size, rng)
        if self._no_weld and 0 <= draw - ROBOT_VIEWS < NO_WELD_VIEWS:
            jitter = PHOTO_JITTER if rng.random() < 0.6 else STRONG_JITTER
            return self._photo(partial(_one_of, self._no_weld), rng, mix, jitter)
        if self._beads and 0 <= draw - ROBOT_VIEWS - NO_WELD_VIEWS < BEAD_VIEWS:
            return self._photo(partial(_one_of, self._beads), rng, False, PHOTO_JITTER)
        if rng.random() < self.recipe.unlabelled:
            return self._unlabelled(rng, mix)
        view = self._photo(self._random_example, rng, mix, PHOTO_JITTER)
        if mix and self.copy_paste and rng.random() < 0.5:
            view = self.copy_paste(view, 1 / ZOOM_HEADROOM, rng)
        return view._replace(weld=True if len(view.boxes) else None)

    def _unlabelled(self, rng: Generator, mix: bool) -> Example:
        """A view too distorted for boxes, which only a teacher can label."""
        view = self._photo(self._random_example, rng, mix, STRONG_JITTER)
        if rng.random() < 0.5:
            other = self._photo(self._random_example, rng, False, STRONG_JITTER)
            share = rng.uniform(0, 0.5)
            cv2.addWeighted(view.image, 1 - share, other.image, share, 0, view.image)
        return Example(view.image, NO_BOXES, self._unknown)

    def _random_example(self, rng: Generator) -> Example:
        return self.examples[rng.choice(len(self.examples), p=self.weights)]

    def _photo(
        self, pick: Callable[[Generator], Example], rng: Generator, mix: bool, jitter: Jitter
    ) -> Example:
        """A window on a photo that `pick` gives, or a mosaic of four."""

        def tile(size: Size, zoom: float) -> Example:
            view = augment.random_window(pick(rng), size, zoom / ZOOM_HEADROOM, jitter, rng)
            return view._replace(image=augment.jitter_colour(view.image, rng))

        if not mix or rng.random() >= self.recipe.mosaics:
            return tile(self.size, 1)
        width, height = self.size
        left, top = (int(side * rng.uniform(0.35, 0.65)) for side in self.size)
        sizes = [(w, h) for h in (top, height - top) for w in (left, width - left)]
        return augment.mosaic([tile(size, MOSAIC_ZOOM) for size in sizes])

    def _film(self, rng: Generator) -> Example:
        """A radiograph's view: the paper's turning, cropping and contrast, grain, and any sign."""
        example = self._random_example(rng)
        side = self.recipe.side
        focus: FloatArray = rng.uniform(0, example.image.shape[1::-1])
        if len(example.boxes) and rng.random() < 0.8:  # most of a film is empty
            box = rng.choice(example.boxes)
            focus = (box[:2] + box[2:4]) / 2
        elif self.recipe.generated and rng.random() < 0.4:
            example, focus = film_flaws.with_border(example, rng)
        view = augment.random_window(example, (side, side), 1, FILM_JITTER, rng, focus)
        for label, draw, share in self.generated:
            view = draw(view, label, rng) if rng.random() < share else view
        gains = np.exp(rng.uniform(-0.3, 0.3) + rng.uniform(-1, 1, 3) * (0.1, 0.1, 0.4))
        left, top = rng.integers(side, size=2)
        grain = self.grain[top : top + side, left : left + side] * rng.uniform(0, 1.2)
        planes: FloatArray = view.image.astype(np.float32) - 128
        planes[..., 0] += grain * FINE_NOISE
        planes[..., 1] += grain * MEDIUM_NOISE
        sign = -1 if rng.random() < self.recipe.inverted else 1
        planes = cv2.transform(planes, np.diag(sign * gains))
        return Example(cv2.addWeighted(planes, 1, planes, 0, 128, dtype=cv2.CV_8U), view.boxes)
