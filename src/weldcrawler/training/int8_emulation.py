"""Rewrites an int8 graph so that its convolutions run in fp32 and give the very same numbers.

fp32 holds every whole number up to 2^24, so a sum of products of bytes is exact in any order.
Anything less than exact would not do: one value that rounds the other way changes several in the
next layer, and by the output the scores differ as much as those of an unrounded network.
"""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

# fp32 has no fractions near this number, so adding it and taking it away again rounds.
ROUNDER = 1.5 * 2**23


class _Rewriter:
    """Builds the fp32 nodes. A tensor's levels are its bytes less their zero point, as fp32."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self.graph = graph
        self.nodes: list[NodeProto] = []
        self._stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        self._writers = {name: node for node in graph.node for name in node.output}
        self._levels: dict[str, str] = {}  # by the name of the bytes
        rewriters = {"Conv": self._convolution, "MaxPool": self._pooling}
        for node in graph.node:
            layer = self._int8_layer(node)
            if layer and layer.op_type in rewriters:
                levels = rewriters[layer.op_type](layer, node)
                self._levels[node.output[0]] = levels
                inputs = [levels, self._constant(1), node.input[2]]
                self.nodes.append(helper.make_node("QuantizeLinear", inputs, node.output))
            else:
                self.nodes.append(node)

    def _int8_layer(self, node: NodeProto) -> NodeProto | None:
        """The layer whose output `node` quantizes, if its inputs are all quantized too."""
        layer = self._writers.get(node.input[0]) if node.op_type == "QuantizeLinear" else None
        if layer is None:
            return None
        inputs = [self._writers.get(name) for name in layer.input]
        return layer if all(n and n.op_type == "DequantizeLinear" for n in inputs) else None

    def _constant(self, value: NDArray[Any] | float) -> str:
        name = f"constant_{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(value, "f4"), name))
        return name

    def _add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def _on_levels(self, layer: NodeProto, *parameters: str) -> str:
        """Adds `layer` again, reading the levels of its first input."""
        source, _, zero = self._writers[layer.input[0]].input
        if source not in self._levels:
            self._levels[source] = self._add("DequantizeLinear", source, self._constant(1), zero)
        attributes = {a.name: helper.get_attribute_value(a) for a in layer.attribute}
        return self._add(layer.op_type, self._levels[source], *parameters, **attributes)

    def _affine(self, tensor: str, gains: NDArray[np.float32], offset: float) -> str:
        """As a depthwise convolution, which ONNX Runtime neither folds away nor reorders for."""
        weights = self._constant(gains.reshape(-1, 1, 1, 1))
        biases = self._constant(np.full(len(gains), offset))
        return self._add("Conv", tensor, weights, biases, group=len(gains), kernel_shape=[1, 1])

    def _pooling(self, layer: NodeProto, _quantizer: NodeProto) -> str:
        """The quantizer gives a pooling's output the scale of its input."""
        return self._on_levels(layer)

    def _convolution(self, layer: NodeProto, quantizer: NodeProto) -> str:
        image, *parameters = (self._writers[name] for name in layer.input)
        whole = [self._add("Cast", node.input[0], to=TensorProto.FLOAT) for node in parameters]
        sums = self._on_levels(layer, *whole)

        steps = [self._stored[node.input[1]] for node in (image, parameters[0], quantizer)]
        channels = len(self._stored[parameters[0].input[0]])
        gains = np.broadcast_to(steps[0] * steps[1] / steps[2], channels)
        raised = self._affine(sums, gains, ROUNDER)
        rounded = self._affine(raised, np.ones_like(gains), -ROUNDER)
        zero = int(self._stored[quantizer.input[2]])
        return self._add("Clip", rounded, self._constant(-zero), self._constant(255 - zero))


def emulate_int8(quantized: onnx.ModelProto) -> onnx.ModelProto:
    """An fp32 graph with the outputs of `quantized`, for processors on which int8 is slow."""
    model = copy.deepcopy(quantized)
    graph = model.graph
    needed = {output.name for output in graph.output}
    nodes = []
    for node in reversed(_Rewriter(graph).nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            nodes.append(copy.deepcopy(node))
    constants = [copy.deepcopy(tensor) for tensor in graph.initializer if tensor.name in needed]
    for field in ("node", "initializer", "value_info"):
        graph.ClearField(field)
    graph.node.extend(reversed(nodes))
    graph.initializer.extend(constants)
    return model
