"""The seam network's loss, optimizer and validation, run through the training loop."""

from __future__ import annotations

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from weldcrawler.training import loop
from weldcrawler.training.device import mixed_precision
from weldcrawler.training.export import normalize
from weldcrawler.training.optimizers import build_optimizer
from weldcrawler.training.seam.augment import SamplePool, draw_batch
from weldcrawler.training.seam.presets import Recipe


def predict(network: nn.Module, samples: Tensor) -> Tensor:
    """Bead logits for each pixel of samples whose values run from 0 to 1."""
    images = normalize(samples[:, :3] * 255).contiguous(memory_format=torch.channels_last)
    with mixed_precision():
        logits = network(images)
    return functional.interpolate(logits.float(), samples.shape[2:], mode="bilinear")


def segmentation_loss(logits: Tensor, target: Tensor, with_dice: bool) -> Tensor:
    """Cross-entropy, and optionally Dice, between bead logits and a soft mask."""
    loss = functional.binary_cross_entropy_with_logits(logits, target)
    if not with_dice:
        return loss
    # Dice in its L1 form, which is at its least where the prediction equals a soft target.
    # The constant gives a weld-free picture a gradient against any bead seen in it.
    found = logits.sigmoid()
    error = (found - target).abs().sum((1, 2, 3))
    return loss + (error / ((found + target).sum((1, 2, 3)) + 0.02 * target[0].numel())).mean()


@torch.no_grad()
def mean_iou(network: nn.Module, photos: Tensor, device: torch.device) -> float:
    """The network's mIoU on photos with masks, which are held at twice its input size."""
    counts = torch.zeros(3, device=device)
    for chunk in torch.split(photos, 16):
        chunk = chunk.to(device) / 255
        logits = predict(network.eval(), functional.avg_pool2d(chunk, 2))
        found = functional.interpolate(logits, scale_factor=2, mode="bilinear") > 0
        truth = chunk[:, 3:] > 0.5
        counts += torch.stack(
            [(found & truth).sum(), (found ^ truth).sum(), (~found & ~truth).sum()]
        )
    bead, wrong, wall = counts.tolist()
    return float(bead / max(bead + wrong, 1) + wall / max(wall + wrong, 1)) / 2


def _optimizer(network: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    if recipe.method == "paper":
        return torch.optim.SGD(network.parameters(), recipe.rate, momentum=0.9, weight_decay=1e-4)
    backbone = 0.04 if recipe.method == "teacher" else 1
    return build_optimizer(network, recipe.rate, 0.05, backbone)


def fit(
    network: nn.Module,
    recipe: Recipe,
    pool: SamplePool,
    val: dict[str, Tensor],
    budget: loop.Budget,
    checkpoint: Path | None = None,
    teacher: nn.Module | None = None,
) -> int:
    """Trains `network`, resuming from `checkpoint` if it exists. Gives the steps taken."""
    device = pool.samples.device
    own_recipe = recipe.method != "paper"
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    forward = torch.compile(predict, dynamic=False) if recipe.compile else predict

    def loss(model: nn.Module, _done: float) -> Tensor:
        batch = draw_batch(pool, recipe.batch, own_recipe, recipe.copy_paste)
        target = batch[:, 3:]
        if teacher is not None:
            with torch.no_grad():  # on half the batch: it costs more than the student
                soft_target = forward(teacher, batch[::2]).sigmoid()
                target[::2] = torch.lerp(target[::2], soft_target, 0.8)
        return segmentation_loss(forward(model, batch), target, with_dice=own_recipe)

    def validate(model: nn.Module) -> dict[str, float]:
        return {f"{name} mIoU": mean_iou(model, photos, device) for name, photos in val.items()}

    task = loop.Task(network, _optimizer(network, recipe), loss, validate)
    return loop.fit(task, budget, checkpoint).step
