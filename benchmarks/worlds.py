"""Seeded worlds that the follower was not written for, with generated beads or real photos."""

from __future__ import annotations

import cmath
import math
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import yaml

from weldcrawler.core.arrays import ImageBGR, Polyline
from weldcrawler.core.media import write_image
from weldcrawler.datasets.seam_labels import train_and_val
from weldcrawler.datasets.seam_scores import has_one_seam

SEAM_LENGTH = 1.6  # m
STRIP_WIDTH = 0.10  # m
SHAPES = ("vertical", "girth", "s-curve", "slant", "arc")
HAZARDS = ("gap", "crossing", "scratch", "none")


class PhotoStrip(NamedTuple):
    """A photo of a bead, straightened so that the bead runs along its middle row."""

    image: ImageBGR
    bead_width: float  # pixels


def photo_strips(data: Path) -> list[PhotoStrip]:
    """Returns a strip from each validation photo that has one seam from side to side."""
    strips = []
    _, validation = train_and_val(data / "seam-vessel")
    for sample in validation:
        image, mask = sample.load()
        thickness = (mask > 0).sum(0)
        if not has_one_seam(mask) or (thickness == 0).any():
            continue
        middle = np.arange(len(mask)) @ (mask > 0) / thickness
        middle = cv2.blur(middle[None], (25, 1))
        width = float(np.median(thickness))
        half = round(np.clip(3.6 * width, 70, 200))
        rows, columns = np.mgrid[-half : half + 1, : mask.shape[1]].astype(np.float32)
        rows = (rows + middle).astype(np.float32)
        straight = cv2.remap(image, columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
        strips.append(PhotoStrip(straight, width))
    return strips


def _centreline(shape: str, rng: np.random.Generator) -> Polyline:
    step = 0.01  # m
    along = np.arange(0, SEAM_LENGTH, step)
    side = rng.choice([-1, 1])
    # Both are drawn for every shape, so that the later draws do not depend on it.
    any_heading = rng.uniform(0, math.tau)
    arc_curvature = rng.uniform(0.5, 1.5)
    fixed_headings = {"vertical": side * math.pi / 2, "girth": (1 + side) * math.pi / 2}
    heading = fixed_headings.get(shape, any_heading)
    curvature = np.zeros_like(along)
    if shape == "s-curve":
        curvature[(along > 0.4) & (along < 0.8)] = 2.0
        curvature[(along >= 0.8) & (along < 1.3)] = -2.0
    elif shape == "arc":
        curvature[:] = arc_curvature
    places = np.exp(1j * (heading + side * curvature.cumsum() * step)).cumsum() * step
    return places - places.mean() + (1.5 + 1.4j)


def _points(places: Polyline) -> list[list[float]]:
    return np.column_stack([places.real, places.imag]).round(5).tolist()


def _conditions(rng: np.random.Generator) -> dict[str, float]:
    return {
        "lighting": rng.uniform(0.1, 0.5),
        "noise": rng.uniform(2, 8),
        "exposure": rng.uniform(0.002, 0.012),
        "delay": rng.uniform(0, 0.08),
        "slip": rng.uniform(0.001, 0.004),
        "pitch_error_deg": float(rng.choice([-1, 1])),
    }


def write_world(seed: int, strip: PhotoStrip | None, path: Path) -> str:
    """Writes a world with changing light, noise, blur, delay, slip and a tilted camera.

    Returns a label that names its shape, surface and hazard.
    """
    rng = np.random.default_rng(seed)
    shape = SHAPES[seed // 2 % len(SHAPES)]
    hazard = HAZARDS[seed // 2 % len(HAZARDS)]
    surface = str(rng.choice(["bare", "rusty", "painted"]))
    line = _centreline(shape, rng)
    tangents = np.gradient(line) / np.abs(np.gradient(line))
    seam: dict[str, Any] = {
        "id": "W1",
        "width": rng.uniform(0.01, 0.02),
        "height": rng.uniform(0.002, 0.004),
        "points": _points(line),
    }
    start = line[8] + 0.02j * rng.choice([-1, 1]) * tangents[8]
    side = int(rng.choice([-1, 1]))
    is_flat = seed % 7 == 6
    wall = {"shape": "flat", "width": 3.0} if is_flat else {"shape": "cylinder", "diameter": 4.0}
    world: dict[str, Any] = {
        "wall": {"height": 2.8, **wall},
        "surface": surface,
        "seams": [seam],
        "conditions": _conditions(rng),
        "start": {
            "u": float(start.real),
            "v": float(start.imag),
            "heading_deg": math.degrees(cmath.phase(tangents[8])) + 10 * side,
        },
    }
    if strip:
        photo_file = path.with_suffix(".png")
        write_image(photo_file, strip.image)
        seam["photo"] = {"file": photo_file.name, "width": STRIP_WIDTH}
        seam["width"] = max(strip.bead_width * STRIP_WIDTH / len(strip.image), 0.005)
        seam["height"] = min(seam["height"], seam["width"] / 4)
    if hazard == "gap":
        seam["gaps"] = [[0.9, 0.95]]
    elif hazard == "crossing":
        across = tangents[90] * cmath.rect(0.35, math.radians(rng.uniform(60, 120)))
        crossing = line[90] + np.array([-across, across])
        world["seams"].append({"id": "W2", "points": _points(crossing)})
    elif hazard == "scratch":
        scratch = (line + 0.02j * side * tangents)[50:120]
        world["scratches"] = [{"width": 0.003, "points": _points(scratch)}]
    path.write_text(yaml.safe_dump(world, default_flow_style=None))
    return f"{shape}, {surface}, {hazard}"
