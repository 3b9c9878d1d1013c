"""Encoders that give features at strides 4 and 16, and their ImageNet starting points."""

from __future__ import annotations

from typing import NamedTuple

import timm
import torch
from torch import Tensor, nn


class Stage(NamedTuple):
    """Inverted residual blocks that share an output width. The first one has the stride."""

    hidden: tuple[int, ...]  # one expanded width for each block
    channels: int
    stride: int
    dilation: int = 1


def conv(
    inputs: int,
    outputs: int,
    kernel: int = 1,
    stride: int = 1,
    dilation: int = 1,
    groups: int = 1,
    activation: bool = True,
) -> nn.Sequential:
    padding = dilation * (kernel // 2)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, dilation, groups, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU6() if activation else nn.Identity(),
    )


class InvertedResidual(nn.Module):
    def __init__(self, inputs: int, hidden: int, outputs: int, stride: int, dilation: int) -> None:
        super().__init__()
        self.expand = conv(inputs, hidden)
        self.filter = conv(hidden, hidden, 3, stride, dilation, groups=hidden)
        self.project = conv(hidden, outputs, activation=False)
        self.residual = stride == 1 and inputs == outputs

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.project(self.filter(self.expand(x)))
        return x + y if self.residual else y


class MobileNetV2(nn.Module):
    """MobileNetV2 with a free choice of each block's expanded width."""

    def __init__(self, stem: int, stages: tuple[Stage, ...]) -> None:
        super().__init__()
        self.first = InvertedResidual(3, stem, 16, 1, 1)
        self.first.expand = conv(3, stem, 3, stride=2)
        self.stages = nn.ModuleList()
        inputs = 16
        for stage in stages:
            blocks = nn.Sequential()
            for index, hidden in enumerate(stage.hidden):
                stride = 1 if index else stage.stride
                blocks.append(
                    InvertedResidual(inputs, hidden, stage.channels, stride, stage.dilation)
                )
                inputs = stage.channels
            self.stages.append(blocks)
        self.channels = stages[0].channels, inputs

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        x = shallow = self.stages[0](self.first(x))
        for stage in self.stages[1:]:
            x = stage(x)
        return shallow, x

    def load_imagenet_weights(self) -> None:
        """Takes the full network's weights, keeping each block's most influential channels."""
        full = timm.create_model("mobilenetv2_100.ra_in1k", pretrained=True)
        full.conv_stem.weight.data = full.conv_stem.weight.data.flip(1)  # RGB to BGR
        first = full.blocks[0][0]
        _prune_into(
            self.first,
            [(full.conv_stem, full.bn1), (first.conv_dw, first.bn1), (first.conv_pw, first.bn2)],
        )
        for ours, theirs in zip(self.stages, full.blocks[1:], strict=False):
            for block, old in zip(ours.children(), theirs, strict=False):
                layers = [(old.conv_pw, old.bn1), (old.conv_dw, old.bn2), (old.conv_pwl, old.bn3)]
                _prune_into(block, layers)


@torch.no_grad()
def _prune_into(block: nn.Module, layers: list[tuple[nn.Conv2d, nn.BatchNorm2d]]) -> None:
    """Copies a pretrained block's `layers` into a narrower `block`, less its weakest channels."""
    _, (_, middle), (project, last) = layers
    # How far a channel swings after its activation, times its weight in the output.
    alive = (1 - middle.eps / (middle.get_buffer("running_var") + middle.eps)).sqrt()
    swing = middle.weight.abs() * alive * torch.special.ndtr(middle.bias / middle.weight.abs())
    output_scale = last.weight / last.get_buffer("running_var").sqrt()
    gain = output_scale[:, None] * project.weight.flatten(1)
    hidden = block.get_parameter("filter.0.weight").shape[0]
    keep = (swing * gain.norm(dim=0)).argsort(descending=True)[:hidden]
    for name, (weights, norm) in zip(("expand", "filter", "project"), layers, strict=True):
        rows, columns = (slice(None), keep) if name == "project" else (keep, slice(None))
        block.get_parameter(f"{name}.0.weight").copy_(weights.weight[rows][:, columns])
        block.get_parameter(f"{name}.1.weight").copy_(norm.weight[rows])
        block.get_parameter(f"{name}.1.bias").copy_(norm.bias[rows])


class ResNet34(nn.Module):
    """The backbone that the paper's ablation starts from."""

    channels = 64, 512

    def __init__(self) -> None:
        super().__init__()
        self.body = self._create(pretrained=False)

    @staticmethod
    def _create(pretrained: bool) -> nn.Module:
        return timm.create_model(
            "resnet34.a1_in1k", pretrained, features_only=True, out_indices=(1, 4), output_stride=16
        )

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        shallow, deep = self.body(x)
        return shallow, deep

    def load_imagenet_weights(self) -> None:
        self.body = self._create(pretrained=True)
        stem = self.body.get_parameter("conv1.weight")
        stem.data = stem.data.flip(1)  # RGB to BGR
