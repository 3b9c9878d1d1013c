"""The paper's depth geometric convolution: a weight for the centre, and one for each edge."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional


class DGConv(nn.Conv2d):
    """The paper's Eq. 1. It is linear, so it runs as an ordinary convolution with folded weights.

    The middle of `weight` is the centre's. Each other entry is that of the edge from a neighbour to
    the centre: it gives the neighbour its negative, and is added to the centre's.
    """

    def __init__(self, inputs: int, outputs: int, size: int, stride: int = 1) -> None:
        super().__init__(inputs, outputs, size, stride, size // 2, bias=False)
        self.centre: Tensor
        self.register_buffer("centre", functional.pad(torch.ones(1, 1), (size // 2,) * 4), False)

    def folded(self) -> Tensor:
        return self.centre * (self.weight + self.weight.sum((2, 3), keepdim=True)) - self.weight

    def forward(self, points: Tensor) -> Tensor:
        return functional.conv2d(points, self.folded(), None, self.stride, self.padding)

    def literal(self, points: Tensor) -> Tensor:
        """Computes it as the paper does: the image is enlarged into its edges, then convolved."""
        size = self.kernel_size[0]
        stride = self.stride[0]
        centres = points[:, :, None, None, ::stride, ::stride]
        batch, channels, _, _, height, width = centres.shape
        neighbours = functional.unfold(points, size, 1, size // 2, stride)
        neighbours = neighbours.view(batch, channels, size, size, height, width)
        edges = centres - neighbours * (1 - self.centre[..., None, None])
        enlarged = edges.permute(0, 1, 4, 2, 5, 3).reshape(batch, channels, height * size, -1)
        return functional.conv2d(enlarged, self.weight, None, size)

    def plain(self) -> nn.Conv2d:
        """An `nn.Conv2d` with the same function, which any runtime can run."""
        layer = nn.Conv2d(
            self.in_channels,
            self.out_channels,
            self.kernel_size[0],
            self.stride[0],
            self.kernel_size[0] // 2,
            bias=False,
        )
        layer.weight = nn.Parameter(self.folded().detach())
        return layer
