"""Data-parallel training under torchrun. Without torchrun, there is one process, of rank 0."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch
from torch import distributed, nn

from weldcrawler.core.errors import InputError
from weldcrawler.training.device import training_device

T = TypeVar("T")


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def world_size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


@contextmanager
def process_group() -> Iterator[None]:
    """Joins the other processes that torchrun started, for the length of the block."""
    if not distributed.is_torchelastic_launched():
        yield
        return
    if training_device().type == "cuda":
        torch.cuda.set_device(training_device())
    output = os.dup(1)
    os.dup2(2, 1)  # the backends greet on standard output, which is for our result
    try:
        distributed.init_process_group("nccl" if training_device().type == "cuda" else "gloo")
    finally:
        os.dup2(output, 1)
        os.close(output)
    try:
        yield
    finally:
        distributed.destroy_process_group()


def run_on_main(work: Callable[[], T]) -> T:
    """Runs `work` on rank 0 alone. Every process gets its result, or its `InputError`."""
    if not distributed.is_initialized():
        return work()
    outcome: list[T | InputError | None] = [None]
    if rank() == 0:
        try:
            outcome = [work()]
        except InputError as error:
            outcome = [error]
    distributed.broadcast_object_list(outcome)
    if isinstance(outcome[0], InputError):
        raise outcome[0]
    return outcome[0]  # type: ignore[return-value]


def data_parallel(network: nn.Module) -> nn.Module:
    """`network`, with its gradients averaged over all processes."""
    if not distributed.is_initialized():
        return network
    return nn.parallel.DistributedDataParallel(network)
