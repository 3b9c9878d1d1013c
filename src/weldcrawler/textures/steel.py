"""Generated steel: plate and bead textures, for the simulator and for training views.

Colours are BGR from 0 to 1, and every texture repeats without a joint.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator

from weldcrawler.core.arrays import FloatArray, IntArray

Surface = Literal["bare", "rusty", "painted"]
Shape = tuple[int, int]

TILE_ACROSS = 3  # bead widths across a bead's tile, heat tint included
TILE_ALONG = 12  # bead widths along it
PASS_OVERLAP = 0.35  # the share of a pass's width that the next one covers


def fractal_noise(
    shape: Shape, rng: Generator, smoothness: float, stretch: float = 1.0
) -> FloatArray:
    """Returns fractal noise of unit variance. `stretch` draws it out along the rows."""
    fy = np.fft.fftfreq(shape[0]).astype(np.float32)[:, None]
    fx = np.fft.rfftfreq(shape[1]).astype(np.float32) * stretch
    gain = (fx**2 + fy**2 + (2 / max(shape)) ** 2) ** (-smoothness / 2)
    gain[0, 0] = 0
    spectrum = rng.standard_normal((*gain.shape, 2), np.float32).view(np.complex64)[..., 0]
    field = np.fft.irfft2(spectrum * gain, shape).astype(np.float32)
    return field / field.std()


def blend(base: FloatArray, colour: FloatArray, opacity: FloatArray) -> FloatArray:
    """Returns `base` with `colour` painted over it. Each pixel's opacity is clipped to 0 to 1."""
    return base + (colour - base) * np.clip(opacity, 0, 1)[..., None].astype(np.float32)


def _metal_colour(rng: Generator, low: float, high: float) -> FloatArray:
    return (rng.uniform(low, high) * rng.uniform(0.94, 1.06, 3)).astype(np.float32)


def _rust_colour(rng: Generator) -> FloatArray:
    mix = [rng.uniform(0.15, 0.5), rng.uniform(0.45, 0.7), 1]
    return np.array(mix, np.float32) * rng.uniform(0.25, 0.75)


def add_rust(base: FloatArray, rng: Generator, cover: float) -> FloatArray:
    """Adds patches in two shades of rust. `cover` runs from -2 (specks) to 1 (nearly all)."""
    shape = base.shape[0], base.shape[1]
    grain = 1 + rng.uniform(0.05, 0.2) * fractal_noise(shape, rng, 0.6)[..., None]
    for _ in range(2):
        patches = fractal_noise(shape, rng, rng.uniform(1.1, 1.7), rng.choice([1, 1, 4]))
        base = blend(base, _rust_colour(rng) * grain, (patches + cover) * rng.uniform(0.6, 3))
    return base


def plate_texture(surface: Surface, shape: Shape, rng: Generator) -> FloatArray:
    """Returns a texture of bare, rusty or painted plate."""
    mottle = fractal_noise(shape, rng, 1.5)[..., None]
    if surface == "painted":
        paint = rng.uniform(0.15, 0.85, 3).astype(np.float32)
        paint += (paint.mean() - paint) * rng.uniform(0, 0.9)
        base = paint * (1 + 0.025 * mottle + 0.015 * fractal_noise(shape, rng, 0.5)[..., None])
        return np.clip(add_rust(base, rng, rng.uniform(-4, -2.3)), 0, 1)
    brushing = fractal_noise(shape, rng, 0.7, rng.uniform(1, 30))[..., None]
    base = _metal_colour(rng, 0.3, 0.65) * (
        1 + rng.uniform(0.04, 0.12) * mottle + rng.uniform(0.02, 0.08) * brushing
    )
    if surface == "rusty":
        base = add_rust(base, rng, rng.uniform(-0.6, 0.9))
    return np.clip(base, 0, 1)


class BeadTile(NamedTuple):
    """A stretch of bead running along the rows. Its toes bound the middle third."""

    colour: FloatArray
    opacity: FloatArray  # 1 on the bead, fading through the heat tint
    ripple: FloatArray  # -1 to 1


