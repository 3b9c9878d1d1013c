"""The metal of a sound weld: its path across the film, and its thickness above the plate.

Lengths are in the film's pixels. Thickness is in units of the cap's height.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from weldcrawler.training.xray.batch_random import BatchRandom

STRAIGHT = 2e4  # the largest radius at which fp32 still places a pixel


@dataclass(frozen=True)
class WeldPath:
    """An arc through (x, y). `along` and `across` are measured from there."""

    x: Tensor
    y: Tensor
    angle: Tensor
    radius: Tensor
    width: Tensor

    def coordinates(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """`along` and `across` of places on the film."""
        cos = self.angle.cos()
        sin = self.angle.sin()
        ahead = (x - self.x) * cos + (y - self.y) * sin
        inward = self.radius + (x - self.x) * sin - (y - self.y) * cos
        return self.radius * torch.atan2(ahead, inward), self.radius - torch.hypot(ahead, inward)

    def position(self, along: Tensor, across: Tensor) -> tuple[Tensor, Tensor]:
        """The inverse of `coordinates`."""
        cos = self.angle.cos()
        sin = self.angle.sin()
        ahead = (self.radius - across) * (along / self.radius).sin()
        aside = self.radius - (self.radius - across) * (along / self.radius).cos()
        return self.x + ahead * cos - aside * sin, self.y + ahead * sin + aside * cos


def pixel_grid(shape: tuple[int, int], device: torch.device) -> tuple[Tensor, Tensor]:
    """x and y of each pixel's middle."""
    y, x = (torch.arange(length, device=device) + 0.5 for length in shape)
    return x[None, None, :], y[None, :, None]


def random_path(rng: BatchRandom, shape: tuple[int, int], width: Tensor) -> WeldPath:
    """A random weld path for each film. Half run nearly along it, as a radiographer lays it."""
    square = rng.uniform(0, 4).floor() * (math.pi / 2 if shape[0] > shape[1] / 2 else math.pi)
    angle = torch.where(rng.bernoulli(0.5), square + rng.normal(0.04), rng.uniform(0, 6.28))
    bend = torch.where(rng.bernoulli(0.2), rng.log_uniform(2.5, 30), rng.uniform(30, 400))
    y, x = (length * rng.uniform(0.12, 0.88) for length in shape)
    return WeldPath(x, y, angle, (width * bend).clamp(max=STRAIGHT), width)


def _bead(rng: BatchRandom, along: Tensor, across: Tensor, roughness: Tensor) -> tuple[Tensor, ...]:
    """One pass: its height, and the place across it, from -1 to 1. In half widths of the pass."""
    scallop = rng.log_uniform(0.15, 0.8)
    toe = rng.smooth_noise(along / 3, across.sign() * 9) + 0.6 * rng.smooth_noise(
        along / scallop, across.sign() * 9
    )
    place = across / (1 + roughness * toe * across.abs().clamp(max=1)).clamp(min=0.4)
    dome = (1 - place.abs() ** rng.uniform(1.7, 5)).clamp(min=0) ** rng.uniform(0.6, 1.7)
    swell = rng.smooth_noise(along / rng.log_uniform(0.7, 5), place / 3)
    return dome * (swell * roughness * rng.uniform(1, 5)).exp(), place


def _ripples(rng: BatchRandom, along: Tensor, place: Tensor) -> Tensor:
    """The frozen edges of the weld pool: arcs or chevrons, smooth or creased."""
    apex = (place - rng.normal(0.15)).square() + 0.01
    phase = along + rng.uniform(0.1, 1.3) * apex ** rng.uniform(0.55, 1.1)
    phase = phase + rng.uniform(0, 0.08) * rng.smooth_noise(along * 2, place * 2)
    pitch = rng.log_uniform(0.08, 0.5)
    reach = rng.log_uniform(0.4, 3)
    coarse = rng.smooth_noise(phase / pitch, place / reach)
    creased = 1.5 * (coarse.square() + rng.log_uniform(0.01, 0.3)).sqrt() - 1.2
    coarse = torch.where(rng.bernoulli(0.4), creased * (1 - 2 * rng.bernoulli(0.3).float()), coarse)
    return coarse + rng.uniform(0, 0.4) * rng.smooth_noise(3 * phase / pitch, place / reach)


@dataclass(frozen=True)
class Metal:
    thickness: Tensor
    inside: Tensor  # 1 between the toes
    texture: Tensor  # the height of the ripples, which a flaw must stand out from
    ends: Tensor  # whether the weld stops short


