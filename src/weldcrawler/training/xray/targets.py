"""Turns flaws into the maps that the film network is trained to give."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from weldcrawler.inspection.class_names import normalised_class_name
from weldcrawler.inspection.xray.film_maps import BOX_CHANNELS, BOX_UNIT, CELL, FIRST_CLASS_CHANNEL
from weldcrawler.training.xray.flaw_map import LABELS, FlawMap
from weldcrawler.training.xray.welds import pixel_grid


@dataclass(frozen=True)
class FlawClasses:
    """A film network's classes, and how they relate to the kinds that are generated."""

    names: list[str]
    round: list[str]  # those that get boxes, and not masks

    @functools.cached_property
    def kinds(self) -> list[int]:
        """For each class, the kind that the generator draws under its name, or -1."""
        drawn = [normalised_class_name(label) for label in LABELS]
        return [
            drawn.index(name) if name in drawn else -1
            for name in map(normalised_class_name, self.names)
        ]

    def relabelled(self, flaws: FlawMap) -> tuple[Tensor, Tensor]:
        """The masks and boxes of generated flaws, by class in place of kind."""
        masks = functional.pad(flaws.masks, (0, 0, 0, 0, 0, 1))[:, self.kinds]
        labels = [self.kinds.index(n) if n in self.kinds else -1 for n in range(len(LABELS))]
        boxes = flaws.boxes
        boxes[..., 4] = boxes.new_tensor([*labels, -1])[boxes[..., 4].long()]
        return masks, boxes


def to_cells(pixels: Tensor) -> Tensor:
    """Averages pixels over each cell of the network's output."""
    return functional.avg_pool2d(pixels, CELL)


def flaw_targets(masks: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
    """Targets and weights for all but the weld. `boxes` has rows of x, y, width, height, class.

    A round flaw is a peak at its middle, and each cell of the peak gives its box.
    """
    count, classes, rows, columns = masks.shape
    grid_x, grid_y = (CELL * axis[None] for axis in pixel_grid((rows, columns), masks.device))
    x, y, width, height, label = boxes[..., None, None].unbind(2)
    spreads = [(side / 5).clamp(min=2.6) for side in (width, height)]
    peaks = (-0.5 * ((x - grid_x) / spreads[0]).square()).exp() * (label >= 0)
    peaks = peaks * (-0.5 * ((y - grid_y) / spreads[1]).square()).exp()
    peak, nearest = peaks.max(1, keepdim=True)
    own = boxes.gather(1, nearest.flatten(1)[..., None].expand(-1, -1, 5))
    x, y, width, height, label = own.mT.reshape(count, 5, 1, rows, columns).unbind(1)

    targets = masks.new_zeros(count, FIRST_CLASS_CHANNEL + classes, rows, columns)
    weights = torch.zeros_like(targets)
    sizes = [(side.clamp(min=1) / BOX_UNIT).log() for side in (width, height)]
    targets[:, BOX_CHANNELS] = torch.cat([(x - grid_x) / CELL, (y - grid_y) / CELL, *sizes], 1) * (
        peak > 0.03
    )
    # So that a large pore, with its many cells, counts little more than a small one
    share = (BOX_UNIT**2 / (width * height + 1)).clamp(max=1) ** 0.75
    weights[:, BOX_CHANNELS] = peak * (peak > 0.03) * share
    is_own = label == torch.arange(classes, device=masks.device)[:, None, None]
    targets[:, FIRST_CLASS_CHANNEL:] = masks.maximum((1.35 * peak).clamp(max=1) * is_own)
    weights[:, FIRST_CLASS_CHANNEL:] = 1
    return targets, weights
