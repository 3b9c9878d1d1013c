"""YOLO-Weld: YOLOv9's layout, at the paper's size or on a MobileNetV4 for the robot."""

from __future__ import annotations

from dataclasses import dataclass

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from weldcrawler.training.detection.blocks import (
    Activation,
    Depthwise,
    Prediction,
    SpatialPyramidPooling,
    as_rows,
    cell_centres,
    conv_block,
    upsample,
)
from weldcrawler.training.detection.gelan import Elan

BINS = 16
FIRST_BIN = -1  # in cells: a pore can be smaller than a cell, and lie beside its middle
MAX_LOGIT = 60  # of a bin, which keeps its exponential within fp32


@dataclass(frozen=True)
class WeldDesign:
    """The size and the options of a YOLO-Weld network."""

    full_size: bool  # the paper's GELAN with its auxiliary branch, or the robot's MobileNetV4
    msbcspelan: bool = True

    @property
    def activation(self) -> Activation:
        return nn.SiLU if self.full_size else nn.ReLU  # int8 folds a ReLU into its convolution

    def block(self, inputs: int, outputs: int, width: int, stride: int) -> Elan:
        kernel = {4: 3, 8: 5, 16: 7, 32: 9}[stride] if self.msbcspelan else None
        return Elan(inputs, outputs, width, self.activation, kernel, 3 if self.full_size else 2)


