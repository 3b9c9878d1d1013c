"""Anchor sizes for the data at hand, by k-means++ with 1 - IoU as the distance."""

from __future__ import annotations

import torch
from torch import Tensor

# YOLOv4's own, for 416 px, which the paper's baseline keeps.
YOLOV4_ANCHORS = (
    (12, 16), (19, 36), (40, 28), (36, 75), (76, 55), (72, 146), (142, 110), (192, 243), (459, 401)
)  # fmt: skip


def shape_iou(first: Tensor, second: Tensor) -> Tensor:
    """The IoU of each width and height in `first` with each in `second`, centred on one point."""
    shared = torch.minimum(first[:, None], second).prod(2)
    return shared / (first.prod(1)[:, None] + second.prod(1) - shared)


def cluster(sizes: Tensor, count: int = 9) -> Tensor:
    """Clusters box sizes into `count` anchors, smallest first. The result is repeatable."""
    rng = torch.Generator().manual_seed(0)
    centres = sizes[torch.randint(len(sizes), (1,), generator=rng)]
    while len(centres) < count:
        weights = (1 - shape_iou(sizes, centres).amax(1)) ** 2 + 1e-12
        centres = torch.cat([centres, sizes[torch.multinomial(weights, 1, generator=rng)]])
    for _ in range(100):
        nearest = shape_iou(sizes, centres).argmax(1)
        for index in set(nearest.tolist()):
            centres[index] = sizes[nearest == index].mean(0)
    return centres[centres.prod(1).argsort()]