def _pass_at(across: FloatArray, passes: int) -> tuple[IntArray, FloatArray]:
    """Returns the pass at each place across a cap, and the place across that pass.

    Both kinds of place run from -1 to 1 between the toes.
    """
    number = np.clip((across + 1) / 2 * passes, 0, passes - 1).astype(int)
    return number, (across * passes + (passes - 1 - 2 * number)).astype(across.dtype)


def bead_texture(
    surface: Surface, wall_colour: FloatArray, rng: Generator, pixels: int = 48, passes: int = 1
) -> BeadTile:
    """Returns a cap that is `pixels` wide. A wider one can have finer ripples, as a weave does."""
    shape = TILE_ACROSS * pixels, TILE_ALONG * pixels
    across = np.linspace(-TILE_ACROSS, TILE_ACROSS, shape[0], dtype=np.float32)[:, None]
    along = np.arange(shape[1], dtype=np.float32) / shape[1]
    crescents = rng.integers(2 * TILE_ALONG, pixels * TILE_ALONG // 9)
    number, within = _pass_at(across, passes)
    phase = crescents * along + rng.uniform(0.1, 2.0) * within**2 + 0.37 * number
    ripple = np.sin(2 * np.pi * (phase + rng.uniform(0.1, 0.45) * fractal_noise(shape, rng, 2.2)))
    ripple *= np.clip(0.8 + 0.25 * fractal_noise(shape, rng, 1.8), 0.1, 1)
    edge = np.abs(across) + 0.025 * fractal_noise(shape, rng, 1.6)
    on_bead = np.clip((1 - edge) * 16 + 0.5, 0, 1)
    if surface == "painted":
        colour = np.broadcast_to(wall_colour, (*shape, 3)) * rng.uniform(0.94, 1.04)
        tint = wall_colour * 0.8
        ripple_contrast = rng.uniform(0.02, 0.07)
        tint_opacity = 0.15
    else:
        colour = _metal_colour(rng, 0.25, 0.8) * (
            1 + 0.1 * fractal_noise(shape, rng, 1.2)[..., None]
        )
        if surface == "rusty":
            colour = add_rust(colour, rng, rng.uniform(-1.5, 0.3))
        tint = _rust_colour(rng)[:: rng.choice([1, -1])] * 0.6  # straw or blue
        ripple_contrast = rng.uniform(0.06, 0.22)
        tint_opacity = rng.uniform(0.1, 0.7)
    toe_shadow = rng.uniform(0.1, 0.5) * np.exp(-(((edge - 1) / 0.12) ** 2))
    if passes > 1:  # each has a shade of its own, and a valley beside it
        wander = 0.05 / passes * fractal_noise(shape, rng, 2)
        number, within = _pass_at(across + wander, passes)
        shades = np.exp(rng.normal(0, 0.02 if surface == "painted" else 0.15, passes))
        colour = colour * shades[number, None].astype(np.float32)
        valley = np.exp(-(((np.abs(within) - 1) / 0.25) ** 2))
        toe_shadow = np.maximum(toe_shadow, rng.uniform(0.15, 0.55) * valley)
    colour = colour * ((1 + ripple_contrast * ripple) * (1 - toe_shadow))[..., None]
    heat_tint = tint_opacity * np.clip((rng.uniform(1.6, 2.8) - edge) / 1.2, 0, 1)
    colour = blend(np.broadcast_to(tint, colour.shape), colour, on_bead)
    return BeadTile(np.clip(colour, 0, 1), np.maximum(on_bead, heat_tint), ripple)


def cap_height(across: FloatArray, width: float, height: float, passes: int = 1) -> FloatArray:
    """Returns a cap's height at distances `across` from its middle; 0 beyond the toes.

    Each of its overlapping passes is an arc of a circle.
    """
    pass_width = width / (1 + (passes - 1) * (1 - PASS_OVERLAP))
    middles = np.linspace(-0.5, 0.5, passes) * (width - pass_width)
    offset = np.abs(across[..., None] - middles.astype(across.dtype)).min(-1)
    rise = min(height, pass_width / 2)
    radius = (pass_width**2 / 4 + rise**2) / (2 * rise)
    arc = np.sqrt(np.maximum(radius**2 - offset**2, 0)) - (radius - rise)
    return np.maximum(arc, 0) * (height / rise)
