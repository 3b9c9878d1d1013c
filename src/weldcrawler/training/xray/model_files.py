"""Exports a trained film network to ONNX, in fp32 and int8."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch

from weldcrawler.training import export
from weldcrawler.training.detection.data import BoxData
from weldcrawler.training.detection.results import save_detector
from weldcrawler.training.quantization import matching_graphs
from weldcrawler.training.xray import samples
from weldcrawler.training.xray.batch_random import BatchRandom
from weldcrawler.training.xray.data import flaw_classes
from weldcrawler.training.xray.network import FilmNet
from weldcrawler.training.xray.real_samples import Frame
from weldcrawler.training.xray.targets import FlawClasses

CALIBRATION_VIEWS = 24
# For the kinds that are generated. Their scores are learnt from far more flaws than any val has.
ROUND_THRESHOLD = 0.45
MASK_THRESHOLD = 0.5


def write_model(
    network: FilmNet, data: BoxData[Frame], training: dict[str, Any], path: Path
) -> dict[str, Any]:
    """Exports both precisions, and gives each one's scores on val."""
    classes = flaw_classes(data)
    size = samples.SIDE, samples.SIDE
    traced = export.trace(network, size, any_size=True)
    float_nodes = [node.name for node in traced.graph.node if "/out_" in node.name]
    graphs = matching_graphs(traced, _calibration_samples(classes), float_nodes)
    thresholds = {
        name: ROUND_THRESHOLD if name in classes.round else MASK_THRESHOLD for name in classes.names
    }
    metadata = {
        "kind": "xray",
        "input": export.image_input(size),
        "round": classes.round,
        "thresholds": thresholds,
        "training": training,
    }
    generated = [name for name, kind in zip(classes.names, classes.kinds, strict=True) if kind >= 0]
    return save_detector(graphs, metadata, data, path, fixed=generated)


def _calibration_samples(classes: FlawClasses) -> torch.Tensor:
    """Normalized generated views, from which int8's activation ranges are set."""
    torch.manual_seed(0)
    cpu = torch.device("cpu")
    close_ups = samples.close_ups(BatchRandom(CALIBRATION_VIEWS, cpu), classes)
    overviews = samples.overviews(BatchRandom(CALIBRATION_VIEWS // 3, cpu), classes)
    return samples.as_input(torch.cat([close_ups.views, overviews.views])).contiguous()
