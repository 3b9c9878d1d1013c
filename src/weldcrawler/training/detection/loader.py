"""Loads a detector's batches as tensors. For a GPU, worker processes draw them ahead of time."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset

from weldcrawler.training import distributed
from weldcrawler.training.detection.sampler import ViewSampler
from weldcrawler.training.device import training_device

MAX_WORKERS = 16


class Batch(NamedTuple):
    images: Tensor  # BGR bytes, channels last
    labels: Tensor  # the rows of every view's boxes, each with the view's number after it
    known: Tensor  # for each view and class: whether every instance has a label
    weld: Tensor  # for each view: 1 if it shows a weld, 0 if not, and NaN if that is not known
    certain: Tensor  # for each view: whether its labels are certain


def worker_count() -> int:
    """The number of loader processes. On a CPU it is 0, since the network needs every core."""
    cores = len(os.sched_getaffinity(0)) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return 0 if training_device().type == "cpu" else min(max(cores - 1, 1), MAX_WORKERS)


class _BatchDataset(IterableDataset[Batch]):
    """An endless stream of the sampler's batches, in whichever process iterates over it."""

    def __init__(self, sampler: ViewSampler) -> None:
        self._sampler = sampler
        self.done = torch.zeros(()).share_memory_()  # type: ignore[no-untyped-call]

    def __iter__(self) -> Iterator[Batch]:
        rng = np.random.default_rng([int(torch.randint(2**62, ())), distributed.rank()])
        everything = np.ones(len(self._sampler.data.classes), bool)
        while True:
            views = self._sampler.draw(rng, float(self.done), self._sampler.recipe.batch)
            labels = [np.insert(view.boxes, 7, n, axis=1) for n, view in enumerate(views)]
            known = [everything if view.known is None else view.known for view in views]
            weld = np.array([view.weld for view in views], np.float32)
            images = np.stack([view.image for view in views])
            certain = np.array([view.certain for view in views])
            arrays = images, np.vstack(labels), np.stack(known), weld, certain
            yield Batch(*map(torch.from_numpy, arrays))


class BatchLoader:
    """Serves the sampler's batches on the training device. Its workers end when it is dropped."""

    def __init__(self, sampler: ViewSampler) -> None:
        self._dataset = _BatchDataset(sampler)
        self._stream: Iterator[Batch] | None = None

    def next(self, done: float) -> Batch:
        """The next batch. `done` is the share of training that is over."""
        self._dataset.done.fill_(done)
        if self._stream is None:
            self._stream = self._start()
        batch = next(self._stream)
        return Batch(*(part.to(training_device(), non_blocking=True) for part in batch))

    def _start(self) -> Iterator[Batch]:
        count = worker_count()
        if not count:
            return iter(self._dataset)
        cv2.setNumThreads(0)  # its thread pool does not survive a fork
        loader = DataLoader(
            self._dataset,
            batch_size=None,
            num_workers=count,
            pin_memory=training_device().type == "cuda",
            multiprocessing_context="fork",
        )
        return iter(loader)