def sound_weld(rng: BatchRandom, along: Tensor, across: Tensor, width: Tensor) -> Metal:
    """A cap with ripples, and perhaps a root, a pass on the far side, or several side by side."""
    along = 2 * along / width
    across = 2 * across / width
    manual = rng.bernoulli(0.6)
    roughness = torch.where(manual, rng.uniform(0.02, 0.08), rng.uniform(0.004, 0.03))
    cap, place = _bead(rng, along, across, roughness)
    inside = (place.abs() < 1).float()
    outline = (3 * cap).clamp(max=1)

    saddle = rng.bernoulli(0.3) * rng.uniform(0, 0.55)
    cap = cap * (1 - saddle * (-(((place - rng.normal(0.1)) / rng.uniform(0.3, 0.6)) ** 2)).exp())
    passes = (place + 0.06 * rng.smooth_noise(along)) * rng.uniform(1.5, 4.5) + rng.uniform(0, 3)
    valleys = (passes.sin().square() + 0.04).sqrt() - 1
    cap = cap * (1 + rng.bernoulli(0.2) * rng.uniform(0.05, 0.35) * valleys)

    texture = torch.where(manual, rng.log_uniform(0.02, 0.2), rng.log_uniform(0.003, 0.03))
    lump = rng.log_uniform(0.12, 0.5)
    lumps = rng.smooth_noise(along / lump, place / lump)
    lumps = torch.where(rng.bernoulli(0.4), 1.5 * (lumps.square() + 0.05).sqrt() - 1.2, lumps)
    surface = _ripples(rng, along, place) + rng.uniform(0, 0.9) * lumps
    streaks = rng.smooth_noise(along / rng.uniform(2, 8), place / rng.log_uniform(0.12, 0.4))
    surface = texture * surface + rng.log_uniform(0.003, 0.05) * streaks
    thickness = cap + outline * surface

    span = rng.uniform(0.15, 0.5)
    offset = rng.normal(0.1) + roughness * rng.smooth_noise(along / 3)
    root, _ = _bead(rng, along / span, (across - offset) / span, 2.2 * roughness)
    height = torch.where(rng.bernoulli(0.15), -rng.uniform(0, 0.3), rng.log_uniform(0.15, 2.2))
    thickness = thickness + rng.bernoulli(0.5) * height * root.clamp(max=2.5)

    span = rng.uniform(0.6, 1)
    offset = rng.uniform(-1, 1)
    back, _ = _bead(rng, along, (across - offset * (1.05 - span)) / span, roughness)
    thickness = thickness + rng.bernoulli(0.4) * rng.uniform(0.3, 1.6) * back

    end = torch.where(rng.bernoulli(0.04), rng.uniform(1, 6), math.inf)
    welded = (2 * (end - along - 0.6 * across.square().clamp(max=2))).clamp(0, 1)
    return Metal(thickness * welded, inside * (welded > 0.2), texture, end.isfinite())


def plate(rng: BatchRandom, along: Tensor, across: Tensor, width: Tensor) -> Tensor:
    """What the rays cross beside the weld: a curved wall, a step, scale and a collimator."""
    along = along / width
    across = across / width
    slope = along * rng.normal(0.06) + across * rng.normal(0.12)
    bowl = ((along - rng.normal(2)) / rng.uniform(3, 9)).square()
    bowl = bowl + ((across - rng.normal(0.7)) / rng.log_uniform(1.3, 8)).square()
    height = rng.bernoulli(0.55) * rng.log_uniform(0.3, 7)
    wall = height * (bowl ** rng.uniform(1, 3) * rng.uniform(0.3, 1)).tanh()
    step = rng.bernoulli(0.2) * rng.normal(0.3) * (across * rng.uniform(3, 10)).tanh()
    bore = (across.abs() - rng.uniform(0.7, 2.5)) * rng.log_uniform(3, 30)
    side = (across * rng.sign() > 0) | rng.bernoulli(0.3)
    bore = rng.bernoulli(0.2) * rng.normal(0.4) * bore.sigmoid() * side
    size = rng.log_uniform(0.05, 1)
    scale = (
        rng.log_uniform(0.003, 0.08) * size.sqrt() * rng.smooth_noise(along / size, across / size)
    )
    return slope.clamp(-2, 2) + wall + step + bore + scale
