"""The one training loop: a budget in steps or minutes, checkpoints, and one process or many."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel
from tqdm import tqdm

from weldcrawler.core.errors import InputError
from weldcrawler.training import team

CHECKPOINT, SETTINGS = "checkpoint.pt", "job.txt"
CHECKPOINT_SECONDS = 30
WATCHES = 10  # how often in a run val is scored
WARM_UP = 0.03


@dataclass(frozen=True)
class Budget:
    """Training ends at whichever comes first."""

    steps: float = math.inf
    minutes: float = math.inf

    def spent(self, steps: int, seconds: float) -> float:
        return max(steps / self.steps, seconds / 60 / self.minutes)


@dataclass(frozen=True)
class Task:
    network: nn.Module
    optimiser: torch.optim.Optimizer
    loss: Callable[[nn.Module, float], Tensor]  # of a new batch, given the share of training done
    watch: Callable[[nn.Module], dict[str, float]]  # scores on val
    averaged: bool = False  # end with a running mean of the weights, and clip gradients


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0
    cpu_seconds: float = 0
    history: list[dict[str, float]] = field(default_factory=list)  # step, loss and val scores


def claim(out: Path, settings: str) -> Path:
    """The checkpoint of the job with these very settings. Anything else in `out` is left alone."""
    note = out / SETTINGS
    if note.exists():
        if note.read_text() != settings:
            raise InputError(
                out, "holds an unfinished run with other settings; choose another --out"
            )
    elif out.exists() and any(out.iterdir()):
        raise InputError(out, "is not empty; choose another --out")
    out.mkdir(parents=True, exist_ok=True)
    note.write_text(settings)
    return out / CHECKPOINT


def release(out: Path) -> None:
    """Mark the job as finished."""
    (out / CHECKPOINT).unlink()
    (out / SETTINGS).unlink()


def _blend(means: list[Tensor], values: list[Tensor], count: Tensor) -> None:
    """A mean over about the last twentieth of the steps so far."""
    if means[0].is_floating_point():
        torch._foreach_lerp_(means, values, 20 / (20 + int(count)))


def _resume(checkpoint: Path, parts: dict[str, Any]) -> Progress:
    state = team.from_leader(lambda: torch.load(checkpoint, "cpu") if checkpoint.exists() else None)
    if state is None:
        return Progress()
    for name, part in parts.items():
        part.load_state_dict(state.pop(name))
    torch.manual_seed(torch.initial_seed() + state["step"])
    tqdm.write(f"resuming at step {state['step']}")
    return Progress(**state)


def fit(task: Task, budget: Budget, checkpoint: Path) -> Progress:
    """Train, going on from `checkpoint` if it exists."""
    torch.backends.cudnn.benchmark = True
    network, optimiser, leader = task.network, task.optimiser, team.rank() == 0
    rates = [group["lr"] for group in optimiser.param_groups]
    parts: dict[str, Any] = {"network": network, "optimiser": optimiser}
    mean = None
    if task.averaged:
        parts["mean"] = mean = AveragedModel(network, multi_avg_fn=_blend, use_buffers=True)  # type: ignore[arg-type]
    at = _resume(checkpoint, parts)
    learner = team.shared(network)
    losses: list[Tensor] = []

    def record() -> None:
        scores = task.watch((mean.module if mean else network).eval())
        loss = torch.stack(losses).mean().item()
        at.history.append({"step": at.step, "loss": loss, **scores})
        losses.clear()
        text = ", ".join(f"{name} {score:.3f}" for name, score in scores.items())
        tqdm.write(f"{min(done, 1):4.0%}  step {at.step}  loss {loss:.3f}  val: {text}")

    def save() -> None:
        state = {name: part.state_dict() for name, part in parts.items()}
        torch.save(state | asdict(at), checkpoint.with_suffix(".part"))
        checkpoint.with_suffix(".part").replace(checkpoint)

    started, cpu_started = time.monotonic() - at.seconds, time.process_time() - at.cpu_seconds
    saved, done = at.seconds, budget.spent(at.step, at.seconds)
    style = "{l_bar}{bar}| {remaining} left"
    with tqdm(total=1, bar_format=style, leave=False, disable=None if leader else True) as bar:
        while done < 1:
            scale = min((done + 1e-3) / WARM_UP, 1) * (1 + math.cos(math.pi * done)) / 2
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * scale
            loss = task.loss(learner.train(), done)
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            if mean:
                nn.utils.clip_grad_norm_(network.parameters(), 10, foreach=True)
            optimiser.step()
            at.step += 1
            at.seconds = team.from_leader(lambda: time.monotonic() - started)  # so all stop at once
            at.cpu_seconds = time.process_time() - cpu_started
            before, done = done, budget.spent(at.step, at.seconds)
            if not leader:
                continue
            if mean and (at.step % 4 == 0 or done >= 1):
                mean.update_parameters(network)
            losses.append(loss.detach())
            bar.update(min(done, 1) - bar.n)
            if int(done * WATCHES) > int(before * WATCHES):
                record()
            if done >= 1 or at.seconds - saved > CHECKPOINT_SECONDS:
                save()
                saved = at.seconds
    if mean:
        network.load_state_dict(mean.module.state_dict())
    return at
