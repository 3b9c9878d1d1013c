"""Makes training views like the robot's weld strips and frames, with flaws planted in some."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from weldcrawler.core.arrays import ImageBGR, ImageBGRA
from weldcrawler.inspection.class_names import normalised_class_name
from weldcrawler.perception.chords import Chords, find_chords
from weldcrawler.textures import steel
from weldcrawler.training import synthetic_walls
from weldcrawler.training.detection import augment
from weldcrawler.training.detection.augment import NO_BOXES, Example, Size, log_uniform
from weldcrawler.training.detection.flaw_planting import FlawPlanter

GENERATED_SHAPE = 320, 448
POOL_SIZE = 200  # generated walls
VIEWS_PER_WALL = 15  # that are drawn for each new one
MIN_WELD_SHARE = 0.03  # of a view, that is bead
CHORD_STEP = 4  # pixels of a wall to one of the map in which its beads are traced

# Shares of the views
PHOTOGRAPHED = 0.3  # where there are photos
FRAMES = 0.2  # the others are strips
FLAWED = 0.7
PITTED = 0.4  # of the frames
# Strips of any steel, with flaws along the middle. A strip is known to hold a weld, so a flaw must
# count there even if rust or grinding has left the bead looking like plate.
FLUSH = 0.3
# Specks and streaks of rust look like flaws, so they are shown far more often than walls have them.
RUSTY_WELDS = 0.4  # of the walls, at the least
SPECKLED = 0.6  # of the strips, which get rust at their own sharpness
SPECK_COVERS = -2.7, -0.9  # see `steel.add_rust`
MAX_SPECK_DARKENING = 2.2

# In pixels of a strip
STRIP_HEIGHT = 256
BEAD_WIDTHS = 40, 130
ZOOMS = 0.4, 3.0  # by which a wall may be enlarged to give its bead such a width
FRAME_SCALES = 0.4, 0.8  # of a frame's pixels to a strip's


class Wall(NamedTuple):
    """A picture of sound steel, with its beads traced."""

    pixels: ImageBGRA  # the fourth channel is the beads' mask
    chords: Chords  # in its pixels


def traced_wall(pixels: ImageBGRA) -> Wall:
    shrink = 1 / CHORD_STEP
    mask = cv2.resize(pixels[..., 3], None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    middle, across, width, peak = find_chords(cv2.blur(mask.astype(np.float32), (3, 3)) - 128)
    middle = (middle + 0.5 + 0.5j) * CHORD_STEP
    return Wall(pixels, Chords(middle, across, width * CHORD_STEP, peak))


def generated_wall(rng: Generator) -> Wall:
    """A generated wall, perhaps with clutter. The bead's mask leaves out what the clutter hides."""
    seed = int(rng.integers(2**32))
    pixels = synthetic_walls.generate_view(GENERATED_SHAPE, seed, rng.random() < RUSTY_WELDS)
    wall = traced_wall(pixels)
    if rng.random() < 0.5:
        clutter = synthetic_walls.generate_clutter(GENERATED_SHAPE, int(rng.integers(2**32)))
        cover = clutter[..., 3].astype(np.float32) / 255
        if rng.random() < 0.5:  # the weld was laid over it
            cover *= pixels[..., 3] < 128
        under, over = (image[..., :3].astype(np.float32) for image in (pixels, clutter))
        pixels[..., :3] = steel.blend(under, over, cover)
        pixels[(cover > 0.5) & (pixels[..., 3] > 128), 3] = 128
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
    pixels = min(rng.uniform(0.35, 1.7), 1)
    image = cv2.resize(image, None, fx=pixels, fy=pixels, interpolation=cv2.INTER_LINEAR)
    noise = np.frombuffer(rng.bytes(image.size), np.int8).reshape(image.shape)
    image = cv2.addWeighted(image, 1, noise, log_uniform(rng, 0.01, 0.11), 0, dtype=cv2.CV_8U)
    if rng.random() < 0.6:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(65, 95))]
        image = np.asarray(cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_COLOR))
    return cv2.resize(image, size)


