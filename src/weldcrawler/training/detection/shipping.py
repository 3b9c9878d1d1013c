"""A trained detector to ONNX in both precisions, with its thresholds and recall."""

from __future__ import annotations

import copy
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch

from weldcrawler.core.arrays import Floats
from weldcrawler.core.inference import METADATA_VERSION, int8_twin
from weldcrawler.datasets import score_plots
from weldcrawler.datasets.detector_evaluation import evaluate_detector
from weldcrawler.inspection import inspector_class
from weldcrawler.inspection.interface import Capture
from weldcrawler.training import export
from weldcrawler.training.detection.batches import Batches
from weldcrawler.training.detection.gelan import RepConv
from weldcrawler.training.detection.learning import Decoded, Detector, as_input
from weldcrawler.training.float_twin import float_twin
from weldcrawler.training.rounding import rounded, swamped

CALIBRATION_VIEWS = 64


def for_inference(network: Detector) -> Decoded:
    """A copy without what only training needs."""
    network = copy.deepcopy(network).cpu().eval()
    network.auxiliary = None
    for module in list(network.modules()):
        if isinstance(module, RepConv):
            module.fold()
    return Decoded(network)


def _decoding(model: onnx.ModelProto) -> list[str]:
    """All but what leads to the output layers. Scores and pixels need more than 256 levels."""
    names = []
    needed: set[str] = set()
    for node in reversed(model.graph.node):
        feeds = bool(needed & set(node.output))
        if feeds or "/out_" in node.name:
            needed |= set(node.input)
        if not feeds:
            names.append(node.name)
    return names


def write_model(
    network: Detector,
    batches: Batches,
    defects: dict[str, bool],
    val: list[tuple[Capture, Floats]],
    training: dict[str, Any],
    path: Path,
) -> dict[str, Any]:
    """Gives each precision's scores on `val`."""
    recipe, classes = batches.recipe, list(defects)
    kind, side = inspector_class(recipe.kind), recipe.side
    traced = export.trace(for_inference(network), (side, side), any_size=True)
    views = batches.draw(
        np.random.default_rng(0), 1, min(CALIBRATION_VIEWS, 2 * len(batches.examples))
    )
    samples = as_input([view.image for view in views], torch.device("cpu")).contiguous()
    levelled, spared = traced, _decoding(traced)
    if not recipe.design.full_size:  # the work grows with the cube of a layer's width
        spared += swamped(traced, samples, spared)
        levelled = rounded(traced, samples, spared)
    quantised = export.quantise(levelled, samples, spared)
    # A full-size network is not readied for int8, so its fp32 file keeps the better weights.
    floating = traced if recipe.design.full_size else float_twin(quantised)
    shape = {"width": side, "height": side, "layout": "NHWC", "channels": "BGRA"}
    scores = {}
    for precision, file, graph in (("int8", int8_twin(path), quantised), ("fp32", path, floating)):
        metadata = {
            "version": METADATA_VERSION,
            "kind": recipe.kind,
            "precision": precision,
            "input": {**recipe.view, **shape},
            "classes": classes,
            "defects": [name for name in classes if defects[name]],
            "thresholds": dict.fromkeys(classes, 0),
            "recall": dict.fromkeys(classes),
            "training": training,
        }
        export.save(graph, metadata, file)
        comparison = evaluate_detector(kind(file, torch.get_num_threads(), "fp32"), val, classes)
        thresholds = comparison.thresholds()
        scores[precision] = comparison.scores(thresholds)
        measured = {"thresholds": thresholds, "recall": comparison.recalls()}
        export.save(graph, {**metadata, **measured, "scores": scores[precision]}, file)
    score_plots.draw_scores(comparison, thresholds, path.with_name("scores.png"))
    return scores
