"""The surface model on the robot's views, with the simulator's flaws, which it never trained on.

Frames come from the loopback engine's camera. Strips are square tiles of a straightened bead.
Each view is of another wall, with scratches and chalk. Every indication in every view counts.
"""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, get_args

import cv2
import numpy as np

from weldcrawler.arrays import Floats, Image
from weldcrawler.inspection.surface import SurfaceInspector
from weldcrawler.robot import load_robot
from weldcrawler.seam.projection import Projector
from weldcrawler.signals import Pose, Twist
from weldcrawler.sim import steel
from weldcrawler.sim.flaws import flaw
from weldcrawler.sim.loopback.camera import Camera
from weldcrawler.sim.loopback.canvas import Canvas
from weldcrawler.sim.optics import Optics
from weldcrawler.sim.scenery import beside
from weldcrawler.sim.world import World

FLAWS = ("porosity", 1.5), ("porosity", 4), ("crack", 6), ("crack", 20), ("spatter", 3)  # mm
PITCH = 0.3  # m between flaws, and between the sound views after them
SOUND_VIEWS = 5  # of each wall
NEAR = 0.008  # m from a flaw to the middle of an indication of it
TILE = 448  # pixels


class View(NamedTuple):
    image: Image
    flaw: tuple[str, float] | None
    distances: Floats  # m from the flaw, for each pixel


def scratched_wall(surface: str, random: np.random.Generator) -> World:
    """One upright seam with each of FLAWS. Lines as wide as scratches and chalk cross it."""
    defects = [
        {"s": PITCH * (number + 1) + random.uniform(0, 0.01), "kind": kind, "size": size / 1000}
        for number, (kind, size) in enumerate(FLAWS)
    ]
    starts = random.uniform((0.92, 0.2), (1.08, 3.4), (40, 2))
    scratches = [
        {"points": [start, start + random.normal(0, 0.1, 2)], "width": random.uniform(5e-4, 5e-3)}
        for start in starts
    ]
    seam = {"points": [[1, 0], [1, 3.8]], "width": random.uniform(0.01, 0.02), "defects": defects}
    return World.model_validate(
        {
            "wall": {"shape": "flat", "width": 2, "height": 4},
            "surface": surface,
            "seams": [seam],
            "scratches": [
                line | {"points": np.array(line["points"]).tolist()} for line in scratches
            ],
            "conditions": {"lighting": random.uniform(0, 0.3), "noise": random.uniform(1.5, 5)},
            "start": {"u": 1, "v": 0.2, "heading_deg": 90},
        }
    )


def frames(world: World, seed: int) -> Iterator[View]:
    robot, random, (seam,) = load_robot(), np.random.default_rng(seed), world.seams
    camera = Camera(robot, world, Canvas(world, Path(), seed))
    optics = Optics(robot.camera, world.conditions, {}, seed)
    pixels = np.indices(robot.camera.pixels).T.reshape(-1, 2).astype(float)
    for number in range(len(FLAWS) + SOUND_VIEWS):
        place = complex(
            1 + random.normal(0, 0.005), PITCH * (number + 1) - random.uniform(0.15, 0.21)
        )
        pose = Pose(place, np.pi / 2 + random.normal(0, 0.05))
        image = optics(camera(pose), number, Twist())
        assert image is not None
        if number >= len(FLAWS):
            yield View(image, None, np.zeros(0))
            continue
        along, across, _ = flaw(seam.defects[number], seam)
        middle = beside(world.wall, seam, along, across).mean()
        places = Projector(robot, 0)(pixels, camera.lens, pose)
        yield View(image, FLAWS[number], np.abs(places - middle).reshape(image.shape[:2]))


def strips(world: World, seed: int) -> Iterator[View]:
    """At 0.1 to 0.2 mm a pixel, with the bead along the rows."""
    random, (seam,) = np.random.default_rng(seed), world.seams
    pixel = random.uniform(1e-4, 2e-4)
    plate = steel.plate(world.surface, (TILE, TILE), random)
    bead = steel.bead(world.surface, plate.mean((0, 1)), random, 96)
    layers = np.dstack([bead.colour * (1 + 0.12 * bead.ripple[..., None]), bead.opacity])
    down, right = (np.indices((TILE, TILE), np.float32) - TILE / 2) * np.float32(pixel)
    for number in range(len(FLAWS) + SOUND_VIEWS):
        x, y = (
            right / seam.width * 96 + 100 * number + 300,
            (down / seam.width * 96).clip(-143, 143),
        )
        laid = cv2.remap(layers.astype("f4"), x, y + 143.5, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
        steel_seen = steel.blend(np.roll(plate, 45 * number, 1), laid[..., :3], laid[..., 3])
        image = cv2.convertScaleAbs(steel_seen * 255)
        start, end = random.integers(TILE, size=(2, 2)).tolist()
        thickness = int(random.uniform(3e-4, 3e-3) / pixel)
        cv2.line(image, start, end, (215,) * 3, thickness, cv2.LINE_AA)
        distances = np.zeros(0)
        if number < len(FLAWS):
            along, across, grey = flaw(seam.defects[number], seam)
            grid = (along - along.mean() + random.uniform(-0.01, 0.01))[:, None] + 1j * across
            outline = np.r_[grid[:, 0], grid[::-1, -1]][:, None].view(float) / pixel + TILE / 2
            cv2.fillPoly(image, [outline.round().astype(np.int32)], (grey,) * 3, cv2.LINE_AA)
            distances = np.abs(right + 1j * down - grid.mean())
        noise = random.normal(0, world.conditions.noise, image.shape)
        image = cv2.convertScaleAbs(cv2.GaussianBlur(image, (3, 3), 0.7) + noise)
        yield View(image, FLAWS[number] if number < len(FLAWS) else None, distances)


def tally(
    inspector: SurfaceInspector, views: list[View]
) -> tuple[int, Counter[tuple[str, float]], Counter[str]]:
    """The views in which a weld was found, the flaws named, and the labels given to sound views."""
    named: Counter[tuple[str, float]] = Counter()
    false: Counter[str] = Counter()
    welds = 0
    for view in views:
        report = inspector(view.image)
        defects = [found for found in report.indications if found.defect]
        welds += bool(report.details["weld_found"])
        if view.flaw is None:
            false.update(found.label for found in defects)
            continue
        boxes = [found.box for found in defects if found.label == view.flaw[0]]
        x, y = np.reshape(boxes, (-1, 2, 2)).mean(1).astype(int).T
        named[view.flaw] += bool((view.distances[y, x] < NEAR).any())
    return welds, named, false


def table_row(inspector: SurfaceInspector, views: list[View]) -> str:
    welds, named, false = tally(inspector, views)
    sound = sum(view.flaw is None for view in views)
    cells = [f"{welds} of {len(views)}", *(str(named[each]) for each in FLAWS)]
    return " | ".join([*cells, f"{false.total()} in {sound} {dict(false) or ''}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--walls", type=int, default=20, help="of each surface")
    parser.add_argument("--seed", type=int, default=1000, help="of the first wall")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    inspector = SurfaceInspector(args.model)
    flaws = " | ".join(f"{kind} {size:g} mm" for kind, size in FLAWS)
    print(f"| | Weld found | {flaws} | False indications in sound views |")
    for source in frames, strips:
        for surface in get_args(steel.Surface):
            views: list[View] = []
            for seed in range(args.seed, args.seed + args.walls):
                views += source(scratched_wall(surface, np.random.default_rng(seed)), seed)
            print(f"| {source.__name__}, {surface} | {table_row(inspector, views)} |", flush=True)


if __name__ == "__main__":
    main()
