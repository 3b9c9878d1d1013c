"""Quantizes an ONNX graph to int8 after training.

Plain quantization costs a small detector several points of mAP. So the layers around a tensor with
outliers can stay in fp32, and the others' weights can be rounded by GPTQ first.
"""

from __future__ import annotations

import copy
import logging
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper, numpy_helper
from onnxruntime import quantization
from torch import Tensor
from torch.nn import functional

from weldcrawler.core.arrays import FloatArray
from weldcrawler.training.export import INPUT, SCALE, ZERO, Graphs, with_fourth_channel
from weldcrawler.training.int8_emulation import emulate_int8

WEIGHT_LEVELS = 64  # either side of zero, which is what `quantize` leaves a weight
MAX_STEP = 0.45  # between int8 levels, in standard deviations of a tensor's median channel
DAMPING = 0.01
MAX_POSITIONS = 1024  # of a feature map at most, for each sample


class _CalibrationReader(quantization.CalibrationDataReader):
    def __init__(self, images: Tensor) -> None:
        self.feeds = ({INPUT: x[None].numpy()} for x in with_fourth_channel(images))

    def get_next(self) -> dict[str, FloatArray] | None:
        return next(self.feeds, None)


def matching_graphs(model: onnx.ModelProto, samples: Tensor, float_nodes: Sequence[str]) -> Graphs:
    """An int8 graph with GPTQ's weights, and an fp32 graph that gives exactly its outputs."""
    quantized = quantize(with_gptq_weights(model, samples, float_nodes), samples, float_nodes)
    return {"int8": quantized, "fp32": emulate_int8(quantized)}


def quantize(
    model: onnx.ModelProto, samples: Tensor, float_nodes: Sequence[str] = ()
) -> onnx.ModelProto:
    """Quantizes all but `float_nodes`, with activation ranges from the normalized `samples`."""
    logging.getLogger().setLevel(logging.ERROR)  # the quantizer's advice is not for our users
    camera_bytes = {"scale": np.array(SCALE, np.float32), "zero_point": np.array(ZERO, np.uint8)}
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "fp32.onnx")
        target = Path(folder, "int8.onnx")
        onnx.save(model, source)
        quantization.quant_pre_process(source, source, skip_symbolic_shape=True)
        quantization.quantize_static(
            source,
            target,
            _CalibrationReader(samples),
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            nodes_to_exclude=list(float_nodes),
            # With 7-bit weights, processors without dot-product instructions cannot overflow
            # their 16-bit sums, so every processor gives the same mask.
            reduce_range=True,
            extra_options={
                "TensorQuantOverrides": {INPUT: [camera_bytes]},
            },
        )
        return onnx.load(target)


def gptq_round(weights: Tensor, moments: Tensor) -> Tensor:
    """Rounds weights to int8 levels one input at a time, so that later ones cancel the error.

    `weights` is groups x outputs x inputs. `moments` is groups x inputs x inputs, the sum of each
    pair of inputs' products.
    """
    weights = weights.double()
    inputs = weights.shape[2]
    largest, where = weights.abs().max(2)
    step = largest.clamp(min=1e-12) / WEIGHT_LEVELS
    signs = weights.sign()
    damping = DAMPING * moments.diagonal(dim1=1, dim2=2).mean(1)[:, None, None] + 1e-9
    inverse = torch.linalg.inv(moments.double() + damping * torch.eye(inputs))
    inverse_root = torch.linalg.cholesky(inverse, upper=True)
    for n in range(inputs):
        levels = (weights[..., n] / step).round().clamp(-WEIGHT_LEVELS, WEIGHT_LEVELS)
        levels = torch.where(where == n, signs[..., n] * WEIGHT_LEVELS, levels)  # it sets the step
        error = (weights[..., n] - levels * step) / inverse_root[:, n, n, None]
        weights[..., n:] -= error[..., None] * inverse_root[:, None, n, n:]
    return weights.float()


def _activations(
    model: onnx.ModelProto, names: set[str], samples: Tensor
) -> Iterator[dict[str, Tensor]]:
    """Runs `model` on each sample, and gives the tensors with those names."""
    probe = copy.deepcopy(model)
    order = sorted(names)
    options = onnxruntime.SessionOptions()
    probe.graph.output.extend(map(helper.make_empty_tensor_value_info, order))
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(
        probe.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    for sample in with_fourth_channel(samples):
        values = session.run(order, {INPUT: sample[None].numpy()})
        yield dict(zip(order, map(torch.from_numpy, values), strict=True))


def outlier_nodes(
    model: onnx.ModelProto, samples: Tensor, float_nodes: Collection[str]
) -> list[str]:
    """The nodes that write or read a tensor whose few huge values would drown the rest in int8."""
    nodes = [node for node in model.graph.node if node.name not in float_nodes]
    rectified = {node.input[0] for node in nodes if node.op_type in ("Relu", "Clip")}
    linear = {node.output[0] for node in nodes if node.op_type in ("Conv", "Add", "Concat")}
    statistics: dict[str, list[Tensor]] = defaultdict(list)
    for seen in _activations(model, linear - rectified, samples):
        for name, x in seen.items():
            if x.ndim == 4:  # and not a list of sizes
                variance = x.var((0, 2, 3), correction=0).median()
                statistics[name].append(torch.stack([x.min(), x.max(), variance]))
    coarse = set()
    for name, rows in statistics.items():
        lows, highs, variances = torch.stack(rows).T
        if (highs.max() - lows.min()) / 255 > MAX_STEP * variances.mean().sqrt():
            coarse.add(name)
    return [node.name for node in nodes if coarse & {*node.input, *node.output}]


def with_gptq_weights(
    model: onnx.ModelProto, samples: Tensor, float_nodes: Collection[str]
) -> onnx.ModelProto:
    """A copy of `model` with its convolutions' weights rounded by GPTQ, but for `float_nodes`."""
    model = copy.deepcopy(model)
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    layers = [
        node
        for node in model.graph.node
        if node.op_type == "Conv" and node.name not in float_nodes and node.input[1] in stored
    ]
    moments = {node.name: torch.zeros(()) for node in layers}
    for seen in _activations(model, {node.input[0] for node in layers}, samples):
        for node in layers:
            x = seen[node.input[0]]
            _, channels, *kernel = stored[node.input[1]].dims
            stride = 1 + int((x[0, 0].numel() / MAX_POSITIONS) ** 0.5 - 1e-6)
            patches = functional.unfold(x, kernel, padding=kernel[0] // 2, stride=stride)
            patches = patches.reshape(x.shape[1] // channels, -1, patches.shape[2])
            moments[node.name] = moments[node.name] + patches @ patches.mT
    for node in layers:
        tensor = stored[node.input[1]]
        sums = moments[node.name]
        weights = torch.tensor(numpy_helper.to_array(tensor))
        levels = gptq_round(weights.reshape(len(sums), -1, sums.shape[1]), sums)
        tensor.CopyFrom(numpy_helper.from_array(levels.reshape(weights.shape).numpy(), tensor.name))
    return model
