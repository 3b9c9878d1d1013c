"""Films a long weld as a hand would: with shake, tilt, changing distance, a pause and a step back.

./run python benchmarks/handheld.py samples/weld.mp4    # makes the sample that ships
"""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR, ImageGrey
from weldcrawler.datasets.seam_labels import train_and_val
from weldcrawler.datasets.seam_scores import has_one_seam
from weldcrawler.sim.defects import defect_patch
from weldcrawler.sim.loopback.canvas import fill_polygon
from weldcrawler.sim.world import Defect, Seam
from weldcrawler.textures import steel
from weldcrawler.textures.endless_plate import EndlessPlate

PIXEL_SIZE = 0.0002  # m, of a wall's picture
ROWS = 1024
MARGIN = 0.2  # m of wall before distance 0 and after the weld's length
BEAD_WIDTH = 0.014
FADE = 100  # pixels over which two photos are mixed
RATE = 30  # frames a second


class Flaw(NamedTuple):
    distance: float
    kind: str
    size: float


def _columns(length: float) -> int:
    return round((length + 2 * MARGIN) / PIXEL_SIZE)


def generated_wall(length: float, surface: steel.Surface, seed: int, bead: bool = True) -> ImageBGR:
    """A plate with a bead along its middle row."""
    rng = np.random.default_rng(seed)
    texture = steel.plate_texture(surface, (ROWS, ROWS), rng)
    plate = EndlessPlate(cv2.convertScaleAbs(texture * 255))
    wall = np.hstack([plate.window(n, 0, ROWS) for n in range(0, _columns(length), ROWS)])
    if bead:
        tile = steel.bead_texture(
            surface, texture.mean((0, 1)), rng, round(BEAD_WIDTH / PIXEL_SIZE)
        )
        across = np.linspace(-steel.TILE_ACROSS, steel.TILE_ACROSS, len(tile.colour))[:, None]
        shade = (1.25 - 0.55 * np.minimum(across**2, 1)) * (1 + 0.12 * tile.ripple)
        repeated = np.arange(wall.shape[1]) % tile.colour.shape[1]
        band = wall[(ROWS - len(shade)) // 2 :][: len(shade)]
        colour = (tile.colour * shade[..., None] * 255)[:, repeated]
        band[:] = steel.blend(band.astype("f4"), colour, tile.opacity[:, repeated]).clip(0, 255)
    return wall


def _levelled(photo: ImageBGR, mask: ImageGrey) -> ImageBGR | None:
    """A photo with its seam along the middle row, at a wall's scale. None if it does not cross."""
    widths = (mask > 127).sum(0)
    if not has_one_seam(mask) or (widths > 0).mean() < 0.95:
        return None
    y, x = np.nonzero(mask > 127)
    slope, row = np.polyfit(x, y, 1)
    zoom = BEAD_WIDTH / PIXEL_SIZE / np.median(widths)
    shear = zoom * np.array([[1, 0, 0], [-slope, 1, ROWS / 2 / zoom - row]])
    size = round(zoom * photo.shape[1]), ROWS
    return cv2.warpAffine(photo, shear, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def wall_of_photos(length: float, data: Path, seed: int) -> ImageBGR:
    """A wall of a seam data set's val photos, each faded into the next."""
    levelled = (_levelled(*sample.load()) for sample in train_and_val(data)[1])
    photos = [photo for photo in levelled if photo is not None]
    order = itertools.cycle(np.random.default_rng(seed).permutation(len(photos)))
    share = np.tile(np.linspace(0, 1, FADE, dtype="f4"), (ROWS, 1))
    wall = photos[next(order)].copy()
    while wall.shape[1] < _columns(length):
        photo = photos[next(order)]
        wall[:, -FADE:] = cv2.blendLinear(wall[:, -FADE:], photo[:, :FADE], 1 - share, share)
        wall = np.hstack([wall, photo[:, FADE:]])
    return wall


def add_flaws(wall: ImageBGR, flaws: Iterable[Flaw]) -> ImageBGR:
    """Draws flaws on the bead as the simulator does."""
    seam = Seam(points=[(0, 0), (1, 0)], width=BEAD_WIDTH)
    for distance, kind, size in flaws:
        patch = defect_patch(Defect(s=distance, kind=kind, size=size), seam)
        x = (np.r_[patch.along, patch.along[::-1]] + MARGIN) / PIXEL_SIZE
        y = np.r_[patch.across[:, 0], patch.across[::-1, -1]] / PIXEL_SIZE + ROWS / 2
        fill_polygon(wall, np.column_stack([x, y]), patch.grey)
    return wall


def _sways(rng: np.random.Generator) -> Iterator[FloatArray]:
    """A hand's sway in each frame."""
    hertz = rng.uniform((0.05, 0.3, 2), (0.15, 1, 6), (6, 3))
    return (np.sin(2 * np.pi * hertz * n / RATE) @ (0.85, 0.2, 0.05) for n in itertools.count())


@dataclass(frozen=True)
class Camera:
    """A phone over the wall. `spacing` is of the middle of its first frame, in metres."""

    size: tuple[int, int] = 640, 360
    spacing: float = 0.00025
    focal_length: float = 0.9  # frames; the importer is not told
    roll_deg: float = 0.0
    tilt_deg: float = 0.0  # ahead along the weld
    shake: float = 1.0

    def _to_frame(self, distance: float, sway: FloatArray) -> FloatArray:
        """The homography from the wall's pixels to those of the frame."""
        along, across, zoom, *turns = sway * self.shake * (0.004, 0.008, 0.075, 0.04, 0.04, 0.06)
        pitch, yaw, roll = np.add(turns, np.radians([self.tilt_deg, 0, self.roll_deg]))
        focal = self.focal_length * max(self.size)
        rotation = (
            cv2.Rodrigues(np.array([0, 0, roll]))[0] @ cv2.Rodrigues(np.array([yaw, pitch, 0]))[0]
        )
        target = np.array([distance + along + MARGIN, across + ROWS / 2 * PIXEL_SIZE, 0])
        shift = np.array([0, 0, focal * self.spacing * np.exp(zoom)]) - rotation @ target
        lens = np.array([[focal, 0, self.size[0] / 2], [0, focal, self.size[1] / 2], [0, 0, 1]])
        return lens @ np.column_stack([rotation[:, :2] * PIXEL_SIZE, shift])

    def span_seen(self, distances: FloatArray, seed: int) -> tuple[float, float]:
        """The distances between which these frames show the weld's middle."""
        seen = []
        for distance, sway in zip(distances, _sways(np.random.default_rng(seed)), strict=False):
            along = distance + np.linspace(-MARGIN, MARGIN, 801)
            middle = np.c_[(along + MARGIN) / PIXEL_SIZE, np.full_like(along, ROWS / 2)]
            (pixels,) = cv2.perspectiveTransform(middle[None], self._to_frame(distance, sway))
            seen += along[((pixels >= 0) & (pixels < self.size)).all(1)][[0, -1]].tolist()
        return min(seen), max(seen)

    def picture(self, wall: ImageBGR, distance: float, sway: FloatArray) -> ImageBGR:
        """The view of the place at `distance`. `sway` is six numbers from about -1 to 1."""
        left = max(round((distance + MARGIN - 0.5) / PIXEL_SIZE), 0)  # OpenCV takes 32,767 columns
        to_frame = self._to_frame(distance, sway) @ np.array([[1, 0, left], [0, 1, 0], [0, 0, 1]])
        part = wall[:, left : left + round(1 / PIXEL_SIZE)]
        return cv2.warpPerspective(part, to_frame, self.size, borderMode=cv2.BORDER_REFLECT)

    def frames(self, wall: ImageBGR, distances: FloatArray, seed: int) -> Iterator[ImageBGR]:
        """A frame at each distance, lit by a lamp that moves with the camera, and with noise."""
        rng = np.random.default_rng(seed)
        sways = _sways(rng)
        y, x = (np.linspace(-1, 1, n, dtype="f4") for n in self.size[::-1])
        lamp = cv2.merge([1.1 - 0.15 * (x**2 + y[:, None] ** 2)] * 3)
        grain = rng.normal(0, 2.5, (self.size[1] + 50, self.size[0], 3)).astype(np.int8)
        for distance, sway in zip(distances, sways, strict=False):
            lit = cv2.multiply(self.picture(wall, distance, sway), lamp, dtype=cv2.CV_8U)
            yield cv2.add(lit, grain[rng.integers(50) :][: len(lit)], dtype=cv2.CV_8U)


def wandering(length: float, speed: float) -> FloatArray:
    """Each frame's distance, with a pause of a second, and a sixth of the way gone over again."""
    stops = np.array([0, 0.3, 0.3, 0.7, 0.53, 1]) * length
    times = np.r_[0, np.maximum(np.abs(np.diff(stops)) / speed, np.diff(stops) == 0).cumsum()]
    return np.interp(np.arange(0, times[-1] + 0.1, 1 / RATE), times, stops)


def write_video(file: Path, frames: Iterable[ImageBGR], codec: str = "mp4v") -> Path:
    writer = None
    for frame in frames:
        writer = writer or cv2.VideoWriter(
            str(file), cv2.VideoWriter.fourcc(*codec), RATE, frame.shape[1::-1]
        )
        writer.write(frame)
    assert writer
    writer.release()
    return file


SAMPLE_FLAWS = (
    Flaw(0.11, "porosity", 0.002),
    Flaw(0.33, "crack", 0.012),
    Flaw(0.5, "porosity", 0.003),
)


def main() -> None:
    wall = add_flaws(generated_wall(0.6, "bare", 1), SAMPLE_FLAWS)
    write_video(Path(sys.argv[1]), Camera().frames(wall, wandering(0.6, 0.2), 1))


if __name__ == "__main__":
    main()
