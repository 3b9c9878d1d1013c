"""Label assignment: which of a detector's candidates are trained to find which label."""

from __future__ import annotations

import torch
from torch import Tensor

from weldcrawler.training.detection.anchors import shape_iou
from weldcrawler.training.detection.blocks import Prediction
from weldcrawler.training.detection.losses import paired_iou

TOP_K = 10  # candidates for each label
MIN_LABEL_SIDE = 12.0  # pixels: a smaller label is widened to this when it looks for cells
CERTAIN_EXPONENT = 0.3  # which lets every cell that fits fairly well score high
ANCHOR_MATCH = 0.4  # shape IoU from which an anchor answers for a label, besides the best one

# The candidates chosen, numbered through the batch, their labels, and the score each should give.
Assignment = tuple[Tensor, Tensor, Tensor]


def _group_max(values: Tensor, groups: Tensor, count: int) -> Tensor:
    """For each of `values`, which are not negative, the greatest of its group."""
    return values.new_zeros(count).scatter_reduce(0, groups, values, "amax")[groups]


def _winners(claims: Tensor, places: Tensor, count: int) -> Tensor:
    """Of the claims on each place, the index of the strongest; of equal ones, the last."""
    order = torch.arange(1, len(claims) + 1, device=claims.device)
    strongest = order * (claims == _group_max(claims, places, count))
    return (order == _group_max(strongest, places, count)).nonzero()[:, 0]


@torch.no_grad()
def assign_task_aligned(
    prediction: Prediction, truth: Tensor, certain: Tensor | None = None
) -> Assignment:
    """Gives each label the cells inside it that already score and fit it best, as in TOOD.

    There, a score also says how well the box fits, so a plain but ragged crack scores low. In the
    views that `certain` marks, it says only that a flaw is there.
    """
    middles = (truth[:, :2] + truth[:, 2:4]) / 2
    half = (truth[:, 2:4] - truth[:, :2]) / 2
    half = half.clamp(min=MIN_LABEL_SIDE / 2)
    inside = ((prediction.cells[:, 0] - middles[:, :1]).abs() < half[:, :1]) & (
        (prediction.cells[:, 1] - middles[:, 1:]).abs() < half[:, 1:]
    )
    label, cell = inside.nonzero().T
    classes, views = truth[label, 6:].long().T
    fit = paired_iou(prediction.boxes[views, cell], truth[label]).clamp(min=1e-3)
    alignment = prediction.logits[views, cell, classes].sigmoid().sqrt() * fit**6
    table = torch.zeros_like(inside, dtype=alignment.dtype).index_put_((label, cell), alignment)
    needed = table.topk(min(TOP_K, len(prediction.cells))).values[:, -1]
    top = ((alignment >= needed[label]) & (alignment > 0)).nonzero()[:, 0]
    places = views * len(prediction.cells) + cell
    won = top[_winners(fit[top], places[top], len(prediction.boxes) * len(prediction.cells))]
    label = label[won]
    fit = fit[won]
    alignment = alignment[won]
    best_fit, best_alignment = (_group_max(x, label, len(truth)) for x in (fit, alignment))
    share = alignment / best_alignment
    scores = share * best_fit
    if certain is not None:
        scores = torch.where(certain[views[won]], share**CERTAIN_EXPONENT, scores)
    return places[won], truth[label], scores


@torch.no_grad()
def assign_by_anchor(
    prediction: Prediction, sizes: Tensor, anchors: Tensor, truth: Tensor
) -> Assignment:
    """Gives each label the anchors of its shape, in the four cells around its middle."""
    true_sizes = truth[:, 2:4] - truth[:, :2]
    needed = shape_iou(true_sizes, anchors).amax(1, keepdim=True).clamp(max=ANCHOR_MATCH)
    offsets = (truth[:, None, :2] + truth[:, None, 2:4]) / 2 - prediction.cells[:, :2]
    distance = offsets.abs().amax(2) / prediction.cells[:, 2]
    label, cell = ((distance < 1) & (shape_iou(true_sizes, sizes) >= needed - 1e-6)).nonzero().T
    closeness = 1 - distance[label, cell] / 2
    places = truth[label, 7].long() * len(prediction.cells) + cell
    won = _winners(closeness, places, len(prediction.boxes) * len(prediction.cells))
    return places[won], truth[label[won]], closeness[won]
