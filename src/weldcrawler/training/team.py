"""The processes that train together under torchrun. Without it, this process is the whole team."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch
from torch import distributed, nn

from weldcrawler.core.errors import InputError

T = TypeVar("T")


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("cpu")


def half_precision() -> torch.autocast:
    """bfloat16 where the processor has instructions for it. Emulated, it is far slower."""
    if device().type == "cuda":
        return torch.autocast("cuda", torch.bfloat16, torch.cuda.is_bf16_supported(False))
    return torch.autocast("cpu", torch.bfloat16, torch.cpu._is_avx512_bf16_supported())


@contextmanager
def joined() -> Iterator[None]:
    if not distributed.is_torchelastic_launched():
        yield
        return
    if device().type == "cuda":
        torch.cuda.set_device(device())
    output = os.dup(1)
    os.dup2(2, 1)  # the backends greet on standard output, which is for our result
    try:
        distributed.init_process_group("nccl" if device().type == "cuda" else "gloo")
    finally:
        os.dup2(output, 1)
        os.close(output)
    try:
        yield
    finally:
        distributed.destroy_process_group()


def from_leader(work: Callable[[], T]) -> T:
    """What `work` gives or refuses in the first process, which alone runs it, in every process."""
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


def shared(network: nn.Module) -> nn.Module:
    """`network`, with its gradients averaged over the team."""
    if not distributed.is_initialized():
        return network
    return nn.parallel.DistributedDataParallel(network)
