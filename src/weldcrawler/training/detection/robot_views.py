"""Makes training views like the robot's frames: sound seams, some with defects drawn in."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from weldcrawler.core.arrays import FloatArray, ImageBGR, ImageBGRA, IntArray
from weldcrawler.datasets.seam_labels import train_and_val
from weldcrawler.inspection.boxes import iou
from weldcrawler.inspection.class_names import normalised_class_name
from weldcrawler.inspection.surface.photo_search import resize_for_network
from weldcrawler.textures import steel
from weldcrawler.training import synthetic_walls
from weldcrawler.training.detection import augment, surface_flaws
from weldcrawler.training.detection.augment import Example, Size, log_uniform

SHAPE = 384, 512  # as the inspector is shown a frame: about 0.34 mm a pixel
POOL_SIZE = 200  # generated walls
VIEWS_PER_WALL = 100  # that are drawn for each new one
PHOTOGRAPHED = 0.4  # of the views, where there are photos
DRAWN = ["porosity", "crack", "spatter"]
FLAWED = 0.55  # of the views
UPRIGHT = 0.6  # the bead runs up the view, where it has the shape of a long crack's box
RADII = 2.4, 11  # of pores and spatter, in pixels
LENGTHS = 20, 150  # of cracks
VISIBLE = 16  # grey levels by which a defect must change the steel, or it is not drawn


def read_walls(roots: Sequence[Path]) -> list[ImageBGRA]:
    """The training photos of sound seams, with the bead's mask as a fourth channel."""
    samples = [sample for root in roots for sample in train_and_val(root)[0]]
    return [resize_for_network(np.dstack(sample.load()), SHAPE[1]) for sample in samples]


def generated_wall(rng: Generator) -> ImageBGRA:
    """A generated wall, perhaps with clutter. The bead's mask leaves out what the clutter hides."""
    wall = synthetic_walls.generate_view(SHAPE, int(rng.integers(2**32)))
    if rng.random() < 0.5:
        clutter = synthetic_walls.generate_clutter(SHAPE, int(rng.integers(2**32)))
        cover = clutter[..., 3].astype(np.float32) / 255
        under, over = (image[..., :3].astype(np.float32) for image in (wall, clutter))
        wall[..., :3] = steel.blend(under, over, cover)
        wall[cover > 0.5, 3] = 0
    return wall


def degrade(image: ImageBGR, rng: Generator) -> ImageBGR:
    """Adds a camera's faults: uneven light, motion blur, fewer pixels, noise and compression."""
    size = image.shape[1::-1]
    shade = cv2.resize(np.exp(rng.normal(0, 0.2 * rng.random(), (3, 3))).astype("f4"), size)
    image = cv2.multiply(
        augment.jitter_colour(image, rng, 0.7), cv2.merge([shade] * 3), dtype=cv2.CV_8U
    )
    if rng.random() < 0.3:
        image = cv2.blur(image, rng.permutation([1, 3]).tolist())
    pixels = min(rng.uniform(0.5, 1.25), 1)
    image = cv2.resize(image, None, fx=pixels, fy=pixels)
    noise = rng.integers(-64, 65, image.shape, np.int8)
    image = cv2.addWeighted(image, 1, noise, log_uniform(rng, 0.02, 0.22), 0, dtype=cv2.CV_8U)
    if rng.random() < 0.4:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 95))]
        image = np.asarray(cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_COLOR))
    return cv2.resize(image, size)


