"""Exports a trained network to ONNX, and writes it with the metadata that the robot reads."""

from __future__ import annotations

import copy
import io
import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional

from weldcrawler.core.inference import METADATA_KEY, METADATA_VERSION, Precision, model_file

ZERO = 128  # the byte that a network sees as 0
SCALE = 1 / 64
PACKED_PIXELS = 4
INPUT = "normalised"  # the name of a traced graph's input

Graphs = dict[Precision, onnx.ModelProto]


def normalize(images: Tensor) -> Tensor:
    """Scales pixel values from 0 to 255 to the range that the networks take."""
    return (images - ZERO) * SCALE


def with_fourth_channel(images: Tensor) -> Tensor:
    """A batch as a traced graph takes it. One that is `packed` has that channel already."""
    return functional.pad(images, (0, 0, 0, 0, 0, 1)) if images.shape[1] == 3 else images


def packed(images: Tensor) -> Tensor:
    """Makes each PACKED_PIXELS of a row one pixel with all their channels, as BGRA bytes are."""
    pixels = torch.unflatten(with_fourth_channel(images), 3, (-1, PACKED_PIXELS))
    return pixels.permute(0, 4, 1, 2, 3).flatten(1, 2)


def to_onnx(
    network: nn.Module, example: Tensor, name: str, free_axes: dict[int, str] | None
) -> onnx.ModelProto:
    """Traces `network` as a graph from the input `name` to the output `logits`."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracing exporter is ten times quicker than dynamo
        torch.onnx.export(
            network,
            (example,),
            buffer,  # type: ignore[arg-type]
            input_names=[name],
            output_names=["logits"],
            opset_version=17,
            dynamic_axes={name: free_axes} if free_axes else None,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def trace(
    network: nn.Module, size: tuple[int, int], any_size: bool = False, is_packed: bool = False
) -> onnx.ModelProto:
    """The network as a graph from `INPUT` to `logits`, for images of `size` or `any_size`.

    The input gains a fourth channel that counts for nothing, because ONNX Runtime's fast int8
    convolution needs a multiple of four.
    """
    network = copy.deepcopy(network).cpu().eval()
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d) and layer.in_channels == 3:
            layer.weight = nn.Parameter(with_fourth_channel(layer.weight))
    example = torch.zeros(1, 4, size[1], size[0])
    example = packed(example) if is_packed else example
    return to_onnx(network, example, INPUT, {2: "height", 3: "width"} if any_size else None)


def with_byte_input(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy of a traced graph whose input is `image`: 1 x height x width x 4 bytes of BGRA."""
    model = copy.deepcopy(model)
    graph = model.graph
    _, channels, height, width = (
        d.dim_param or d.dim_value for d in graph.input.pop().type.tensor_type.shape.dim
    )
    graph.input.append(
        helper.make_tensor_value_info("image", TensorProto.UINT8, [1, height, width, 4])
    )
    # An int8 graph starts by quantising to these very bytes, so they replace that step.
    first = next(node for node in graph.node if INPUT in node.input)
    if first.op_type == "QuantizeLinear":
        planes = first.output[0]
        graph.node.remove(first)
    else:
        planes = "planes"
        graph.initializer.append(numpy_helper.from_array(np.array(SCALE, np.float32), "scale"))
        graph.initializer.append(numpy_helper.from_array(np.array(ZERO, np.uint8), "zero"))
        graph.node.insert(
            0, helper.make_node("DequantizeLinear", [planes, "scale", "zero"], [INPUT])
        )
    pixels = "image" if channels == 4 else "packed"
    graph.node.insert(0, helper.make_node("Transpose", [pixels], [planes], perm=[0, 3, 1, 2]))
    if channels != 4:  # no byte has to move for this
        graph.initializer.append(numpy_helper.from_array(np.array([1, 0, -1, channels]), "packing"))
        graph.node.insert(0, helper.make_node("Reshape", ["image", "packing"], [pixels]))
        graph.input[0].type.tensor_type.shape.dim[2].dim_param = "pixels_across"
    return model


def _write(model: onnx.ModelProto, metadata: dict[str, Any], path: Path) -> None:
    helper.set_model_props(
        model, {METADATA_KEY: json.dumps({"version": METADATA_VERSION, **metadata})}
    )
    onnx.save(model, path)


def image_input(size: tuple[int, int]) -> dict[str, Any]:
    """The `input` field of the metadata, for a model that takes images of this width and height."""
    return {"width": size[0], "height": size[1], "layout": "NHWC", "channels": "BGRA"}


def save_image_model(graphs: Graphs, metadata: dict[str, Any], path: Path) -> None:
    """Writes traced graphs with a byte input: fp32 to `path`, and int8 beside it."""
    for precision, graph in graphs.items():
        file = model_file(path, precision)
        _write(with_byte_input(graph), {**metadata, "precision": precision}, file)


def save_float_model(
    network: nn.Module,
    shape: tuple[int, ...],
    metadata: dict[str, Any],
    path: Path,
    any_size: bool = False,
) -> None:
    """Writes a network whose input is one channels-last array of floats, in fp32 only."""
    axes = {1: "height", 2: "width"} if any_size else None
    model = to_onnx(network.cpu().eval(), torch.zeros(1, *shape), "image", axes)
    _write(model, metadata, path)
