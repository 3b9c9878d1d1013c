"""Seeded worlds that the follower was not written for, with generated beads or real photos."""

from __future__ import annotations

import cmath
import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml

from weldcrawler.core.arrays import Floats, Image
from weldcrawler.core.media import write_image
from weldcrawler.datasets.seam_labels import train_and_val
from weldcrawler.datasets.seam_scores import has_one_seam

LENGTH, STRIP_WIDTH = 1.6, 0.10
SHAPES = ("vertical", "girth", "s-curve", "slant", "arc")


def strips(data: Path) -> list[tuple[Image, float]]:
    """Val photos with one seam, straightened along their label; and each bead's width in pixels."""
    found = []
    for sample in train_and_val(data / "seam-vessel")[1]:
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
        found.append(
            (cv2.remap(image, columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT), width)
        )
    return found


def _centreline(shape: str, rng: np.random.Generator) -> Floats:
    s, side = np.arange(0, LENGTH, 0.01), rng.choice([-1, 1])
    heading = {"vertical": side * math.pi / 2, "girth": (1 + side) * math.pi / 2}.get(
        shape, rng.uniform(0, math.tau)
    )
    bend = {
        "s-curve": 2.0 * ((s > 0.4) & (s < 0.8)) - 2.0 * ((s >= 0.8) & (s < 1.3)),
        "arc": np.full_like(s, rng.uniform(0.5, 1.5)),
    }.get(shape, 0 * s)
    places = np.exp(1j * (heading + side * bend.cumsum() * 0.01)).cumsum() * 0.01
    return places - places.mean() + (1.5 + 1.4j)


def _points(places: Floats) -> list[list[float]]:
    return np.column_stack([places.real, places.imag]).round(5).tolist()


def write_world(seed: int, strip: tuple[Image, float] | None, path: Path) -> str:
    """Each has changing light, noise, blur, delay, slip and a tilted camera. Gives a label."""
    rng = np.random.default_rng(seed)
    shape, surface = SHAPES[seed // 2 % len(SHAPES)], str(rng.choice(["bare", "rusty", "painted"]))
    line = _centreline(shape, rng)
    tangents = np.gradient(line) / np.abs(np.gradient(line))
    seam: dict[str, Any] = {
        "id": "W1",
        "width": rng.uniform(0.01, 0.02),
        "height": rng.uniform(0.002, 0.004),
    }
    seam["points"] = _points(line)
    start, side = line[8] + 0.02j * rng.choice([-1, 1]) * tangents[8], int(rng.choice([-1, 1]))
    world: dict[str, Any] = {
        "wall": {"height": 2.8}
        | (
            {"shape": "flat", "width": 3.0}
            if seed % 7 == 6
            else {"shape": "cylinder", "diameter": 4.0}
        ),
        "surface": surface,
        "seams": [seam],
        "conditions": {
            "lighting": rng.uniform(0.1, 0.5),
            "noise": rng.uniform(2, 8),
            "exposure": rng.uniform(0.002, 0.012),
            "delay": rng.uniform(0, 0.08),
            "slip": rng.uniform(0.001, 0.004),
            "pitch_error_deg": float(rng.choice([-1, 1])),
        },
        "start": {
            "u": float(start.real),
            "v": float(start.imag),
            "heading_deg": math.degrees(cmath.phase(tangents[8])) + 10 * side,
        },
    }
    if strip:
        write_image(path.with_suffix(".png"), strip[0])
        seam["photo"] = {"file": path.with_suffix(".png").name, "width": STRIP_WIDTH}
        seam["width"] = max(strip[1] * STRIP_WIDTH / len(strip[0]), 0.005)
        seam["height"] = min(seam["height"], seam["width"] / 4)
    hazard = ("gap", "crossing", "scratch", "none")[seed // 2 % 4]
    if hazard == "gap":
        seam["gaps"] = [[0.9, 0.95]]
    if hazard == "crossing":
        across = tangents[90] * cmath.rect(0.35, math.radians(rng.uniform(60, 120)))
        world["seams"].append(
            {"id": "W2", "points": _points(line[90] + np.array([-across, across]))}
        )
    if hazard == "scratch":
        world["scratches"] = [
            {"width": 0.003, "points": _points((line + 0.02j * side * tangents)[50:120])}
        ]
    path.write_text(yaml.safe_dump(world, default_flow_style=None))
    return f"{shape}, {surface}, {hazard}"
