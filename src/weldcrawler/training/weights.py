"""The .pt files that training starts from and leaves behind."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch
from torch import nn

from weldcrawler.core.errors import InputError

VERSION = 1


def save_weights(network: nn.Module, path: Path, **facts: Any) -> None:
    torch.save({"version": VERSION, "weights": network.cpu().state_dict(), **facts}, path)


def read_weights(path: Path, kind: str) -> dict[str, Any]:
    """`weights`, and the facts that were saved with them."""
    if not path.is_file():
        raise InputError(path, "no such file")
    try:
        stored: dict[str, Any] = torch.load(path, "cpu", weights_only=True)
        version, _ = stored["version"], stored["weights"]
    except Exception:  # unpickling fails in any number of ways
        raise InputError(path, "not weights from `crawler train`, or damaged ones") from None
    if version > VERSION:
        raise InputError(path, f"version: {version} is newer than this crawler; upgrade it")
    if (actual := stored.get("kind", "seam")) != kind:
        raise InputError(path, f"kind: these are {actual} weights, not {kind} weights")
    return stored


def fill(network: nn.Module, weights: dict[str, Any], path: Path) -> nn.Module:
    try:
        network.load_state_dict(weights)
    except RuntimeError:
        raise InputError(path, "these weights are for another preset") from None
    return network


def load_weights(network: nn.Module, path: Path) -> nn.Module:
    """Into a seam network."""
    return fill(network, read_weights(path, "seam")["weights"], path)
