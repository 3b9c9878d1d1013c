"""YOLO-Weld's AHIoU and DCNLoss. Equation numbers are the paper's; see docs/surface-model.md."""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.nn import functional

EPSILON = 1e-7
# Eq. 2
DELTA = 0.1
K1 = 0.6
K2 = 0.4
# Eq. 5
LOWER = 0.0  # d
UPPER = 0.95  # sigma
BEND = 0.3  # how far above d it turns linear
SHAPE_SCALE = 0.5  # Eqs. 6 and 7
THETA = 4  # Eq. 10


def paired_iou(first: Tensor, second: Tensor) -> Tensor:
    """The IoU of each box in `first` with the box in the same row of `second`."""
    low = first[:, :2].maximum(second[:, :2])
    high = first[:, 2:4].minimum(second[:, 2:4])
    shared = (high - low).clamp(min=0).prod(1)
    return shared / (_size(first).prod(1) + _size(second).prod(1) - shared + EPSILON)


def _size(boxes: Tensor) -> Tensor:
    return (boxes[:, 2:4] - boxes[:, :2]).clamp(min=EPSILON)


def _middle(boxes: Tensor) -> Tensor:
    return (boxes[:, :2] + boxes[:, 2:4]) / 2


def _scaled(boxes: Tensor, ratio: Tensor) -> Tensor:
    half = _size(boxes) * ratio[:, None] / 2
    return torch.cat([_middle(boxes) - half, _middle(boxes) + half], 1)


def mid_iou(iou: Tensor) -> Tensor:
    """MidIoU (Eq. 5), with its linear part starting where the logarithm ends, so it has no jump."""
    curved = torch.log1p((iou - LOWER).clamp(min=0) / (UPPER - LOWER))
    knee = math.log1p(BEND / (UPPER - LOWER))
    straight = knee + (1 - knee) * (iou - LOWER - BEND) / (UPPER - LOWER - BEND)
    return torch.where(iou < LOWER + BEND, curved, straight.clamp(max=1))


def ahiou_loss(boxes: Tensor, truth: Tensor) -> Tensor:
    """AHIoU (Eq. 16) plus 1, so that it is 0 at best. `truth` also holds the centroid."""
    iou = paired_iou(boxes, truth)
    size = _size(boxes)
    true_size = _size(truth)
    hull = boxes[:, 2:].maximum(truth[:, 2:4]) - boxes[:, :2].minimum(truth[:, :2])
    diagonal = hull.square().sum(1) + EPSILON  # squared
    powers = true_size**SHAPE_SCALE
    crossed = (2 * powers / powers.sum(1, keepdim=True)).flip(1)  # Eqs. 6 and 7: hh for x, ww for y
    distance = (crossed * (_middle(boxes) - _middle(truth)).square()).sum(1) / diagonal  # Eq. 8
    centroid = (_middle(boxes) - truth[:, 4:6]).norm(dim=1) / diagonal.sqrt()  # Eq. 9
    misfit = crossed * (size - true_size).abs() / size.maximum(true_size)  # Eq. 11
    shape = ((1 - torch.exp(-misfit)) ** THETA).sum(1)  # Eq. 10
    ratio = 1.25 - 0.5 * iou.detach()  # larger boxes for poor fits, smaller for good ones
    inner = paired_iou(_scaled(boxes, ratio), _scaled(truth, ratio))  # Eqs. 13 to 15
    return 2 + distance + centroid + 0.5 * shape - inner - mid_iou(iou)


def sliding_factor(iou: Tensor, mean: Tensor) -> Tensor:
    """The weight of a positive by how its IoU compares with the batch's `mean` (Eq. 2)."""
    above = torch.where(iou < mean + DELTA, K1 * torch.exp(1 - mean), K2 * torch.exp(1 - iou))
    return torch.where(iou <= mean - DELTA, 1, above)


def mitigation_factor(counts: Tensor) -> Tensor:
    """The weight of each class's negatives, which is lower for a rare class (Eq. 3)."""
    return (counts + EPSILON) / (counts + counts.max() + EPSILON)


def compensation_factor(logits: Tensor, labels: Tensor, counts: Tensor) -> Tensor:
    """The weight of a positive, largest where another class wins (Eq. 4, with its sign turned)."""
    if logits.shape[1] == 1:
        return torch.full_like(logits[:, 0], math.log(2))
    rival = logits.scatter(1, labels[:, None], -math.inf).amax(1)
    margin = logits.gather(1, labels[:, None])[:, 0] - rival
    return functional.softplus(-margin / torch.log1p(counts[labels].clamp(min=1)))


@torch.no_grad()
def dcn_weights(
    logits: Tensor, positives: Tensor, labels: Tensor, iou: Tensor, counts: Tensor
) -> Tensor:
    """DCNLoss as a weight on each term of the cross-entropy of `logits` (candidates x classes).

    A class's negative terms get Eq. 3, and the term of each of `positives` gets Eqs. 2 and 4.
    All are doubled, so that the commonest class's negatives weigh what they do without it.
    """
    weights = mitigation_factor(counts).expand_as(logits).clone()
    compensation = compensation_factor(logits[positives], labels, counts)
    weights[positives, labels] = sliding_factor(iou, iou.mean()) * compensation
    return 2 * weights
