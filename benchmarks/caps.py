"""How far the centreline lies from the middle of wide and multi-pass caps, and how it jumps.

A clip passes along one cap. The error is the line's distance from the cap's middle, and a jump is
how far the line moves between two frames at one place of the cap. Both are shares of its width.
"""

from __future__ import annotations

import argparse
import itertools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, get_args

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR, ImageBGRA, Points
from weldcrawler.core.geometry import Pose
from weldcrawler.core.media import landscape
from weldcrawler.datasets.seam_caps import side_by_side, straight_bead
from weldcrawler.datasets.seam_labels import train_and_val
from weldcrawler.perception.detector import SeamDetector
from weldcrawler.perception.projection import WallProjector
from weldcrawler.settings.robot import load_robot
from weldcrawler.sim.loopback.camera import CameraRenderer
from weldcrawler.sim.loopback.canvas import WallCanvas
from weldcrawler.sim.world import World
from weldcrawler.textures.steel import Surface

FRAMES = 12  # in a clip
SIZE = 320, 240  # of a frame
STRIDE = 8  # px between the places at which a line is measured
WIDE = 0.1  # of a photo's height: the least width of a wide bead
OFF_THE_MIDDLE = 1 / 6  # of a cap's width: the edge of the middle one of three passes


class View(NamedTuple):
    """A frame, and where each of its pixels lies on the cap."""

    image: ImageBGR
    # The real part runs along the cap, in steps of measurement. The imaginary part is the distance
    # from its middle, in its widths.
    places: Points


Clip = list[View]


def simulated_clips(layouts: Iterable[tuple[int, float]]) -> Iterator[Clip]:
    """The robot's view of generated caps, each with so many passes and so wide, on each surface."""
    robot = load_robot()
    pixels = np.dstack(np.meshgrid(*map(np.arange, SIZE))).astype(float)
    for seed, ((passes, width), surface) in enumerate(
        itertools.product(layouts, get_args(Surface))
    ):
        fields = {
            "wall": {"shape": "flat", "width": 2, "height": 2},
            "surface": surface,
            "seams": [{"points": [[0.2, 0.9], [1.8, 0.9]], "width": width, "passes": passes}],
            "start": {"u": 0.6, "v": 0.9, "heading_deg": 0},
        }
        world = World.model_validate(fields)
        camera = CameraRenderer(robot, world, WallCanvas(world, Path(), seed))
        scale = np.divide(camera.camera_info.size, SIZE)
        start = Pose(0j, math.radians(seed % 5 * 3 - 6))
        seen = WallProjector(robot, 0)((pixels + 0.5) * scale - 0.5, camera.camera_info, start)
        seen = seen.reshape(SIZE[::-1])
        yield [
            View(
                landscape(camera(Pose(u + 0.9j, start.heading)), SIZE),
                (seen.real + u) / 0.005 + 1j * seen.imag / width,
            )
            for u in 0.6 + 0.007 * np.arange(FRAMES)
        ]


def panned(photo: ImageBGRA) -> Clip:
    """Frames that pass along a photo's bead and sway, as from a camera in the hand."""
    bead = straight_bead(photo[..., 3])
    if bead is None:
        return []
    zoom = 1.5 * SIZE[0] / max(bead.length, 0.7 * photo.shape[1])
    size = round(1.5 * SIZE[0]), SIZE[1] + 20
    level = cv2.warpAffine(photo, bead.levelling(size, zoom), size)
    rows, columns = np.indices(level.shape[:2])
    area = level[..., 3].sum(0) / 255
    middle = (rows * level[..., 3]).sum(0) / 255 / np.maximum(area, 1)
    across = (rows - middle) / (bead.width * zoom)
    across[:, area < 0.6 * bead.width * zoom] = np.nan  # where the bead ends
    places = columns / STRIDE + 1j * across
    corners = ((n * SIZE[0] // 2 // FRAMES, round(10 + 9 * math.sin(n))) for n in range(FRAMES))
    windows = [np.s_[y : y + SIZE[1], x : x + SIZE[0]] for x, y in corners]
    return [View(level[window][..., :3].copy(), places[window]) for window in windows]


def offsets(detector: SeamDetector, clip: Clip) -> FloatArray:
    """The line's distance from the middle, for each frame and place; NaN where it has none."""
    steps = np.arange(250)
    table = np.full((len(clip), len(steps)), np.nan)
    for number, view in enumerate(clip):
        x, y = detector(view.image, mirrored=bool(number % 2)).centerline.T
        planes = view.places.astype(np.complex64)[..., None].view(np.float32)
        if len(x):
            where = np.array([x, y], np.float32)[:, None]
            line = cv2.remap(planes, *where, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
            line = line[line[:, 0].argsort()]
            table[number] = np.interp(steps, line[:, 0], line[:, 1], left=np.nan, right=np.nan)
    return table


def describe(detector: SeamDetector, clips: list[Clip]) -> str:
    tables = [offsets(detector, clip) for clip in clips]
    errors = np.abs(np.concatenate(tables))
    jumps = np.abs(np.concatenate([np.diff(table, axis=0) for table in tables]))
    found = np.isfinite(errors).any(1)
    jumped = np.nan_to_num(jumps).max(1) > OFF_THE_MIDDLE
    shares = [found.mean(), np.nanmean(errors), np.nanpercentile(errors, 95)]
    shares += [np.nanpercentile(jumps, 95), jumped.mean()]
    return " | ".join([str(len(clips)), *(f"{100 * share:.1f} %" for share in shares)])


def all_clips(data: Path) -> dict[str, list[Clip]]:
    vessels, workshop = (
        [landscape(np.dstack(sample.load()), (640, 480)) for sample in train_and_val(root)[1]]
        for root in (data / "seam-vessel", data / "seam-workshop")
    )
    rng = np.random.default_rng(0)
    caps = [cap for photo in vessels + workshop if (cap := side_by_side(photo, rng)) is not None]
    beads = [(photo, straight_bead(photo[..., 3])) for photo in workshop]
    wide = [photo for photo, bead in beads if bead and bead.width > WIDE * len(photo)]
    layouts = itertools.product(range(2, 6), (0.02, 0.032, 0.045))
    clips = {
        "Simulated single beads": simulated_clips([(1, 0.008), (1, 0.014), (1, 0.02)]),
        "Simulated caps": simulated_clips(layouts),
        "Real vessel beads": map(panned, vessels),
        "Real wide beads": map(panned, wide),
        "Real beads laid side by side": map(panned, caps),
    }
    return {name: [clip for clip in group if clip] for name, group in clips.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with seam-vessel and seam-workshop")
    parser.add_argument("--model", type=Path, help="default: the shipped one")
    args = parser.parse_args()
    detector = SeamDetector(args.model)
    print("| Welds | Clips | Found | Mean error | Error, 95th | Jump, 95th | Frames that jump |")
    print("|---|---|---|---|---|---|---|")
    for name, clips in all_clips(args.data).items():
        print(f"| {name} | {describe(detector, clips)} |")


if __name__ == "__main__":
    main()
