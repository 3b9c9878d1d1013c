"""A detector too slow for the robot, and the loss by which the robot's learns from it."""

from __future__ import annotations

from dataclasses import dataclass

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from weldcrawler.training import team
from weldcrawler.training.detection.blocks import Prediction, unit
from weldcrawler.training.detection.yolo_weld import Head, WeldDesign, YoloWeld

TOKEN, WIDTH, DETAIL = 384, 192, 64  # channels
ENLARGED = 42 / 32  # three of DINOv2's patches span a cell of the coarsest level
LAYERS = 2, 5, 8, 11
OUTPUTS, FEATURES = 2, 2  # the weights of a lesson's parts, beside 1 for the labels


@dataclass(frozen=True)
class TeacherDesign(WeldDesign):
    backbone: str = "vit_small_patch14_dinov2.lvd142m"


class Teacher(nn.Module):
    """DINOv2-S under a feature pyramid, with the same candidates as `YoloWeld`."""

    scores = staticmethod(YoloWeld.scores)
    channels = WIDTH, WIDTH, WIDTH, TOKEN, TOKEN  # of a prediction's features

    def __init__(self, design: TeacherDesign, classes: int, pretrained: bool) -> None:
        super().__init__()
        act = design.activation
        self.backbone = timm.create_model(
            design.backbone, pretrained, dynamic_img_size=True, drop_path_rate=0.15
        )
        self.backbone.get_parameter("pos_embed").requires_grad_(False)
        self.merge = unit(len(LAYERS) * TOKEN, WIDTH, act)
        self.detail = nn.Sequential(
            unit(3, 32, act, 3, 2), unit(32, DETAIL, act, 3, 2), unit(DETAIL, DETAIL, act, 3, 2)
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
            levels.append(block(torch.cat([_sized_as(context, below), below], 1)))
        return [self.head(levels)._replace(features=(*levels, tokens[1], tokens[3]))]


def _sized_as(features: Tensor, other: Tensor) -> Tensor:
    if features.shape[2] > other.shape[2]:
        return functional.adaptive_avg_pool2d(features, (other.shape[2], other.shape[3]))
    return functional.interpolate(features, other.shape[2:], mode="bilinear").to(other.dtype)


class Lesson:
    """The pupil is to give the teacher's scores and boxes, and to be able to tell its features."""

    def __init__(self, teacher: Teacher, pupil: YoloWeld, emphasis: Tensor) -> None:
        """The pupil gains layers that translate its features, as the branch that export drops."""
        self.teacher, self.emphasis = teacher.to(emphasis.device).eval(), emphasis
        pupil.translators = self.translators = nn.ModuleList(
            nn.Conv2d(ours, theirs, 1)
            for ours, theirs in zip(pupil.channels, teacher.channels, strict=True)
        )

    def __call__(self, images: Tensor, said: Prediction) -> Tensor:
        with team.half_precision():
            with torch.no_grad():
                (meant,) = self.teacher(images)
            told = [layer(x) for layer, x in zip(self.translators, said.features, strict=True)]
        wanted = meant.logits.sigmoid()
        weights = (wanted * self.emphasis).amax(2)
        naming = functional.binary_cross_entropy_with_logits(
            said.logits, wanted, self.emphasis, reduction="sum"
        )
        sides = -(meant.extra.softmax(3) * said.extra.log_softmax(3)).sum(3).mean(2)
        unlike = sum(
            1 - functional.cosine_similarity(ours.float(), _centred(_sized_as(theirs, ours))).mean()
            for ours, theirs in zip(told, meant.features, strict=True)
        )
        outputs = (naming + 2 * (sides * weights).sum()) / weights.sum().clamp(min=len(images))
        return OUTPUTS * outputs + FEATURES * unlike


def _centred(features: Tensor) -> Tensor:
    return functional.batch_norm(features.float(), None, None, training=True)
