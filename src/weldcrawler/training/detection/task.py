"""Builds a detector's network, and its loss, optimizer and validation for the training loop."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from weldcrawler.core.arrays import FloatArray, ImageBGR, RawImage
from weldcrawler.inspection import inspector_class
from weldcrawler.training import loop
from weldcrawler.training.detection import anchors
from weldcrawler.training.detection.augment import Example
from weldcrawler.training.detection.distillation import DistillationLoss
from weldcrawler.training.detection.loader import BatchLoader
from weldcrawler.training.detection.objectives import AnchorObjective, WeldObjective
from weldcrawler.training.detection.presets import Recipe
from weldcrawler.training.detection.sampler import ViewSampler
from weldcrawler.training.detection.teacher import Teacher, TeacherDesign
from weldcrawler.training.detection.weld_aware import WeldAware
from weldcrawler.training.detection.yolo_cs import YoloCs
from weldcrawler.training.detection.yolo_weld import MobileNet, WeldDesign, YoloWeld
from weldcrawler.training.device import mixed_precision, training_device
from weldcrawler.training.export import normalize
from weldcrawler.training.optimizers import build_optimizer

DetectorNetwork = YoloWeld | YoloCs | WeldAware


def build_network(
    recipe: Recipe, classes: int, examples: list[Example], pretrained: bool
) -> DetectorNetwork:
    """The recipe's network. A YOLOv4 may take its anchors from the boxes of `examples`."""
    design = recipe.design
    if isinstance(design, TeacherDesign):
        return WeldAware(Teacher(design, classes, pretrained), design, classes)
    if isinstance(design, WeldDesign):
        network = YoloWeld(design, classes, pretrained)
        return WeldAware(network, design, classes) if recipe.weld_aware else network
    sizes = torch.tensor(anchors.YOLOV4_ANCHORS)
    if recipe.kmeans_anchors and examples:
        boxes = torch.from_numpy(np.vstack([example.boxes for example in examples]))
        sizes = anchors.cluster(boxes[:, 2:4] - boxes[:, :2])
    return YoloCs(design, classes, sizes)


class DecodedDetector(nn.Module):
    """A detector as the inspectors run it: for each candidate, its box and each class's score.

    A weld-aware one adds a last row, of scores for the whole image: for a weld four times, in
    place of a box, and then for each class.
    """

    def __init__(self, network: DetectorNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        prediction = self.network(images)[0]
        rows = torch.cat([prediction.boxes, self.network.scores(prediction)], 2)
        if prediction.presence is None:
            return rows
        scores = prediction.presence.sigmoid()[:, None]
        summary = torch.cat([scores[..., -1:]] * 4 + [scores[..., :-1]], 2)
        return torch.cat([rows, summary], 1)


def _normalized(images: Tensor) -> Tensor:
    return normalize(images.permute(0, 3, 1, 2).float())


def as_input(images: list[ImageBGR], device: torch.device) -> Tensor:
    """Stacks images into a normalized batch on `device`."""
    return _normalized(torch.from_numpy(np.stack(images)).to(device))


def as_search(network: Any, recipe: Recipe) -> Callable[[RawImage, float], FloatArray]:
    """A function that finds an image's boxes down to a lowest score, as the inspector would."""
    kind = inspector_class(recipe.kind)

    @torch.no_grad()
    def forward(image: ImageBGR) -> FloatArray:
        images = as_input([image[..., :3]], training_device())
        with mixed_precision():
            return DecodedDetector(network)(images)[0].cpu().numpy()

    return lambda pixels, floor: kind.search(
        forward, kind.prepare_pixels(pixels), floor, **recipe.view
    )


def build_task(
    network: DetectorNetwork,
    sampler: ViewSampler,
    fine_tuning: bool,
    teacher: WeldAware | None = None,
) -> loop.Task:
    """Moves `network` to the training device, and sets up how it learns from `sampler`."""
    recipe = sampler.recipe
    device = training_device()
    loader = BatchLoader(sampler)
    counts = torch.from_numpy(sampler.data.class_counts()).float().to(device)
    class_weights = ((counts + 1) / (counts.mean() + 1)).clamp(min=0.1) ** -recipe.balance
    distillation = None
    if teacher and isinstance(network, WeldAware):
        distillation = DistillationLoss(teacher, network, class_weights)
        if isinstance(network.backbone, MobileNet):  # distillation keeps it from overfitting
            network.backbone.requires_grad_().dropout = 0
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    objective = (
        AnchorObjective(network.anchors, network.anchor_sizes)
        if isinstance(network, YoloCs)
        else WeldObjective(counts, class_weights, recipe.dcn_loss, recipe.ahiou)
    )
    # Holding back a backbone that starts from random weights would only keep it random.
    pretrained = fine_tuning or recipe.origin == "imagenet"
    optimizer = build_optimizer(
        network, recipe.rate, recipe.decay, recipe.backbone_rate if pretrained else 1, recipe.muon
    )
    backbone = {id(parameter) for parameter in network.backbone.parameters()}

    def loss(model: nn.Module, done: float) -> Tensor:
        if fine_tuning and done < recipe.frozen:
            network.backbone.eval()
            for group in optimizer.param_groups:
                group["lr"] *= id(group["params"][0]) not in backbone
        batch = loader.next(done)
        images = _normalized(batch.images)
        with mixed_precision():
            predictions = model(images)
        total = objective(predictions, batch)
        return total + distillation(images, predictions[0]) if distillation else total

    def validate(model: nn.Module) -> dict[str, float]:
        return sampler.data.validate(as_search(model, recipe))

    return loop.Task(network, optimizer, loss, validate, ema=True)
