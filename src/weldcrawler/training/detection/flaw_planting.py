"""Plants generated and real flaws on the bead of a training view. Sizes are in pixels."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from weldcrawler.core.arrays import FloatArray, IntArray, Mask
from weldcrawler.inspection.boxes import iou
from weldcrawler.inspection.class_names import normalised_class_name
from weldcrawler.training.detection import augment, real_flaws, surface_flaws
from weldcrawler.training.detection.augment import Example, log_uniform
from weldcrawler.training.detection.surface_flaws import FlawPatch

PLANTED = "porosity", "crack", "spatter"  # the classes, where a model has them
RADII = 2.2, 14  # of pores and spatter
LENGTHS = 18, 280  # of cracks
REAL = 0.35  # of the flaws, where photos give some
VISIBLE = 13  # grey levels by which a flaw must change the steel, or it is not planted
MIN_PIT_DISTANCE = 22  # from a bead, for a pit that is no weld flaw


class FlawPlanter:
    """Adds flaws and their boxes to views. The real ones are cut from `examples`."""

    def __init__(self, examples: list[Example], classes: list[str]) -> None:
        names = [normalised_class_name(name) for name in classes]
        self.labels = {name: names.index(name) for name in PLANTED if name in names}
        boxes = {
            name: [(e.image, box) for e in examples for box in e.boxes[e.boxes[:, 6] == label]]
            for name, label in self.labels.items()
        }
        cuts = (real_flaws.cut_crack(*source) for source in boxes.pop("crack", []))
        self._cracks = [cut for cut in cuts if cut is not None]
        self._spots = {
            name: [source for source in sources if real_flaws.is_small_and_round(source[1])]
            for name, sources in boxes.items()
        }

    def plant(self, view: Example, bead: Mask, scale: float, rng: Generator) -> Example:
        """Adds one to four cracks or clusters, each `scale` times its size in a strip."""
        if not (self.labels and bead.any()):
            return view
        depth = cv2.distanceTransform(bead.view(np.uint8), cv2.DIST_L2, 3).clip(max=max(bead.shape))
        coarse = depth[::4, ::4]
        places = np.argwhere(coarse >= 0.2 * coarse.max())[:, ::-1] * 4
        for name in rng.choice([*self.labels], rng.integers(1, 5)):
            at = rng.choice(places)
            if name == "crack":
                view = self._add_crack(view, depth, at, scale, rng)
            else:
                view = self._add_cluster(view, name, depth, at, scale, rng)
        return view

    def add_pits(self, view: Example, bead: Mask, scale: float, rng: Generator) -> None:
        """Adds pits to the plate. They look like pores but get no box, since they are no weld's."""
        reach = int(MIN_PIT_DISTANCE * scale + RADII[1] / 2)
        for x, y in rng.integers(bead.shape[::-1], size=(rng.integers(1, 8), 2)):
            if not bead[max(y - reach, 0) : y + reach, max(x - reach, 0) : x + reach].any():
                radius = max(log_uniform(rng, RADII[0], RADII[1] / 2) * scale, RADII[0])
                _composite(view, self._spot("porosity", radius, rng), np.array([x, y]), 0)

    def _spot(self, name: str, radius: float, rng: Generator) -> FlawPatch:
        sources = self._spots.get(name)
        if sources and rng.random() < REAL:
            return real_flaws.spot(*sources[rng.integers(len(sources))], max(radius, 3.5), rng)
        draw = surface_flaws.pore if name == "porosity" else surface_flaws.spatter
        return draw(radius, rng)

    def _add_cluster(
        self,
        view: Example,
        name: str,
        depth: FloatArray,
        at: IntArray,
        scale: float,
        rng: Generator,
    ) -> Example:
        """Pores go on the bead and spatter beside it. `depth` is the distance into the bead."""
        scatter = float(depth.max()) * (0.5 if name == "porosity" else 2)
        for _ in range(rng.choice([1, 1, 1, 2, 3, 6])):
            radius = max(log_uniform(rng, *RADII) * scale, RADII[0])
            place = (at + rng.normal(0, scatter, 2)).astype(int)
            if not ((place >= 0) & (place < depth.shape[::-1])).all():
                continue
            room = depth[place[1], place[0]]
            if room >= 0.5 * radius if name == "porosity" else room == 0:
                view = _composite(view, self._spot(name, radius, rng), place, self.labels[name])
        return view

    def _add_crack(
        self, view: Example, depth: FloatArray, at: IntArray, scale: float, rng: Generator
    ) -> Example:
        """The crack stays on the bead: mostly along it, and sometimes across."""
        headings = np.linspace(0, np.pi, 60, endpoint=False)
        rays = complex(*at) + np.exp(1j * headings)[:, None] * np.arange(-140, 141, 7)
        x = rays.real.astype(np.float32)
        inside = cv2.remap(depth, x, rays.imag.astype(np.float32), cv2.INTER_NEAREST) > 0
        best = (inside * np.hanning(41)).sum(1).argmax()
        reach = 14 * (inside[best, 20:] & inside[best, 20::-1]).cumprod().sum()
        length = min(log_uniform(rng, *LENGTHS) * scale, reach)
        heading = headings[best]
        if rng.random() < 0.25:
            length = min(length, 2.2 * depth[at[1], at[0]])
            heading = heading + rng.normal(1.57, 0.5)
        if length < 14:
            return view
        patch: FlawPatch | None
        if self._cracks and rng.random() < REAL:
            cut = self._cracks[rng.integers(len(self._cracks))]
            patch = real_flaws.crack(cut, length, heading, rng)
        else:
            patch = surface_flaws.crack(length, heading, rng)
        return _composite(view, patch, at, self.labels["crack"]) if patch else view


def _composite(view: Example, patch: FlawPatch, at: IntArray, label: int) -> Example:
    """Draws the patch into the view, unless it would lie on another flaw or not be seen."""
    size = view.image.shape[1::-1]
    reach = len(patch.core) // 2
    middle = at + 0.5
    box = np.array([[*middle - patch.half, *middle + patch.half, *middle, label]])
    box = augment.transform_boxes(box, np.eye(2, 3), size)
    if not len(box) or iou(box, view.boxes).any():
        return view
    low = np.maximum(at - reach, 0)
    high = np.minimum(at + reach + 1, size)
    target = view.image[low[1] : high[1], low[0] : high[0]]
    part = tuple(slice(low[n] - at[n] + reach, high[n] - at[n] + reach) for n in (1, 0))
    gain, light = (np.broadcast_to(x, (*patch.core.shape, 3))[part] for x in patch[:2])
    drawn = np.clip(target * gain + light, 0, 255)
    core = patch.core[part]
    if (np.abs(drawn - target).mean(2) * core).sum() <= VISIBLE * core.sum():
        return view
    target[:] = drawn
    return view._replace(boxes=np.vstack([view.boxes, box]))
