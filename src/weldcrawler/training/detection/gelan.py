"""YOLOv9's aggregation block, with its own inner units or with YOLO-Weld's multi-scale ones."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from weldcrawler.training.detection.blocks import Activation, Residual, conv_block, depthwise


class RepConv(nn.Module):
    """A 3x3 and a 1x1 convolution side by side, which fold into one for export."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            conv_block(channels, channels, nn.Identity, k) for k in (3, 1)
        )

    def forward(self, x: Tensor) -> Tensor:
        first, *others = (branch(x) for branch in self.branches)
        return sum(others, first)

    @torch.no_grad()
    def fold(self) -> None:
        wide, narrow = (fuse_conv_bn_eval(b[0], b[1]) for b in self.branches)  # type: ignore[index]
        wide.weight += functional.pad(narrow.weight, [1] * 4)
        wide.bias += narrow.bias
        self.branches = nn.ModuleList([wide])


class RepCsp(nn.Module):
    """A CSP block: half of the channels pass a residual bottleneck, and half go around it."""

    def __init__(self, inputs: int, outputs: int, act: Activation) -> None:
        super().__init__()
        half = outputs // 2
        bottleneck = Residual(RepConv(half), act(), conv_block(half, half, act, 3))
        self.through = nn.Sequential(conv_block(inputs, half, act), bottleneck)
        self.around = conv_block(inputs, half, act)
        self.join = conv_block(2 * half, outputs, act)

    def forward(self, x: Tensor) -> Tensor:
        return self.join(torch.cat([self.through(x), self.around(x)], 1))


class MultiScale(nn.Module):
    """YOLO-Weld's multi-scale block: three branches, each of which adds the one before it.

    The first is left as it is; the others are 1x1, depthwise `kernel` x `kernel`, then 1x1.
    """

    def __init__(self, inputs: int, outputs: int, act: Activation, kernel: int, grow: int) -> None:
        super().__init__()
        half = outputs // 2
        wide = outputs // 2 * grow
        self.split = nn.ModuleList(conv_block(inputs, half, act) for _ in range(3))
        self.branches = nn.ModuleList(
            nn.Sequential(
                conv_block(half, wide, act),
                depthwise(wide, act, kernel),
                conv_block(wide, half, act),
            )
            for _ in range(2)
        )
        self.join = conv_block(3 * half, outputs, act)

    def forward(self, x: Tensor) -> Tensor:
        first, *others = (part(x) for part in self.split)
        outputs = [first]
        for branch, share in zip(self.branches, others, strict=True):
            outputs.append(branch(share + outputs[-1]))
        return self.join(torch.cat(outputs, 1))


class Elan(nn.Module):
    """RepNCSPELAN4, or MSBCSPELAN when given a `kernel`: every step's output is joined."""

    def __init__(
        self, inputs: int, outputs: int, width: int, act: Activation, kernel: int | None, grow: int
    ) -> None:
        super().__init__()
        self.split = nn.ModuleList(conv_block(inputs, width, act) for _ in range(2))
        self.steps = nn.ModuleList(
            nn.Sequential(
                MultiScale(width, width, act, kernel, grow)
                if kernel
                else RepCsp(width, width, act),
                conv_block(width, width, act, 3),
            )
            for _ in range(2)
        )
        self.join = conv_block(4 * width, outputs, act)

    def forward(self, x: Tensor) -> Tensor:
        parts = [half(x) for half in self.split]
        for step in self.steps:
            parts.append(step(parts[-1]))
        return self.join(torch.cat(parts, 1))
