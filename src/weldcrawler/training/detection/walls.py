"""Views as the robot's camera has them: sound seams, with and without defects drawn in."""

from __future__ import annotations

from collections import deque
from functools import cached_property

import cv2
import numpy as np

from weldcrawler.arrays import Floats, Image
from weldcrawler.inspection.boxes import iou
from weldcrawler.inspection.labels import same_class
from weldcrawler.sim import steel
from weldcrawler.training import generated
from weldcrawler.training.detection import augment, blemishes, cutouts
from weldcrawler.training.detection.augment import Example, Size
from weldcrawler.training.detection.flaws import Random, between
from weldcrawler.training.detection.scenes import Scenes

SHAPE = 384, 512  # of a generated wall, at about 0.4 mm a pixel
KEPT, USES = 200, 30  # generated walls at hand, and the views drawn for each new one
PHOTOGRAPHED = 0.4  # of the views, where there are photos
DRAWN = ["porosity", "crack", "spatter"]
FLAWED = 0.55
UPRIGHT = 0.6  # the bead runs up the view, where it has the shape of a long crack's box
RADII, LENGTHS = (1.7, 9), (12, 130)  # pixels: of pores and spatter, and of cracks
VISIBLE = 18  # grey levels by which a defect must change the steel, or it is not drawn
SPECK = 12  # square pixels: a defect this small must change it by twice as much
TRANSPLANTED = 0.3  # of the beads, which are laid on a photo of steel that has no weld
SPECKLED = 0.35  # of the views, which have pits and rust spots on the plate
REAL = 0.4  # of the defects, which are cut from labelled photos where there are some
STEP = 4  # pixels between the places at which a crack is checked to lie on the bead
WELD_FROM = 0.015  # of a view that the bead must cover to count as in view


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
    gains = np.exp(random.normal(0, 0.2 * random.random(), (3, 3, 1))).repeat(3, 2)
    shade = cv2.resize(cv2.convertScaleAbs(gains, alpha=128), size)
    image = cv2.multiply(augment.relit(image, random, 0.7), shade, scale=1 / 128)
    if random.random() < 0.3:
        image = cv2.blur(image, random.permutation([1, 3]).tolist())
    pixels = min(random.uniform(0.5, 1.25), 1)
    image = cv2.resize(image, None, fx=pixels, fy=pixels)
    noise = np.frombuffer(random.bytes(image.size), np.uint8).reshape(image.shape)
    grain = between(random, 0.01, 0.11)
    image = cv2.addWeighted(image, 1, noise, grain, -128 * grain)
    if random.random() < 0.4:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(55, 95))]
        image = np.asarray(cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_COLOR))
    return cv2.resize(image, size)