class RobotViews:
    """Draws views of generated walls and of `photos`, which show sound seams."""

    def __init__(
        self, photos: Sequence[ImageBGRA], examples: list[Example], defects: dict[str, bool]
    ) -> None:
        """Real flaws are cut from `examples`."""
        self.planter = FlawPlanter(examples, [*defects])
        self._photos = [wall for wall in map(traced_wall, photos) if len(wall.chords.width)]
        self._generated: deque[Wall] = deque(maxlen=POOL_SIZE)
        self._uses = 0
        self._known = np.array([*defects.values()])  # a sound bead gets no box of its own
        is_spatter = np.array([normalised_class_name(name) == "spatter" for name in defects])
        self._known_in_photos = self._known & ~is_spatter  # a sound seam may have some

    def view(self, size: Size, rng: Generator) -> Example:
        """One frame, or as many strips as fill the view."""
        photographed = bool(self._photos) and rng.random() < PHOTOGRAPHED
        width, height = size
        is_frame = rng.random() < FRAMES
        count = 1 if is_frame else max(round(height / STRIP_HEIGHT), 1)
        parts = []
        for rows in np.diff(np.linspace(0, height, count + 1).astype(int)).tolist():
            wall = self._random_photo(rng) if photographed else self.generated(rng)
            part = self.scene(wall, (width, rows), rng, is_frame)
            parts.append(part._replace(image=degrade(part.image, rng)))
        known = self._known_in_photos if photographed else self._known
        return augment.stacked(parts)._replace(known=known, certain=True)

    def generated(self, rng: Generator) -> Wall:
        """One of a pool of generated walls, which is renewed as it is used."""
        if self._uses % VIEWS_PER_WALL == 0 or len(self._generated) < 4:
            self._generated.append(generated_wall(rng))
        self._uses += 1
        return self._generated[rng.integers(len(self._generated))]

    def scene(self, wall: Wall, size: Size, rng: Generator, is_frame: bool = False) -> Example:
        """A strip or a frame of `wall`, as a perfect camera would take it."""
        scale = log_uniform(rng, *FRAME_SCALES) if is_frame else 1
        is_flush = not is_frame and (rng.random() < FLUSH or not len(wall.chords.width))
        seen = _window(wall, size, scale, is_frame or is_flush, rng)
        image = cv2.cvtColor(seen, cv2.COLOR_BGRA2BGR)
        if not is_frame and rng.random() < SPECKLED:
            level = 255 / log_uniform(rng, 1, MAX_SPECK_DARKENING)  # of the rust's full brightness
            rusted = steel.add_rust(image / np.float32(level), rng, rng.uniform(*SPECK_COVERS))
            image = cv2.convertScaleAbs(rusted, alpha=level)
        view = Example(image, NO_BOXES)
        beads = seen[..., 3] > 100
        sound = seen[..., 3] > 200
        if is_flush:
            sound[np.abs(np.arange(size[1]) - size[1] / 2) < rng.uniform(*BEAD_WIDTHS) / 2] = True
        if rng.random() < FLAWED:
            view = self.planter.plant(view, sound, scale, rng)
        if is_frame and rng.random() < PITTED:
            self.planter.add_pits(view, beads, scale, rng)
        if beads.mean() > MIN_WELD_SHARE:
            return view._replace(weld=True)
        return view._replace(weld=None if beads.any() or len(view.boxes) else False)

    def _random_photo(self, rng: Generator) -> Wall:
        return self._photos[rng.integers(len(self._photos))]


def _window(wall: Wall, size: Size, scale: float, any_turn: bool, rng: Generator) -> ImageBGRA:
    """A random part of a wall. Unless `any_turn`, a bead runs along the middle row."""
    chords = wall.chords
    focus = complex(*rng.uniform(0, wall.pixels.shape[1::-1]))
    turn = rng.uniform(0, 360)
    zoom = log_uniform(rng, 0.7, 2.5)
    place = rng.uniform(0.2, 0.8, 2) * size
    if len(chords.width):
        n = rng.integers(len(chords.width))
        focus = complex(chords.middle[n])
        zoom = np.clip(log_uniform(rng, *BEAD_WIDTHS) / chords.width[n], *ZOOMS)
        if not any_turn:
            # Squaring a direction makes opposite ones agree, so that they can be averaged.
            near = np.abs(chords.middle - focus) < 1.5 * chords.width[n]
            across = np.angle(np.square(chords.across[near]).sum(), deg=True) / 2
            turn = across + rng.choice([-90, 90]) + rng.normal(0, 1)
            place[1] = size[1] / 2 + rng.normal(0, 5)
    zooms = scale * zoom * np.exp(rng.uniform(-0.1, 0.1, 2)) * (1, rng.choice([-1, 1]))
    linear = cv2.getRotationMatrix2D((0, 0), turn, 1)[:, :2] * zooms[:, None]
    matrix = np.column_stack([linear, place - linear @ (focus.real, focus.imag)])
    return cv2.warpAffine(wall.pixels, matrix, size, borderMode=cv2.BORDER_REFLECT)
