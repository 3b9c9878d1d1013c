"""The film network's loss."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from weldcrawler.inspection.xray.film_maps import BOX_CHANNELS, FIRST_CLASS_CHANNEL
from weldcrawler.training.xray.samples import Samples

SMOOTHING = 20  # added to each count of cells, for batches that have almost none


def _projection_loss(logits: Tensor, spans: Tensor) -> Tensor:
    """BoxInst's loss: each row and each column of a labelled box must hold some of its flaw."""
    inside = logits.masked_fill(~spans, -30)
    losses = []
    for axis in (2, 3):
        crossed = spans.any(axis)
        missed = functional.softplus(-inside.amax(axis)) * crossed
        losses.append(missed.sum() / (crossed.sum() + SMOOTHING))
    return losses[0] + losses[1]


def film_loss(maps: Tensor, samples: Samples, is_round: Tensor) -> Tensor:
    """The summed losses of the weld, its sign, boxes, peaks and masks.

    `is_round` is classes x 1 x 1.
    """
    maps = maps.float().contiguous()
    targets = samples.targets
    weights = samples.weights
    errors = functional.binary_cross_entropy_with_logits(maps, targets, weights, reduction="none")
    weld = errors[:, : BOX_CHANNELS.start].sum((0, 2, 3)) / (
        weights[:, : BOX_CHANNELS.start].sum((0, 2, 3)) + 1
    )
    box = (
        (maps[:, BOX_CHANNELS] - targets[:, BOX_CHANNELS]).abs() * weights[:, BOX_CHANNELS]
    ).sum()
    box = 4 * box / (weights[:, BOX_CHANNELS].sum() + SMOOTHING)

    logits, targets, weights, errors = (
        x[:, FIRST_CLASS_CHANNEL:] for x in (maps, targets, weights, errors)
    )
    probabilities = logits.sigmoid()
    # Quality focal loss for peaks. Masks get cross-entropy, and Dice so that rare kinds count too.
    errors = errors * torch.where(is_round, (targets - probabilities).square(), 1)
    errors, labelled, predicted, both = (
        x.sum((0, 2, 3))
        for x in (
            errors,
            targets * weights,
            probabilities * weights,
            probabilities * targets * weights,
        )
    )
    peaked = is_round.flatten()
    masked = ~is_round.flatten()
    peaks = (errors * peaked).sum() / ((labelled * peaked).sum() + SMOOTHING)
    emphasis = (
        masked / (labelled + 0.2 * (labelled * masked).sum() / len(masked) + SMOOTHING).sqrt()
    )
    masks = (errors * emphasis).sum() / ((labelled * emphasis).sum() + 1)
    dice = (1 - (2 * both + SMOOTHING) / (predicted + labelled + SMOOTHING)) * masked
    flaws = 4 * peaks + 0.45 * masks + dice.sum() / (masked.sum() + 1)
    return (
        4 * weld[0]
        + 0.6 * weld[1]
        + 0.8 * box
        + flaws
        + 0.1 * _projection_loss(logits, samples.spans)
    )
