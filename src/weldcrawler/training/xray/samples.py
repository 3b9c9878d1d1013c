"""The film network's training samples: views of generated films, with their target maps."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from weldcrawler.inspection.boxes import NEUTRAL
from weldcrawler.inspection.xray import film_maps
from weldcrawler.inspection.xray.film_maps import (
    BOX_CHANNELS,
    CELL,
    FIRST_CLASS_CHANNEL,
    POLARITY_CHANNEL,
    WELD_CHANNEL,
)
from weldcrawler.training.export import normalize
from weldcrawler.training.xray import films
from weldcrawler.training.xray.batch_random import BatchRandom
from weldcrawler.training.xray.targets import FlawClasses, flaw_targets, to_cells

SIDE = 192  # of a view


class Samples(NamedTuple):
    """A batch of views and their targets. Each field is films x channels x rows x columns."""

    views: Tensor  # bytes
    targets: Tensor  # the channels of `film_maps`
    weights: Tensor  # of each target: 0 where it is not known
    spans: Tensor  # for each class, the boxes that its mask must reach from side to side


@functools.cache
def _averaging(length: int, side: int, device: torch.device) -> Tensor:
    """The matrix of a box filter that repeats the pixels at the ends."""
    sources = torch.arange(length)[:, None] + torch.arange(side) - side // 2
    counts = torch.zeros(length, length)
    counts.scatter_add_(1, sources.clamp(0, length - 1), torch.ones(length, side))
    return (counts / side).to(device)


def _box_blur(images: Tensor, side: int) -> Tensor:
    down, across = (_averaging(length, side, images.device) for length in images.shape[1:])
    return down @ images @ across.T


def views(pixels: Tensor, overview: bool) -> Tensor:
    """The network's input planes for a batch of films, as `film_maps.view` makes them for one."""
    low = pixels.amin((1, 2), keepdim=True)
    high = pixels.amax((1, 2), keepdim=True)
    levelled = (pixels - (low + high) / 2) / (high - low + 1e-9)
    return torch.stack(film_maps.planes(levelled, _box_blur, overview), 1).round().byte()


def as_input(views: Tensor) -> Tensor:
    return normalize(views.contiguous(memory_format=torch.channels_last).float())


def close_ups(rng: BatchRandom, classes: FlawClasses) -> Samples:
    """Samples of generated welds, at the scale at which they are searched."""
    made = films.generate(rng, (SIDE, SIDE))
    targets, weights = flaw_targets(*classes.relabelled(made.flaws))
    shown = to_cells(made.shown)[:, None] > 0.5
    targets[:, FIRST_CLASS_CHANNEL:] *= shown
    weights[:, BOX_CHANNELS] *= shown
    # A class that is never drawn may look like one that is.
    weights[:, [FIRST_CLASS_CHANNEL + n for n, kind in enumerate(classes.kinds) if kind < 0]] = 0
    targets[:, WELD_CHANNEL] = to_cells(made.weld)
    weights[:, WELD_CHANNEL] = 0.1
    spans = torch.zeros_like(targets[:, FIRST_CLASS_CHANNEL:], dtype=torch.bool)
    return Samples(views(made.pixels, overview=False), targets, weights, spans)


def as_overviews(pixels: Tensor, weld: Tensor, classes: FlawClasses) -> Samples:
    """Samples that teach where the weld is, each with a random sign.

    `weld` is 1 on a weld. The sides of `pixels` are whole cells, up to SIDE.
    """
    count, height, width = pixels.shape
    sign = BatchRandom(count, pixels.device).sign()
    targets = sign.new_zeros(
        count, FIRST_CLASS_CHANNEL + len(classes.names), SIDE // CELL, SIDE // CELL
    )
    weights = torch.zeros_like(targets)
    targets[:, WELD_CHANNEL, : height // CELL, : width // CELL] = to_cells(weld)
    weights[:, WELD_CHANNEL, : height // CELL, : width // CELL] = 1
    targets[:, POLARITY_CHANNEL] = sign > 0
    weights[:, POLARITY_CHANNEL] = targets[:, WELD_CHANNEL]
    seen = views(pixels * sign, overview=True)
    seen = functional.pad(seen, (0, SIDE - width, 0, SIDE - height), value=NEUTRAL)
    return Samples(seen, targets, weights, targets[:, FIRST_CLASS_CHANNEL:] > 0)


def overviews(rng: BatchRandom, classes: FlawClasses) -> Samples:
    """Samples of whole generated films of either sign: half strips, and half nearly square."""
    half = BatchRandom(-(-rng.films // 2), rng.device)
    heights = [CELL * int(torch.randint(*span, ())) for span in ((14, 28), (28, SIDE // CELL + 1))]
    made = [films.generate(half, (height, SIDE), overview=True) for height in heights]
    return concatenate([as_overviews(each.pixels, each.weld, classes) for each in made])


def concatenate(parts: Sequence[Samples]) -> Samples:
    return Samples(*map(torch.cat, zip(*parts, strict=True)))
