"""Scores a thermal model on sectioned welds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from weldcrawler.core.errors import InputError
from weldcrawler.datasets.thermal.welds import Sectioned
from weldcrawler.inspection.thermal.inspector import SIZES, ThermalInspector, interval_of


def evaluate(inspector: ThermalInspector, welds: Sequence[Sectioned]) -> dict[str, Any]:
    rows = []
    for weld in welds:
        try:
            details = inspector(weld.video).details
        except InputError as error:
            raise InputError(weld.video, error.cause) from None
        if details[SIZES[0]] is not None:
            pairs = zip(SIZES, weld.sizes, strict=True)
            rows.append(
                [(true, details[name], *details[interval_of(name)]) for name, true in pairs]
            )
    sizes = {
        name: {
            "rmse": round(float(np.sqrt(np.mean((said - true) ** 2))), 3),
            "coverage": round(float(np.mean((low <= true) & (true <= high))), 3),
        }
        for name, (true, said, low, high) in zip(
            SIZES, np.reshape(rows, (-1, 3, 4)).transpose(1, 2, 0), strict=True
        )
        if rows
    }
    generated = any(weld.generated for weld in welds)
    return {"welds": len(welds), "estimated": len(rows), "generated": generated, "sizes": sizes}