class Gelan(nn.Module):
    """The paper's backbone. As the auxiliary branch, its stages also take the main one's hints."""

    channels = 512, 512, 512
    entries = 256, 512, 512

    def __init__(self, design: WeldDesign) -> None:
        super().__init__()
        act = design.activation
        self.stem = nn.Sequential(
            conv_block(3, 64, act, 3, 2),
            conv_block(64, 128, act, 3, 2),
            design.block(128, 256, 64, 4),
        )
        self.downs = nn.ModuleList(conv_block(width, width, act, 3, 2) for width in self.entries)
        self.stages = nn.ModuleList(
            design.block(width, 512, width // 2, 8 << level)
            for level, width in enumerate(self.entries)
        )

    def forward(self, x: Tensor, hints: list[Tensor] | None = None) -> list[Tensor]:
        x = self.stem(x)
        outputs = []
        for level, (down, stage) in enumerate(zip(self.downs, self.stages, strict=True)):
            x = stage(down(x) + hints[level] if hints else down(x))
            outputs.append(x)
        return outputs


class MobileNet(nn.Module):
    """The robot's backbone: MobileNetV4, with its first layers and depthwise filters frozen."""

    channels = 64, 96, 960

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        full = timm.create_model("mobilenetv4_conv_small.e2400_r224_in1k", pretrained)
        full.conv_stem.weight.data = full.conv_stem.weight.data.flip(1)  # RGB to BGR
        for parent in list(full.blocks.modules()):
            for name, old in parent.named_children():
                if isinstance(old, nn.Conv2d) and old.groups > 1:
                    new = Depthwise(old.groups, old.kernel_size[0], old.stride[0])
                    setattr(parent, name, new)
                    new.weight = old.weight.requires_grad_(False)  # slow to learn, and good enough
        # The first layers see only edges and colours, and are a third of the cost of training.
        self.fixed = nn.Sequential(full.conv_stem, full.bn1, full.blocks[0]).requires_grad_(False)
        self.stages = nn.ModuleList([full.blocks[1], full.blocks[2], full.blocks[3:]])
        self.dropout = 0.15  # without it, the deep levels overfit a few hundred photos

    def forward(self, x: Tensor) -> list[Tensor]:
        outputs = [self.fixed.eval()(x)]
        for stage in self.stages:
            outputs.append(stage(outputs[-1]))
        deep = (functional.dropout2d(x, self.dropout, self.training) for x in outputs[2:])
        return [outputs[1], *deep]


def expected_boxes(side_logits: Tensor, cells: Tensor) -> Tensor:
    """Decodes box corners from each cell's logits for the distance to each of four sides."""
    bins = torch.arange(BINS, device=cells.device) + float(FIRST_BIN)
    # ONNX Runtime takes twice as long for a softmax of such short rows.
    weights = side_logits.reshape(-1, BINS).clamp(-MAX_LOGIT, MAX_LOGIT).exp()
    sums = weights @ torch.stack([bins, torch.ones_like(bins)], 1)
    mean = sums[:, 0] / sums[:, 1]
    reach = mean.reshape(side_logits.shape[:-1]) * cells[:, 2:]
    return torch.cat([cells[:, :2] - reach[..., :2], cells[:, :2] + reach[..., 2:]], -1)


class Head(nn.Module):
    """Predicts, for each cell, class logits and a distribution over the distance to each side."""

    def __init__(self, channels: tuple[int, ...], classes: int, design: WeldDesign) -> None:
        super().__init__()
        act = design.activation
        self.classes = classes

        def tower(inputs: int, width: int) -> nn.Module:
            if not design.full_size:
                return nn.Identity()
            return nn.Sequential(
                conv_block(inputs, width, act, 3), conv_block(width, width, act, 3)
            )

        self.shared = nn.ModuleList(
            nn.Identity() if design.full_size else conv_block(n, n, act, 3) for n in channels
        )
        self.box_towers = nn.ModuleList(tower(n, 64) for n in channels)
        self.class_towers = nn.ModuleList(tower(n, 256) for n in channels)
        self.out_sides = nn.ModuleList()
        self.out_classes = nn.ModuleList()
        for inputs in channels:
            sides = nn.Conv2d(64 if design.full_size else inputs, 4 * BINS, 1)
            logits = nn.Conv2d(256 if design.full_size else inputs, classes, 1)
            self.out_sides.append(sides)
            self.out_classes.append(logits)
            sides.get_parameter("bias").data = -0.4 * (torch.arange(BINS) - 2).abs().repeat(4)
            nn.init.constant_(logits.get_parameter("bias"), -6)

    def forward(self, features: list[Tensor]) -> Prediction:
        sides = []
        logits = []
        for level, x in enumerate(features):
            x = self.shared[level](x)
            sides.append(self.out_sides[level](self.box_towers[level](x)))
            logits.append(self.out_classes[level](self.class_towers[level](x)))
        cells = cell_centres(sides)
        side_logits = as_rows(sides, 4 * BINS)
        side_logits = side_logits.reshape(side_logits.shape[0], -1, 4, BINS)
        with torch.autocast("cuda" if cells.is_cuda else "cpu", enabled=False):
            boxes = expected_boxes(
                side_logits.detach(), cells
            )  # the loss needs few of their gradients
        return Prediction(boxes, as_rows(logits, self.classes), side_logits, cells)


class Auxiliary(nn.Module):
    """Programmable gradient information: a second backbone and head, for training only.

    It sees the image itself, and each of its levels adds the main backbone's levels from there up.
    """

    def __init__(self, design: WeldDesign, classes: int) -> None:
        super().__init__()
        self.body = Gelan(design)
        self.head = Head(Gelan.channels, classes, design)
        self.taps = nn.ModuleDict(
            {
                f"{source}_{target}": nn.Conv2d(Gelan.channels[source], width, 1)
                for target, width in enumerate(Gelan.entries)
                for source in range(target, 3)
            }
        )

    def forward(self, images: Tensor, main: list[Tensor]) -> Prediction:
        hints = [
            sum(
                functional.interpolate(self.taps[f"{source}_{target}"](main[source]), x.shape[2:])
                for source in range(target, 3)
            )
            for target, x in enumerate(main)
        ]
        return self.head(self.body(images, hints))


class YoloWeld(nn.Module):
    def __init__(self, design: WeldDesign, classes: int, pretrained: bool = False) -> None:
        super().__init__()
        act = design.activation
        block = design.block
        self.backbone = Gelan(design) if design.full_size else MobileNet(pretrained)
        fine, middle, coarse = widths = (256, 512, 512) if design.full_size else (48, 64, 96)
        at_8, at_16, at_32 = self.backbone.channels
        inner = (128, 256, 256) if design.full_size else (32, 32, 64)
        self.context = nn.Sequential(
            conv_block(at_32, inner[2], act),
            SpatialPyramidPooling(5),
            conv_block(4 * inner[2], coarse, act),
        )
        self.down_16 = block(coarse + at_16, middle, inner[1], 16)
        self.down_8 = block(middle + at_8, fine, inner[0], 8)
        self.halve_8 = conv_block(fine, fine, act, 3, 2)
        self.halve_16 = conv_block(middle, middle, act, 3, 2)
        self.up_16 = block(fine + middle, middle, inner[1], 16)
        self.up_32 = block(middle + coarse, coarse, inner[2], 32)
        self.head = Head(widths, classes, design)
        self.auxiliary = Auxiliary(design, classes) if design.full_size else None
        self.channels = *widths, at_16, at_32  # of a prediction's features

    def forward(self, images: Tensor) -> list[Prediction]:
        """The prediction, then in training the auxiliary branch's."""
        at_8, at_16, at_32 = features = self.backbone(images)
        context = self.context(at_32)
        between = self.down_16(torch.cat([upsample(context), at_16], 1))
        fine = self.down_8(torch.cat([upsample(between), at_8], 1))
        middle = self.up_16(torch.cat([self.halve_8(fine), between], 1))
        coarse = self.up_32(torch.cat([self.halve_16(middle), context], 1))
        levels = [fine, middle, coarse]
        predictions = [self.head(levels)._replace(features=(*levels, at_16, at_32))]
        if self.auxiliary and self.training:
            predictions.append(self.auxiliary(images, features))
        return predictions

    @staticmethod
    def scores(prediction: Prediction) -> Tensor:
        return prediction.logits.sigmoid()
