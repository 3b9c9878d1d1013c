"""The light DeepLabv3+: MobileNetV2, CBAM, and depthwise dilated convolutions."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from weldcrawler.training.seam.backbones import MobileNetV2, ResNet34, Stage, conv


@dataclass(frozen=True)
class Architecture:
    """The sizes and options of a seam network."""

    size: tuple[int, int]  # input width and height
    stem: int
    stages: tuple[Stage, ...]  # none for a ResNet34
    rates: tuple[int, ...]  # dilations of the pyramid
    pyramid: int  # channels of the pyramid
    skip: int  # channels taken from the stride-4 features
    decoder: int
    subpixels: int  # logits along each side of a stride-4 cell
    cbam: bool = True
    depthwise: bool = True


class Cbam(nn.Module):
    """Channel attention, then spatial attention (Woo et al. 2018)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(8, channels // 16)
        self.channel = nn.Sequential(
            nn.Conv2d(channels, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, channels, 1)
        )
        self.spatial = nn.Conv2d(2, 1, 7, padding=3)

    def forward(self, x: Tensor) -> Tensor:
        mean = functional.adaptive_avg_pool2d(x, 1)
        peak = x.amax((2, 3), keepdim=True)
        x = x * torch.sigmoid(self.channel(mean) + self.channel(peak))
        summary = torch.cat([x.mean(1, keepdim=True), x.amax(1, keepdim=True)], 1)
        return x * torch.sigmoid(self.spatial(summary))


def conv3(inputs: int, outputs: int, depthwise: bool, dilation: int = 1) -> nn.Module:
    if not depthwise:
        return conv(inputs, outputs, 3, dilation=dilation)
    return nn.Sequential(
        conv(inputs, inputs, 3, dilation=dilation, groups=inputs), conv(inputs, outputs)
    )


class Aspp(nn.Module):
    """Atrous spatial pyramid pooling."""

    def __init__(self, inputs: int, design: Architecture) -> None:
        super().__init__()
        width = design.pyramid
        dilated = (conv3(inputs, width, design.depthwise, rate) for rate in design.rates)
        self.branches = nn.ModuleList([conv(inputs, width), *dilated])
        self.merge = conv(width * len(self.branches), width, activation=False)
        # The image-level branch is the same everywhere, so it is added after the merge
        # instead of being enlarged and concatenated before it.
        self.image = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            nn.Conv2d(inputs, width, 1),
            nn.ReLU(),
            nn.Conv2d(width, width, 1),
        )

    def forward(self, x: Tensor) -> Tensor:
        merged = self.merge(torch.cat([branch(x) for branch in self.branches], 1))
        return functional.relu(merged + self.image(x))


class SeamNet(nn.Module):
    """Maps normalized BGR images to the bead's logits."""

    def __init__(self, design: Architecture) -> None:
        super().__init__()
        self.backbone = MobileNetV2(design.stem, design.stages) if design.stages else ResNet34()
        shallow, deep = self.backbone.channels
        self.attention = Cbam(deep) if design.cbam else nn.Identity()
        self.pyramid = Aspp(deep, design)
        self.reduce = conv(design.pyramid, design.decoder)
        self.skip = conv(shallow, design.skip)
        self.decoder = nn.Sequential(
            conv3(design.decoder + design.skip, design.decoder, design.depthwise),
            conv3(design.decoder, design.decoder, design.depthwise),
            nn.Conv2d(design.decoder, design.subpixels**2, 1),
            nn.PixelShuffle(design.subpixels),
        )

    def forward(self, images: Tensor) -> Tensor:
        shallow, deep = self.backbone(images)
        context = self.reduce(self.pyramid(self.attention(deep)))
        context = functional.interpolate(context, shallow.shape[2:], mode="bilinear")
        logits: Tensor = self.decoder(torch.cat([context, self.skip(shallow)], 1))
        return logits
