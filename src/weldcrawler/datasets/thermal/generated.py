"""Thermal videos of spot welds from a heat-conduction model. None of this is real data.

Two steel sheets are insulated but for slow surface losses. The nugget is an ellipsoid of molten
metal in a hot zone, and the camera sees the top surface once the electrodes are out of the way.
"""

from __future__ import annotations

import csv
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from weldcrawler.core.arrays import Floats

SHAPE, RATE, PIXEL = (61, 81), 100, 0.3  # rows and columns; frames a second; mm
SHEET, DIFFUSIVITY = 0.92, 7.0  # mm; mm²/s
MELTING, LATENT = 1500, 400  # K over the room's; the latent heat as a further rise
DIAMETERS = 1.9, 4.72  # mm, as in Dominguez Molina et al.'s 491 sectioned welds


class Weld(NamedTuple):
    frames: Floats
    thickness: float
    d_min: float
    d_max: float
    lift: int


def _spread(axis: Floats, variances: Floats) -> Floats:
    """For each time, the heat equation's solution along one axis, as a matrix."""
    variances = variances[:, None, None]
    return (
        np.exp(-((axis[:, None] - axis) ** 2) / (2 * variances))
        * PIXEL
        / np.sqrt(2 * np.pi * variances)
    )


def weld(rng: Generator, frames: int = 600, diffusivity: float = DIFFUSIVITY) -> Weld:
    diameter, oval = rng.uniform(*DIAMETERS), rng.uniform(0, 0.12)
    d_min, d_max = diameter * (1 - oval), diameter * (1 + oval)
    thickness = float(np.clip(0.35 + 0.22 * diameter + rng.normal(0, 0.12), 0.4, 1.8 * SHEET))
    y, x = ((np.arange(n) - n / 2 + rng.normal(0, 2)) * PIXEL for n in SHAPE)
    turned = (x + 1j * y[:, None]) * np.exp(1j * rng.uniform(0, np.pi))
    radius = np.hypot(2 * turned.real / d_max, 2 * turned.imag / d_min)
    molten = thickness / (2 * SHEET) * np.sqrt(np.maximum(1 - radius**2, 0))
    zone = rng.normal(0.4, 0.02) * np.exp(
        -np.maximum(radius - 1, 0) * diameter / 2 / rng.normal(0.7, 0.05)
    )
    heat = MELTING * zone * (1 - molten) + (MELTING + LATENT) * molten  # the mean through the stack

    lifted = int(frames * rng.uniform(0.45, 0.6))
    times = rng.normal(0.08, 0.004) + np.arange(frames - lifted) / RATE  # since the current ended
    variances = 2 * diffusivity * times
    surface = _spread(y, variances) @ heat @ _spread(x, variances)
    through = 1 - 2 * np.exp(-diffusivity * (np.pi / SHEET) ** 2 * times)  # the slowest mode
    surface *= (through * np.exp(-times / 6) * rng.normal(0.8, 0.02))[
        :, None, None
    ]  # electrodes cool
    emissivity = rng.normal(1, 0.04) * (1 + 0.02 * rng.standard_normal(SHAPE))
    video = np.full((frames, *SHAPE), 8.0)
    # A band-limited camera's signal grows faster than the temperature.
    video[lifted:] = 22 + emissivity * 60 * (surface / 600) ** 1.6
    for step, hidden in enumerate((0.75, 0.4)):  # the electrode rises out of the view
        video[lifted + step, : int(hidden * SHAPE[0])] = 8
    video += rng.standard_normal(video.shape, np.float32) * 0.2
    return Weld(video.astype(np.float32), thickness, d_min, d_max, lifted + 2)


def write_example(folder: Path, count: int, seed: int = 0) -> None:
    """A training set as `crawler train thermal` takes it."""
    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True)
    with (folder / "welds.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["video", "thickness_mm", "d_min_mm", "d_max_mm", "sheet_mm", "source"])
        for number in range(1, count + 1):
            made, name = weld(rng), f"generated-{number:02}.npy"
            np.save(folder / name, made.frames.astype(np.float16))
            table.writerow([name, *(round(size, 2) for size in made[1:4]), SHEET, "generated"])
