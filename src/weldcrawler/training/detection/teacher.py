"""The surface model's teacher for distillation: a large detector, too slow for the robot."""

from __future__ import annotations

from dataclasses import dataclass

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from weldcrawler.training.detection.blocks import Prediction, conv_block
from weldcrawler.training.detection.yolo_weld import Head, WeldDesign

# Channels
TOKEN = 384
WIDTH = 192
DETAIL = 64

ENLARGED = 42 / 32  # three of DINOv2's patches span a cell of the coarsest level
LAYERS = 2, 5, 8, 11


@dataclass(frozen=True)
class TeacherDesign(WeldDesign):
    backbone: str = "vit_small_patch14_dinov2.lvd142m"


class Teacher(nn.Module):
    """DINOv2-S under a feature pyramid, with the same candidates as `YoloWeld`."""

    channels = WIDTH, WIDTH, WIDTH, TOKEN, TOKEN  # of a prediction's features

    def __init__(self, design: TeacherDesign, classes: int, pretrained: bool) -> None:
        super().__init__()
        act = design.activation
        self.backbone = timm.create_model(
            design.backbone, pretrained, dynamic_img_size=True, drop_path_rate=0.15
        )
        self.backbone.get_parameter("pos_embed").requires_grad_(False)
        self.merge = conv_block(len(LAYERS) * TOKEN, WIDTH, act)
        self.detail = nn.Sequential(
            conv_block(3, 32, act, 3, 2),
            conv_block(32, DETAIL, act, 3, 2),
            conv_block(DETAIL, DETAIL, act, 3, 2),
        )
        self.levels = nn.ModuleList(
            design.block(WIDTH + below, WIDTH, WIDTH // 2, 8 << level)
            for level, below in enumerate((DETAIL, WIDTH, WIDTH))
        )
        self.head = Head((WIDTH,) * 3, classes, design)

    def forward(self, images: Tensor) -> list[Prediction]:
        rgb = functional.interpolate(images.flip(1), scale_factor=ENLARGED, mode="bilinear")
        tokens = self.backbone.forward_intermediates(
            rgb + 0.2,  # about ImageNet's mean
            LAYERS,
            norm=True,
            intermediates_only=True,
        )
        context = self.merge(torch.cat(tokens, 1))
        levels: list[Tensor] = []
        for block in self.levels:
            below = functional.max_pool2d(levels[-1], 2) if levels else self.detail(images)
            levels.append(block(torch.cat([resized_like(context, below), below], 1)))
        return [self.head(levels)._replace(features=(*levels, tokens[1], tokens[3]))]


def resized_like(features: Tensor, other: Tensor) -> Tensor:
    if features.shape[2] > other.shape[2]:
        return functional.adaptive_avg_pool2d(features, (other.shape[2], other.shape[3]))
    return functional.interpolate(features, other.shape[2:], mode="bilinear").to(other.dtype)
