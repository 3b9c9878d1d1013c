"""Readies a graph for int8, which otherwise costs a small detector several points of mAP.

Layers next to a tensor that 256 levels cannot hold are left in fp32, and the others' weights are
rounded so that their errors cancel, as GPTQ does.
"""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterator

import onnx
import onnxruntime
import torch
from onnx import helper, numpy_helper
from torch import Tensor
from torch.nn import functional

LEVELS = 64  # either side of zero, which is what `export.quantise` leaves a weight
COARSEST = 0.45  # a level, in standard deviations of a tensor's median channel
DAMPING = 0.01
PLACES = 1024  # of a feature map at most, for each sample


def compensated(weights: Tensor, moments: Tensor) -> Tensor:
    """Groups x outputs x inputs, rounded one input at a time: the later ones make up for it.

    `moments` is groups x inputs x inputs, the sum of each pair of inputs' products.
    """
    weights, inputs = weights.double(), weights.shape[2]
    largest, where = weights.abs().max(2)
    step, signs = largest.clamp(min=1e-12) / LEVELS, weights.sign()
    damping = DAMPING * moments.diagonal(dim1=1, dim2=2).mean(1)[:, None, None] + 1e-9
    inverse = torch.linalg.inv(moments.double() + damping * torch.eye(inputs))
    spread = torch.linalg.cholesky(inverse, upper=True)
    for n in range(inputs):
        levels = (weights[..., n] / step).round().clamp(-LEVELS, LEVELS)
        levels = torch.where(where == n, signs[..., n] * LEVELS, levels)  # it sets the step
        error = (weights[..., n] - levels * step) / spread[:, n, n, None]
        weights[..., n:] -= error[..., None] * spread[:, None, n, n:]
    return weights.float()


def _values(
    model: onnx.ModelProto, names: set[str], samples: Tensor
) -> Iterator[dict[str, Tensor]]:
    """The tensors with those names, for each sample."""
    probe, order, options = copy.deepcopy(model), sorted(names), onnxruntime.SessionOptions()
    probe.graph.output.extend(map(helper.make_empty_tensor_value_info, order))
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(
        probe.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    for sample in functional.pad(samples, (0, 0, 0, 0, 0, 1)):
        values = session.run(order, {"normalised": sample[None].numpy()})
        yield dict(zip(order, map(torch.from_numpy, values), strict=True))


def swamped(model: onnx.ModelProto, samples: Tensor, spared: Collection[str]) -> list[str]:
    """The nodes that write or read a tensor in which a few huge values would drown the rest."""
    nodes = [node for node in model.graph.node if node.name not in spared]
    rectified = {node.input[0] for node in nodes if node.op_type in ("Relu", "Clip")}
    linear = {node.output[0] for node in nodes if node.op_type in ("Conv", "Add", "Concat")}
    facts: dict[str, list[Tensor]] = {name: [] for name in linear - rectified}
    for seen in _values(model, {*facts}, samples):
        for name, x in seen.items():
            variance = x.var((0, 2, 3), correction=0).median()
            facts[name].append(torch.stack([x.min(), x.max(), variance]))
    coarse = set()
    for name, rows in facts.items():
        lows, highs, variances = torch.stack(rows).T
        if (highs.max() - lows.min()) / 255 > COARSEST * variances.mean().sqrt():
            coarse.add(name)
    return [node.name for node in nodes if coarse & {*node.input, *node.output}]


def rounded(model: onnx.ModelProto, samples: Tensor, spared: Collection[str]) -> onnx.ModelProto:
    """A copy whose convolutions, but for those `spared`, lose least to int8 on the `samples`."""
    model = copy.deepcopy(model)
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    layers = [
        node
        for node in model.graph.node
        if node.op_type == "Conv" and node.name not in spared and node.input[1] in stored
    ]
    moments = {node.name: torch.zeros(()) for node in layers}
    for seen in _values(model, {node.input[0] for node in layers}, samples):
        for node in layers:
            x, (_, channels, *kernel) = seen[node.input[0]], stored[node.input[1]].dims
            stride = 1 + int((x[0, 0].numel() / PLACES) ** 0.5 - 1e-6)
            patches = functional.unfold(x, kernel, padding=kernel[0] // 2, stride=stride)
            patches = patches.reshape(x.shape[1] // channels, -1, patches.shape[2])
            moments[node.name] = moments[node.name] + patches @ patches.mT
    for node in layers:
        tensor, sums = stored[node.input[1]], moments[node.name]
        weights = torch.tensor(numpy_helper.to_array(tensor))
        levels = compensated(weights.reshape(len(sums), -1, sums.shape[1]), sums)
        tensor.CopyFrom(numpy_helper.from_array(levels.reshape(weights.shape).numpy(), tensor.name))
    return model
