"""Serves batches from a pool of recent samples, which cost more to make than to learn from."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import torch

from weldcrawler.inspection.xray.film_maps import BOX_CHANNELS
from weldcrawler.training.xray.batch_random import BatchRandom
from weldcrawler.training.xray.samples import Samples

REPEATS = 6  # a sample is used about this often
# How many batches are made at once, and how many are kept
CPU_POOL = 2, 100
GPU_POOL = 5, 60


def _transposed(samples: Samples) -> Samples:
    turned = Samples(*(part.mT for part in samples))
    xy_pairs = torch.unflatten(turned.targets[:, BOX_CHANNELS], 1, (2, 2))
    turned.targets[:, BOX_CHANNELS] = xy_pairs.flip(2).flatten(1, 2)
    return turned


def _mirrored(samples: Samples) -> Samples:
    turned = Samples(*(part.flip(3) for part in samples))
    turned.targets[:, BOX_CHANNELS.start] *= -1
    return turned


def pooled_batches(
    make: Callable[[BatchRandom], Samples], size: int, device: torch.device
) -> Iterator[Samples]:
    """Endless, randomly flipped batches from a pool in which new samples replace the oldest."""
    at_once, capacity = (
        size * count for count in (GPU_POOL if device.type == "cuda" else CPU_POOL)
    )
    pool = None
    made = 0
    while True:
        fresh = Samples(*(part[:at_once] for part in make(BatchRandom(at_once, device))))
        pool = pool or Samples(*(part.new_empty(capacity, *part.shape[1:]) for part in fresh))
        for kept, part in zip(pool, fresh, strict=True):
            kept[made % capacity :][:at_once] = part
        made += at_once
        # A pool that is still small is drawn from less often.
        for _ in range(min(REPEATS, 1 + made // at_once) * at_once // size):
            chosen = torch.randint(min(made, capacity), (size,), device=device)
            batch = Samples(*(part[chosen] for part in pool))
            for change in (_mirrored, _transposed, _mirrored):
                batch = change(batch) if torch.rand(()) < 0.5 else batch
            yield batch
