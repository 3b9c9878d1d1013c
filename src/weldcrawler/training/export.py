"""A trained network to ONNX, in fp32 and int8, taking the camera's bytes as they are."""

from __future__ import annotations

import copy
import io
import json
import logging
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization
from torch import Tensor, nn
from torch.nn import functional

from weldcrawler.core.inference import METADATA_KEY, METADATA_VERSION

ZERO, SCALE = 128, 1 / 64


def normalise(images: Tensor) -> Tensor:
    """What the networks take, from values between 0 and 255."""
    return (images - ZERO) * SCALE


def to_onnx(
    network: nn.Module, example: Tensor, name: str, free_axes: dict[int, str] | None
) -> onnx.ModelProto:
    """A graph from the input `name` to `logits`."""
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


def trace(network: nn.Module, size: tuple[int, int], any_size: bool = False) -> onnx.ModelProto:
    """The network as a graph from `normalised` to `logits`, for images of `size` or `any_size`.

    The input gains a fourth channel that counts for nothing, because ONNX Runtime's fast int8
    convolution needs a multiple of four.
    """
    network = copy.deepcopy(network).cpu().eval()
    stem = next(layer for layer in network.modules() if isinstance(layer, nn.Conv2d))
    stem.weight = nn.Parameter(functional.pad(stem.weight, (0, 0, 0, 0, 0, 1)))
    example = torch.zeros(1, 4, size[1], size[0])
    return to_onnx(network, example, "normalised", {2: "height", 3: "width"} if any_size else None)


class _Samples(quantization.CalibrationDataReader):
    def __init__(self, images: Tensor) -> None:
        self.feeds = (
            {"normalised": functional.pad(x, (0, 0, 0, 0, 0, 1))[None].numpy()} for x in images
        )

    def get_next(self) -> dict[str, NDArray[np.float32]] | None:
        return next(self.feeds, None)


def quantise(
    model: onnx.ModelProto, samples: Tensor, spared: Sequence[str] = ()
) -> onnx.ModelProto:
    """Int8 but for the nodes `spared`, with activation ranges from the normalised `samples`."""
    logging.getLogger().setLevel(logging.ERROR)  # the quantiser's advice is not for our users
    camera_bytes = {"scale": np.array(SCALE, np.float32), "zero_point": np.array(ZERO, np.uint8)}
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "fp32.onnx"), Path(folder, "int8.onnx")
        onnx.save(model, source)
        quantization.quant_pre_process(source, source, skip_symbolic_shape=True)
        quantization.quantize_static(
            source,
            target,
            _Samples(samples),
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            nodes_to_exclude=list(spared),
            # With 7-bit weights, processors without dot-product instructions cannot overflow
            # their 16-bit sums, so every processor gives the same mask.
            reduce_range=True,
            extra_options={
                "TensorQuantOverrides": {"normalised": [camera_bytes]},
            },
        )
        return onnx.load(target)


def with_byte_input(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy that takes `image`: 1 x height x width x 4 bytes, BGRA, as OpenCV holds them."""
    model = onnx.load_from_string(model.SerializeToString())
    graph = model.graph
    _, _, height, width = (
        d.dim_param or d.dim_value for d in graph.input.pop().type.tensor_type.shape.dim
    )
    graph.input.append(
        helper.make_tensor_value_info("image", TensorProto.UINT8, [1, height, width, 4])
    )
    # An int8 graph starts by quantising to these very bytes, so they replace that step.
    first = next(node for node in graph.node if "normalised" in node.input)
    if first.op_type == "QuantizeLinear":
        planes = first.output[0]
        graph.node.remove(first)
    else:
        planes = "planes"
        graph.initializer.append(numpy_helper.from_array(np.array(SCALE, np.float32), "scale"))
        graph.initializer.append(numpy_helper.from_array(np.array(ZERO, np.uint8), "zero"))
        graph.node.insert(
            0, helper.make_node("DequantizeLinear", [planes, "scale", "zero"], ["normalised"])
        )
    graph.node.insert(0, helper.make_node("Transpose", ["image"], [planes], perm=[0, 3, 1, 2]))
    return model


def _write(model: onnx.ModelProto, metadata: dict[str, Any], path: Path) -> None:
    helper.set_model_props(model, {METADATA_KEY: json.dumps(metadata)})
    onnx.save(model, path)


def save(graph: onnx.ModelProto, metadata: dict[str, Any], path: Path) -> None:
    _write(with_byte_input(graph), metadata, path)


def save_float_model(
    network: nn.Module,
    shape: tuple[int, ...],
    metadata: dict[str, Any],
    path: Path,
    any_size: bool = False,
) -> None:
    """For a network that takes one channels-last array of floats, and not a camera's bytes."""
    axes = {1: "height", 2: "width"} if any_size else None
    model = to_onnx(network.cpu().eval(), torch.zeros(1, *shape), "image", axes)
    _write(model, {"version": METADATA_VERSION, **metadata}, path)
