"""A small U-Net that maps a film's weld and flaws, at a quarter of the size of its view."""

from __future__ import annotations

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from weldcrawler.inspection.xray.film_maps import FIRST_CLASS_CHANNEL

DESIGN = {"network": "film"}  # as weights files name it
STEM = 16
STAGES = (32, 1), (64, 1), (96, 1), (128, 2)  # channels and residual blocks, at strides 4 to 32
RARE = -5  # the logit that every class starts from


def _convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class _Residual(nn.Sequential):
    def __init__(self, channels: int) -> None:
        super().__init__(_convolution(channels, channels), _convolution(channels, channels))

    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)  # type: ignore[no-untyped-call]


class _UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        widths = [channels for channels, _ in STAGES]
        self.stem = nn.Sequential(_convolution(3, STEM, stride=2), _convolution(STEM, STEM))
        self.down = nn.ModuleList(
            nn.Sequential(
                _convolution(inputs, channels, stride=2),
                *(_Residual(channels) for _ in range(blocks)),
            )
            for inputs, (channels, blocks) in zip([STEM, *widths], STAGES, strict=False)
        )
        steps = list(pairwise(reversed(widths)))
        self.narrow = nn.ModuleList(_convolution(deep, fine, 1) for deep, fine in steps)
        self.up = nn.ModuleList(_convolution(fine, fine) for _, fine in steps)
        self.head = _convolution(widths[0], widths[0])

    def forward(self, views: Tensor) -> Tensor:
        levels = [self.stem(views)]
        for stage in self.down:
            levels.append(stage(levels[-1]))
        features = levels.pop()
        for narrow, merge in zip(self.narrow, self.up, strict=True):
            features = merge(
                levels.pop() + functional.interpolate(narrow(features), scale_factor=2)
            )
        return self.head(features)


class FilmNet(nn.Module):
    """Maps a view of a film to the channels that `inspection.film_maps` describes."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.backbone = _UNet()
        self.out_film = nn.Conv2d(STAGES[0][0], FIRST_CLASS_CHANNEL + classes, 1)
        assert self.out_film.bias is not None
        nn.init.constant_(self.out_film.bias[FIRST_CLASS_CHANNEL:], RARE)

    def forward(self, views: Tensor) -> Tensor:
        return self.out_film(self.backbone(views))
