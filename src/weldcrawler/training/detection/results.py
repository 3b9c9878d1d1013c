"""Writes a trained detector's model files, with thresholds and scores from val."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import Any

import torch

from weldcrawler.core.inference import model_file
from weldcrawler.datasets import score_plots
from weldcrawler.datasets.detector_evaluation import evaluate_detector
from weldcrawler.datasets.photo_scores import PhotoEvaluation
from weldcrawler.inspection import inspector_class
from weldcrawler.training import distributed, export, loop
from weldcrawler.training.detection.data import BoxData
from weldcrawler.training.device import training_device


def training_summary(data: BoxData[Any], progress: loop.Progress, start: str) -> dict[str, Any]:
    """The `training` field of a detector's metadata. `start` names its starting weights."""
    return {
        "data": {name: len(images) for name, images in data.sources.items()},
        "labels": dict(zip(data.classes, data.class_counts().tolist(), strict=True)),
        "steps": progress.step,
        "processes": distributed.world_size(),
        "cpu_minutes": round(progress.cpu_seconds / 60, 1),
        "start": start,
        "device": training_device().type,
    }


def save_detector(
    graphs: export.Graphs,
    metadata: dict[str, Any],
    data: BoxData[Any],
    path: Path,
    fixed: Collection[str] = (),
) -> dict[str, Any]:
    """Writes both precisions and `scores.png`, and gives each precision's scores on val.

    The thresholds in `metadata` are replaced by ones chosen on val, but for the classes `fixed`.
    """
    metadata = metadata | {
        "classes": data.classes,
        "defects": [name for name, is_defect in data.defects.items() if is_defect],
        "recall": dict.fromkeys(data.classes),
    }
    export.save_image_model(graphs, metadata, path)
    if not data.val:
        return {}
    kind = inspector_class(metadata["kind"])
    scores: dict[str, Any] = {}
    for precision, graph in graphs.items():
        detector = kind(model_file(path, precision), torch.get_num_threads(), "fp32")
        evaluation = evaluate_detector(detector, data.val, data.classes)
        photos = PhotoEvaluation.of(evaluation, metadata["defects"])
        thresholds = evaluation.thresholds()
        if metadata["kind"] == "surface":
            thresholds = photos.thresholds(thresholds)
        thresholds |= {name: metadata["thresholds"][name] for name in fixed}
        scores[precision] = evaluation.scores(thresholds) | {"photos": photos.scores(thresholds)}
        measured = {
            "thresholds": thresholds,
            "recall": evaluation.recalls(),
            "scores": scores[precision],
        }
        export.save_image_model({precision: graph}, metadata | measured, path)
    score_plots.draw_scores(evaluation, thresholds, path.with_name("scores.png"))
    return scores
