"""Layers that both detectors are built from."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

Activation = Callable[[], nn.Module]


class Prediction(NamedTuple):
    """A detector's raw output: a row for each candidate of each image, in the input's pixels."""

    boxes: Tensor  # x1, y1, x2, y2
    logits: Tensor  # for each class
    extra: Tensor  # YOLO-Weld's logits for each side's distance; YOLOv4's objectness
    cells: Tensor  # the same for every image: x and y of the cell's middle, and its stride
    features: tuple[Tensor, ...] = ()  # the maps that a student and its teacher compare
    presence: Tensor | None = None  # for each image: logits of each class in it, then of a weld


class _DepthwiseGradient(torch.autograd.Function):
    """A depthwise convolution with a faster backward pass on the CPU.

    PyTorch's gradient kernels are slow past 3x3 or with a stride. Both gradients are depthwise
    convolutions themselves, and the forward kernel is quick.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, stride: int) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.stride = stride
        return functional.conv2d(x, weight, None, stride, weight.shape[2] // 2, 1, len(weight))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor | None, None]:
        x, weight = ctx.saved_tensors
        channels, _, size, _ = weight.shape
        spaced = gradient
        if ctx.stride > 1:
            spaced = torch.zeros_like(x)
            spaced[:, :, :: ctx.stride, :: ctx.stride] = gradient
        by_input = functional.conv2d(spaced, weight.flip(2, 3), None, 1, size // 2, 1, channels)
        if not ctx.needs_input_grad[1]:
            return by_input, None, None
        side_by_side = x.permute(2, 3, 0, 1).flatten(2)[None].permute(0, 3, 1, 2)
        kernels = gradient.flatten(0, 1)[:, None]
        each = functional.conv2d(
            side_by_side, kernels, None, 1, size // 2, ctx.stride, len(kernels)
        )
        by_weight = each[0, :, :size, :size].reshape(-1, *weight.shape).sum(0)
        return by_input, by_weight, None


class Depthwise(nn.Conv2d):
    def __init__(self, channels: int, kernel: int, stride: int = 1) -> None:
        super().__init__(channels, channels, kernel, stride, kernel // 2, 1, channels, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and x.is_cpu) or (self.kernel_size[0], self.stride[0]) == (3, 1):
            return super().forward(x)
        return _DepthwiseGradient.apply(x, self.weight.to(x.dtype), self.stride[0])  # type: ignore[no-untyped-call]


def conv_block(
    inputs: int, outputs: int, activation: Activation, kernel: int = 1, stride: int = 1
) -> nn.Sequential:
    """A convolution, batch normalization and an activation."""
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), activation())


def depthwise(channels: int, activation: Activation, kernel: int, stride: int = 1) -> nn.Sequential:
    filters = Depthwise(channels, kernel, stride)
    return nn.Sequential(filters, nn.BatchNorm2d(channels), activation())


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)  # type: ignore[no-untyped-call]


class SpatialPyramidPooling(nn.Module):
    """Spatial pyramid pooling: the input beside its maxima over three growing windows.

    Pooling with `kernel` again and again gives 5, 9 and 13, or 3, 5 and 7, for less work.
    """

    def __init__(self, kernel: int) -> None:
        super().__init__()
        self.pool = nn.MaxPool2d(kernel, 1, kernel // 2)

    def forward(self, x: Tensor) -> Tensor:
        parts = [x]
        for _ in range(3):
            parts.append(self.pool(parts[-1]))
        return torch.cat(parts, 1)


def upsample(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2.0)


def as_rows(maps: list[Tensor], width: int) -> Tensor:
    """Feature maps as rows of `width` values: by level, then by cell, then by anchor."""
    return torch.cat(
        [m.permute(0, 2, 3, 1).reshape(m.shape[0], -1, width) for m in maps], 1
    ).float()


def cell_centres(maps: list[Tensor], repeats: int = 1) -> Tensor:
    """The centre and the stride for each row of `as_rows`, for levels at strides 8, 16 and 32."""
    levels = []
    for level, features in enumerate(maps):
        down, across = (torch.arange(n, device=features.device) for n in features.shape[2:])
        y, x = torch.meshgrid(down.float(), across.float(), indexing="ij")
        cells = torch.stack([x + 0.5, y + 0.5, torch.ones_like(x)] * repeats, 2)
        levels.append(cells.reshape(-1, 3) * (8 << level))
    return torch.cat(levels)
