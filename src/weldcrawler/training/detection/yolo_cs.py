"""YOLOv4 with each of the changes that make YOLOv4-cs1 and -cs2, at any width."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from weldcrawler.training.detection.blocks import (
    Activation,
    Prediction,
    Residual,
    SpatialPyramidPooling,
    as_rows,
    cell_centres,
    conv_block,
    depthwise,
    upsample,
)

ANCHORS_A_CELL = 3
REACH = 1.25  # how many cells from its own middle a cell can put a box's


@dataclass(frozen=True)
class CsDesign:
    """The size of a YOLOv4 network, and which of the paper's changes it has."""

    full_size: bool
    # cs1
    restacked: bool = True  # each stage is joined with all earlier ones, each at its own stride
    bottom_up: bool = False  # PANet's second path
    separable: bool = True  # the neck's 3x3 convolutions are depthwise separable, with ReLU6
    # cs2
    extra_pyramids: bool = True  # pooling over 3, 5 and 7 after the third and fourth stages
    wide_bypass: bool = True  # a 3x3 convolution on each stage's large residual branch


class Stage(nn.Module):
    """A CSPDarknet stage: halve the size, then residual blocks beside a bypass."""

    def __init__(self, inputs: int, width: int, depth: int, act: Activation, wide: bool) -> None:
        super().__init__()
        half = width if inputs == 32 and depth == 1 else width // 2  # Darknet's first is not split
        blocks = (
            Residual(conv_block(half, width // 2, act), conv_block(width // 2, half, act, 3))
            for _ in range(depth)
        )
        self.down = conv_block(inputs, width, act, 3, 2)
        self.through = nn.Sequential(
            conv_block(width, half, act), *blocks, conv_block(half, half, act)
        )
        self.bypass = conv_block(width, half, act)
        if wide:
            self.bypass.append(conv_block(half, half, act, 3))
        self.join = conv_block(2 * half, width, act)

    def forward(self, x: Tensor) -> Tensor:
        x = self.down(x)
        return self.join(torch.cat([self.through(x), self.bypass(x)], 1))


class Darknet(nn.Module):
    def __init__(self, design: CsDesign) -> None:
        super().__init__()
        act: Activation = nn.Mish if design.full_size else nn.ReLU6
        # The robot's has a strided stem in place of the first stage, which costs the most.
        widths = (32, 64, 128, 256, 512, 1024) if design.full_size else (16, 32, 64, 96, 128)
        depths = (1, 2, 8, 8, 4) if design.full_size else (0, 1, 2, 2)
        self.channels = widths[-3:]
        self.stem = conv_block(3, widths[0], act, 3, 1 if design.full_size else 2)
        self.stages = nn.ModuleList(
            Stage(inputs, width, depth, act, design.wide_bypass)
            if depth
            else nn.Sequential(conv_block(inputs, width, act, 3, 2))
            for inputs, width, depth in zip(widths, widths[1:], depths, strict=False)
        )
        self.stacks = nn.ModuleList(
            conv_block(sum(widths[1 : end + 1]), widths[end], act)
            for end in range(2, len(widths))
            if design.restacked
        )

    def forward(self, x: Tensor) -> list[Tensor]:
        x = self.stages[0](self.stem(x))
        outputs = []
        earlier = x
        for index, stage in enumerate(self.stages[1:]):
            x = stage(x)
            if self.stacks:
                earlier = torch.cat([functional.max_pool2d(earlier, 2), x], 1)
                x = self.stacks[index](earlier)
            outputs.append(x)
        return outputs[-3:]


class YoloCs(nn.Module):
    anchors: Tensor

    def __init__(self, design: CsDesign, classes: int, anchors: Tensor) -> None:
        """`anchors` is nine widths and heights, from the smallest."""
        super().__init__()
        self.classes = classes
        self.backbone = Darknet(design)
        self.register_buffer("anchors", anchors.float())
        act: Activation = partial(nn.LeakyReLU, 0.1) if design.full_size else nn.ReLU6
        channels = self.backbone.channels
        widths = (128, 256, 512) if design.full_size else (32, 48, 64)

        def spatial(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
            if not design.separable:
                return conv_block(inputs, outputs, act, 3, stride)
            filters = depthwise(inputs, nn.ReLU6, 3, stride)
            return nn.Sequential(filters, conv_block(inputs, outputs, nn.ReLU6))

        def mix(inputs: int, width: int, pairs: int = 2 if design.full_size else 1) -> nn.Module:
            layers = conv_block(inputs, width, act)
            for _ in range(pairs):
                layers.extend([spatial(width, 2 * width), conv_block(2 * width, width, act)])
            return layers

        self.context = nn.Sequential(
            mix(channels[2], widths[2], 1),
            SpatialPyramidPooling(5),
            mix(4 * widths[2], widths[2], 1),
        )
        self.sides = nn.ModuleList(conv_block(channels[n], widths[n], act) for n in (0, 1))
        if design.extra_pyramids:
            for side, width in zip(self.sides, widths, strict=False):
                side.extend([SpatialPyramidPooling(3), conv_block(4 * width, width, act)])  # type: ignore[operator]
        self.narrow = nn.ModuleList(conv_block(widths[n + 1], widths[n], act) for n in (0, 1))
        self.top_down = nn.ModuleList(mix(2 * widths[n], widths[n]) for n in (0, 1))
        again = (0, 1) if design.bottom_up else ()
        self.halve = nn.ModuleList(spatial(widths[n], widths[n + 1], 2) for n in again)
        self.bottom_up = nn.ModuleList(mix(2 * widths[n + 1], widths[n + 1]) for n in again)
        self.towers = nn.ModuleList(spatial(width, 2 * width) for width in widths)
        self.out_boxes, self.out_classes = (
            nn.ModuleList(nn.Conv2d(2 * width, ANCHORS_A_CELL * values, 1) for width in widths)
            for values in (5, classes)
        )
        for layer in self.out_boxes:
            layer.get_parameter("bias").data = torch.tensor([0, 0, 0, 0, -6.0] * ANCHORS_A_CELL)

    def anchor_sizes(self, cells: Tensor) -> Tensor:
        """The anchor of each row of a prediction."""
        level = (cells[:, 2] / 16).long()
        within = torch.arange(cells.shape[0], device=cells.device) % ANCHORS_A_CELL
        return self.anchors[ANCHORS_A_CELL * level + within]

    def forward(self, images: Tensor) -> list[Prediction]:
        levels = self.backbone(images)
        levels[2] = self.context(levels[2])
        for n in (1, 0):
            above = upsample(self.narrow[n](levels[n + 1]))
            levels[n] = self.top_down[n](torch.cat([self.sides[n](levels[n]), above], 1))
        for n, (halve, mix) in enumerate(zip(self.halve, self.bottom_up, strict=True)):
            levels[n + 1] = mix(torch.cat([halve(levels[n]), levels[n + 1]], 1))
        levels = [tower(x) for tower, x in zip(self.towers, levels, strict=True)]
        raw, logits = (
            as_rows([layer(x) for layer, x in zip(layers, levels, strict=True)], width)
            for layers, width in ((self.out_boxes, 5), (self.out_classes, self.classes))
        )
        cells = cell_centres(levels, ANCHORS_A_CELL)
        middles = cells[:, :2] + (2 * raw[..., :2].sigmoid() - 1) * REACH * cells[:, 2:]
        half = self.anchor_sizes(cells) * raw[..., 2:4].clamp(max=4).exp() / 2
        boxes = torch.cat([middles - half, middles + half], 2)
        return [Prediction(boxes, logits, raw[..., 4:], cells)]

    @staticmethod
    def scores(prediction: Prediction) -> Tensor:
        return prediction.logits.sigmoid() * prediction.extra.sigmoid()
