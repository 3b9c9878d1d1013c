"""The paper's network: DGConv beside VGG's first layers, FCN8 over both, and two heads."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from weldcrawler.inspection.depth.segmenter import JOINTS
from weldcrawler.training.depth.dgconv import DGConv


@dataclass(frozen=True)
class Design:
    kernels: tuple[int, int]  # of the two DGConv stages, each of which halves the grid
    geometry: tuple[int, int]  # their widths
    early: tuple[tuple[int, ...], ...]  # VGG blocks up to a quarter of the grid's size
    late: tuple[tuple[int, ...], ...]  # the three blocks whose outputs FCN8 adds up
    fused: int
    pooled: bool  # halve by pooling, as VGG does, or by a stride, which is quicker
    dgconv: bool = True


PRESETS = {
    "paper": Design(
        (11, 11),
        (64, 128),
        ((64, 64), (128, 128), (256,) * 3),
        ((256,), (512,) * 3, (512,) * 3),
        256,
        True,
    ),
    "pi": Design((11, 3), (12, 24), ((12,), (24,)), ((32,), (48, 48), (64, 64, 64)), 24, False),
}


def _unit(layer: nn.Conv2d) -> nn.Sequential:
    return nn.Sequential(layer, nn.BatchNorm2d(layer.out_channels), nn.ReLU(inplace=True))


def _block(inputs: int, widths: tuple[int, ...], halved: bool, pooled: bool) -> nn.Sequential:
    layers: list[nn.Module] = [nn.MaxPool2d(2)] if halved and pooled else []
    for number, (before, after) in enumerate(itertools.pairwise((inputs, *widths))):
        stride = 2 if halved and not pooled and number == 0 else 1
        layers.append(_unit(nn.Conv2d(before, after, 3, stride, 1, bias=False)))
    return nn.Sequential(*layers)


class DepthNet(nn.Module):
    """Maps a scan's x, y, z and validity to the logits of the bead and of the joint's kind."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.geometry = nn.Sequential()
        for size, (before, after) in zip(
            design.kernels, itertools.pairwise((3, *design.geometry)), strict=True
        ):
            plain = nn.Conv2d(before, after, size, 2, size // 2, bias=False)
            self.geometry.append(_unit(DGConv(before, after, size, 2) if design.dgconv else plain))
            self.geometry.append(_unit(nn.Conv2d(after, after, 1, bias=False)))
        self.early = nn.Sequential()
        width = 2
        for number, widths in enumerate(design.early):
            self.early.append(_block(width, widths, number >= len(design.early) - 2, design.pooled))
            width = widths[-1]
        self.late = nn.ModuleList()
        width = width + design.geometry[-1]
        for number, widths in enumerate(design.late):
            self.late.append(_block(width, widths, design.pooled or number > 0, design.pooled))
            width = widths[-1]
        ends = [widths[-1] for widths in design.late]
        self.scores = nn.ModuleList(nn.Conv2d(end, design.fused, 1) for end in ends)
        self.mask = nn.Sequential(
            nn.ReLU(),
            _block(design.fused, (design.fused,), False, False),
            nn.Conv2d(design.fused, 4, 1),
            nn.PixelShuffle(2),
        )
        self.joint = nn.Sequential(nn.Linear(sum(ends), 64), nn.ReLU(), nn.Linear(64, len(JOINTS)))
        self._scale = 4 if design.pooled else 2

    def forward(self, scan: Tensor) -> tuple[Tensor, Tensor]:
        features = torch.cat([self.geometry(scan[:, :3]), self.early(scan[:, 2:])], 1)
        levels = []
        for block in self.late:
            features = block(features)
            levels.append(features)
        fused = self.scores[-1](levels[-1])
        for score, level in zip(list(self.scores)[-2::-1], levels[-2::-1], strict=True):
            fused = score(level) + functional.interpolate(fused, scale_factor=2.0, mode="bilinear")
        mask = functional.interpolate(
            self.mask(fused), scale_factor=float(self._scale), mode="bilinear"
        )
        return mask[:, 0], self.joint(torch.cat([level.amax((2, 3)) for level in levels], 1))


class ExportedDepthNet(nn.Module):
    """The network as `Segmenter` runs it: channels last, DGConv folded, both heads in one row."""

    def __init__(self, network: DepthNet) -> None:
        super().__init__()
        self.network = network
        for unit in network.geometry:
            if isinstance(unit, nn.Sequential) and isinstance(unit[0], DGConv):
                unit[0] = unit[0].plain()

    def forward(self, image: Tensor) -> Tensor:
        mask, joint = self.network(image.permute(0, 3, 1, 2))
        return torch.cat([joint, mask.flatten(1)], 1)
