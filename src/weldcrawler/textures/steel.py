"""Generated steel: plate and bead textures, for the simulator and for training views.

Colours are BGR from 0 to 1, and every texture repeats without a joint.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator

from weldcrawler.core.arrays import Floats

Surface = Literal["bare", "rusty", "painted"]
Shape = tuple[int, int]

# A bead's tile is this many bead widths across (heat tint included) and along.
TILE_ACROSS, TILE_ALONG = 3, 12


def cloud(shape: Shape, rng: Generator, smoothness: float, stretch: float = 1.0) -> Floats:
    """Fractal noise of unit variance; `stretch` draws it out along the rows."""
    fy = np.fft.fftfreq(shape[0]).astype(np.float32)[:, None]
    fx = np.fft.rfftfreq(shape[1]).astype(np.float32) * stretch
    gain = (fx**2 + fy**2 + (2 / max(shape)) ** 2) ** (-smoothness / 2)
    gain[0, 0] = 0
    spectrum = rng.standard_normal((*gain.shape, 2), np.float32).view(np.complex64)[..., 0]
    field = np.fft.irfft2(spectrum * gain, shape).astype(np.float32)
    return field / field.std()


def blend(base: Floats, colour: Floats, share: Floats) -> Floats:
    return base + (colour - base) * np.clip(share, 0, 1)[..., None].astype(np.float32)


def _metal(rng: Generator, low: float, high: float) -> Floats:
    return (rng.uniform(low, high) * rng.uniform(0.94, 1.06, 3)).astype(np.float32)


def _rust(rng: Generator) -> Floats:
    mix = [rng.uniform(0.15, 0.5), rng.uniform(0.45, 0.7), 1]
    return np.array(mix, np.float32) * rng.uniform(0.25, 0.75)


def _corrode(base: Floats, rng: Generator, cover: float) -> Floats:
    """Two shades of rust in patches; `cover` runs from -2 (specks) to 1 (nearly all)."""
    shape = base.shape[0], base.shape[1]
    grain = 1 + rng.uniform(0.05, 0.2) * cloud(shape, rng, 0.6)[..., None]
    for _ in range(2):
        patches = cloud(shape, rng, rng.uniform(1.1, 1.7), rng.choice([1, 1, 4]))
        base = blend(base, _rust(rng) * grain, (patches + cover) * rng.uniform(0.6, 3))
    return base


def plate(surface: Surface, shape: Shape, rng: Generator) -> Floats:
    mottle = cloud(shape, rng, 1.5)[..., None]
    if surface == "painted":
        paint = rng.uniform(0.15, 0.85, 3).astype(np.float32)
        paint += (paint.mean() - paint) * rng.uniform(0, 0.9)
        base = paint * (1 + 0.025 * mottle + 0.015 * cloud(shape, rng, 0.5)[..., None])
        return np.clip(_corrode(base, rng, rng.uniform(-4, -2.3)), 0, 1)
    brushing = cloud(shape, rng, 0.7, rng.uniform(1, 30))[..., None]
    base = _metal(rng, 0.3, 0.65) * (
        1 + rng.uniform(0.04, 0.12) * mottle + rng.uniform(0.02, 0.08) * brushing
    )
    if surface == "rusty":
        base = _corrode(base, rng, rng.uniform(-0.6, 0.9))
    return np.clip(base, 0, 1)


class BeadTile(NamedTuple):
    """A stretch of bead running along the rows. Its toes bound the middle third."""

    colour: Floats
    opacity: Floats  # 1 on the bead, fading through the heat tint
    ripple: Floats  # -1 to 1


def bead(surface: Surface, wall_colour: Floats, rng: Generator, pixels: int = 48) -> BeadTile:
    """A bead `pixels` wide. One with more pixels can have finer ripples, as a wide weave does."""
    shape = TILE_ACROSS * pixels, TILE_ALONG * pixels
    across = np.linspace(-TILE_ACROSS, TILE_ACROSS, shape[0], dtype=np.float32)[:, None]
    along = np.arange(shape[1], dtype=np.float32) / shape[1]
    crescents = rng.integers(2 * TILE_ALONG, pixels * TILE_ALONG // 9)
    phase = crescents * along + rng.uniform(0.1, 2.0) * across**2
    ripple = np.sin(2 * np.pi * (phase + rng.uniform(0.1, 0.45) * cloud(shape, rng, 2.2)))
    ripple *= np.clip(0.8 + 0.25 * cloud(shape, rng, 1.8), 0.1, 1)
    edge = np.abs(across) + 0.025 * cloud(shape, rng, 1.6)
    on_bead = np.clip((1 - edge) * 16 + 0.5, 0, 1)
    if surface == "painted":
        colour = np.broadcast_to(wall_colour, (*shape, 3)) * rng.uniform(0.94, 1.04)
        tint, depth, stain = wall_colour * 0.8, rng.uniform(0.02, 0.07), 0.15
    else:
        colour = _metal(rng, 0.25, 0.8) * (1 + 0.1 * cloud(shape, rng, 1.2)[..., None])
        if surface == "rusty":
            colour = _corrode(colour, rng, rng.uniform(-1.5, 0.3))
        tint = _rust(rng)[:: rng.choice([1, -1])] * 0.6  # straw or blue
        depth, stain = rng.uniform(0.06, 0.22), rng.uniform(0.1, 0.7)
    toes = rng.uniform(0.1, 0.5) * np.exp(-(((edge - 1) / 0.12) ** 2))
    colour = colour * ((1 + depth * ripple) * (1 - toes))[..., None]
    halo = stain * np.clip((rng.uniform(1.6, 2.8) - edge) / 1.2, 0, 1)
    colour = blend(np.broadcast_to(tint, colour.shape), colour, on_bead)
    return BeadTile(np.clip(colour, 0, 1), np.maximum(on_bead, halo), ripple)


def cap(across: Floats, width: float, height: float) -> Floats:
    """Height of a circular cap at distances `across` from its middle; 0 beyond the toes."""
    radius = (width**2 / 4 + height**2) / (2 * height)
    return np.maximum(np.sqrt(np.maximum(radius**2 - across**2, 0)) - (radius - height), 0)
