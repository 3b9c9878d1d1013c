"""Draws a detector's random training views from the labelled images."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from weldcrawler.core.arrays import FloatArray, ImageBGRA, RawImage
from weldcrawler.inspection.boxes import STRIDE
from weldcrawler.inspection.class_names import normalised_class_name
from weldcrawler.inspection.surface.photo_search import resize_for_network
from weldcrawler.inspection.xray.yolo_search import (
    FINE_NOISE,
    MEDIUM_NOISE,
    film_view,
    reduced_film,
)
from weldcrawler.training.detection import augment, film_flaws
from weldcrawler.training.detection.augment import Example, Jitter, Size
from weldcrawler.training.detection.data import BoxData
from weldcrawler.training.detection.presets import Recipe
from weldcrawler.training.detection.robot_views import RobotViews

ZOOM_HEADROOM = 1.4  # photos are held this much larger than they are shown, for zooming in
PHOTO_JITTER = Jitter(0.35, 0.2, 10)
FILM_JITTER = Jitter(0.25, 0.15, 10, 0.2)
STRONG_JITTER = Jitter(0.6, 0.3, 180)  # for views that only a teacher labels
CLOSE_UPS = 0.5  # of the views, when there is an overview too
PLAIN_FROM = 0.92  # of the training, after which there are no mosaics and nothing is pasted


def prepare_example(recipe: Recipe, pixels: RawImage, boxes: FloatArray) -> Example:
    """An image and its boxes, brought to the scale at which they are held for training."""
    if recipe.kind == "xray":
        image = film_view(reduced_film(pixels, recipe.scale))[..., :3].copy()
    else:
        image = resize_for_network(pixels.astype(np.uint8, copy=False), recipe.side * ZOOM_HEADROOM)
    factors = np.divide(image.shape[1::-1], pixels.shape[1::-1])
    return Example(image, (boxes * [*factors, *factors, *factors, 1]).astype(np.float32))


class ViewSampler:
    """Draws augmented views of `data`, and of `walls` if the recipe has robot's-eye views."""

    def __init__(
        self, recipe: Recipe, data: BoxData[Example], walls: Sequence[ImageBGRA] = ()
    ) -> None:
        examples = data.examples
        defects = data.defects
        self.walls = RobotViews([*walls], examples, defects) if recipe.walls else None
        self.recipe = recipe
        self.data = data
        self.examples = examples
        self.weights = augment.group_weights(data.groups)
        self.copy_paste = (
            augment.CopyPaste(examples, [*defects.values()]) if recipe.copy_paste else None
        )
        self.generated = [
            (label, *film_flaws.DEFECTS[name])
            for label, name in enumerate(map(normalised_class_name, defects))
            if recipe.generated and name in film_flaws.DEFECTS
        ]
        self.overview_scale = (recipe.overview or recipe.side) / recipe.side / ZOOM_HEADROOM
        shape = (
            np.median([example.image.shape[1::-1] for example in examples], axis=0)
            * self.overview_scale
        )
        width, height = (max(round(length / STRIDE), 2) * STRIDE for length in shape)
        self.size = width, height
        # Close-ups are of what fits well inside one, and more often of the rare kinds.
        longest = 0.6 * recipe.overview * ZOOM_HEADROOM
        self.small_boxes = [
            (index, box)
            for index, example in enumerate(examples)
            for box in example.boxes
            if (box[2:4] - box[:2]).max() < longest
        ]
        labels = np.array([box[6] for _, box in self.small_boxes], int)
        weights = (
            np.bincount(labels)[labels] ** -0.6 * self.weights[[n for n, _ in self.small_boxes]]
        )
        self.small_box_weights = weights / weights.sum()
        self.grain = np.random.default_rng(0).normal(size=(2 * recipe.side,) * 2).astype("f4")

    def draw(self, rng: Generator, done: float, count: int) -> list[Example]:
        """`count` views of one size. `done` is the share of training that is over."""
        if self.recipe.kind == "xray":
            return [self._film(rng) for _ in range(count)]
        return [self._surface(rng, done < PLAIN_FROM) for _ in range(count)]

    def _surface(self, rng: Generator, mix: bool) -> Example:
        draw = rng.random()
        if self.walls and draw < self.recipe.walls:
            scale = 1 if rng.random() < 0.6 else self.overview_scale * ZOOM_HEADROOM
            return self.walls.view(self.size, scale, rng)
        if draw < 1 - self.recipe.unlabelled:
            return self._photo(rng, mix, PHOTO_JITTER)
        view = self._photo(rng, mix, STRONG_JITTER)
        if rng.random() < 0.5:
            other = self._photo(rng, False, STRONG_JITTER)
            share = rng.uniform(0, 0.5)
            cv2.addWeighted(view.image, 1 - share, other.image, share, 0, view.image)
        return Example(view.image, view.boxes[:0], np.zeros(len(self.data.classes), bool))

    def _random_example(self, rng: Generator) -> Example:
        return self.examples[rng.choice(len(self.examples), p=self.weights)]

    def _photo(self, rng: Generator, mix: bool, jitter: Jitter) -> Example:
        close = bool(self.small_boxes) and rng.random() < CLOSE_UPS
        size = self.size
        scale = 1 / ZOOM_HEADROOM if close else self.overview_scale

        def tile(size: Size, scale: float) -> Example:
            example = self._random_example(rng)
            focus = None
            if close and rng.random() < 0.8:
                index, box = self.small_boxes[
                    rng.choice(len(self.small_boxes), p=self.small_box_weights)
                ]
                example = self.examples[index]
                focus = (box[:2] + box[2:4]) / 2
            view = augment.random_window(example, size, scale, jitter, rng, focus)
            return Example(augment.jitter_colour(view.image, rng), view.boxes)

        if mix and rng.random() < self.recipe.mosaics:
            left, top = (int(side * rng.uniform(0.35, 0.65)) for side in size)
            sizes = [(w, h) for h in (top, size[1] - top) for w in (left, size[0] - left)]
            view = augment.mosaic([tile(part, scale * (1 if close else 0.7)) for part in sizes])
        else:
            view = tile(size, scale)
        if mix and self.copy_paste and rng.random() < 0.5:
            view = self.copy_paste(view, scale, rng)
        return view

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
