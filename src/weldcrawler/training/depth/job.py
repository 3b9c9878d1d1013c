"""Trains the depth network on generated scans, and on the user's where there are any."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm

from weldcrawler.core.arrays import FloatArray, Mask
from weldcrawler.datasets.depth import examples, generated
from weldcrawler.datasets.depth.examples import Example
from weldcrawler.inspection.depth.segmenter import JOINTS, Segmenter, network_input
from weldcrawler.training import loop
from weldcrawler.training.checkpoint import begin_run, end_run
from weldcrawler.training.depth.network import PRESETS, DepthNet, ExportedDepthNet
from weldcrawler.training.device import mixed_precision, training_device
from weldcrawler.training.export import save_float_model
from weldcrawler.training.weights import load_weights, save_weights

SIDE = 96  # of a training crop, in cells
BATCH = 16
MAX_GENERATED = 4000  # scans
HELD_OUT = 5  # one in this many of the user's scans is for val
FROM_BEHIND = 0.2  # of butts and fillets, which are then no seam


@dataclass(frozen=True)
class Job:
    """What to train a depth model on, how, and where to write it. `own` is the user's scans."""

    own: Sequence[Example]
    out: Path
    preset: str
    budget: loop.Budget
    start: Path | None = None
    seed: int = 0
    dgconv: bool = True


class _Sample(NamedTuple):
    heights: FloatArray  # in cells
    seen: Mask
    bead: Mask
    joint: int

    @classmethod
    def of(cls, example: Example) -> _Sample:
        scan = example.height_map
        return cls(scan.heights / np.float32(scan.pitch), scan.seen, example.bead, example.joint)


def _random_crop(sample: _Sample, rng: np.random.Generator) -> tuple[FloatArray, Mask, int]:
    """A crop about the bead, flipped, stretched in height, and sometimes seen from behind."""
    planes: list[NDArray[Any]] = [sample.heights, sample.seen, sample.bead]
    steps = rng.choice([1, -1], 2)
    transposed = rng.random() < 0.5
    heights, seen, bead = ((p.T if transposed else p)[:: steps[0], :: steps[1]] for p in planes)
    spots = np.argwhere(bead if bead.any() else seen)
    corner = spots[rng.integers(len(spots))] - SIDE // 2 + rng.integers(-24, 25, 2)
    top, left = np.minimum(corner, np.array(seen.shape) - SIDE).clip(0)
    window = np.s_[top : top + SIDE, left : left + SIDE]
    joint = sample.joint
    heights = heights[window] * np.float32(rng.uniform(0.85, 1.15))
    seen = seen[window]
    bead = bead[window]
    if JOINTS[joint] != "lap" and rng.random() < FROM_BEHIND:  # a lap looks much the same
        heights = -heights
        bead = bead & False
        joint = 0
    image = network_input(np.ascontiguousarray(heights), seen, 1)
    padding = []
    for length in seen.shape:
        before = rng.integers(SIDE - length + 1)
        padding.append((before, SIDE - length - before))
    return np.pad(image, [*padding, (0, 0)]), np.pad(bead, padding), joint


def _loss(network: nn.Module, crops: list[tuple[FloatArray, Mask, int]]) -> Tensor:
    """The paper's loss: cross-entropy on the bead's mask and on the joint's kind."""
    images, beads, joints = (
        torch.as_tensor(np.array(part)).to(training_device()) for part in zip(*crops, strict=True)
    )
    with mixed_precision():
        mask, joint = network(images.permute(0, 3, 1, 2))
    seen = images[..., 3] + 0.1  # a bead is also bridged across holes
    masked = functional.binary_cross_entropy_with_logits(mask.float(), beads.float(), seen)
    return 4 * masked + functional.cross_entropy(joint.float(), joints)


def _network(job: Job) -> DepthNet:
    network = DepthNet(replace(PRESETS[job.preset], dgconv=job.dgconv))
    if job.start:
        load_weights(network, job.start, "depth")
    return network.to(training_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]


def train(job: Job) -> dict[str, Any]:
    """Trains and writes the model. Gives its path as `model`, `scores` on val, and `steps`."""
    torch.manual_seed(job.seed)
    network = _network(job)
    rng = np.random.default_rng(job.seed)
    settings = replace(job, own=[], out=Path())
    checkpoint = begin_run(job.out, f"{settings} {len(job.own)}")
    count = int(min(MAX_GENERATED, 4 * job.budget.steps, 600 * job.budget.minutes)) + 8
    scans = examples.generate(count, job.seed, generated.TRAINED)
    pools = [[_Sample.of(scan) for scan in tqdm(scans, "generating", count, False, disable=None)]]
    val = list(job.own[HELD_OUT - 1 :: HELD_OUT])
    own = [_Sample.of(example) for n, example in enumerate(job.own, 1) if n % HELD_OUT]
    if own:
        pools.append(own)
    val_source = "the user's scans" if val else "generated scans"
    val = val or list(examples.generate(min(count // 4, 100), job.seed + 10**6, generated.TRAINED))
    val_crops = [_random_crop(_Sample.of(example), rng) for example in val]

    def batch_loss(model: nn.Module, done: float) -> Tensor:
        chosen = (pools[number % len(pools)] for number in range(BATCH))
        return _loss(model, [_random_crop(pool[rng.integers(len(pool))], rng) for pool in chosen])

    @torch.no_grad()
    def validate(model: nn.Module) -> dict[str, float]:
        return {"val_loss": _loss(model, val_crops).item()}

    rate = 1e-3 if job.start or job.preset == "paper" else 5e-3
    optimizer = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.02, fused=True)
    progress = loop.fit(loop.Task(network, optimizer, batch_loss, validate), job.budget, checkpoint)
    model = job.out / "depth.onnx"
    exported = ExportedDepthNet(copy.deepcopy(network))
    data = {"generated_scans": count, "own_scans": len(own), "steps": progress.step}
    metadata = {"kind": "depth", "preset": job.preset, "classes": JOINTS, "training": data}
    save_float_model(exported, (SIDE, SIDE, 4), metadata, model, any_size=True)
    scores = examples.score(Segmenter(model), val) | {"on": val_source}
    save_float_model(exported, (SIDE, SIDE, 4), metadata | {"scores": scores}, model, any_size=True)
    save_weights(network, model.with_suffix(".pt"), "depth")
    end_run(job.out)
    return {"model": str(model), "scores": scores, "steps": progress.step}
