"""Generates inputs for each command, so that benchmarks and tests need no data set."""

from __future__ import annotations

import math
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from walls import photo
from weldcrawler.core import media
from weldcrawler.core.arrays import FloatArray, ImageGrey
from weldcrawler.datasets.depth.generated import Weld, clean_scan, surface
from weldcrawler.datasets.thermal import generated

DISTINCT_INPUTS = 10  # inputs of each kind; the others are links to these
PORES = (200, 190), (420, 215), (530, 200)


def film(
    pores: Iterable[tuple[int, int]] = PORES,
    size: tuple[int, int] = (400, 700),
    seed: int = 0,
    radius: float = 4.0,
) -> ImageGrey:
    """A radiograph as radioscopy shows it: a dark weld across a grainy plate, with bright pores."""
    height = size[0]
    weld = 45 / (1 + np.exp(np.minimum((np.abs(np.arange(height) - height / 2) - 65) / 6, 50)))
    grain = np.random.default_rng(seed).standard_normal(size, np.float32)
    image = 160 - weld[:, None].astype("f4") + 5 * cv2.GaussianBlur(grain, (0, 0), 0.8)
    y, x = np.mgrid[-30:30, -30:30] + 0.5
    for across, down in pores:
        image[down - 30 : down + 30, across - 30 : across + 30] += 22 * np.exp(
            -((x**2 + y**2) / radius**2)
        )
    return image.round().astype(np.uint8)


def depth_image(
    weld: Weld, rng: Generator, shape: tuple[int, int], pixel: float, slant: float = 0.2
) -> FloatArray:
    """A butt weld's depth image, in mm from a sensor 100 mm away, with 0.05 mm of noise."""
    y, x = (axis - axis.mean() for axis in np.ogrid[: shape[0], : shape[1]])
    across = (x * math.cos(slant) + y * math.sin(slant)) * pixel
    line = np.linspace(across.min() - 5, across.max() + 5, 20_000)
    profile = surface(weld, line, 0 * line, rng)[0]
    heights = np.interp(across, profile[:, 0], profile[:, 2]) + rng.normal(0, 0.05, shape)
    return (100 - heights + 0.05 * pixel * x).astype(np.float32)


def _write(kind: str, stem: Path, seed: int, scale: int) -> Path:
    """Writes one input of this kind, at `scale` times the usual size."""
    rng = np.random.default_rng(seed)
    file = stem.with_suffix({"depth": ".npy", "thermal": ".npy", "xray": ".png"}.get(kind, ".jpg"))
    if kind == "depth":
        points = clean_scan(Weld(), rng, spacing=0.2, length=60 * scale).points
        np.save(file, points.astype(np.float32))
    elif kind == "thermal":
        np.save(file, generated.weld(rng, 600 * scale).frames)
    elif kind == "xray":
        media.write_image(file, film(size=(800, 1200 * scale), seed=seed))
    else:
        image = cv2.resize(photo(seed, 18 * seed)[0], None, fx=scale**0.5, fy=scale**0.5)
        media.write_image(file, image)
    return file


def write_inputs(kind: str, folder: Path, count: int) -> None:
    """Fills the folder `1` with `count` inputs, and `10` with ten times as many.

    `one1` gets one input of the usual size, and `one10` one that is ten times as large.
    """
    for name in ("originals", "1", "10", "one1", "one10"):
        (folder / name).mkdir(parents=True)
    files = [_write(kind, folder / f"originals/{seed}", seed, 1) for seed in range(DISTINCT_INPUTS)]
    for scale in (1, 10):
        _write(kind, folder / f"one{scale}/0", 0, scale)
        if kind == "video":
            images = [media.read_image(file) for file in files]
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            video = cv2.VideoWriter(f"{folder}/{scale}/clip.mp4", codec, 15, (640, 480))
            for number in range(count * scale):
                video.write(np.roll(images[number // 15 % DISTINCT_INPUTS], number % 15, 1))
            video.release()
            continue
        for number in range(count * scale):
            file = files[number % DISTINCT_INPUTS]
            (folder / f"{scale}/{number:05}{file.suffix}").hardlink_to(file)
