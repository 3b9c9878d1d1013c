"""Exports a trained YOLO detector to ONNX, in fp32 and int8."""

from __future__ import annotations

import copy
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch

from weldcrawler.core.inference import open_network
from weldcrawler.training import export
from weldcrawler.training.detection.gelan import RepConv
from weldcrawler.training.detection.results import save_detector
from weldcrawler.training.detection.sampler import ViewSampler
from weldcrawler.training.detection.strip_calibration import calibrate
from weldcrawler.training.detection.task import DecodedDetector, DetectorNetwork, as_input
from weldcrawler.training.detection.weld_aware import WeldAware
from weldcrawler.training.quantization import (
    matching_graphs,
    outlier_nodes,
    quantize,
)

CALIBRATION_VIEWS = 64  # for int8
STRIP_COUNTS = 8, 800  # for the fused scores: one for every two steps of training, within these
WELD_THRESHOLD = 0.88  # rust scores higher than it should, and nearly every weld over 0.9


def for_inference(network: DetectorNetwork) -> DecodedDetector:
    """A copy of the network with its training-only branches dropped or folded."""
    network = copy.deepcopy(network).cpu().eval()
    network.auxiliary = None
    for module in list(network.modules()):
        if isinstance(module, RepConv | WeldAware):
            module.fold()
    return DecodedDetector(network)


def _decoder_nodes(model: onnx.ModelProto) -> list[str]:
    """The nodes that lead to no output layer. Scores and pixels need more than int8's levels."""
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
    network: DetectorNetwork, sampler: ViewSampler, training: dict[str, Any], path: Path
) -> dict[str, Any]:
    """Exports both precisions, and gives each one's scores on val."""
    recipe = sampler.recipe
    data = sampler.data
    size = recipe.side, recipe.side
    traced = export.trace(for_inference(network), size, any_size=True, is_packed=recipe.weld_aware)
    count = min(CALIBRATION_VIEWS, 2 * len(data.examples))
    views = sampler.draw(np.random.default_rng(0), 1, count)
    samples = as_input([view.image for view in views], torch.device("cpu")).contiguous()
    samples = export.packed(samples) if recipe.weld_aware else samples
    float_nodes = _decoder_nodes(traced)
    graphs: export.Graphs
    if recipe.design.full_size:
        # GPTQ's work grows with the cube of a layer's width. Without it int8 loses accuracy, so
        # the fp32 file keeps the unrounded weights.
        graphs = {"int8": quantize(traced, samples, float_nodes), "fp32": traced}
    else:
        float_nodes += outlier_nodes(traced, samples, float_nodes)
        graphs = matching_graphs(traced, samples, float_nodes)
    metadata: dict[str, Any] = {
        "kind": recipe.kind,
        "input": recipe.view | export.image_input(size),
        "thresholds": dict.fromkeys(data.classes, 0),
        "training": training,
    }
    if recipe.weld_aware:
        metadata["weld_threshold"] = WELD_THRESHOLD
    if recipe.weld_aware and sampler.robot_views:
        export.save_image_model(graphs, metadata, path)
        forward = open_network(path, recipe.kind, torch.get_num_threads(), "auto")
        strips = int(np.clip(training["steps"] // 2, *STRIP_COUNTS))
        metadata["fusion"] = calibrate(forward, sampler.robot_views, data.defects, strips)
    return save_detector(graphs, metadata, data, path)
