"""Generates walls of staggered plates, for surveys."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np


def _start_pose(seam: dict[str, Any], span: float, rng: np.random.Generator) -> dict[str, float]:
    """A pose near the seam, facing roughly along it either way."""
    u, v = seam["points"][0]
    if seam["id"].startswith("V"):
        v += rng.uniform(0.25, 0.5)
        direction = 90
    else:
        u = rng.uniform(0.3, span - 0.3)
        direction = 0
    heading = direction + 180 * int(rng.integers(2)) + rng.uniform(-15, 15)
    pose = np.round([u + rng.uniform(-0.02, 0.02), v + rng.uniform(-0.02, 0.02), heading], 3)
    return dict(zip(("u", "v", "heading_deg"), pose.tolist(), strict=True))


def plated_wall(seed: int, hard: bool = True) -> dict[str, Any]:
    """A world with at least 6 junctions in its work area, and a pore on every other seam.

    A third are small whole shells, a third parts of a large one and a third flat. Some vertical
    seams line up, which makes crosses. `hard` adds slip, changing light, noise and a tilted camera.
    """
    rng = np.random.default_rng(seed)
    shape = ("whole", "part", "flat")[seed % 3]
    courses = int(rng.choice([2, 3, 3]))  # rows of plates
    levels = np.r_[0, rng.uniform(0.75, 1.1, courses).cumsum()].round(3).tolist()
    plates = 3 if courses == 2 else int(rng.choice([2, 2, 3]))
    diameter = round(rng.uniform(2.8, 3.2), 2) if shape == "whole" else 4.0
    span = math.pi * diameter if shape == "whole" else plates * rng.uniform(1.2, 1.6) + 0.4
    wall: dict[str, Any] = {"shape": "cylinder", "diameter": diameter, "height": levels[-1]}
    if shape == "flat":
        wall = {"shape": "flat", "width": round(span, 3), "height": levels[-1]}
    seams: list[dict[str, Any]] = []
    for number, v in enumerate(levels[1:-1], 1):
        us = [0, span] if shape == "flat" else [0, diameter * 1.5, diameter * 3]
        points = [[round(u, 3), v] for u in us]
        seams.append({"id": f"H{number}", "points": points, "closed": shape != "flat"})
    edge = 0 if shape == "whole" else 0.2
    pitch = (span - 2 * edge) / plates
    before = np.zeros(0)
    for course, (low, high) in enumerate(itertools.pairwise(levels)):
        places = edge + pitch * (np.arange(plates) + (0.27, 0.73)[course % 2])
        places += rng.uniform(-0.08, 0.08, plates)
        if course and plates * courses > 6 and rng.random() < 0.4:
            places[0] = before[0]
        before = places
        seams += [
            {"id": f"V{course + 1}.{n}", "points": [[u, low], [u, high]]}
            for n, u in enumerate(places.round(3).tolist(), 1)
        ]
    for number, seam in enumerate(seams):
        seam |= {
            "width": round(rng.uniform(0.011, 0.018), 4),
            "height": round(rng.uniform(0.002, 0.0035), 4),
        }
        if number % 2 == 0:
            s = rng.uniform(0.3, span - 0.3 if seam["id"][0] == "H" else 0.5)
            seam["defects"] = [{"s": round(s, 3), "kind": "porosity", "size": 0.004}]
    start = _start_pose(seams[int(rng.integers(len(seams)))], span, rng)
    conditions = {
        "slip": rng.uniform(0.001, 0.004),
        "lighting": rng.uniform(0, 0.3),
        "noise": rng.uniform(1.5, 5),
        "pitch_error_deg": rng.uniform(-1, 1),
    }
    return {
        "wall": wall,
        "surface": str(rng.choice(["bare", "rusty", "painted"])),
        "seams": seams,
        "work_area": {"u": [0.2, round(span - 0.2, 3)]} if shape == "part" else {},
        "conditions": {name: round(value, 4) for name, value in conditions.items() if hard},
        "start": start,
    }
