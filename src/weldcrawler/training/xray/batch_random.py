"""Random numbers and smooth random fields, for a whole batch of films at once."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

TABLE = 768  # texels along the table of noise
FEATURE = 12  # texels across one of its features


def stacked(*parts: Tensor) -> Tensor:
    """Broadcasts the tensors to one shape, and stacks them along a new first axis."""
    return torch.stack(torch.broadcast_tensors(*parts))  # type: ignore[no-untyped-call]


@functools.cache
def _table(device: torch.device) -> Tensor:
    white = np.random.default_rng(0).standard_normal((TABLE, TABLE), np.float32)
    smooth = cv2.GaussianBlur(white, (0, 0), FEATURE / 2, borderType=cv2.BORDER_REFLECT)
    return torch.from_numpy(smooth / smooth.std()).to(device)[None, None]


@dataclass(frozen=True)
class BatchRandom:
    """Draws a random number for each item on each film of a batch.

    A draw is films x items x 1, so it broadcasts over a film's pixels or an item's points.
    """

    films: int
    device: torch.device
    items: int = 1

    def for_items(self, items: int) -> BatchRandom:
        """A generator that draws for that many items on each film."""
        return BatchRandom(self.films, self.device, items)

    def uniform(self, low: float, high: float) -> Tensor:
        return torch.empty(self.films, self.items, 1, device=self.device).uniform_(low, high)

    def log_uniform(self, low: float, high: float) -> Tensor:
        return self.uniform(math.log(low), math.log(high)).exp()

    def normal(self, deviation: float) -> Tensor:
        return torch.empty(self.films, self.items, 1, device=self.device).normal_(0, deviation)

    def bernoulli(self, share: float) -> Tensor:
        return self.uniform(0, 1) < share

    def sign(self) -> Tensor:
        return self.uniform(-1, 1).sign()

    def categorical(self, *shares: float) -> list[Tensor]:
        """Chooses one option, and gives a mask for each. `shares` may add up to less than 1."""
        draw = self.uniform(0, 1)
        ends = np.cumsum(shares).tolist()
        return [(draw < end) & (draw >= end - part) for end, part in zip(ends, shares, strict=True)]

    def smooth_noise(self, u: Tensor, v: Tensor | float = 0) -> Tensor:
        """Smooth noise with a deviation of 1, whose features are about 1 long in `u` and `v`."""
        places = [axis * (2 * FEATURE / TABLE) + self.uniform(-1, 1) for axis in (u, v)]
        grid = stacked(*places).movedim(0, 3)
        table = _table(self.device).expand(self.films, -1, -1, -1)
        return functional.grid_sample(table, grid, "bilinear", "reflection", False)[:, 0]
