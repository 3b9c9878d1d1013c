"""The one data loader: images held in memory at the network's scale, drawn as random batches."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from weldcrawler.arrays import Floats, Image
from weldcrawler.inspection.boxes import STRIDE
from weldcrawler.inspection.labels import same_class
from weldcrawler.inspection.views import (
    FINE_NOISE,
    MEDIUM_NOISE,
    film_view,
    photo_view,
    reduced_film,
)
from weldcrawler.training.detection import augment, flaws
from weldcrawler.training.detection.augment import Example, Size, Spread
from weldcrawler.training.detection.presets import Recipe
from weldcrawler.training.detection.scenes import Scenes
from weldcrawler.training.detection.walls import Walls, filmed

PHOTO_RESERVE = 1.4  # photos are held this much larger than they are shown, for zooming in
PHOTO_SPREAD, FILM_SPREAD = Spread(0.45, 0.2, 10), Spread(0.25, 0.15, 10, 0.2)
WILD_SPREAD, BEAD_SPREAD = Spread(0.6, 0.3, 180), Spread(0.4, 0.3, 180)  # for views without boxes
STRIPS = 0.4  # of the walls, which are seen closer than in a frame
DEGRADED = 0.25  # of the photos, which pass through a poor camera as all walls do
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
        scenes: Scenes | None = None,
    ) -> None:
        self.scenes = scenes or Scenes()
        self.walls = Walls(self.scenes, examples, defects)
        self.recipe, self.examples, self.groups = recipe, examples, groups
        self.chances = augment.chances(groups)
        self.counts = augment.class_counts(examples, len(defects))
        self.paster = augment.Paster(examples, [*defects.values()]) if recipe.copy_paste else None
        self.generated = [
            (label, *flaws.DEFECTS[name])
            for label, name in enumerate(map(same_class, defects))
            if recipe.generated and name in flaws.DEFECTS
        ]
        shape = np.median([example.image.shape[1::-1] for example in examples], axis=0)
        width, height = (
            max(round(length / PHOTO_RESERVE / STRIDE), 2) * STRIDE for length in shape
        )
        self.size = width, height
        self.grain = np.random.default_rng(0).normal(size=(2 * recipe.side,) * 2).astype("f4")

    def draw(self, random: np.random.Generator, done: float, count: int) -> list[Example]:
        """Views of one size, for when the share `done` of the training is over."""
        if self.recipe.kind == "xray":
            return [self._film(random) for _ in range(count)]
        return [self._surface(random, done < PLAIN_FROM) for _ in range(count)]

    def _surface(self, random: np.random.Generator, mix: bool) -> Example:
        recipe, scenes = self.recipe, self.scenes
        shares = recipe.walls, recipe.no_weld, recipe.beads * bool(scenes.beads), recipe.unlabelled
        wall, no_weld, bead, distorted = random.random() < np.cumsum(shares)
        if wall:
            scale = flaws.between(random, 1, 2.6) if random.random() < STRIPS else 1
            return self.walls.view(self.size, scale, random)
        if no_weld and not scenes.no_weld:
            return self.walls.weld_free_view(self.size, random)
        unknown = np.zeros(len(self.counts), bool)
        if no_weld:
            view = self._photo(random, mix, WILD_SPREAD, scenes.no_weld)._replace(weld=False)
        elif bead:
            view = self._photo(random, False, BEAD_SPREAD, scenes.beads)
            view = view._replace(known=unknown, weld=True)
        elif distorted:
            view = self._distorted(random, mix)._replace(known=unknown)
        else:
            view = self._photo(random, mix, PHOTO_SPREAD)
        if random.random() < DEGRADED:
            return view._replace(image=filmed(view.image, random))
        return view

    def _distorted(self, random: np.random.Generator, mix: bool) -> Example:
        """A view that only a teacher can label, perhaps blended with another."""
        view = self._photo(random, mix, WILD_SPREAD)
        if random.random() < 0.5:
            others = self.scenes.no_weld if random.random() < 0.3 else ()
            other, share = self._photo(random, False, WILD_SPREAD, others), random.uniform(0, 0.5)
            cv2.addWeighted(view.image, 1 - share, other.image, share, 0, view.image)
        return Example(view.image, view.boxes[:0])

    def _any(self, random: np.random.Generator) -> Example:
        return self.examples[random.choice(len(self.examples), p=self.chances)]

    def _photo(
        self, random: np.random.Generator, mix: bool, spread: Spread, unboxed: Sequence[Image] = ()
    ) -> Example:
        """A view of the labelled photos, or else of those in `unboxed`."""
        size, scale = self.size, 1 / PHOTO_RESERVE

        def pane(size: Size, scale: float) -> Example:
            example = self._any(random)
            if unboxed:
                example = Example(unboxed[random.choice(len(unboxed))], example.boxes[:0])
            view = augment.window(example, size, scale, spread, random)
            return Example(augment.relit(view.image, random), view.boxes)

        if mix and random.random() < self.recipe.mosaics:
            left, top = (int(side * random.uniform(0.35, 0.65)) for side in size)
            sizes = [(w, h) for h in (top, size[1] - top) for w in (left, size[0] - left)]
            view = augment.mosaic([pane(part, 0.7 * scale) for part in sizes])
        else:
            view = pane(size, scale)
        if mix and self.paster and random.random() < 0.5:
            view = self.paster(view, scale, random)
        return Example(view.image, view.boxes, weld=True if len(view.boxes) else None)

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
