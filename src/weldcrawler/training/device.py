"""Chooses the device that training runs on, and its precision."""

from __future__ import annotations

import os

import torch


def training_device() -> torch.device:
    """This process's GPU if PyTorch sees one, or else the CPU."""
    if torch.cuda.is_available():
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("cpu")


def mixed_precision() -> torch.autocast:
    """Autocasts to bfloat16 where the processor has it. Emulated, it is far slower."""
    if training_device().type == "cuda":
        return torch.autocast("cuda", torch.bfloat16, torch.cuda.is_bf16_supported(False))
    return torch.autocast("cpu", torch.bfloat16, torch.cpu._is_avx512_bf16_supported())
