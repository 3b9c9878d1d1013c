"""Worlds with one weld and flaws of known sizes, for the probability of detection."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from weldcrawler.core import media
from weldcrawler.datasets.seam_labels import train_and_val
from weldcrawler.datasets.seam_scores import has_one_seam
from weldcrawler.perception.centerline import fit_centerline
from weldcrawler.perception.chords import find_chords

LENGTH = 1.6  # m of weld
FIRST_FLAW = 0.25  # m along it, since the camera looks ahead of the robot
FLAW_SPACING = 0.11  # m
STATED_SIZES = {"porosity": 0.0015, "crack": 0.006}  # half of the flaws have these
SIZE_RANGES = {"porosity": (0.0004, 0.004), "crack": (0.001, 0.025)}
PHOTO_BEAD_WIDTH = 0.014  # m
PHOTO_BEAD_WIDTHS = 4  # across the photo of a real bead


def _flaws(rng: np.random.Generator) -> list[dict[str, Any]]:
    flaws = []
    for number, s in enumerate(np.arange(FIRST_FLAW, LENGTH - 0.06, FLAW_SPACING)):
        kind = ("porosity", "crack")[number % 2]
        drawn = np.exp(rng.uniform(*np.log(SIZE_RANGES[kind])))
        size = STATED_SIZES[kind] if number % 4 < 2 else round(float(drawn), 5)
        flaws.append({"s": round(float(s + rng.uniform(0, 0.03)), 4), "kind": kind, "size": size})
    return flaws


def _marks(start: complex, direction: complex, rng: np.random.Generator) -> list[dict[str, Any]]:
    """Two scratches and two chalk lines, which cross the weld between its flaws."""
    marks = []
    for number, gap in enumerate(rng.choice(11, 4, replace=False)):
        middle = start + direction * (FIRST_FLAW + FLAW_SPACING * (gap + 0.65))
        half = direction * np.exp(1j * rng.uniform(0.6, 2.5)) * rng.uniform(0.04, 0.15)
        ends = np.round([middle - half, middle + half], 4)
        points = np.c_[ends.real, ends.imag].tolist()
        is_chalk = number < 2
        width = rng.uniform(0.002, 0.006) if is_chalk else rng.uniform(0.0005, 0.003)
        marks.append({"points": points, "width": round(float(width), 4), "chalk": is_chalk})
    return marks


def flawed_wall(seed: int) -> dict[str, Any]:
    """A world's content. The seed takes turns at bare, rusty and painted steel."""
    rng = np.random.default_rng(seed)
    heading = 90 * (seed % 2)
    start = 0.4 + 0.4j
    direction = np.exp(1j * np.radians(heading))
    end = start + LENGTH * direction
    passes = int(rng.choice([1, 1, 1, 3]))
    seam = {
        "points": [[0.4, 0.4], [round(float(end.real), 4), round(float(end.imag), 4)]],
        "width": round(rng.uniform(0.011, 0.018) + 0.005 * (passes - 1), 4),
        "height": round(rng.uniform(0.002, 0.0035), 4),
        "passes": passes,
        "defects": _flaws(rng),
    }
    conditions = {
        "slip": rng.uniform(0.001, 0.004),
        "lighting": rng.uniform(0, 0.3),
        "noise": rng.uniform(1.5, 5),
        "pitch_error_deg": rng.uniform(-1, 1),
        "exposure": 0.001,
    }
    return {
        "wall": {"shape": "cylinder", "diameter": float(rng.choice([4, 12])), "height": 2.6},
        "surface": ("bare", "rusty", "painted")[seed % 3],
        "seams": [seam],
        "scratches": _marks(start, direction, rng),
        "conditions": {name: round(value, 4) for name, value in conditions.items()},
        "start": {"u": 0.405, "v": 0.405, "heading_deg": heading + 2},
    }


def with_real_bead(seed: int, photo: Path) -> dict[str, Any]:
    """A world whose bead, and the plate beside it, is one of the photos from `real_beads`."""
    world = flawed_wall(seed)
    world["seams"][0] |= {
        "passes": 1,
        "width": PHOTO_BEAD_WIDTH,
        "photo": {"file": str(photo), "width": PHOTO_BEAD_WIDTH * PHOTO_BEAD_WIDTHS},
    }
    return world


def real_beads(data: Path, folder: Path) -> list[Path]:
    """Straightens the bead of each val photo in a seam data set, as a seam's `photo`.

    Only the outer third is kept, since most of those photos were taken for a flaw in the middle.
    """
    files = []
    for sample in train_and_val(data)[1]:
        photo, mask = sample.load()
        small = cv2.resize(mask, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        fit = fit_centerline(find_chords(cv2.blur(small.astype(np.float32), (3, 3)) - 128))
        if fit and has_one_seam(mask):
            line = (fit.points[1:9] + 0.5 + 0.5j) * 4
            steps = int(abs(line[-1] - line[0]))
            middles = np.interp(np.linspace(0, 7, steps), range(8), line)
            across = np.arange(-0.5, 0.5, 1 / (4 * fit.width * PHOTO_BEAD_WIDTHS))[:, None]
            left = 1j * (line[-1] - line[0]) / steps * 4 * fit.width * PHOTO_BEAD_WIDTHS
            places = (middles + left * across).astype(np.complex64)
            x = np.ascontiguousarray(places.real)
            y = np.ascontiguousarray(places.imag)
            files.append(folder / f"{sample.image.stem}.png")
            strip = cv2.remap(photo, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
            media.write_image(files[-1], strip)
    return files
