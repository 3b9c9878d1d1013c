"""Scores a thermal model on sectioned welds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from weldcrawler.core.errors import InputError
from weldcrawler.datasets.thermal.welds import SectionedWeld
from weldcrawler.inspection.thermal.inspector import SIZES, ThermalInspector, interval_of


def _scores(rows: list[tuple[float, ...]]) -> dict[str, float]:
    """Scores one size, from rows of its true value, its estimate and the interval's ends."""
    true, estimate, low, high = np.transpose(rows)
    return {
        "rmse": round(float(np.sqrt(np.mean((estimate - true) ** 2))), 3),
        "coverage": round(float(np.mean((low <= true) & (true <= high))), 3),
    }


def evaluate(inspector: ThermalInspector, welds: Sequence[SectionedWeld]) -> dict[str, Any]:
    """Each size's RMS error, and how often its interval holds the truth."""
    rows: dict[str, list[tuple[float, ...]]] = {name: [] for name in SIZES}
    estimated = 0
    for weld in welds:
        try:
            details = inspector(weld.video).details
        except InputError as error:
            raise InputError(weld.video, error.cause) from None
        if details["thickness_mm"] is None:  # the video is unlike the training set
            continue
        estimated += 1
        for name, true in zip(SIZES, weld.sizes, strict=True):
            rows[name].append((true, details[name], *details[interval_of(name)]))
    sizes = {name: _scores(rows[name]) for name in SIZES} if estimated else {}
    generated = any(weld.generated for weld in welds)
    return {"welds": len(welds), "estimated": estimated, "generated": generated, "sizes": sizes}
