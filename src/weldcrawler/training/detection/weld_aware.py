"""The robot's surface detector: it looks for small flaws in the context of the whole scene."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from weldcrawler.training.detection.blocks import Prediction, Residual, conv_block, upsample
from weldcrawler.training.detection.teacher import Teacher
from weldcrawler.training.detection.yolo_weld import Head, MobileNet, WeldDesign, YoloWeld
from weldcrawler.training.export import PACKED_PIXELS, packed

STEM = 32  # channels
FINE = 48
PATCH = PACKED_PIXELS  # the stride of both first convolutions
DROPOUT = 0.3


class Presence(nn.Module):
    """Gives logits for the whole image: whether it shows each class, and then a weld."""

    def __init__(self, deepest: int, coarsest: int, classes: int) -> None:
        super().__init__()
        self.out_classes = nn.Conv2d(deepest + coarsest, classes, 1)
        self.out_weld = nn.Conv2d(deepest + coarsest, 1, 1)
        self.out_classes_gain = nn.Parameter(torch.full((classes,), 0.5))

    def forward(self, deepest: Tensor, coarsest: Tensor, box_logits: Tensor) -> Tensor:
        """The best box of each class counts too, since one small pore changes no average."""
        pooled = torch.cat([deepest.mean((2, 3), True), coarsest.amax((2, 3), True)], 1)
        pooled = functional.dropout(pooled, DROPOUT, self.training)
        best_boxes = self.out_classes_gain * box_logits.detach().amax(1)
        classes = self.out_classes(pooled).flatten(1) + best_boxes
        return torch.cat([classes, self.out_weld(pooled).flatten(1)], 1).float()


def _on_packed_pixels(weight: Tensor) -> nn.Module:
    """The convolution with a stride of PATCH that has these weights, for `export.packed` images.

    ONNX Runtime's time goes by a kernel's taps, and this has a quarter as many.
    """
    outputs, _, rows, columns = weight.shape
    taps = packed(weight)
    convolution = nn.Conv2d(4 * PATCH, outputs, (rows, columns // PATCH), (PATCH, 1), bias=False)
    convolution.weight.copy_(taps)
    return convolution


class WeldAware(nn.Module):
    """A deep detector that sees the image at half size, and a shallow one that sees every pixel.

    The deep one finds beads and long flaws. The shallow one takes its features, so it knows where
    the bead is when it judges a dark spot. The pair costs half of the deep one at full size.
    """

    scores = staticmethod(YoloWeld.scores)

    def __init__(self, deep: YoloWeld | Teacher, design: WeldDesign, classes: int) -> None:
        super().__init__()
        act = design.activation
        finest, _, coarsest, _, deepest = self.channels = deep.channels
        self.deep = deep
        self.halve: nn.Module = nn.AvgPool2d(2)
        self.detail = nn.Sequential(
            nn.Conv2d(3, STEM, PATCH, PATCH, bias=False),
            nn.BatchNorm2d(STEM),
            act(),
            conv_block(STEM, FINE, act, 3, 2),
        )
        self.context = conv_block(finest, FINE, act)
        self.mix = Residual(conv_block(FINE, FINE, act, 3))
        # No activation ends it, since one that starts small is soon shut for good.
        self.refine = Residual(conv_block(FINE, FINE, act, 3), conv_block(FINE, FINE, nn.Identity))
        self.head = Head((FINE,), classes, design)
        self.presence = Presence(deepest, coarsest, classes)
        self.translators: nn.Module | None = None  # project the features for distillation

    @property
    def backbone(self) -> nn.Module:
        return self.deep.backbone

    @torch.no_grad()
    def fold(self) -> None:
        """Makes both first convolutions faster for export, after which it takes packed images.

        The halving becomes a part of the deep one, since int8 pools slowly.
        """
        assert isinstance(self.backbone, MobileNet)
        weight = self.backbone.fixed[0].get_parameter("weight")
        doubled = weight.repeat_interleave(2, 2).repeat_interleave(2, 3) / 4
        self.backbone.fixed[0] = _on_packed_pixels(functional.pad(doubled, (2, 0)))
        self.detail[0] = _on_packed_pixels(self.detail[0].get_parameter("weight"))
        self.halve = nn.ZeroPad2d((1, 0, 2, 2))

    def forward(self, images: Tensor) -> list[Prediction]:
        """The images' sides are multiples of 64."""
        (deep,) = self.deep(self.halve(images))
        finest, _, coarsest, _, deepest = deep.features
        mixed = self.mix(self.detail(images) + upsample(self.context(finest)))
        fine = self.head([self.refine(mixed)])
        logits = torch.cat([fine.logits, deep.logits], 1)
        return [
            Prediction(
                boxes=torch.cat([fine.boxes, 2 * deep.boxes], 1),
                logits=logits,
                extra=torch.cat([fine.extra, deep.extra], 1),
                cells=torch.cat([fine.cells, 2 * deep.cells]),
                features=deep.features,
                presence=self.presence(deepest, coarsest, logits),
            )
        ]