class RobotViews:
    """Draws views of generated walls and of `photos`, which show sound seams."""

    def __init__(
        self, photos: list[ImageBGRA], examples: list[Example], defects: dict[str, bool]
    ) -> None:
        """Real pores and spatter are cut from `examples`."""
        self.photos = photos
        self.uses = 0
        self.generated: deque[ImageBGRA] = deque(maxlen=POOL_SIZE)
        self.known = np.array([*defects.values()])  # a sound bead gets no box of its own
        names = [normalised_class_name(name) for name in defects]
        self.known_in_photos = self.known & (
            np.array(names) != "spatter"
        )  # a sound seam may have some
        self.labels = {name: names.index(name) for name in DRAWN if name in names}
        self.real = {
            name: [
                (example.image, box)
                for example in examples
                for box in example.boxes[example.boxes[:, 6] == label]
                if _is_small_and_round(box)
            ]
            for name, label in self.labels.items()
        }

    def view(self, size: Size, scale: float, rng: Generator) -> Example:
        """A view of a random wall. At a `scale` of 1, things are as large as the inspector sees."""
        flawed, upright = rng.random(2) < (FLAWED, UPRIGHT)
        if self.photos and rng.random() < PHOTOGRAPHED:
            photo = self.photos[rng.integers(len(self.photos))]
            view = self.view_of(photo, size, scale, rng, flawed, upright)
            return view._replace(known=self.known_in_photos)
        if self.uses % VIEWS_PER_WALL == 0 or len(self.generated) < 4:
            self.generated.append(generated_wall(rng))
        self.uses += 1
        wall = self.generated[rng.integers(len(self.generated))]
        return self.view_of(wall, size, scale, rng, flawed, upright)

    def view_of(
        self,
        wall: ImageBGRA,
        size: Size,
        scale: float,
        rng: Generator,
        flawed: bool,
        upright: bool = False,
    ) -> Example:
        """A view of `wall`: with drawn defects if `flawed`, and its bead vertical if `upright`."""
        beads = np.argwhere(wall[::8, ::8, 3] > 200)[:, ::-1] * 8
        on_bead = len(beads) and rng.random() < 0.85
        focus = rng.choice(beads) if on_bead else rng.uniform(0, wall.shape[1::-1])
        zooms = scale * log_uniform(rng, 0.75, 1.5) * np.exp(rng.uniform(-0.1, 0.1, 2))
        turn = rng.uniform(0, 360)
        if upright and len(beads) > 1:
            across = np.linalg.eigh(np.cov(beads.T))[1][:, 0]
            turn = np.degrees(np.arctan2(across[1], across[0])) + rng.normal(0, 5)
        linear = cv2.getRotationMatrix2D((0, 0), turn, 1)[:, :2] * zooms[:, None]
        matrix = np.column_stack([linear, rng.uniform(0.2, 0.8, 2) * size - linear @ focus])
        seen = cv2.warpAffine(wall, matrix, size, borderMode=cv2.BORDER_REFLECT)
        view = Example(cv2.cvtColor(seen, cv2.COLOR_BGRA2BGR), np.zeros((0, 7), np.float32))
        bead = (seen[..., 3] > 200).view(np.uint8)
        if flawed and self.labels and bead.any():
            depth = cv2.distanceTransform(bead, cv2.DIST_L2, 3).clip(max=max(size))
            places = np.argwhere(depth[::2, ::2] >= 0.35 * depth[::2, ::2].max())[:, ::-1] * 2
            for name in rng.choice([*self.labels], rng.integers(1, 4)):
                view = self._add_flaws(view, name, depth, rng.choice(places), scale, rng)
        return Example(degrade(view.image, rng), view.boxes, self.known)

    def _add_flaws(
        self,
        view: Example,
        name: str,
        depth: FloatArray,
        at: IntArray,
        scale: float,
        rng: Generator,
    ) -> Example:
        """Adds a crack or a cluster near `at`. `depth` is each pixel's distance into the bead."""
        width = 2 * float(depth.max())
        if name == "crack":
            patch = _crack_at(at, depth, scale, rng)
            return _composite(view, patch, at, self.labels[name]) if patch else view
        for _ in range(rng.choice([1, 1, 1, 2, 4, 7])):
            radius = max(log_uniform(rng, *RADII) * scale, RADII[0])
            scatter = width * (0.25 if name == "porosity" else 1)
            place = (at + rng.normal(0, scatter, 2)).astype(int)
            if not ((place >= 0) & (place < depth.shape[::-1])).all():
                continue
            room = depth[place[1], place[0]]
            if room < 0.7 * radius if name == "porosity" else room > 0:
                continue
            if self.real[name] and rng.random() < 0.25:
                source = self.real[name][rng.integers(len(self.real[name]))]
                patch = surface_flaws.from_photo(*source, max(radius, 3.5), rng)
            else:
                draw = surface_flaws.pore if name == "porosity" else surface_flaws.spatter
                patch = draw(radius, rng)
            view = _composite(view, patch, place, self.labels[name])
        return view


def _is_small_and_round(box: FloatArray) -> bool:
    shorter, longer = sorted(box[2:4] - box[:2])
    return bool(shorter >= 9 and longer < min(36, 1.5 * shorter))


def _crack_at(
    at: IntArray, depth: FloatArray, scale: float, rng: Generator
) -> surface_flaws.FlawPatch | None:
    """A crack that stays on the bead: mostly along it, and sometimes across. None if too short."""
    headings = np.linspace(0, np.pi, 60, endpoint=False)
    rays = complex(*at) + np.exp(1j * headings)[:, None] * np.arange(-80, 81, 4)
    inside = cv2.remap(depth, rays.real.astype("f4"), rays.imag.astype("f4"), cv2.INTER_NEAREST) > 0
    best = (inside * np.hanning(41)).sum(1).argmax()
    reach = 8 * (inside[best, 20:] & inside[best, 20::-1]).cumprod().sum()
    length = min(log_uniform(rng, *LENGTHS) * scale, reach)
    heading = headings[best]
    if rng.random() < 0.2:
        length = min(length, 2.2 * depth[at[1], at[0]])
        heading = heading + rng.normal(1.57, 0.3)
    return surface_flaws.crack(length, heading, rng) if length >= 14 else None


def _composite(view: Example, patch: surface_flaws.FlawPatch, at: IntArray, label: int) -> Example:
    """Draws the patch into the view, unless it would lie on another defect or not be seen."""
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
    return Example(view.image, np.vstack([view.boxes, box]))
