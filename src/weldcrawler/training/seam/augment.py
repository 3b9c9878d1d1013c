"""Draws and augments the seam model's training batches, on the training device.

A sample has four channels from 0 to 1: BGR and the bead's mask.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class SamplePool:
    """Four-channel byte images at twice the network's size, and how often to draw each."""

    samples: Tensor
    weights: Tensor
    clutter: Tensor  # BGRA layers at the network's size


def _uniform(like: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    return torch.empty(len(like), channels, 1, 1, device=like.device).uniform_(low, high)


def _bernoulli(like: Tensor, probability: float) -> Tensor:
    return _uniform(like, 0, 1) < probability


def _sign(like: Tensor) -> Tensor:
    return _bernoulli(like, 0.5) * 2.0 - 1


def _axes(like: Tensor) -> tuple[Tensor, Tensor]:
    """Pixel centres from -1 to 1, shaped to broadcast over a batch."""
    height, width = like.shape[2:]
    x = (torch.arange(width, device=like.device) + 0.5) * 2 / width - 1
    y = (torch.arange(height, device=like.device) + 0.5) * 2 / height - 1
    return x.view(1, 1, 1, -1), y.view(1, 1, -1, 1)


def _smooth_field(like: Tensor, cells: int) -> Tensor:
    coarse = torch.randn(len(like), 1, cells, cells, device=like.device)
    return functional.interpolate(coarse, like.shape[2:], mode="bicubic")


def _blur(x: Tensor, size: int) -> Tensor:
    rows = functional.avg_pool2d(x, (1, size), 1, (0, size // 2), count_include_pad=False)
    return functional.avg_pool2d(rows, (size, 1), 1, (size // 2, 0), count_include_pad=False)


def _with_colour(samples: Tensor, colour: Tensor) -> Tensor:
    return torch.cat([colour, samples[:, 3:]], 1)


def random_crop(samples: Tensor, turn: bool) -> Tensor:
    """A random crop and flip at half the size; with `turn`, any rotation and perspective too."""
    x, y = _axes(samples)
    aspect = samples.shape[2] / samples.shape[3]
    strong = _bernoulli(samples, 0.6 if turn else 0)
    angle = _uniform(samples, -1, 1) * torch.where(strong, math.pi, 0.15 * turn)
    span = torch.where(strong, _uniform(samples, -1.2, 0.4), _uniform(samples, -0.3, 0.1)).exp()
    stretch = _uniform(samples, -0.2, 0.2).exp()
    depth = 1 + strong * (x * _uniform(samples, -0.15, 0.15) + y * _uniform(samples, -0.2, 0.2))
    x = x * _sign(samples) * span * stretch / depth
    y = y * _sign(samples) * span / stretch * aspect / depth
    shift = torch.where(strong, 0.5, 0.2)
    u = x * angle.cos() - y * angle.sin() + shift * _uniform(samples, -1, 1)
    v = (x * angle.sin() + y * angle.cos()) / aspect + shift * _uniform(samples, -1, 1)
    grid = torch.stack([u[:, 0], v[:, 0]], -1)
    framed = functional.grid_sample(samples, grid, padding_mode="reflection", align_corners=False)
    halved = functional.interpolate(framed, scale_factor=0.5, mode="bilinear")  # means of 2x2
    outside = torch.maximum(u[..., ::2, ::2].abs(), v[..., ::2, ::2].abs()) > 1
    blank = outside & _bernoulli(samples, 0.35)
    grey = _uniform(samples, 0, 1) * _bernoulli(samples, 0.4)
    fill = torch.cat([grey, grey, grey, grey * 0], 1)
    return torch.where(blank, fill, halved)


def copy_paste(samples: Tensor) -> Tensor:
    """Lays another sample's beads on each, with some of the steel beside them."""
    donors = samples.roll(1, 0)
    margin = torch.where(
        _bernoulli(samples, 0.5), _blur(donors[:, 3:], 5) * 2.5, _blur(donors[:, 3:], 25) * 5
    )
    return torch.lerp(samples, donors, torch.maximum(margin.clamp(0, 1), donors[:, 3:]))


def fake_bead(samples: Tensor) -> Tensor:
    """Fills one sample's bead outline from another sample, so that shape alone means no weld."""
    shape = samples.roll(1, 0)[:, 3:] * (1 - _blur(samples[:, 3:], 9) * 4).clamp(0, 1)
    return torch.lerp(samples, samples.roll(2, 0), shape)


def splice(samples: Tensor) -> Tensor:
    """Replaces what lies beyond a straight edge with another sample, which cuts beads short."""
    x, y = _axes(samples)
    angle = _uniform(samples, 0, 2 * math.pi)
    beyond = x * angle.cos() + y * angle.sin() > _uniform(samples, 0, 0.8)
    return torch.where(beyond, samples.roll(1, 0), samples)


def repaint(samples: Tensor) -> Tensor:
    """Paints bead and wall in one colour, keeping only the fine shading."""
    grey = samples[:, :3].mean(1, keepdim=True) + 0.1
    shading = (grey / _blur(grey, 15)) ** _uniform(samples, 0.4, 1)
    paint = torch.lerp(_uniform(samples, 0.15, 0.9, 3), _uniform(samples, 0.3, 0.9), 0.4)
    return _with_colour(samples, paint * shading)


def rust_over(samples: Tensor) -> Tensor:
    patches = (_smooth_field(samples, 6) + 0.6 * _smooth_field(samples, 40) + 0.3).clamp(0, 1)
    red = _uniform(samples, 0.8, 1.3)
    rust = torch.cat([red * _uniform(samples, 0.2, 0.5), red * 0.62, red], 1)
    grain = 1 + 0.12 * _smooth_field(samples, 120)
    return _with_colour(samples, samples[:, :3] * (1 + patches * (rust * grain - 1)))


def recolour(samples: Tensor) -> Tensor:
    colour = samples[:, :3].clamp(0, 1)
    colour = torch.where(_bernoulli(samples, 0.1), colour.flip(1), colour)
    saturation = _uniform(samples, 0.5, 1.5) * _bernoulli(samples, 0.92)
    colour = torch.lerp(colour.mean(1, keepdim=True), colour, saturation).clamp(0, 1)
    colour = colour ** _uniform(samples, -0.35, 0.35).exp() * _uniform(samples, 0.9, 1.1, 3)
    mean = colour.mean((1, 2, 3), keepdim=True)
    return _with_colour(samples, torch.lerp(mean, colour, _uniform(samples, 0.7, 1.3)))


def brighten(samples: Tensor) -> Tensor:
    return _with_colour(samples, samples[:, :3] * _uniform(samples, -0.4, 0.3).exp())


def relight(samples: Tensor) -> Tensor:
    """Adds dim or uneven light, and glare."""
    gain = (_uniform(samples, -1.1, 0.3) + 0.3 * _smooth_field(samples, 3)).exp()
    glare = (_smooth_field(samples, 4) - 0.8).clamp(0, 1) * _uniform(samples, 0, 0.7)
    return _with_colour(samples, samples[:, :3] * gain + glare)


def motion_blur(samples: Tensor) -> Tensor:
    """Blurs along a random direction, over up to 7 pixels."""
    taps = torch.arange(-3.0, 4.0, device=samples.device)
    x = taps.view(1, 1, 1, -1)
    y = taps.view(1, 1, -1, 1)
    angle = _uniform(samples, 0, math.pi)
    along = (x * angle.cos() + y * angle.sin()) / _uniform(samples, 0.5, 2.5)
    across = (y * angle.cos() - x * angle.sin()) / _uniform(samples, 0.4, 0.9)
    kernel = torch.exp(-(along**2 + across**2) / 2)
    kernel = (kernel / kernel.sum((2, 3), keepdim=True)).repeat_interleave(3, 0)
    planes = functional.pad(samples[:, :3], (3, 3, 3, 3), "reflect").flatten(0, 1)[None]
    blurred = functional.conv2d(planes, kernel, groups=len(kernel))
    return _with_colour(samples, blurred.view_as(samples[:, :3]))


def sharpen(samples: Tensor) -> Tensor:
    colour = samples[:, :3]
    return _with_colour(samples, torch.lerp(_blur(colour, 3), colour, _uniform(samples, 1, 2)))


def add_noise(samples: Tensor) -> Tensor:
    colour = samples[:, :3]
    return _with_colour(samples, colour + torch.randn_like(colour) * _uniform(samples, 0, 0.03))


def poor_camera(samples: Tensor) -> Tensor:
    """Dims, blurs and adds noise at once, as on a moving robot whose light is failing."""
    dim = _with_colour(samples, samples[:, :3] * _uniform(samples, 0.25, 0.8))
    return add_noise(motion_blur(dim))


def draw_batch(pool: SamplePool, size: int, full: bool, paste: bool) -> Tensor:
    """An augmented batch from the pool.

    With `full`, it has all our augmentations. Otherwise it has the paper's: crop, flip, brightness
    and blur. `paste` allows copy-paste.
    """

    def add_clutter(samples: Tensor) -> Tensor:
        drawn = torch.randint(len(pool.clutter), (len(samples),), device=samples.device)
        layers = pool.clutter[drawn] / 255
        alpha = layers[:, 3:] * (1 - samples[:, 3:] * _uniform(samples, 0.4, 1))
        return _with_colour(samples, torch.lerp(samples[:, :3], layers[:, :3], alpha))

    steps: list[tuple[Callable[[Tensor], Tensor], float]]
    if full:
        steps = [
            (splice, 0.1),
            (fake_bead, 0.08),
            (copy_paste, 0.2 * paste),
            (repaint, 0.06),
            (rust_over, 0.08),
            (add_clutter, 0.25),
            (recolour, 0.7),
            (brighten, 0.7),
            (relight, 0.25),
            (motion_blur, 0.15),
            (sharpen, 0.15),
            (add_noise, 0.25),
            (poor_camera, 0.12),
        ]
    else:
        steps = [(copy_paste, 0.5 * paste), (brighten, 1), (motion_blur, 0.25)]
    drawn = torch.multinomial(pool.weights, size, replacement=True)
    batch = random_crop(pool.samples[drawn].float().div_(255), turn=full)
    for change, share in steps:
        count = round(share * size)
        if count:
            some = torch.randperm(size, device=batch.device)[:count]
            batch[some] = change(batch[some])
    return batch.clamp(0, 1)
