"""The whole training loss of YOLO-Weld and of YOLOv4."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import one_hot
from torchvision.ops import complete_box_iou_loss

from weldcrawler.training.detection.assignment import assign_by_anchor, assign_task_aligned
from weldcrawler.training.detection.blocks import Prediction
from weldcrawler.training.detection.loader import Batch
from weldcrawler.training.detection.losses import ahiou_loss, dcn_weights, paired_iou
from weldcrawler.training.detection.yolo_weld import BINS, FIRST_BIN, expected_boxes

AUXILIARY_SHARE = 0.25
PRESENCE_WEIGHT = 0.5
SMOOTHING = 0.02  # of the targets for whole images, which are few and so soon learnt by heart


def presence_loss(logits: Tensor, batch: Batch) -> Tensor:
    """Cross-entropy for whether each view shows each class and a weld, as far as that is known."""
    shown = torch.zeros_like(logits)
    shown[batch.labels[:, 7].long(), batch.labels[:, 6].long()] = 1
    shown[:, -1] = batch.weld.nan_to_num()
    known = torch.cat([batch.known, 2 * batch.weld.isfinite()[:, None]], 1).float()
    target = shown * (1 - 2 * SMOOTHING) + SMOOTHING
    return cross_entropy(logits, target, known, reduction="sum") / len(logits)


def distribution_loss(side_logits: Tensor, cells: Tensor, truth: Tensor) -> Tensor:
    """Distribution focal loss: cross-entropy with the two bins around each side's distance."""
    reach = torch.cat([cells[:, :2] - truth[:, :2], truth[:, 2:4] - cells[:, :2]], 1) / cells[:, 2:]
    place = (reach - FIRST_BIN).clamp(0, BINS - 1)
    target = (1 - (torch.arange(BINS, device=place.device) - place[..., None]).abs()).clamp(min=0)
    return -(target * side_logits.log_softmax(2)).sum(2).mean(1)


@dataclass(frozen=True)
class WeldObjective:
    """YOLO-Weld's loss: classes, boxes and side distributions, for each of its heads."""

    counts: Tensor  # of each class's labels in the training set
    class_weights: Tensor  # each class's weight
    dcn: bool
    ahiou: bool

    def __call__(self, predictions: list[Prediction], batch: Batch) -> Tensor:
        main, *auxiliary = (self._loss(prediction, batch) for prediction in predictions)
        presence = predictions[0].presence
        if presence is not None:
            main = main + PRESENCE_WEIGHT * presence_loss(presence, batch)
        return main + AUXILIARY_SHARE * sum(auxiliary)

    def _loss(self, prediction: Prediction, batch: Batch) -> Tensor:
        chosen, truth, scores = assign_task_aligned(prediction, batch.labels, batch.certain)
        side_logits = prediction.extra.flatten(0, 1)[chosen]
        cells = prediction.cells[chosen % len(prediction.cells)]
        logits = prediction.logits.flatten(0, 1)
        boxes = expected_boxes(side_logits, cells)
        classes = truth[:, 6].long()
        target = torch.zeros_like(logits)
        target[chosen, classes] = scores
        weights = (
            (batch.known * self.class_weights)[:, None].expand_as(prediction.logits).flatten(0, 1)
        )
        if self.dcn:
            fits = paired_iou(boxes, truth)
            weights = weights * dcn_weights(logits, chosen, classes, fits, self.counts)
        class_loss = cross_entropy(logits, target, weights, reduction="sum")
        # AHIoU counts the overlap twice, so half of it is on the scale of CIoU.
        box_loss = ahiou_loss(boxes, truth) / 2 if self.ahiou else _ciou(boxes, truth)
        side_loss = distribution_loss(side_logits, cells, truth)
        scores = scores * self.class_weights[classes]
        return (class_loss + ((4 * box_loss + side_loss) * scores).sum()) / scores.sum().clamp(
            min=len(prediction.boxes)
        )


def _ciou(boxes: Tensor, truth: Tensor) -> Tensor:
    ordered = torch.cat([boxes[:, :2], boxes[:, 2:].maximum(boxes[:, :2] + 0.01)], 1)
    return complete_box_iou_loss(ordered, truth[:, :4])


@dataclass(frozen=True)
class AnchorObjective:
    """YOLOv4's loss: CIoU for boxes, and cross-entropy for objectness and classes."""

    anchors: Tensor
    sizes_of: Callable[[Tensor], Tensor]

    def __call__(self, predictions: list[Prediction], batch: Batch) -> Tensor:
        (prediction,) = predictions
        chosen, truth, closeness = assign_by_anchor(
            prediction, self.sizes_of(prediction.cells), self.anchors, batch.labels
        )
        boxes = prediction.boxes.flatten(0, 1)[chosen]
        logits = prediction.logits.flatten(0, 1)[chosen]
        objectness = prediction.extra.flatten()
        target = torch.zeros_like(objectness)
        target[chosen] = (paired_iou(boxes.detach(), truth) * closeness).sqrt()
        classes = one_hot(truth[:, 6].long(), logits.shape[1]).float()
        total = cross_entropy(objectness, target, reduction="sum") + 2 * _ciou(boxes, truth).sum()
        total += 0.5 * cross_entropy(logits, classes, reduction="sum")
        return total / max(len(chosen), len(prediction.boxes))
