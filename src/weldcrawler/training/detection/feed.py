"""Batches as tensors. For a GPU, other processes draw them ahead of time."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset

from weldcrawler.training import team
from weldcrawler.training.detection.batches import Batches

MAX_WORKERS = 16


class Batch(NamedTuple):
    images: Tensor  # BGR bytes, channels last
    labels: Tensor  # the rows of every view's boxes, each with the view's number after it
    known: Tensor  # for each view and class: whether all there is to find has a label


def workers() -> int:
    """How many processes draw for this one. On a CPU, the network needs every core."""
    cores = len(os.sched_getaffinity(0)) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return 0 if team.device().type == "cpu" else min(max(cores - 1, 1), MAX_WORKERS)


class Feed(IterableDataset[Batch]):
    def __init__(self, batches: Batches) -> None:
        self.batches = batches
        self._done = torch.zeros(()).share_memory_()  # type: ignore[no-untyped-call]
        self._stream: Iterator[Batch] | None = None

    def __iter__(self) -> Iterator[Batch]:
        random = np.random.default_rng([int(torch.randint(2**62, ())), team.rank()])
        everything = np.ones(len(self.batches.counts), bool)
        while True:
            views = self.batches.draw(random, float(self._done), self.batches.recipe.batch)
            labels = [np.insert(view.boxes, 7, n, axis=1) for n, view in enumerate(views)]
            known = [everything if view.known is None else view.known for view in views]
            arrays = np.stack([view.image for view in views]), np.vstack(labels), np.stack(known)
            yield Batch(*map(torch.from_numpy, arrays))

    def next(self, done: float) -> Batch:
        """On the device, for when the share `done` of the training is over."""
        self._done.fill_(done)
        if self._stream is None:
            self._stream = self._start()
        return Batch(*(part.to(team.device(), non_blocking=True) for part in next(self._stream)))

    def _start(self) -> Iterator[Batch]:
        if not (count := workers()):
            return iter(self)
        cv2.setNumThreads(0)  # its thread pool does not survive a fork
        pinned = team.device().type == "cuda"
        return iter(
            DataLoader(
                self, None, num_workers=count, pin_memory=pinned, multiprocessing_context="fork"
            )
        )
