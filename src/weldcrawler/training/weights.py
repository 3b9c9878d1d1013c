"""Reads and writes the .pt weights files that fine-tuning starts from."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch
from torch import nn

from weldcrawler.core.errors import InputError
from weldcrawler.inspection.class_names import normalised_class_name

VERSION = 2
UNNAMED_KINDS = "seam", "depth"  # the first release did not write `kind` into their files


def save_weights(network: nn.Module, path: Path, kind: str, **metadata: Any) -> None:
    weights = network.cpu().state_dict()
    torch.save({"version": VERSION, "kind": kind, "weights": weights, **metadata}, path)


def read_weights(path: Path, kind: str) -> dict[str, Any]:
    """A weights file's contents: the state dict as `weights`, and the metadata beside it."""
    if not path.is_file():
        raise InputError(path, "no such file")
    try:
        stored: dict[str, Any] = torch.load(path, "cpu", weights_only=True)
        is_weights = {"version", "weights"} <= stored.keys()
    except Exception:  # unpickling fails in any number of ways
        is_weights = False
    if not is_weights:
        raise InputError(path, "not weights from `crawler train`, or damaged ones")
    version = stored["version"]
    if version > VERSION:
        raise InputError(path, f"version: {version} is newer than this crawler; upgrade it")
    actual = stored.get("kind", kind if kind in UNNAMED_KINDS else "seam")
    if actual != kind:
        raise InputError(path, f"kind: these are {actual} weights, not {kind} weights")
    return stored


def load_state(network: nn.Module, weights: dict[str, Any], path: Path) -> nn.Module:
    """Loads a state dict that came from `path`, which is named if it does not fit."""
    try:
        network.load_state_dict(weights)
    except RuntimeError:
        raise InputError(path, "these weights are for another preset") from None
    return network


def load_weights(network: nn.Module, path: Path, kind: str) -> nn.Module:
    """Loads the weights file of a model of this `kind` into `network`."""
    return load_state(network, read_weights(path, kind)["weights"], path)


def shared_classes(stored: list[str], classes: list[str]) -> list[tuple[int, int]]:
    """The index in `stored` and the index in `classes` of each class that is in both."""
    known = [normalised_class_name(name) for name in stored]
    wanted = [normalised_class_name(name) for name in classes]
    return [(known.index(name), index) for index, name in enumerate(wanted) if name in known]
