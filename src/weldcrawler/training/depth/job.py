"""Trains the depth network on generated scans, and on the user's where there are any."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from weldcrawler.core.arrays import Flags, Floats
from weldcrawler.core.errors import InputError
from weldcrawler.datasets.depth import examples, generated
from weldcrawler.datasets.depth.examples import Example
from weldcrawler.inspection.depth.segmenter import JOINTS, Segmenter, network_input
from weldcrawler.training import loop, team
from weldcrawler.training.depth.network import PRESETS, Exported, SeamNet
from weldcrawler.training.export import save_float_model

SIDE, BATCH, VERSION = 96, 16, 1
POOL, HELD_OUT = 4000, 5  # generated scans at most; one in this many of the user's
FROM_BEHIND = 0.2  # of butts and fillets, which are then no seam


@dataclass(frozen=True)
class Job:
    own: Sequence[Example]
    out: Path
    preset: str
    budget: loop.Budget
    start: Path | None = None
    seed: int = 0
    dgconv: bool = True


class _Sample(NamedTuple):
    heights: Floats  # in cells
    seen: Flags
    bead: Flags
    joint: int

    @classmethod
    def of(cls, example: Example) -> _Sample:
        scan = example.scan
        return cls(scan.heights / np.float32(scan.pitch), scan.seen, example.bead, example.joint)


def _view(sample: _Sample, rng: np.random.Generator) -> tuple[Floats, Floats, int]:
    """A crop about the bead, flipped, stretched in height, and sometimes seen from behind."""
    planes = [sample.heights, sample.seen, sample.bead]
    steps, transposed = rng.choice([1, -1], 2), rng.random() < 0.5
    heights, seen, bead = ((p.T if transposed else p)[:: steps[0], :: steps[1]] for p in planes)
    spots = np.argwhere(bead if bead.any() else seen)
    corner = spots[rng.integers(len(spots))] - SIDE // 2 + rng.integers(-24, 25, 2)
    top, left = np.minimum(corner, np.array(seen.shape) - SIDE).clip(0)
    window, joint = np.s_[top : top + SIDE, left : left + SIDE], sample.joint
    heights, seen, bead = (
        heights[window] * np.float32(rng.uniform(0.85, 1.15)),
        seen[window],
        bead[window],
    )
    if JOINTS[joint] != "lap" and rng.random() < FROM_BEHIND:  # a lap looks much the same
        heights, bead, joint = -heights, bead & False, 0
    image = network_input(np.ascontiguousarray(heights), seen, 1)
    padding = [(before := rng.integers(SIDE - n + 1), SIDE - n - before) for n in seen.shape]
    return np.pad(image, [*padding, (0, 0)]), np.pad(bead, padding), joint


def _loss(network: nn.Module, views: list[tuple[Floats, Floats, int]]) -> Tensor:
    """The paper's: cross-entropy on each head."""
    images, beads, joints = (
        torch.as_tensor(np.array(part)).to(team.device()) for part in zip(*views, strict=True)
    )
    with team.half_precision():
        mask, joint = network(images.permute(0, 3, 1, 2))
    seen = images[..., 3] + 0.1  # a bead is also bridged across holes
    masked = functional.binary_cross_entropy_with_logits(mask.float(), beads.float(), seen)
    return 4 * masked + functional.cross_entropy(joint.float(), joints)


def _network(job: Job) -> SeamNet:
    network = SeamNet(replace(PRESETS[job.preset], dgconv=job.dgconv))
    if job.start:
        try:
            stored = torch.load(job.start, "cpu")
            if stored["version"] > VERSION:
                raise InputError(job.start, "is newer than this crawler; upgrade it")
            network.load_state_dict(stored["weights"])
        except (OSError, KeyError, RuntimeError, TypeError, ValueError):
            raise InputError(
                job.start, f"holds no weights of the {job.preset} depth network"
            ) from None
    return network.to(team.device(), memory_format=torch.channels_last)  # type: ignore[call-overload]


def train(job: Job) -> dict[str, Any]:
    torch.manual_seed(job.seed)
    network, rng = _network(job), np.random.default_rng(job.seed)
    settings = replace(job, own=[], out=Path())
    checkpoint = loop.claim(job.out, f"{settings} {len(job.own)}")
    count = int(min(POOL, 4 * job.budget.steps, 600 * job.budget.minutes)) + 8
    made = tqdm(
        examples.generate(count, job.seed, generated.TRAINED),
        "generating",
        count,
        False,
        disable=None,
    )
    pools = [[_Sample.of(example) for example in made]]
    val = list(job.own[HELD_OUT - 1 :: HELD_OUT])
    if own := [_Sample.of(e) for n, e in enumerate(job.own, 1) if n % HELD_OUT]:
        pools.append(own)
    val_source = "the user's scans" if val else "generated scans"
    val = val or list(examples.generate(min(count // 4, 100), job.seed + 10**6, generated.TRAINED))
    watched = [_view(_Sample.of(example), rng) for example in val]

    def batch_loss(learner: nn.Module, done: float) -> Tensor:
        chosen = (pools[number % len(pools)] for number in range(BATCH))
        return _loss(learner, [_view(pool[rng.integers(len(pool))], rng) for pool in chosen])

    @torch.no_grad()
    def watch(learner: nn.Module) -> dict[str, float]:
        return {"val_loss": _loss(learner, watched).item()}

    rate = 1e-3 if job.start or job.preset == "paper" else 5e-3
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.02, fused=True)
    progress = loop.fit(loop.Task(network, optimiser, batch_loss, watch), job.budget, checkpoint)
    model, exported = job.out / "depth.onnx", Exported(copy.deepcopy(network))
    data = {"generated_scans": count, "own_scans": len(own), "steps": progress.step}
    metadata = {"kind": "depth", "preset": job.preset, "classes": JOINTS, "training": data}
    save_float_model(exported, (SIDE, SIDE, 4), metadata, model, any_size=True)
    scores = examples.score(Segmenter(model), val) | {"on": val_source}
    save_float_model(exported, (SIDE, SIDE, 4), metadata | {"scores": scores}, model, any_size=True)
    torch.save({"version": VERSION, "weights": network.state_dict()}, model.with_suffix(".pt"))
    loop.release(job.out)
    return {"model": str(model), "scores": scores, "steps": progress.step}
