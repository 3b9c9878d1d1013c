"""The loss by which the robot's surface detector learns from a teacher."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from weldcrawler.training.detection.blocks import Prediction
from weldcrawler.training.detection.teacher import resized_like
from weldcrawler.training.detection.weld_aware import WeldAware
from weldcrawler.training.device import mixed_precision

# Beside 1 for the loss on the labels
OUTPUT_WEIGHT = 2
FEATURE_WEIGHT = 2


class DistillationLoss:
    """Pulls the student's scores, boxes and features towards the teacher's."""

    def __init__(self, teacher: WeldAware, student: WeldAware, class_weights: Tensor) -> None:
        """Gives the student 1x1 layers that project its features onto the teacher's."""
        self.teacher = teacher.to(class_weights.device).eval()
        self.class_weights = class_weights
        student.translators = self.translators = nn.ModuleList(
            nn.Conv2d(ours, theirs, 1)
            for ours, theirs in zip(student.channels, teacher.channels, strict=True)
        )

    def __call__(self, images: Tensor, prediction: Prediction) -> Tensor:
        with mixed_precision():
            with torch.no_grad():
                (target,) = self.teacher(images)
            projected = [
                layer(x) for layer, x in zip(self.translators, prediction.features, strict=True)
            ]
        wanted = target.logits.sigmoid()
        weights = (wanted * self.class_weights).amax(2)
        class_loss = functional.binary_cross_entropy_with_logits(
            prediction.logits, wanted, self.class_weights, reduction="sum"
        )
        side_loss = -(target.extra.softmax(3) * prediction.extra.log_softmax(3)).sum(3).mean(2)
        feature_loss = sum(
            1
            - functional.cosine_similarity(
                ours.float(), _standardized(resized_like(theirs, ours))
            ).mean()
            for ours, theirs in zip(projected, target.features, strict=True)
        )
        output_loss = (class_loss + 2 * (side_loss * weights).sum()) / weights.sum().clamp(
            min=len(images)
        )
        assert prediction.presence is not None
        output_loss += functional.binary_cross_entropy_with_logits(
            prediction.presence, target.presence.sigmoid()
        )
        return OUTPUT_WEIGHT * output_loss + FEATURE_WEIGHT * feature_loss


def _standardized(features: Tensor) -> Tensor:
    return functional.batch_norm(features.float(), None, None, training=True)
