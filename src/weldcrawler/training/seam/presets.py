"""The seam model's presets: each one's architecture and training settings."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import torch

from weldcrawler.training.seam.backbones import Stage
from weldcrawler.training.seam.network import Architecture


@dataclass(frozen=True)
class Recipe:
    """A seam network and its training settings."""

    architecture: Architecture
    method: Literal["ours", "paper", "teacher"] = "ours"
    rate: float = 4e-3  # the peak learning rate
    batch: int = 160
    generated: int = 3000  # views
    copy_paste: bool = True
    compile: bool = False


PI = Architecture(
    size=(256, 192),
    stem=32,
    stages=(
        Stage((64, 64), 24, 2),
        Stage((96, 128, 128), 32, 2),
        Stage((192, 256, 256, 256), 64, 2),
        Stage((384, 384, 384), 96, 1),
    ),
    rates=(2, 4, 6),
    pyramid=64,
    skip=16,
    decoder=16,
    subpixels=2,
)

PAPER = Architecture(
    size=(380, 380),
    stem=32,
    stages=(
        Stage((96, 144), 24, 2),
        Stage((144, 192, 192), 32, 2),
        Stage((192, 384, 384, 384), 64, 2),
        Stage((384, 576, 576), 96, 1),
        Stage((576, 960, 960), 160, 1, dilation=2),
        Stage((960,), 320, 1, dilation=2),
    ),
    rates=(6, 12, 18),
    pyramid=256,
    skip=48,
    decoder=256,
    subpixels=1,
)

CPU_BATCH = 16
CPU_GENERATED = 300  # views at most

PRESETS = {
    "pi": Recipe(PI),
    "paper": Recipe(PAPER, "paper", rate=1e-2, batch=16, generated=0),
    "teacher": Recipe(PI, "teacher", rate=1e-3, batch=48),
}


def recipe_for(preset: str, fine_tuning: bool) -> Recipe:
    """A preset's recipe for this machine. With no GPU, batches are small and views few."""
    recipe = PRESETS[preset]
    if not torch.cuda.is_available():
        rate = recipe.rate * (0.3 if recipe.method == "ours" else 1)
        recipe = replace(
            recipe, batch=CPU_BATCH, rate=rate, generated=min(recipe.generated, CPU_GENERATED)
        )
    return replace(recipe, rate=recipe.rate / 3) if fine_tuning else recipe
