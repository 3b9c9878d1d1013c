"""Views as the robot's camera has them: sound seams, with and without defects drawn in."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from weldcrawler.core.arrays import Floats, Image
from weldcrawler.datasets.seam_labels import train_and_val
from weldcrawler.inspection.boxes import iou
from weldcrawler.inspection.class_names import same_class
from weldcrawler.inspection.surface.photo_search import photo_view
from weldcrawler.textures import steel
from weldcrawler.training import generated
from weldcrawler.training.detection import augment, blemishes
from weldcrawler.training.detection.augment import Example, Size
from weldcrawler.training.detection.flaws import Random, between

SHAPE = 384, 512  # as the inspector is shown a frame: about 0.34 mm a pixel
KEPT, USES = 200, 100  # generated walls at hand, and the views drawn for each new one
PHOTOGRAPHED = 0.4  # of the views, where there are photos
DRAWN = ["porosity", "crack", "spatter"]
FLAWED = 0.55
UPRIGHT = 0.6  # the bead runs up the view, where it has the shape of a long crack's box
RADII, LENGTHS = (2.4, 11), (20, 150)  # pixels: of pores and spatter, and of cracks
VISIBLE = 16  # grey levels by which a defect must change the steel, or it is not drawn


def read_walls(roots: Sequence[Path]) -> list[Image]:
    """The training photos of sound seams, with the bead's mask as a fourth channel."""
    samples = [sample for root in roots for sample in train_and_val(root)[0]]
    return [photo_view(np.dstack(sample.load()), SHAPE[1]) for sample in samples]


def generated_wall(random: Random) -> Image:
    """The seam model's steel and clutter. The mask leaves out what the clutter hides."""
    wall = generated.view(SHAPE, int(random.integers(2**32)))
    if random.random() < 0.5:
        clutter = generated.clutter(SHAPE, int(random.integers(2**32)))
        cover = clutter[..., 3].astype(np.float32) / 255
        wall[..., :3] = steel.blend(wall[..., :3].astype(np.float32), clutter[..., :3], cover)
        wall[cover > 0.5, 3] = 0
    return wall


def filmed(image: Image, random: Random) -> Image:
    """Through a camera: uneven light, motion blur, fewer pixels, noise and compression."""
    size = image.shape[1::-1]
    shade = cv2.resize(np.exp(random.normal(0, 0.2 * random.random(), (3, 3))).astype("f4"), size)
    image = cv2.multiply(augment.relit(image, random, 0.7), cv2.merge([shade] * 3), dtype=cv2.CV_8U)
    if random.random() < 0.3:
        image = cv2.blur(image, random.permutation([1, 3]).tolist())
    pixels = min(random.uniform(0.5, 1.25), 1)
    image = cv2.resize(image, None, fx=pixels, fy=pixels)
    noise = random.integers(-64, 65, image.shape, np.int8)
    image = cv2.addWeighted(image, 1, noise, between(random, 0.02, 0.22), 0, dtype=cv2.CV_8U)
    if random.random() < 0.4:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(55, 95))]
        image = np.asarray(cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_COLOR))
    return cv2.resize(image, size)


