"""Writes a trained seam network in both precisions, with thresholds and scores from val."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from weldcrawler.core.inference import Precision, model_file
from weldcrawler.datasets.seam_labels import SeamSample
from weldcrawler.datasets.seam_scores import SeamEvaluation, evaluate
from weldcrawler.perception.detector import SeamDetector
from weldcrawler.training import export
from weldcrawler.training.quantization import quantize
from weldcrawler.training.seam.augment import SamplePool, draw_batch
from weldcrawler.training.seam.presets import Recipe

CALIBRATION_BATCHES = 8
CALIBRATION_BATCH_SIZE = 16
# Where `found` starts, and how sharply confidence rises there, when val has too few photos to say.
DEFAULT_THRESHOLDS = {"evidence": 0.5, "slope": 2.0}


def calibrate_thresholds(evaluations: list[SeamEvaluation]) -> dict[str, float]:
    """Logistic regression of "there is a weld" on the evidence, with both kinds equally likely.

    It is pulled towards the defaults, which is all that holds it when val is small or perfectly
    separated.
    """
    welds = np.array([e for result in evaluations for _, e in result.welds])
    weld_free = np.array([e for result in evaluations for _, e in result.weld_free])
    midpoint, slope = np.meshgrid(np.linspace(-2, 5, 141), np.linspace(0.5, 4, 15))
    cost = (midpoint - DEFAULT_THRESHOLDS["evidence"]) ** 2 / 2
    cost += (slope - DEFAULT_THRESHOLDS["slope"]) ** 2
    for evidence, sign in ((welds, 1), (weld_free, -1)):
        for value in evidence[np.isfinite(evidence)]:
            weight = min(len(welds), len(weld_free)) / len(evidence)
            cost += weight * np.logaddexp(0, -sign * slope * (value - midpoint))
    best = cost.argmin()
    return {"evidence": round(midpoint.flat[best], 2), "slope": round(slope.flat[best], 2)}


def write_model(
    network: nn.Module,
    recipe: Recipe,
    samples: Tensor,
    val: dict[str, list[SeamSample]],
    training: dict[str, Any],
    path: Path,
) -> dict[str, Any]:
    """Exports both precisions, calibrates them on `val`, and gives their scores there."""
    size = recipe.architecture.size
    traced = export.trace(network, size)
    graphs: export.Graphs = {"fp32": traced, "int8": quantize(traced, samples)}
    metadata: dict[str, Any] = {
        "kind": "seam",
        "input": export.image_input(size),
        "classes": ["bead"],
        "thresholds": DEFAULT_THRESHOLDS,
        "architecture": asdict(recipe.architecture),
        "training": training,
    }

    def assess(precision: Precision) -> dict[str, SeamEvaluation]:
        detector = SeamDetector(model_file(path, precision), precision="fp32")
        return {name: evaluate(detector, photos) for name, photos in val.items()}

    export.save_image_model(graphs, metadata, path)
    metadata["thresholds"] = calibrate_thresholds(list(assess("fp32").values()))
    export.save_image_model(graphs, metadata, path)
    metadata["scores"] = {
        precision: {name: result.scores() for name, result in assess(precision).items()}
        for precision in graphs
    }
    export.save_image_model(graphs, metadata, path)
    return dict(metadata["scores"])


def calibration_samples(pool: SamplePool, recipe: Recipe) -> Tensor:
    """Normalized training images, from which int8's activation ranges are set."""
    batches = [
        draw_batch(pool, CALIBRATION_BATCH_SIZE, recipe.method != "paper", paste=False)
        for _ in range(CALIBRATION_BATCHES)
    ]
    return export.normalize(torch.cat(batches)[:, :3].cpu() * 255)
