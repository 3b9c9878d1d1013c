"""A detector's network, loss and watch on val, as a task for the training loop."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from weldcrawler.core.arrays import Floats, Image
from weldcrawler.inspection.boxes import Forward
from weldcrawler.training import loop, team
from weldcrawler.training.detection import anchors
from weldcrawler.training.detection.augment import Example
from weldcrawler.training.detection.batches import Batches
from weldcrawler.training.detection.feed import Feed
from weldcrawler.training.detection.objectives import AnchorObjective, WeldObjective
from weldcrawler.training.detection.presets import Recipe
from weldcrawler.training.detection.teacher import Lesson, Teacher, TeacherDesign
from weldcrawler.training.detection.yolo_cs import YoloCs
from weldcrawler.training.detection.yolo_weld import MobileNet, WeldDesign, YoloWeld
from weldcrawler.training.export import normalise
from weldcrawler.training.optimisers import optimiser_for

Detector = YoloWeld | YoloCs | Teacher


def build(recipe: Recipe, classes: int, examples: list[Example], pretrained: bool) -> Detector:
    if isinstance(recipe.design, TeacherDesign):
        return Teacher(recipe.design, classes, pretrained)
    if isinstance(recipe.design, WeldDesign):
        return YoloWeld(recipe.design, classes, pretrained)
    sizes = torch.tensor(anchors.STOCK)
    if recipe.kmeans_anchors and examples:
        boxes = torch.from_numpy(np.vstack([example.boxes for example in examples]))
        sizes = anchors.cluster(boxes[:, 2:4] - boxes[:, :2])
    return YoloCs(recipe.design, classes, sizes)


class Decoded(nn.Module):
    """A detector as the inspectors run it: for each candidate, its box and each class's score."""

    def __init__(self, network: Detector) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> Tensor:
        prediction = self.network(images)[0]
        return torch.cat([prediction.boxes, self.network.scores(prediction)], 2)


def _planes(images: Tensor) -> Tensor:
    return normalise(images.permute(0, 3, 1, 2).float())


def as_input(images: list[Image], device: torch.device) -> Tensor:
    return _planes(torch.from_numpy(np.stack(images)).to(device))


def forward_of(network: Any, device: torch.device) -> Forward:
    @torch.no_grad()
    def forward(image: Image) -> Floats:
        with team.half_precision():
            return Decoded(network)(as_input([image[..., :3]], device))[0].cpu().numpy()

    return forward


def task(
    network: Detector,
    batches: Batches,
    watch: Callable[[Forward], dict[str, float]],
    fine_tuning: bool,
    teacher: Teacher | None = None,
) -> loop.Task:
    recipe, device, feed = batches.recipe, team.device(), Feed(batches)
    counts = torch.from_numpy(batches.counts).float().to(device)
    emphasis = ((counts + 1) / (counts.mean() + 1)).clamp(min=0.1) ** -recipe.balance
    lesson = None
    if teacher and isinstance(network, YoloWeld):
        lesson = Lesson(teacher, network, emphasis)
        if isinstance(network.backbone, MobileNet):  # a teacher keeps it from learning by heart
            network.backbone.requires_grad_().dropout = 0
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    objective = (
        AnchorObjective(network.anchors, network.anchor_sizes)
        if isinstance(network, YoloCs)
        else WeldObjective(counts, emphasis, recipe.dcn_loss, recipe.ahiou)
    )
    # Holding back a backbone that starts from random weights would only keep it random.
    schooled = fine_tuning or recipe.origin == "imagenet"
    optimiser = optimiser_for(
        network, recipe.rate, recipe.decay, recipe.backbone_rate if schooled else 1, recipe.muon
    )
    backbone = {id(parameter) for parameter in network.backbone.parameters()}

    def loss(learner: nn.Module, done: float) -> Tensor:
        if fine_tuning and done < recipe.frozen:
            network.backbone.eval()
            for group in optimiser.param_groups:
                group["lr"] *= id(group["params"][0]) not in backbone
        batch = feed.next(done)
        images = _planes(batch.images)
        with team.half_precision():
            predictions = learner(images)
        return objective(predictions, batch) + (lesson(images, predictions[0]) if lesson else 0)

    return loop.Task(
        network,
        optimiser,
        loss,
        lambda mean: watch(forward_of(mean, device)),
        averaged=True,
    )
