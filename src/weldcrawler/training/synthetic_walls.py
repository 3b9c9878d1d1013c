"""Generates training images of steel walls: lit beads, and things that only look like beads."""

from __future__ import annotations

from enum import Enum, auto
from typing import get_args

import cv2
import numpy as np
from numpy.random import Generator

from weldcrawler.core.arrays import FloatArray, ImageBGRA, Mask
from weldcrawler.textures import steel
from weldcrawler.textures.steel import Shape

WELD_FREE_SHARE = 0.3
MULTI_PASS_SHARE = 0.4  # of the wide beads


class Distractor(Enum):
    """Something long on a wall that is no weld."""

    SCRATCH = auto()
    CHALK = auto()
    STREAK = auto()
    CABLE = auto()
    SHADOW = auto()
    EDGE = auto()
    TAPE = auto()


def _as_bgra(colour: FloatArray, alpha: FloatArray) -> ImageBGRA:
    return (np.clip(np.dstack([colour, alpha]), 0, 1) * 255).astype(np.uint8)


def _curve(shape: Shape, rng: Generator, spread: float) -> tuple[FloatArray, FloatArray]:
    """Each pixel's distance along and across a random curve."""
    y, x = np.indices(shape, np.float32)
    x -= shape[1] * rng.uniform(0.5 - spread, 0.5 + spread)
    y -= shape[0] * rng.uniform(0.5 - spread, 0.5 + spread)
    angle = rng.uniform(0, 2 * np.pi)
    cos = float(np.cos(angle))
    sin = float(np.sin(angle))
    along = x * cos + y * sin
    across = y * cos - x * sin
    bend = rng.normal(0, 0.4) * int(rng.integers(2)) / shape[1]
    return along, (across - bend * along**2) / np.sqrt(1 + (2 * bend * along) ** 2)


def _stroke(
    shape: Shape, rng: Generator, width: float, length: float
) -> tuple[FloatArray, FloatArray]:
    """A curved band's coverage, and the position across it from -1 to 1."""
    along, across = _curve(shape, rng, 0.4)
    cover = np.clip(width / 2 - np.abs(across) + 0.5, 0, 1) * (np.abs(along) < length / 2)
    return cover, np.clip(across / (width / 2), -1, 1)


def _distractor(shape: Shape, rng: Generator) -> tuple[FloatArray, FloatArray]:
    """The colour and opacity of one random `Distractor`."""
    side = shape[1]
    kind = list(Distractor)[rng.integers(len(Distractor))]
    colour: FloatArray = rng.uniform(0, 1, 3).astype(np.float32)
    pale = 0.75 + 0.25 * colour
    length = side * rng.uniform(0.3, 3)
    if kind is Distractor.SCRATCH:
        cover, _ = _stroke(shape, rng, side * rng.uniform(0.002, 0.018), length)
        return pale * int(rng.random() < 0.75), cover * rng.uniform(0.4, 1)
    if kind is Distractor.CHALK:
        cover, _ = _stroke(shape, rng, side * rng.uniform(0.008, 0.04), length)
        chalk = pale if rng.random() < 0.6 else colour
        return chalk, cover * (0.7 + 0.3 * steel.fractal_noise(shape, rng, 0.6))
    if kind is Distractor.STREAK:
        cover, across = _stroke(shape, rng, side * rng.uniform(0.03, 0.2), length)
        rust = np.array([0.1, 0.25, 0.5], np.float32) * rng.uniform(0.2, 1.4)
        return rust, cover * (1 - across**2 + 0.3 * steel.fractal_noise(shape, rng, 1.1)) * (
            1 - across**4
        )
    if kind is Distractor.CABLE:
        cover, across = _stroke(shape, rng, side * rng.uniform(0.015, 0.08), 4 * side)
        shine = rng.uniform(0, 0.6) * np.exp(-(((across - rng.uniform(-0.5, 0.5)) / 0.2) ** 2))
        body = colour * rng.choice([0.1, 1]) * np.sqrt(1.05 - across**2)[..., None]
        return (body + shine[..., None]).astype(np.float32), cover
    if kind is Distractor.TAPE:
        return colour, _stroke(shape, rng, side * rng.uniform(0.03, 0.15), length)[0]
    if kind is Distractor.SHADOW:
        cover, _ = _stroke(shape, rng, side * rng.uniform(0.02, 0.6), length)
        return colour * 0, cv2.blur(cover, (int(rng.integers(1, 15)),) * 2) * rng.uniform(0.3, 0.8)
    _, across = _curve(shape, rng, 0.4)
    lip = np.exp(-((across / (side * rng.uniform(0.002, 0.01))) ** 2))
    return pale * int(rng.integers(2)), np.maximum(lip * 0.9, (across > 0) * rng.uniform(0, 0.4))


def generate_clutter(shape: Shape, seed: int) -> ImageBGRA:
    """A BGRA layer of scratches, chalk, rust streaks, cables, tape, shadows and plate edges."""
    rng = np.random.default_rng(seed)
    colour: FloatArray = np.zeros((*shape, 3), np.float32)
    alpha: FloatArray = np.zeros(shape, np.float32)
    for _ in range(rng.integers(1, 5)):
        paint, cover = _distractor(shape, rng)
        cover = np.clip(cover, 0, 1)
        alpha = alpha + cover * (1 - alpha)
        colour = steel.blend(colour, paint, cover / np.maximum(alpha, 1e-3))
    return _as_bgra(colour, alpha)


