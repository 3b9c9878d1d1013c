"""The seam model's teacher for distillation: a large network, too slow for the robot."""

from __future__ import annotations

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from weldcrawler.training.seam.backbones import conv

PATCH = 14
WIDTH = 384
GRID = 21, 28  # patches down and across


class Teacher(nn.Module):
    """DINOv2-S under a convolutional decoder, with the same input and output as `SeamNet`."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.backbone = timm.create_model(
            "vit_small_patch14_dinov2.lvd142m",
            pretrained,
            features_only=True,
            out_indices=(3, 7, 11),
            img_size=(GRID[0] * PATCH, GRID[1] * PATCH),
            drop_path_rate=0.1,
        )
        self.merge = nn.Sequential(conv(3 * WIDTH, 128), conv(128, 64, 3))
        self.detail = nn.Sequential(conv(3, 32, 3, 2), conv(32, 32, 3, 2), conv(32, 32, 3))
        self.decoder = nn.Sequential(
            conv(96, 64, 3), conv(64, 64, 3), nn.Conv2d(64, 4, 1), nn.PixelShuffle(2)
        )

    def forward(self, images: Tensor) -> Tensor:
        size = GRID[0] * PATCH, GRID[1] * PATCH
        rgb = functional.interpolate(images.flip(1), size, mode="bilinear")
        context = self.merge(torch.cat(self.backbone(rgb + 0.2), 1))  # about ImageNet's mean
        detail = self.detail(images)
        context = functional.interpolate(context, detail.shape[2:], mode="bilinear")
        logits: Tensor = self.decoder(torch.cat([context, detail], 1))
        return logits
