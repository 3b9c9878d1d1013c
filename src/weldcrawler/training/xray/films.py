"""Radiographs from physics: metal, flaws and markers, then unsharpness, grain and a film's curve.

Thick metal is bright, as on film.
"""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from weldcrawler.training.xray import markers, welds
from weldcrawler.training.xray.chance import Chance
from weldcrawler.training.xray.flaws import Flaws

BLUR_REACH = 4
# A weld's width in pixels, and the height of its cap over the noise: each as it is searched for
# flaws, and in an overview of the whole film
CLOSE_WIDTHS, OVERVIEW_WIDTHS = (36, 270), (7, 120)
CLOSE_CONTRAST, OVERVIEW_CONTRAST = (4, 90), (6, 300)


@dataclass(frozen=True)
class Films:
    pixels: Tensor  # films x rows x columns
    weld: Tensor  # the same, 1 on a weld
    shown: Tensor  # the same, 0 past the film's edge and under a caption
    flaws: Flaws


def blurred(images: Tensor, deviation_x: Tensor, deviation_y: Tensor) -> Tensor:
    """Each image by a Gaussian of its own."""
    offsets = torch.arange(-BLUR_REACH, BLUR_REACH + 1, device=images.device)
    result = functional.pad(images[None], (BLUR_REACH,) * 4, "replicate")
    for deviation, axis in ((deviation_x, 2), (deviation_y, 3)):
        kernel = (-0.5 * (offsets / deviation).square()).softmax(2).unsqueeze(axis)
        result = functional.conv2d(result, kernel, groups=len(images))
    return result[0]


def grain(chance: Chance, like: Tensor, size: Tensor) -> Tensor:
    """Noise with a deviation of 1, in clumps of about `size` pixels."""
    stretch = chance.log_uniform(0.8, 1.25)
    noise = blurred(torch.randn_like(like), size * stretch, size / stretch)
    return noise / noise.std((1, 2), keepdim=True)


def _detector_faults(chance: Chance, x: Tensor, y: Tensor) -> Tensor:
    """In units of the noise: mottle, a scanner's streaks, and dust or dead pixels."""
    size = chance.log_uniform(2, 12)
    mottle = chance.uniform(0, 0.5) / size.sqrt() * chance.field(x / size, y / size)
    lines = torch.where(chance.happens(0.5), x, y)
    streaks = chance.happens(0.4) * chance.uniform(0, 0.25) * chance.field(lines / size * 2)
    band = chance.happens(0.2) * chance.normal(1) * (lines > chance.uniform(0, x.shape[2]))
    dusty = torch.rand_like(mottle) < chance.happens(0.5) * chance.log_uniform(1e-5, 4e-4)
    dust = blurred(dusty * torch.randn_like(mottle), *[chance.uniform(0.3, 0.65)] * 2)
    return mottle + streaks + band + dust * chance.uniform(6, 25)


def _developed(chance: Chance, thickness: Tensor, weld: Tensor, noise: Tensor) -> Tensor:
    """Attenuation and the film's response as one S-curve, over scatter; burnt out; digitised."""
    latitude = chance.log_uniform(0.5, 6)
    usual = (thickness * weld).sum((1, 2), keepdim=True) / (weld.sum((1, 2), keepdim=True) + 1)
    middle = usual + chance.uniform(-1, 1)
    burnt = torch.where(chance.happens(0.2), chance.uniform(-0.3, 0.2).minimum(usual - 0.6), -100)
    thickness = thickness.maximum(burnt)
    shade = 4 * latitude * ((thickness - middle) / latitude).sigmoid() + 0.05 * thickness
    step = noise * chance.log_uniform(0.05, 0.7)
    return (shade / step).round() * step


def generate(chance: Chance, shape: tuple[int, int], overview: bool = False) -> Films:
    """A batch of films. In an `overview` the weld is small, and there may be none, or two."""
    x, y = welds.pixel_grid(shape, chance.device)
    width = chance.log_uniform(*(OVERVIEW_WIDTHS if overview else CLOSE_WIDTHS))
    width = width.clamp(max=0.9 * min(shape)).sort(0).values
    path = welds.random_path(chance, shape, width)
    along, across = path.coordinates(x, y)
    metal = welds.sound_weld(chance, along, across, width)
    welded = chance.happens(0.85 if overview else 0.97)
    thickness, weld = metal.thickness * welded, metal.inside * welded

    # The next film's weld is about as wide, so it can be this film's second.
    joined = chance.happens(0.12 if overview else 0.03) & welded
    second = thickness.roll(1, 0) * joined
    thickness = torch.where(second > 0, thickness.maximum(second), thickness)
    weld = weld.maximum(weld.roll(1, 0) * joined)

    noise = 1 / chance.log_uniform(*(OVERVIEW_CONTRAST if overview else CLOSE_CONTRAST))
    clumps = chance.uniform(0.25, 0.8)
    unsharpness = chance.uniform(0.3, 0.7) if overview else chance.log_uniform(0.35, 1.2)
    clutter = torch.hypot(noise * (0.6 + clumps), 0.2 * metal.texture) * (0.7 + 0.5 * unsharpness)
    flawed = welded & ~metal.ends & chance.happens(0.3 if overview else 0.9)
    flaws = Flaws(chance, shape, path, clutter, flawed)
    thickness = thickness + flaws.thickness + welds.plate(chance, along, across, width)

    for _ in range(4 if overview else 2):
        thickness = thickness + markers.lead_letters(chance, along, across, width)
    for marker, strongest in ((markers.wires, 30), (markers.scratch, 12)):
        strength = noise * chance.log_uniform(2, strongest)
        thickness = thickness + marker(chance, along, across, width) * strength
    thickness = blurred(thickness, unsharpness, unsharpness)

    patchy = chance.uniform(0, 0.2) * chance.field(x / 90, y / 90)
    level = noise * (patchy + chance.normal(0.15) * thickness.clamp(-1, 2)).exp()
    thickness = thickness + level * (
        grain(chance, thickness, clumps) + _detector_faults(chance, x, y)
    )
    pixels = _developed(chance, thickness, weld, noise)

    middle = pixels.mean((1, 2), keepdim=True)
    edge = markers.beyond_edge(chance, x, y)
    outside = middle + chance.sign() * chance.log_uniform(0.7, 5)
    pixels = pixels.lerp(outside + noise * chance.uniform(0, 0.5) * torch.randn_like(pixels), edge)
    place = x - chance.uniform(0, shape[1]), y - chance.uniform(0, shape[0])
    caption = markers.text(chance, *place, chance.log_uniform(6, 30)) * chance.happens(0.15)
    pixels = pixels.lerp(middle + chance.sign() * chance.uniform(2, 5), caption)
    return Films(pixels, weld * (edge < 0.5), (1 - edge) * (1 - caption), flaws)
