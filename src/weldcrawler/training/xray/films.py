"""Radiographs from physics: metal, flaws and markers, then unsharpness, grain and a film's curve.

Thick metal is bright, as on film.
"""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from weldcrawler.training.xray import markers, welds
from weldcrawler.training.xray.batch_random import BatchRandom
from weldcrawler.training.xray.flaw_map import FlawMap
from weldcrawler.training.xray.flaws import RandomFlaws

BLUR_REACH = 4
# A weld's width in pixels, and the height of its cap over the noise: each as it is searched for
# flaws, and in an overview of the whole film
CLOSE_WIDTHS = 36, 270
OVERVIEW_WIDTHS = 7, 120
CLOSE_CONTRAST = 4, 90
OVERVIEW_CONTRAST = 6, 300


@dataclass(frozen=True)
class Films:
    pixels: Tensor  # films x rows x columns
    weld: Tensor  # the same, 1 on a weld
    shown: Tensor  # the same, 0 past the film's edge and under a caption
    flaws: FlawMap


def blurred(images: Tensor, deviation_x: Tensor, deviation_y: Tensor) -> Tensor:
    """Blurs each image by a Gaussian with deviations of its own."""
    offsets = torch.arange(-BLUR_REACH, BLUR_REACH + 1, device=images.device)
    result = functional.pad(images[None], (BLUR_REACH,) * 4, "replicate")
    for deviation, axis in ((deviation_x, 2), (deviation_y, 3)):
        kernel = (-0.5 * (offsets / deviation).square()).softmax(2).unsqueeze(axis)
        result = functional.conv2d(result, kernel, groups=len(images))
    return result[0]


def grain(rng: BatchRandom, like: Tensor, size: Tensor) -> Tensor:
    """Noise with a deviation of 1, in clumps of about `size` pixels."""
    stretch = rng.log_uniform(0.8, 1.25)
    noise = blurred(torch.randn_like(like), size * stretch, size / stretch)
    return noise / noise.std((1, 2), keepdim=True)


def _detector_faults(rng: BatchRandom, x: Tensor, y: Tensor) -> Tensor:
    """Mottle, a scanner's streaks, and dust or dead pixels, in units of the noise."""
    size = rng.log_uniform(2, 12)
    mottle = rng.uniform(0, 0.5) / size.sqrt() * rng.smooth_noise(x / size, y / size)
    lines = torch.where(rng.bernoulli(0.5), x, y)
    streaks = rng.bernoulli(0.4) * rng.uniform(0, 0.25) * rng.smooth_noise(lines / size * 2)
    band = rng.bernoulli(0.2) * rng.normal(1) * (lines > rng.uniform(0, x.shape[2]))
    dusty = torch.rand_like(mottle) < rng.bernoulli(0.5) * rng.log_uniform(1e-5, 4e-4)
    dust = blurred(dusty * torch.randn_like(mottle), *[rng.uniform(0.3, 0.65)] * 2)
    return mottle + streaks + band + dust * rng.uniform(6, 25)


def _expose(rng: BatchRandom, thickness: Tensor, weld: Tensor, noise: Tensor) -> Tensor:
    """Turns thickness into grey levels: an S-curve over scatter, burnt-out areas, and rounding."""
    latitude = rng.log_uniform(0.5, 6)
    usual = (thickness * weld).sum((1, 2), keepdim=True) / (weld.sum((1, 2), keepdim=True) + 1)
    middle = usual + rng.uniform(-1, 1)
    burnt = torch.where(rng.bernoulli(0.2), rng.uniform(-0.3, 0.2).minimum(usual - 0.6), -100)
    thickness = thickness.maximum(burnt)
    shade = 4 * latitude * ((thickness - middle) / latitude).sigmoid() + 0.05 * thickness
    step = noise * rng.log_uniform(0.05, 0.7)
    return (shade / step).round() * step


def generate(rng: BatchRandom, shape: tuple[int, int], overview: bool = False) -> Films:
    """A batch of films. In an `overview` the weld is small, and there may be none, or two."""
    x, y = welds.pixel_grid(shape, rng.device)
    width = rng.log_uniform(*(OVERVIEW_WIDTHS if overview else CLOSE_WIDTHS))
    width = width.clamp(max=0.9 * min(shape)).sort(0).values
    path = welds.random_path(rng, shape, width)
    along, across = path.coordinates(x, y)
    metal = welds.sound_weld(rng, along, across, width)
    welded = rng.bernoulli(0.85 if overview else 0.97)
    thickness = metal.thickness * welded
    weld = metal.inside * welded

    # The next film's weld is about as wide, so it can be this film's second.
    joined = rng.bernoulli(0.12 if overview else 0.03) & welded
    second = thickness.roll(1, 0) * joined
    thickness = torch.where(second > 0, thickness.maximum(second), thickness)
    weld = weld.maximum(weld.roll(1, 0) * joined)

    noise = 1 / rng.log_uniform(*(OVERVIEW_CONTRAST if overview else CLOSE_CONTRAST))
    clumps = rng.uniform(0.25, 0.8)
    unsharpness = rng.uniform(0.3, 0.7) if overview else rng.log_uniform(0.35, 1.2)
    clutter = torch.hypot(noise * (0.6 + clumps), 0.2 * metal.texture) * (0.7 + 0.5 * unsharpness)
    flawed = welded & ~metal.ends & rng.bernoulli(0.3 if overview else 0.9)
    flaws = RandomFlaws(rng, shape, path, clutter, flawed)
    thickness = thickness + flaws.thickness + welds.plate(rng, along, across, width)

    for _ in range(4 if overview else 2):
        thickness = thickness + markers.lead_letters(rng, along, across, width)
    for marker, strongest in ((markers.wires, 30), (markers.scratch, 12)):
        strength = noise * rng.log_uniform(2, strongest)
        thickness = thickness + marker(rng, along, across, width) * strength
    thickness = blurred(thickness, unsharpness, unsharpness)

    patchy = rng.uniform(0, 0.2) * rng.smooth_noise(x / 90, y / 90)
    level = noise * (patchy + rng.normal(0.15) * thickness.clamp(-1, 2)).exp()
    thickness = thickness + level * (grain(rng, thickness, clumps) + _detector_faults(rng, x, y))
    pixels = _expose(rng, thickness, weld, noise)

    middle = pixels.mean((1, 2), keepdim=True)
    edge = markers.beyond_edge(rng, x, y)
    outside = middle + rng.sign() * rng.log_uniform(0.7, 5)
    pixels = pixels.lerp(outside + noise * rng.uniform(0, 0.5) * torch.randn_like(pixels), edge)
    place = x - rng.uniform(0, shape[1]), y - rng.uniform(0, shape[0])
    caption = markers.text(rng, *place, rng.log_uniform(6, 30)) * rng.bernoulli(0.15)
    pixels = pixels.lerp(middle + rng.sign() * rng.uniform(2, 5), caption)
    return Films(pixels, weld * (edge < 0.5), (1 - edge) * (1 - caption), flaws)
