"""Which candidates answer for which label, and the whole loss of each detector."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import one_hot
from torchvision.ops import complete_box_iou_loss

from weldcrawler.training.detection.anchors import shape_iou
from weldcrawler.training.detection.blocks import Prediction
from weldcrawler.training.detection.feed import Batch
from weldcrawler.training.detection.losses import ahiou_loss, dcn_weights, paired_iou
from weldcrawler.training.detection.yolo_weld import BINS, FIRST_BIN, expected_boxes

TOP = 10  # candidates for each label
SMALLEST_CATCH = 12.0  # pixels: a smaller label is widened to this when it looks for cells
ANCHOR_MATCH = 0.4  # shape IoU from which an anchor answers for a label, besides the best one
AUXILIARY_SHARE = 0.25

# The candidates chosen, numbered through the batch, their labels, and the score each should give.
Assignment = tuple[Tensor, Tensor, Tensor]


def _greatest(values: Tensor, groups: Tensor, count: int) -> Tensor:
    """For each of `values`, which are not negative, the greatest of its group."""
    return values.new_zeros(count).scatter_reduce(0, groups, values, "amax")[groups]


def _winners(claims: Tensor, places: Tensor, count: int) -> Tensor:
    """Of the claims on each place, the index of the strongest; of equal ones, the last."""
    order = torch.arange(1, len(claims) + 1, device=claims.device)
    strongest = order * (claims == _greatest(claims, places, count))
    return (order == _greatest(strongest, places, count)).nonzero()[:, 0]


@torch.no_grad()
def task_aligned(p: Prediction, truth: Tensor) -> Assignment:
    """Each label takes the cells inside it that already score and fit it best (TOOD)."""
    middles, half = (truth[:, :2] + truth[:, 2:4]) / 2, (truth[:, 2:4] - truth[:, :2]) / 2
    half = half.clamp(min=SMALLEST_CATCH / 2)
    inside = ((p.cells[:, 0] - middles[:, :1]).abs() < half[:, :1]) & (
        (p.cells[:, 1] - middles[:, 1:]).abs() < half[:, 1:]
    )
    label, cell = inside.nonzero().T
    classes, views = truth[label, 6:].long().T
    fit = paired_iou(p.boxes[views, cell], truth[label]).clamp(min=1e-3)
    merit = p.logits[views, cell, classes].sigmoid().sqrt() * fit**6
    table = torch.zeros_like(inside, dtype=merit.dtype).index_put_((label, cell), merit)
    needed = table.topk(min(TOP, len(p.cells))).values[:, -1]
    top = ((merit >= needed[label]) & (merit > 0)).nonzero()[:, 0]
    places = views * len(p.cells) + cell
    won = top[_winners(fit[top], places[top], len(p.boxes) * len(p.cells))]
    label, fit, merit = label[won], fit[won], merit[won]
    best_fit, best_merit = (_greatest(x, label, len(truth)) for x in (fit, merit))
    return places[won], truth[label], merit / best_merit * best_fit


@torch.no_grad()
def by_anchor(p: Prediction, sizes: Tensor, anchors: Tensor, truth: Tensor) -> Assignment:
    """Each label takes the anchors of its shape, in the four cells around its middle."""
    true_sizes = truth[:, 2:4] - truth[:, :2]
    needed = shape_iou(true_sizes, anchors).amax(1, keepdim=True).clamp(max=ANCHOR_MATCH)
    offsets = (truth[:, None, :2] + truth[:, None, 2:4]) / 2 - p.cells[:, :2]
    distance = offsets.abs().amax(2) / p.cells[:, 2]
    label, cell = ((distance < 1) & (shape_iou(true_sizes, sizes) >= needed - 1e-6)).nonzero().T
    closeness, places = 1 - distance[label, cell] / 2, truth[label, 7].long() * len(p.cells) + cell
    won = _winners(closeness, places, len(p.boxes) * len(p.cells))
    return places[won], truth[label[won]], closeness[won]


def distribution_loss(spread: Tensor, cells: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy of each side's distribution with the two bins around its true distance."""
    reach = torch.cat([cells[:, :2] - truth[:, :2], truth[:, 2:4] - cells[:, :2]], 1) / cells[:, 2:]
    place = (reach - FIRST_BIN).clamp(0, BINS - 1)
    wanted = (1 - (torch.arange(BINS, device=place.device) - place[..., None]).abs()).clamp(min=0)
    return -(wanted * spread.log_softmax(2)).sum(2).mean(1)


@dataclass(frozen=True)
class WeldObjective:
    counts: Tensor  # of each class's labels in the training set
    emphasis: Tensor  # each class's weight
    dcn: bool
    ahiou: bool

    def __call__(self, predictions: list[Prediction], batch: Batch) -> Tensor:
        main, *auxiliary = (self._loss(prediction, batch) for prediction in predictions)
        return main + AUXILIARY_SHARE * sum(auxiliary)

    def _loss(self, p: Prediction, batch: Batch) -> Tensor:
        chosen, truth, scores = task_aligned(p, batch.labels)
        spread, cells = p.extra.flatten(0, 1)[chosen], p.cells[chosen % len(p.cells)]
        logits, boxes = p.logits.flatten(0, 1), expected_boxes(spread, cells)
        classes, wanted = truth[:, 6].long(), torch.zeros_like(logits)
        wanted[chosen, classes] = scores
        weights = (batch.known * self.emphasis)[:, None].expand_as(p.logits).flatten(0, 1)
        if self.dcn:
            fits = paired_iou(boxes, truth)
            weights = weights * dcn_weights(logits, chosen, classes, fits, self.counts)
        naming = cross_entropy(logits, wanted, weights, reduction="sum")
        # AHIoU counts the overlap twice, so half of it is on the scale of CIoU.
        fit = ahiou_loss(boxes, truth) / 2 if self.ahiou else _ciou(boxes, truth)
        sides = distribution_loss(spread, cells, truth)
        scores = scores * self.emphasis[classes]
        return (naming + ((4 * fit + sides) * scores).sum()) / scores.sum().clamp(min=len(p.boxes))


def _ciou(boxes: Tensor, truth: Tensor) -> Tensor:
    ordered = torch.cat([boxes[:, :2], boxes[:, 2:].maximum(boxes[:, :2] + 0.01)], 1)
    return complete_box_iou_loss(ordered, truth[:, :4])


@dataclass(frozen=True)
class AnchorObjective:
    """YOLOv4's: CIoU for boxes, and cross-entropy for objectness and classes."""

    anchors: Tensor
    sizes_of: Callable[[Tensor], Tensor]

    def __call__(self, predictions: list[Prediction], batch: Batch) -> Tensor:
        (p,) = predictions
        chosen, truth, closeness = by_anchor(p, self.sizes_of(p.cells), self.anchors, batch.labels)
        boxes, logits = p.boxes.flatten(0, 1)[chosen], p.logits.flatten(0, 1)[chosen]
        objectness = p.extra.flatten()
        wanted = torch.zeros_like(objectness)
        wanted[chosen] = (paired_iou(boxes.detach(), truth) * closeness).sqrt()
        classes = one_hot(truth[:, 6].long(), logits.shape[1]).float()
        total = cross_entropy(objectness, wanted, reduction="sum") + 2 * _ciou(boxes, truth).sum()
        total += 0.5 * cross_entropy(logits, classes, reduction="sum")
        return total / max(len(chosen), len(p.boxes))
