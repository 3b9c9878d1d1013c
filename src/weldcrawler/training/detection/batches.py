"""The one data loader: images held in memory at the network's scale, drawn as random batches."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from weldcrawler.core.arrays import Floats, Image
from weldcrawler.inspection.boxes import STRIDE
from weldcrawler.inspection.class_names import same_class
from weldcrawler.inspection.surface.photo_search import photo_view
from weldcrawler.inspection.xray.yolo_search import (
    FINE_NOISE,
    MEDIUM_NOISE,
    film_view,
    reduced_film,
)
from weldcrawler.training.detection import augment, flaws
from weldcrawler.training.detection.augment import Example, Size, Spread
from weldcrawler.training.detection.presets import Recipe
from weldcrawler.training.detection.walls import Walls

PHOTO_RESERVE = 1.4  # photos are held this much larger than they are shown, for zooming in
PHOTO_SPREAD, FILM_SPREAD = Spread(0.35, 0.2, 10), Spread(0.25, 0.15, 10, 0.2)
WILD_SPREAD = Spread(0.6, 0.3, 180)  # for views that only a teacher labels
CLOSE_UPS = 0.5  # of the views, when there is an overview too
PLAIN_FROM = 0.92  # of the training, after which there are no mosaics and nothing is pasted


def held(recipe: Recipe, pixels: Image, boxes: Floats) -> Example:
    if recipe.kind == "xray":
        image = film_view(reduced_film(pixels, recipe.scale))[..., :3].copy()
    else:
        image = photo_view(pixels, recipe.side * PHOTO_RESERVE)
    factors = np.divide(image.shape[1::-1], pixels.shape[1::-1])
    return Example(image, (boxes * [*factors, *factors, *factors, 1]).astype(np.float32))


class Batches:
    def __init__(
        self,
        recipe: Recipe,
        examples: list[Example],
        groups: list[str],
        defects: dict[str, bool],
        walls: Sequence[Image] = (),
    ) -> None:
        self.walls = Walls([*walls], examples, defects) if recipe.walls else None
        self.recipe, self.examples, self.groups = recipe, examples, groups
        self.chances = augment.chances(groups)
        self.counts = augment.class_counts(examples, len(defects))
        self.paster = augment.Paster(examples, [*defects.values()]) if recipe.copy_paste else None
        self.generated = [
            (label, *flaws.DEFECTS[name])
            for label, name in enumerate(map(same_class, defects))
            if recipe.generated and name in flaws.DEFECTS
        ]
        self.far = (recipe.overview or recipe.side) / recipe.side / PHOTO_RESERVE
        shape = np.median([example.image.shape[1::-1] for example in examples], axis=0) * self.far
        width, height = (max(round(length / STRIDE), 2) * STRIDE for length in shape)
        self.size = width, height
        # Close-ups are of what fits well inside one, and more often of the rare kinds.
        longest = 0.6 * recipe.overview * PHOTO_RESERVE
        self.small = [
            (index, box)
            for index, example in enumerate(examples)
            for box in example.boxes
            if (box[2:4] - box[:2]).max() < longest
        ]
        labels = np.array([box[6] for _, box in self.small], int)
        weights = np.bincount(labels)[labels] ** -0.6 * self.chances[[n for n, _ in self.small]]
        self.small_chances = weights / weights.sum()
        self.grain = np.random.default_rng(0).normal(size=(2 * recipe.side,) * 2).astype("f4")

    def draw(self, random: np.random.Generator, done: float, count: int) -> list[Example]:
        """Views of one size, for when the share `done` of the training is over."""
        if self.recipe.kind == "xray":
            return [self._film(random) for _ in range(count)]
        return [self._surface(random, done < PLAIN_FROM) for _ in range(count)]

    def _surface(self, random: np.random.Generator, mix: bool) -> Example:
        chance = random.random()
        if self.walls and chance < self.recipe.walls:
            scale = 1 if random.random() < 0.6 else self.far * PHOTO_RESERVE
            return self.walls.view(self.size, scale, random)
        if chance < 1 - self.recipe.unlabelled:
            return self._photo(random, mix, PHOTO_SPREAD)
        view = self._photo(random, mix, WILD_SPREAD)
        if random.random() < 0.5:
            other, share = self._photo(random, False, WILD_SPREAD), random.uniform(0, 0.5)
            cv2.addWeighted(view.image, 1 - share, other.image, share, 0, view.image)
        return Example(view.image, view.boxes[:0], np.zeros(len(self.counts), bool))

    def _any(self, random: np.random.Generator) -> Example:
        return self.examples[random.choice(len(self.examples), p=self.chances)]

    def _photo(self, random: np.random.Generator, mix: bool, spread: Spread) -> Example:
        close = bool(self.small) and random.random() < CLOSE_UPS
        size, scale = self.size, 1 / PHOTO_RESERVE if close else self.far

        def pane(size: Size, scale: float) -> Example:
            example, focus = self._any(random), None
            if close and random.random() < 0.8:
                index, box = self.small[random.choice(len(self.small), p=self.small_chances)]
                example, focus = self.examples[index], (box[:2] + box[2:4]) / 2
            view = augment.window(example, size, scale, spread, random, focus)
            return Example(augment.relit(view.image, random), view.boxes)

        if mix and random.random() < self.recipe.mosaics:
            left, top = (int(side * random.uniform(0.35, 0.65)) for side in size)
            sizes = [(w, h) for h in (top, size[1] - top) for w in (left, size[0] - left)]
            view = augment.mosaic([pane(part, scale * (1 if close else 0.7)) for part in sizes])
        else:
            view = pane(size, scale)
        if mix and self.paster and random.random() < 0.5:
            view = self.paster(view, scale, random)
        return view

    def _film(self, random: np.random.Generator) -> Example:
        """The paper's turning, cropping and contrast, and also grain and either sign."""
        example, side = self._any(random), self.recipe.side
        focus = random.uniform(0, example.image.shape[1::-1])
        if len(example.boxes) and random.random() < 0.8:  # most of a film is empty
            box = random.choice(example.boxes)
            focus = (box[:2] + box[2:4]) / 2
        elif self.recipe.generated and random.random() < 0.4:
            example, focus = flaws.with_border(example, random)
        view = augment.window(example, (side, side), 1, FILM_SPREAD, random, focus)
        for label, draw, share in self.generated:
            view = draw(view, label, random) if random.random() < share else view
        gains = np.exp(random.uniform(-0.3, 0.3) + random.uniform(-1, 1, 3) * (0.1, 0.1, 0.4))
        left, top = random.integers(side, size=2)
        grain = self.grain[top : top + side, left : left + side] * random.uniform(0, 1.2)
        planes: Floats = view.image.astype(np.float32) - 128
        planes[..., 0] += grain * FINE_NOISE
        planes[..., 1] += grain * MEDIUM_NOISE
        sign = -1 if random.random() < self.recipe.inverted else 1
        planes = cv2.transform(planes, np.diag(sign * gains))
        return Example(cv2.addWeighted(planes, 1, planes, 0, 128, dtype=cv2.CV_8U), view.boxes)