def _shade(colour: FloatArray, relief: FloatArray, rng: Generator) -> FloatArray:
    """Lights a surface with this colour and height map: ambient, diffuse and specular."""
    slope_y, slope_x = np.gradient(relief)
    length = np.sqrt(1 + slope_x**2 + slope_y**2)

    def facing(tilt: float) -> FloatArray:
        x, y = rng.normal(0, tilt, 2).tolist()
        return np.maximum((1 - x * slope_x - y * slope_y) / length / (1 + x * x + y * y) ** 0.5, 0)

    ambient = rng.uniform(0.15, 0.7)
    pool = np.exp(rng.uniform(0, 0.25) * steel.fractal_noise(relief.shape, rng, 3.5))
    diffuse = (ambient + (1 - ambient) * 1.2 * facing(0.6)) * pool
    glint = rng.uniform(0, 0.7) ** 2 * facing(0.3) ** rng.uniform(10, 80) * pool
    return colour * diffuse[..., None] + glint[..., None]


def _laid_length(along: FloatArray, across: FloatArray, width: float, rng: Generator) -> Mask:
    """Where a bead is laid: all the way, up to an end, or either side of a gap."""
    cut = along + rng.choice([0, 1]) * across**2 / width - rng.normal(0, 0.15 * along.shape[1])
    gap = rng.choice([0, width * rng.uniform(1, 6), np.inf], p=[0.55, 0.2, 0.25])
    return (cut < 0) | (cut >= gap)


def _dead_leaves(shape: Shape, rng: Generator) -> FloatArray:
    """Overlapping ellipses at every scale, which have a photo's statistics; or else noise."""
    if rng.random() < 0.1:
        return cv2.resize(rng.random((*rng.integers(40, 400, 2), 3), np.float32), shape[::-1])
    canvas = np.full((*shape, 3), rng.random(), np.float32)
    palette = np.concatenate([steel.plate_texture("rusty", (8, 8), rng)[0], rng.random((3, 3))])
    for size in np.sort(2 / rng.uniform(0.0001, 1, rng.integers(200, 3000)) ** 0.6)[::-1]:
        centre = rng.integers(shape[::-1]).tolist()
        axes = int(size * rng.uniform(1, 4)), int(size)
        colour = palette[rng.integers(len(palette))] * rng.uniform(0.4, 1.6)
        cv2.ellipse(canvas, centre, axes, rng.uniform(0, 180), 0, 360, colour.tolist(), -1)
    return canvas * (1 + 0.1 * steel.fractal_noise(shape, rng, 0.8)[..., None])


def generate_view(shape: Shape, seed: int, rusty_weld: bool = False) -> ImageBGRA:
    """A view of a wall as BGR, with the bead's mask as the fourth channel.

    With `rusty_weld` it has a bead on rusty steel, and otherwise it is any wall.
    """
    rng = np.random.default_rng(seed)
    beads = 0 if rng.random() < WELD_FREE_SHARE else int(rng.choice([1, 1, 1, 2]))
    surface = rng.choice(get_args(steel.Surface), p=[0.3, 0.4, 0.3] if beads else [0.1, 0.8, 0.1])
    if rusty_weld:
        beads = beads or 1
        surface = "rusty"
    dead_leaves = not beads and rng.random() < 0.3
    colour = _dead_leaves(shape, rng) if dead_leaves else steel.plate_texture(surface, shape, rng)
    wall_colour = colour.mean((0, 1))
    roughness = rng.uniform(0, 1.5 if beads else 3) ** 2 if surface == "rusty" else 0.05
    relief = roughness * 0.3 * steel.fractal_noise(shape, rng, rng.uniform(1.2, 1.8))
    if not beads and rng.random() < 0.5:  # scale flaking off
        relief += rng.uniform(1, 4) * (
            steel.fractal_noise(shape, rng, 1.8, rng.uniform(1, 4)) > 0.3
        )
    mask = np.zeros(shape, np.float32)
    for _ in range(beads):
        width = shape[1] * float(np.exp(rng.uniform(np.log(0.03), np.log(0.17))))
        width *= 2.6 if rng.random() < 0.15 else 1
        is_wide = width > 0.07 * shape[1]
        passes = int(rng.integers(2, 6)) if is_wide and rng.random() < MULTI_PASS_SHARE else 1
        along, across = _curve(shape, rng, 0.3)
        laid = _laid_length(along, across, width, rng)
        tile = steel.bead_texture(surface, wall_colour, rng, max(48, min(int(width), 128)), passes)
        scale = len(tile.ripple) / steel.TILE_ACROSS / width
        where = along * scale, across * scale + (len(tile.ripple) - 1) / 2
        layers = cv2.remap(
            np.dstack([tile.colour, tile.opacity]).astype(np.float32),
            *where,
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_WRAP,
        )
        ripple = cv2.remap(
            tile.ripple.astype(np.float32), *where, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP
        )
        cover = np.clip(width / 2 - np.abs(across) + 0.5, 0, 1) * laid
        tinted = laid & (np.abs(across) < 1.45 * width) & bool(rng.random() < 0.7)
        opacity = np.maximum(cover, layers[..., 3] * tinted * (1 - mask))
        colour = steel.blend(colour, layers[..., :3], opacity)
        height = steel.cap_height(
            across, width, width * rng.uniform(0.08, 0.35) / passes**0.7, passes
        )
        bumps = ripple * width * rng.uniform(0.003, 0.02)
        relief = np.maximum(relief, np.where(cover > 0, height + bumps * cover, -np.inf))
        mask = np.maximum(mask, cover)
    return _as_bgra(_shade(colour, relief.astype(np.float32), rng), mask)
