"""The training loop of every network: a cosine schedule over a budget of steps or minutes."""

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

from weldcrawler.training import distributed
from weldcrawler.training.checkpoint import read_checkpoint, save_checkpoint

CHECKPOINT_SECONDS = 30
VALIDATIONS = 10  # in a run
EMA_INTERVAL = 4  # steps
MAX_GRADIENT_NORM = 10


@dataclass(frozen=True)
class Budget:
    """How long to train. Training ends at whichever limit comes first."""

    steps: float = math.inf
    minutes: float = math.inf

    def spent(self, steps: int, seconds: float) -> float:
        """The share of the budget that is used after so many steps and seconds."""
        return max(steps / self.steps, seconds / 60 / self.minutes)


@dataclass(frozen=True)
class Task:
    """A network, and how to train it."""

    network: nn.Module
    optimizer: torch.optim.Optimizer
    loss: Callable[[nn.Module, float], Tensor]  # of a new batch, given the share of training done
    validate: Callable[[nn.Module], dict[str, float]] | None = None  # gives scores on val
    ema: bool = False  # clip gradients, and end with a moving average of the weights
    warm_up: float = 0.03  # the share of training over which the learning rate rises


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0
    cpu_seconds: float = 0
    history: list[dict[str, float]] = field(default_factory=list)  # step, loss and val scores


def fit(task: Task, budget: Budget, checkpoint: Path | None = None) -> Progress:
    """Trains `task.network` in place. With a `checkpoint`, it resumes from it and saves to it."""
    torch.backends.cudnn.benchmark = True
    trainer = _Trainer(task)
    progress = trainer.resume(checkpoint) if checkpoint else Progress()
    model = distributed.data_parallel(task.network)
    is_main = distributed.rank() == 0
    started = time.monotonic() - progress.seconds
    cpu_started = time.process_time() - progress.cpu_seconds
    saved_at = progress.seconds
    done = budget.spent(progress.step, progress.seconds)
    losses = []
    style = "{l_bar}{bar}| {remaining} left"
    with tqdm(total=1, bar_format=style, leave=False, disable=None if is_main else True) as bar:
        while done < 1:
            loss = trainer.step(model, done)
            progress.step += 1
            # One clock for all processes, so that they stop at the same step.
            progress.seconds = distributed.run_on_main(lambda: time.monotonic() - started)
            progress.cpu_seconds = time.process_time() - cpu_started
            before = done
            done = budget.spent(progress.step, progress.seconds)
            if not is_main:
                continue
            if trainer.ema and (progress.step % EMA_INTERVAL == 0 or done >= 1):
                trainer.ema.update_parameters(task.network)
            losses.append(loss)
            bar.update(min(done, 1) - bar.n)
            if task.validate and int(done * VALIDATIONS) > int(before * VALIDATIONS):
                _record(progress, done, losses, task.validate(trainer.result.eval()))
                losses.clear()
            if checkpoint and (done >= 1 or progress.seconds - saved_at > CHECKPOINT_SECONDS):
                trainer.save(progress, checkpoint)
                saved_at = progress.seconds
    if trainer.ema:
        task.network.load_state_dict(trainer.result.state_dict())
    return progress


class _Trainer:
    """Takes a task's optimizer steps, and saves and restores all that they change."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._peak_rates = [group["lr"] for group in task.optimizer.param_groups]
        # By their keys in a checkpoint
        self._parts: dict[str, Any] = {"network": task.network, "optimiser": task.optimizer}
        self.ema = None
        if task.ema:
            self.ema = AveragedModel(task.network, multi_avg_fn=_update_ema, use_buffers=True)  # type: ignore[arg-type]
            self._parts["mean"] = self.ema

    @property
    def result(self) -> nn.Module:
        """The network that training would give if it ended now."""
        return self.ema.module if self.ema else self._task.network

    def step(self, model: nn.Module, done: float) -> Tensor:
        """Learns from one batch when the share `done` of training is over. Gives its loss."""
        task = self._task
        warmed = min((done + 1e-3) / task.warm_up, 1) if task.warm_up else 1
        scale = warmed * (1 + math.cos(math.pi * done)) / 2
        for group, rate in zip(task.optimizer.param_groups, self._peak_rates, strict=True):
            group["lr"] = rate * scale
        loss = task.loss(model.train(), done)
        task.optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        if task.ema:
            nn.utils.clip_grad_norm_(task.network.parameters(), MAX_GRADIENT_NORM, foreach=True)
        task.optimizer.step()
        return loss.detach()

    def save(self, progress: Progress, checkpoint: Path) -> None:
        state = {name: part.state_dict() for name, part in self._parts.items()}
        save_checkpoint(state | asdict(progress), checkpoint)

    def resume(self, checkpoint: Path) -> Progress:
        state = read_checkpoint(checkpoint)
        if state is None:
            return Progress()
        for name, part in self._parts.items():
            part.load_state_dict(state.pop(name))
        torch.manual_seed(torch.initial_seed() + state["step"])
        tqdm.write(f"resuming at step {state['step']}")
        return Progress(**state)


def _update_ema(averages: list[Tensor], values: list[Tensor], count: Tensor) -> None:
    """Keeps `averages` at the mean over about the last twentieth of the steps so far."""
    if averages[0].is_floating_point():
        torch._foreach_lerp_(averages, values, 20 / (20 + int(count)))


def _record(
    progress: Progress, done: float, losses: list[Tensor], scores: dict[str, float]
) -> None:
    """Adds the mean loss and the scores on val to the history, and prints them."""
    loss = torch.stack(losses).mean().item()
    progress.history.append({"step": progress.step, "loss": loss, **scores})
    text = ", ".join(f"{name} {score:.3f}" for name, score in scores.items())
    tqdm.write(f"{min(done, 1):4.0%}  step {progress.step}  loss {loss:.3f}  val: {text}")
