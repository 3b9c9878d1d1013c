"""The training loop: a budget in steps or minutes, with checkpoints."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from weldcrawler.training.augment import Pool, draw_batch
from weldcrawler.training.export import normalise
from weldcrawler.training.presets import Recipe

CHECKPOINT_SECONDS = 30
WARM_UP = 0.03


@dataclass(frozen=True)
class Budget:
    """Training ends at whichever comes first."""

    steps: float = math.inf
    minutes: float = math.inf

    def spent(self, steps: int, seconds: float) -> float:
        return max(steps / self.steps, seconds / 60 / self.minutes)


def predict(network: nn.Module, samples: Tensor) -> Tensor:
    """Bead logits for each pixel of samples whose values run from 0 to 1."""
    images = normalise(samples[:, :3] * 255).contiguous(memory_format=torch.channels_last)
    with torch.autocast(samples.device.type, torch.bfloat16, enabled=samples.is_cuda):
        logits = network(images)
    return functional.interpolate(logits.float(), samples.shape[2:], mode="bilinear")


def loss_of(logits: Tensor, target: Tensor, with_overlap: bool) -> Tensor:
    loss = functional.binary_cross_entropy_with_logits(logits, target)
    if not with_overlap:
        return loss
    # Dice in its L1 form, which is at its least where the prediction equals a soft target.
    # The constant gives a weld-free picture a gradient against any bead seen in it.
    found = logits.sigmoid()
    error = (found - target).abs().sum((1, 2, 3))
    return loss + (error / ((found + target).sum((1, 2, 3)) + 0.02 * target[0].numel())).mean()


@torch.no_grad()
def mean_iou(network: nn.Module, photos: Tensor, device: torch.device) -> float:
    """On photos at twice the network's size, to watch training by."""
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


def _optimiser(network: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    if recipe.method == "paper":
        return torch.optim.SGD(network.parameters(), recipe.rate, momentum=0.9, weight_decay=1e-4)
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in network.named_parameters():
        pretrained = recipe.method == "teacher" and name.startswith("backbone")
        key = recipe.rate * (0.04 if pretrained else 1), 0.05 if parameter.ndim > 1 else 0
        groups.setdefault(key, []).append(parameter)
    return torch.optim.AdamW(
        [
            {"params": group, "lr": rate, "weight_decay": decay}
            for (rate, decay), group in groups.items()
        ],
        fused=True,
    )


def fit(
    network: nn.Module,
    recipe: Recipe,
    pool: Pool,
    val: dict[str, Tensor],
    budget: Budget,
    checkpoint: Path,
    teacher: nn.Module | None = None,
) -> int:
    """Train, going on from `checkpoint` if it exists. Gives the steps taken."""
    device, ours = pool.samples.device, recipe.method != "paper"
    torch.backends.cudnn.benchmark = True
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = _optimiser(network, recipe)
    rates = [group["lr"] for group in optimiser.param_groups]
    parts: dict[str, nn.Module | torch.optim.Optimizer] = {
        "network": network,
        "optimiser": optimiser,
    }
    forward = torch.compile(predict, dynamic=False) if recipe.compile else predict
    step, seconds = 0, 0.0
    if checkpoint.exists():
        state = torch.load(checkpoint, device)
        step, seconds = state["step"], state["seconds"]
        for name, part in parts.items():
            part.load_state_dict(state[name])
        torch.manual_seed(torch.initial_seed() + step)
        tqdm.write(f"resuming at step {step}")

    def save(loss: Tensor) -> None:
        state = {name: part.state_dict() for name, part in parts.items()}
        torch.save({**state, "step": step, "seconds": seconds}, checkpoint.with_suffix(".part"))
        checkpoint.with_suffix(".part").replace(checkpoint)
        scores = (f"{name} {mean_iou(network, photos, device):.3f}" for name, photos in val.items())
        done = min(budget.spent(step, seconds), 1)
        tqdm.write(
            f"{done:4.0%}  step {step}  loss {loss.item():.3f}  val mIoU: {', '.join(scores)}"
        )

    started, saved = time.monotonic() - seconds, seconds
    with tqdm(
        total=1, bar_format="{l_bar}{bar}| {remaining} left", leave=False, disable=None
    ) as bar:
        while (done := budget.spent(step, seconds)) < 1:
            scale = min((done + 1e-3) / WARM_UP, 1) * (1 + math.cos(math.pi * done)) / 2
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * scale
            batch = draw_batch(pool, recipe.batch, ours, recipe.copy_paste)
            target = batch[:, 3:]
            if teacher is not None:
                with torch.no_grad():  # on half the batch: it costs more than its student
                    taught = forward(teacher, batch[::2]).sigmoid()
                    target[::2] = torch.lerp(target[::2], taught, 0.8)
            loss = loss_of(forward(network.train(), batch), target, with_overlap=ours)
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            step, seconds = step + 1, time.monotonic() - started
            bar.update(done - bar.n)
            if budget.spent(step, seconds) >= 1 or seconds - saved > CHECKPOINT_SECONDS:
                save(loss)
                saved = seconds
    return step
