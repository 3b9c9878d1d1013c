"""The film network's loss."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from weldcrawler.inspection.xray.film_maps import BOX, FIRST_CLASS
from weldcrawler.training.xray.samples import Samples

FEW_CELLS = 20  # added to each count of cells, for batches that have almost none


def _spanning(logits: Tensor, spans: Tensor) -> Tensor:
    """Each row and each column of a labelled box holds some of its flaw, as in BoxInst."""
    inside = logits.masked_fill(~spans, -30)
    losses = []
    for axis in (2, 3):
        crossed = spans.any(axis)
        missed = functional.softplus(-inside.amax(axis)) * crossed
        losses.append(missed.sum() / (crossed.sum() + FEW_CELLS))
    return losses[0] + losses[1]


def film_loss(maps: Tensor, samples: Samples, is_round: Tensor) -> Tensor:
    """`is_round` is classes x 1 x 1."""
    maps = maps.float().contiguous()
    targets, weights = samples.targets, samples.weights
    errors = functional.binary_cross_entropy_with_logits(maps, targets, weights, reduction="none")
    weld = errors[:, : BOX.start].sum((0, 2, 3)) / (weights[:, : BOX.start].sum((0, 2, 3)) + 1)
    box = ((maps[:, BOX] - targets[:, BOX]).abs() * weights[:, BOX]).sum()
    box = 4 * box / (weights[:, BOX].sum() + FEW_CELLS)

    logits, targets, weights, errors = (
        x[:, FIRST_CLASS:] for x in (maps, targets, weights, errors)
    )
    chances = logits.sigmoid()
    # Quality focal loss for peaks. Masks get cross-entropy, and Dice so that rare kinds count too.
    errors = errors * torch.where(is_round, (targets - chances).square(), 1)
    errors, labelled, said, both = (
        x.sum((0, 2, 3))
        for x in (errors, targets * weights, chances * weights, chances * targets * weights)
    )
    peaked, masked = is_round.flatten(), ~is_round.flatten()
    peaks = (errors * peaked).sum() / ((labelled * peaked).sum() + FEW_CELLS)
    emphasis = (
        masked / (labelled + 0.2 * (labelled * masked).sum() / len(masked) + FEW_CELLS).sqrt()
    )
    masks = (errors * emphasis).sum() / ((labelled * emphasis).sum() + 1)
    dice = (1 - (2 * both + FEW_CELLS) / (said + labelled + FEW_CELLS)) * masked
    flaws = 4 * peaks + 0.45 * masks + dice.sum() / (masked.sum() + 1)
    return 4 * weld[0] + 0.6 * weld[1] + 0.8 * box + flaws + 0.1 * _spanning(logits, samples.spans)
