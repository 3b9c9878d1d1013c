"""A trained film network to ONNX in both precisions, with its thresholds and recall."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch

from weldcrawler.core.inference import METADATA_VERSION, int8_twin
from weldcrawler.datasets import score_plots
from weldcrawler.datasets.detector_evaluation import evaluate_detector
from weldcrawler.inspection.xray import XrayInspector
from weldcrawler.training import export
from weldcrawler.training.float_twin import float_twin
from weldcrawler.training.rounding import rounded
from weldcrawler.training.xray import samples
from weldcrawler.training.xray.chance import Chance
from weldcrawler.training.xray.data import Data
from weldcrawler.training.xray.network import FilmNet

CALIBRATION_VIEWS = 24
# For the kinds that are generated. Their scores are learnt from far more flaws than any val has.
ROUND_THRESHOLD, MASK_THRESHOLD = 0.45, 0.5


def _calibration(data: Data) -> torch.Tensor:
    torch.manual_seed(0)
    cpu = torch.device("cpu")
    close_ups = samples.close_ups(Chance(CALIBRATION_VIEWS, cpu), data.classes)
    overviews = samples.overviews(Chance(CALIBRATION_VIEWS // 3, cpu), data.classes)
    return samples.as_input(torch.cat([close_ups.views, overviews.views])).contiguous()


def write_model(
    network: FilmNet, data: Data, training: dict[str, Any], path: Path
) -> dict[str, Any]:
    """Gives each precision's scores on val. They are the same, since the numbers are."""
    classes, side = data.classes, samples.SIDE
    traced, views = export.trace(network, (side, side), any_size=True), _calibration(data)
    spared = [node.name for node in traced.graph.node if "/out_" in node.name]
    quantised = export.quantise(rounded(traced, views, spared), views, spared)
    graphs = {"int8": (int8_twin(path), quantised), "fp32": (path, float_twin(quantised))}
    thresholds = {
        name: ROUND_THRESHOLD if name in classes.round else MASK_THRESHOLD for name in classes.names
    }
    metadata = {
        "version": METADATA_VERSION,
        "kind": "xray",
        "input": {"width": side, "height": side, "layout": "NHWC", "channels": "BGRA"},
        "classes": classes.names,
        "round": classes.round,
        "defects": [name for name, is_defect in data.defects.items() if is_defect],
        "thresholds": thresholds,
        "recall": dict.fromkeys(classes.names),
        "training": training,
    }
    if data.val:
        export.save(quantised, metadata, path)
        inspector = XrayInspector(path, torch.get_num_threads(), "fp32")
        comparison = evaluate_detector(inspector, data.val, classes.names)
        chosen = zip(comparison.thresholds().items(), classes.kinds, strict=True)
        thresholds.update(choice for choice, kind in chosen if kind < 0)
        metadata |= {"recall": comparison.recalls(), "scores": comparison.scores(thresholds)}
        score_plots.draw_scores(comparison, thresholds, path.with_name("scores.png"))
    for precision, (file, graph) in graphs.items():
        export.save(graph, {**metadata, "precision": precision}, file)
    return dict.fromkeys(graphs, metadata["scores"]) if data.val else {}
