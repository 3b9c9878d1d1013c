"""Generates thermal videos of spot welds by a heat-conduction model. None is real data.

Two steel sheets are insulated but for slow surface losses. The nugget is an ellipsoid of molten
metal in a hot zone, and the camera sees the top surface once the electrodes are out of the way.
"""

from __future__ import annotations

import csv
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from weldcrawler.core.arrays import FloatArray

FRAME_SHAPE = 61, 81  # rows and columns
FRAME_RATE = 100  # Hz
PIXEL_SIZE = 0.3  # mm
SHEET_THICKNESS = 0.92  # mm
DIFFUSIVITY = 7.0  # mm²/s
MELTING_RISE = 1500  # K over the room's temperature
LATENT_RISE = 400  # K: the latent heat, as a further rise
DIAMETERS = 1.9, 4.72  # mm, as in Dominguez Molina et al.'s 491 sectioned welds


class GeneratedWeld(NamedTuple):
    """A generated video and its nugget's true sizes, in mm."""

    frames: FloatArray
    thickness: float
    d_min: float
    d_max: float
    lift: int  # the first frame in which the weld is in full view


def _diffusion(axis: FloatArray, variances: FloatArray) -> FloatArray:
    """For each time, the heat equation's solution along one axis, as a matrix."""
    variances = variances[:, None, None]
    return (
        np.exp(-((axis[:, None] - axis) ** 2) / (2 * variances))
        * PIXEL_SIZE
        / np.sqrt(2 * np.pi * variances)
    )


def weld(rng: Generator, frames: int = 600, diffusivity: float = DIFFUSIVITY) -> GeneratedWeld:
    """Films a spot weld of random size as it cools."""
    diameter = rng.uniform(*DIAMETERS)
    oval = rng.uniform(0, 0.12)
    d_min = diameter * (1 - oval)
    d_max = diameter * (1 + oval)
    thickness = float(
        np.clip(0.35 + 0.22 * diameter + rng.normal(0, 0.12), 0.4, 1.8 * SHEET_THICKNESS)
    )
    y, x = ((np.arange(n) - n / 2 + rng.normal(0, 2)) * PIXEL_SIZE for n in FRAME_SHAPE)
    turned = (x + 1j * y[:, None]) * np.exp(1j * rng.uniform(0, np.pi))
    radius = np.hypot(2 * turned.real / d_max, 2 * turned.imag / d_min)
    molten = thickness / (2 * SHEET_THICKNESS) * np.sqrt(np.maximum(1 - radius**2, 0))
    zone = rng.normal(0.4, 0.02) * np.exp(
        -np.maximum(radius - 1, 0) * diameter / 2 / rng.normal(0.7, 0.05)
    )
    heat = (
        MELTING_RISE * zone * (1 - molten) + (MELTING_RISE + LATENT_RISE) * molten
    )  # the mean through the stack

    lifted = int(frames * rng.uniform(0.45, 0.6))
    times = (
        rng.normal(0.08, 0.004) + np.arange(frames - lifted) / FRAME_RATE
    )  # since the current ended
    variances = 2 * diffusivity * times
    surface = _diffusion(y, variances) @ heat @ _diffusion(x, variances)
    through = 1 - 2 * np.exp(
        -diffusivity * (np.pi / SHEET_THICKNESS) ** 2 * times
    )  # the slowest mode
    losses = through * np.exp(-times / 6) * rng.normal(0.8, 0.02)  # the last is to the electrodes
    surface *= losses[:, None, None]
    emissivity = rng.normal(1, 0.04) * (1 + 0.02 * rng.standard_normal(FRAME_SHAPE))
    video = np.full((frames, *FRAME_SHAPE), 8.0)
    # A band-limited camera's signal grows faster than the temperature.
    video[lifted:] = 22 + emissivity * 60 * (surface / 600) ** 1.6
    for step, hidden in enumerate((0.75, 0.4)):  # the electrode rises out of the view
        video[lifted + step, : int(hidden * FRAME_SHAPE[0])] = 8
    video += rng.standard_normal(video.shape, np.float32) * 0.2
    return GeneratedWeld(video.astype(np.float32), thickness, d_min, d_max, lifted + 2)


def write_example(folder: Path, count: int, seed: int = 0) -> None:
    """Writes a training set as `crawler train thermal` takes it."""
    rng = np.random.default_rng(seed)
    folder.mkdir(parents=True)
    with (folder / "welds.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["video", "thickness_mm", "d_min_mm", "d_max_mm", "sheet_mm", "source"])
        for number in range(1, count + 1):
            made = weld(rng)
            name = f"generated-{number:02}.npy"
            np.save(folder / name, made.frames.astype(np.float16))
            sizes = made.thickness, made.d_min, made.d_max
            table.writerow(
                [name, *(round(size, 2) for size in sizes), SHEET_THICKNESS, "generated"]
            )