class Walls:
    def __init__(
        self, photos: list[Image], examples: list[Example], defects: dict[str, bool]
    ) -> None:
        """`examples` lend their own pores and spatter."""
        self.photos, self.uses = photos, 0
        self.generated: deque[Image] = deque(maxlen=KEPT)
        self.known = np.array([*defects.values()])  # a sound bead gets no box of its own
        names = [same_class(name) for name in defects]
        self.in_photos = self.known & (np.array(names) != "spatter")  # a sound seam may have some
        self.labels = {name: names.index(name) for name in DRAWN if name in names}
        self.real = {
            name: [
                (example.image, box)
                for example in examples
                for box in example.boxes[example.boxes[:, 6] == label]
                if min(sides := box[2:4] - box[:2]) >= 9 and max(sides) < min(36, 1.5 * min(sides))
            ]
            for name, label in self.labels.items()
        }

    def view(self, size: Size, scale: float, random: Random) -> Example:
        """At a `scale` of 1, things are about as large as in the inspector's close view."""
        flawed, upright = random.random(2) < (FLAWED, UPRIGHT)
        if self.photos and random.random() < PHOTOGRAPHED:
            photo = self.photos[random.integers(len(self.photos))]
            view = self.view_of(photo, size, scale, random, flawed, upright)
            return view._replace(known=self.in_photos)
        if self.uses % USES == 0 or len(self.generated) < 4:
            self.generated.append(generated_wall(random))
        self.uses += 1
        wall = self.generated[random.integers(len(self.generated))]
        return self.view_of(wall, size, scale, random, flawed, upright)

    def view_of(
        self,
        wall: Image,
        size: Size,
        scale: float,
        random: Random,
        flawed: bool,
        upright: bool = False,
    ) -> Example:
        beads = np.argwhere(wall[::8, ::8, 3] > 200)[:, ::-1] * 8
        on_bead = len(beads) and random.random() < 0.85
        focus = random.choice(beads) if on_bead else random.uniform(0, wall.shape[1::-1])
        zooms = scale * between(random, 0.75, 1.5) * np.exp(random.uniform(-0.1, 0.1, 2))
        turn = random.uniform(0, 360)
        if upright and len(beads) > 1:
            across = np.linalg.eigh(np.cov(beads.T))[1][:, 0]
            turn = np.degrees(np.arctan2(across[1], across[0])) + random.normal(0, 5)
        linear = cv2.getRotationMatrix2D((0, 0), turn, 1)[:, :2] * zooms[:, None]
        matrix = np.column_stack([linear, random.uniform(0.2, 0.8, 2) * size - linear @ focus])
        seen = cv2.warpAffine(wall, matrix, size, borderMode=cv2.BORDER_REFLECT)
        view = Example(cv2.cvtColor(seen, cv2.COLOR_BGRA2BGR), np.zeros((0, 7), np.float32))
        bead = (seen[..., 3] > 200).view(np.uint8)
        if flawed and self.labels and bead.any():
            depth = cv2.distanceTransform(bead, cv2.DIST_L2, 3).clip(max=max(size))
            places = np.argwhere(depth[::2, ::2] >= 0.35 * depth[::2, ::2].max())[:, ::-1] * 2
            for name in random.choice([*self.labels], random.integers(1, 4)):
                view = self._flawed(view, name, depth, random.choice(places), scale, random)
        return Example(filmed(view.image, random), view.boxes, self.known)

    def _flawed(
        self, view: Example, name: str, depth: Floats, at: Floats, scale: float, random: Random
    ) -> Example:
        """With a crack or a cluster near `at`. `depth` is each pixel's distance into the bead."""
        width = 2 * float(depth.max())
        if name == "crack":
            blemish = _crack_at(at, depth, scale, random)
            return _with(view, blemish, at, self.labels[name]) if blemish else view
        for _ in range(random.choice([1, 1, 1, 2, 4, 7])):
            radius = max(between(random, *RADII) * scale, RADII[0])
            place = (at + random.normal(0, width * (0.25 if name == "porosity" else 1), 2)).astype(
                int
            )
            if not ((place >= 0) & (place < depth.shape[::-1])).all():
                continue
            room = depth[place[1], place[0]]
            if room < 0.7 * radius if name == "porosity" else room > 0:
                continue
            if self.real[name] and random.random() < 0.25:
                source = self.real[name][random.integers(len(self.real[name]))]
                blemish = blemishes.borrowed(*source, max(radius, 3.5), random)
            else:
                draw = blemishes.pore if name == "porosity" else blemishes.spatter
                blemish = draw(radius, random)
            view = _with(view, blemish, place, self.labels[name])
        return view


def _crack_at(at: Floats, depth: Floats, scale: float, random: Random) -> blemishes.Blemish | None:
    """Mostly along the bead, which is the way that stays in it longest; sometimes across it."""
    headings = np.linspace(0, np.pi, 60, endpoint=False)
    rays = complex(*at) + np.exp(1j * headings)[:, None] * np.arange(-80, 81, 4)
    inside = cv2.remap(depth, rays.real.astype("f4"), rays.imag.astype("f4"), cv2.INTER_NEAREST) > 0
    best = (inside * np.hanning(41)).sum(1).argmax()
    reach = 8 * (inside[best, 20:] & inside[best, 20::-1]).cumprod().sum()
    length, heading = min(between(random, *LENGTHS) * scale, reach), headings[best]
    if random.random() < 0.2:
        length, heading = min(length, 2.2 * depth[at[1], at[0]]), heading + random.normal(1.57, 0.3)
    return blemishes.crack(length, heading, random) if length >= 14 else None


def _with(view: Example, blemish: blemishes.Blemish, at: Floats, label: int) -> Example:
    """Drawn in place, unless it would lie on another defect or could not be seen."""
    size, reach = view.image.shape[1::-1], len(blemish.core) // 2
    middle = at + 0.5
    box = np.array([[*middle - blemish.half, *middle + blemish.half, *middle, label]])
    if not len(box := augment.moved(box, np.eye(2, 3), size)) or iou(box, view.boxes).any():
        return view
    low, high = np.maximum(at - reach, 0), np.minimum(at + reach + 1, size)
    target = view.image[low[1] : high[1], low[0] : high[0]]
    part = tuple(slice(low[n] - at[n] + reach, high[n] - at[n] + reach) for n in (1, 0))
    gain, light = (np.broadcast_to(x, (*blemish.core.shape, 3))[part] for x in blemish[:2])
    drawn, core = np.clip(target * gain + light, 0, 255), blemish.core[part]
    if (np.abs(drawn - target).mean(2) * core).sum() <= VISIBLE * core.sum():
        return view
    target[:] = drawn
    return Example(view.image, np.vstack([view.boxes, box]))