class Walls:
    def __init__(self, scenes: Scenes, examples: list[Example], defects: dict[str, bool]) -> None:
        """`examples` lend their own pores, spatter and cracks."""
        self.photos, self.plates, self.examples = scenes.walls, scenes.no_weld, examples
        self.uses = 0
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

    @cached_property
    def cracks(self) -> list[Floats]:
        cuts = (
            cutouts.cut_crack(example.image, box)
            for example in self.examples
            for box in example.boxes[example.boxes[:, 6] == self.labels["crack"]]
        )
        return [cut for cut in cuts if cut is not None]

    def view(self, size: Size, scale: float, random: Random) -> Example:
        """At a `scale` of 1, things are about as large as in the inspector's view of a frame."""
        flawed, upright = random.random(2) < (FLAWED, UPRIGHT)
        if self.photos and random.random() < PHOTOGRAPHED:
            photo = self.photos[random.choice(len(self.photos))]
            view = self.view_of(photo, size, scale, random, flawed, upright)
            return view._replace(known=self.in_photos) if view.weld is not False else view
        return self.view_of(self._generated(random), size, scale, random, flawed, upright)

    def weld_free_view(self, size: Size, random: Random) -> Example:
        """Of generated steel, for when there are no photos without a weld."""
        while (wall := self._generated(random))[..., 3].any():
            pass
        return self.view_of(wall, size, 1, random, False)

    def _generated(self, random: Random) -> Image:
        if self.uses % USES == 0 or len(self.generated) < 4:
            self.generated.append(generated_wall(random))
        self.uses += 1
        return self.generated[random.integers(len(self.generated))]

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
            turn += 90 * (scale > 1 and random.random() < 0.5)  # a strip may run either way
        linear = cv2.getRotationMatrix2D((0, 0), turn, 1)[:, :2] * zooms[:, None]
        matrix = np.column_stack([linear, random.uniform(0.2, 0.8, 2) * size - linear @ focus])
        seen = cv2.warpAffine(wall, matrix, size, borderMode=cv2.BORDER_REFLECT)
        view = Example(cv2.cvtColor(seen, cv2.COLOR_BGRA2BGR), np.zeros((0, 7), np.float32))
        bead = (seen[..., 3] > 200).view(np.uint8)
        if self.plates and random.random() < TRANSPLANTED:
            self._transplant(view.image, bead, random)
        if random.random() < SPECKLED:
            _speckle(view.image, bead, scale, random)
        if flawed and self.labels and bead.any():
            depth = cv2.distanceTransform(bead, cv2.DIST_L2, 3).clip(max=max(size))
            places = np.argwhere(depth[::2, ::2] >= 0.35 * depth[::2, ::2].max())[:, ::-1] * 2
            for name in random.choice([*self.labels], random.integers(1, 4)):
                view = self._flawed(view, name, depth, random.choice(places), scale, random)
        image, cover = filmed(view.image, random), np.count_nonzero(bead) / bead.size
        if not cover:
            return Example(image, view.boxes, None, False)
        return Example(image, view.boxes, self.known, True if cover > WELD_FROM else None)

    def _transplant(self, image: Image, bead: Image, random: Random) -> None:
        """Puts real steel with no weld, often rusty, in place of the plate beside the bead."""
        plate = self.plates[random.choice(len(self.plates))]
        middle = (random.uniform(0.3, 0.7, 2) * plate.shape[1::-1]).tolist()
        turn = cv2.getRotationMatrix2D(middle, random.uniform(0, 360), between(random, 0.7, 1.6))
        turn[:, 2] = turn[:, 2] + np.divide(image.shape[1::-1], 2) - middle
        behind = cv2.warpAffine(plate, turn, image.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
        fade = int(random.integers(3, 20))
        kept = cv2.blur(bead.astype(np.float32) * 2, (fade, fade)).clip(max=1)
        image[:] = cv2.blendLinear(image, behind, kept, 1 - kept)

    def _flawed(
        self, view: Example, name: str, depth: Floats, at: Floats, scale: float, random: Random
    ) -> Example:
        """With a crack or a cluster near `at`. `depth` is each pixel's distance into the bead."""
        width = 2 * float(depth.max())
        if name == "crack":
            blemish = _crack_at(at, depth, scale, random, self.cracks)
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
            if self.real[name] and random.random() < REAL and radius > 2.5:
                source = self.real[name][random.integers(len(self.real[name]))]
                blemish = blemishes.borrowed(*source, max(radius, 3), random)
            else:
                draw = blemishes.pore if name == "porosity" else blemishes.spatter
                blemish = draw(radius, random)
            view = _with(view, blemish, place, self.labels[name])
        return view


def _crack_at(
    at: Floats, depth: Floats, scale: float, random: Random, real: list[Floats]
) -> blemishes.Blemish | None:
    """Mostly along the bead, which is the way that stays in it longest; sometimes across it."""
    headings = np.linspace(0, np.pi, 60, endpoint=False)
    rays = complex(*at) + np.exp(1j * headings)[:, None] * np.arange(-20, 21) * STEP * scale
    inside = cv2.remap(depth, rays.real.astype("f4"), rays.imag.astype("f4"), cv2.INTER_NEAREST) > 0
    best = (inside * np.hanning(41)).sum(1).argmax()
    reach = 2 * STEP * scale * (inside[best, 20:] & inside[best, 20::-1]).cumprod().sum()
    length, heading = min(between(random, *LENGTHS) * scale, reach), headings[best]
    if random.random() < 0.2:
        length, heading = min(length, 2.2 * depth[at[1], at[0]]), heading + random.normal(1.57, 0.3)
    if length < 0.85 * LENGTHS[0]:
        return None
    if real and random.random() < REAL:
        return cutouts.laid_crack(real[random.integers(len(real))], length, heading, random)
    return blemishes.crack(length, heading, scale, random)


def _speckle(image: Image, bead: Image, scale: float, random: Random) -> None:
    """Pits and rust spots, well clear of the bead. Only their place tells them from pores."""
    clearance = cv2.distanceTransform(1 - bead[::4, ::4], cv2.DIST_L2, 3)
    for _ in range(random.integers(1, 9)):
        radius, at = between(random, 1.5, 7) * scale, random.integers(image.shape[1::-1])
        if clearance[at[1] // 4, at[0] // 4] > radius / 2 + 2:
            pit = blemishes.pore(radius, random)
            rust = np.array([20, 50, 110]) * random.random() * pit.core[..., None]
            target, drawn, _ = _drawn(image, pit._replace(light=pit.light + rust), at)
            target[:] = drawn


def _drawn(image: Image, blemish: blemishes.Blemish, at: Floats) -> tuple[Image, Floats, Floats]:
    """The part of `image` that the blemish covers, that part with it drawn in, and its core."""
    reach = len(blemish.core) // 2
    low, high = np.maximum(at - reach, 0), np.minimum(at + reach + 1, image.shape[1::-1])
    target = image[low[1] : high[1], low[0] : high[0]]
    part = tuple(slice(low[n] - at[n] + reach, high[n] - at[n] + reach) for n in (1, 0))
    gain, light = (np.broadcast_to(x, (*blemish.core.shape, 3))[part] for x in blemish[:2])
    return target, np.clip(target * gain + light, 0, 255), blemish.core[part]


def _with(view: Example, blemish: blemishes.Blemish, at: Floats, label: int) -> Example:
    """Drawn in place, unless it would lie on another defect or could not be seen."""
    size = view.image.shape[1::-1]
    middle = at + 0.5
    box = np.array([[*middle - blemish.half, *middle + blemish.half, *middle, label]])
    if not len(box := augment.moved(box, np.eye(2, 3), size)) or iou(box, view.boxes).any():
        return view
    target, drawn, core = _drawn(view.image, blemish, at)
    if (np.abs(drawn - target).mean(2) * core).sum() <= VISIBLE * (core.sum() + SPECK):
        return view
    target[:] = drawn
    return Example(view.image, np.vstack([view.boxes, box]))
