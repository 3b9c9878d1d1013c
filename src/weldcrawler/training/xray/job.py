"""`crawler train xray` for the film network: generated films, and any labelled radiographs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from weldcrawler.core.arrays import Floats, Image
from weldcrawler.core.resources import resource
from weldcrawler.datasets import score_plots
from weldcrawler.datasets.box_scores import BoxEvaluation
from weldcrawler.inspection.boxes import Forward
from weldcrawler.inspection.class_names import same_class
from weldcrawler.inspection.xray import XrayInspector
from weldcrawler.inspection.xray.film_maps import FIRST_CLASS
from weldcrawler.inspection.xray.film_search import FilmSearch
from weldcrawler.training import loop, team
from weldcrawler.training.detection import augment
from weldcrawler.training.detection.job import defect_classes
from weldcrawler.training.optimisers import optimiser_for
from weldcrawler.training.weights import fill, read_weights, save_weights
from weldcrawler.training.xray import samples
from weldcrawler.training.xray.chance import Chance
from weldcrawler.training.xray.data import Data, load
from weldcrawler.training.xray.flaws import LABELS
from weldcrawler.training.xray.model_files import write_model
from weldcrawler.training.xray.network import DESIGN, FilmNet
from weldcrawler.training.xray.objective import film_loss
from weldcrawler.training.xray.windows import Windows

RATE, DECAY = 5e-3, 0.05
BATCH = 8
FULL_BATCH = 16  # the backbone's rate falls with the root of a smaller one
FINE_TUNING = 0.18  # of that rate
STEADY_BATCH = 32  # from this size, a batch's own statistics are good enough to normalise it by
OVERVIEWS = 0.22  # of a batch
# The share of a batch that is real: beside every generated kind, and for the labels' classes alone
REAL_BESIDE, REAL_ALONE = 0.4, 0.6


@dataclass(frozen=True)
class Job:
    data: list[Path]
    out: Path
    budget: loop.Budget
    generated: bool = False  # every generated kind of flaw is a class, beside the labels' own
    start: Path | None = None  # weights to fine-tune
    sound: list[str] | None = None
    batch: int = BATCH
    seed: int = 0


def is_film_network(weights: Path) -> bool:
    """Or else they are a YOLOv4's."""
    return bool(read_weights(weights, "xray")["design"] == DESIGN)


def read_network(weights: Path, classes: list[str] | None = None) -> FilmNet:
    """Among other `classes`, one keeps what was learnt under its name. A new one starts afresh."""
    stored = read_weights(weights, "xray")
    known = [same_class(name) for name in stored["classes"]]
    classes = classes or stored["classes"]
    network = FilmNet(len(classes))
    for key, fresh in network.out_film.state_dict(prefix="out_film.").items():
        learnt = stored["weights"][key]
        fresh[:FIRST_CLASS] = learnt[:FIRST_CLASS]
        for index, name in enumerate(map(same_class, classes)):
            if name in known:
                fresh[FIRST_CLASS + index] = learnt[FIRST_CLASS + known.index(name)]
        stored["weights"][key] = fresh
    fill(network, stored["weights"], weights)
    return network


def forward_of(network: nn.Module) -> Forward:
    device = next(network.parameters()).device

    @torch.no_grad()
    def forward(view: Image) -> Floats:
        planes = torch.from_numpy(view[None, ..., :3]).to(device).permute(0, 3, 1, 2)
        return network(samples.as_input(planes))[0].cpu().numpy()

    return forward


def _batches(job: Job, data: Data, size: int) -> Iterator[samples.Samples]:
    """Overviews and close-ups, of generated films and of the real frames."""
    classes = data.classes
    real = (REAL_BESIDE if job.generated else REAL_ALONE) * bool(data.frames)
    shares: list[tuple[Callable[[Chance], samples.Samples], float]] = [
        (partial(samples.overviews, classes=classes), OVERVIEWS * (1 - real)),
        (partial(samples.close_ups, classes=classes), (1 - OVERVIEWS) * (1 - real)),
    ]
    if real:
        windows = Windows(data.frames, augment.chances(data.groups), classes)
        shares.append((windows.overviews, OVERVIEWS * real))
        shares.append((windows.close_ups, (1 - OVERVIEWS) * real))
    streams = [
        samples.batches(make, max(round(share * size), 1), team.device()) for make, share in shares
    ]
    return map(samples.joined, zip(*streams, strict=True))


def _score(data: Data, network: nn.Module) -> dict[str, float]:
    if not data.val:
        return {"mAP50": 0}
    classes = data.classes
    search = FilmSearch(forward_of(network), classes.names, classes.round)
    found = [search(XrayInspector.checked(capture.pixels), 0.01)[1] for capture, _ in data.val]
    table = BoxEvaluation(classes.names, found, [truth for _, truth in data.val]).precisions[0]
    return {"mAP50": float(table[np.isfinite(table)].mean()) if np.isfinite(table).any() else 0}


def read_data(job: Job) -> Data:
    """A network that starts afresh cannot find the welds yet, so the shipped one does."""
    if not job.data:
        return Data(defect_classes(LABELS, job.sound))
    locator = read_network(job.start or resource("models/xray.pt")).to(team.device()).eval()
    return load(job.data, job.generated, job.sound, forward_of(locator))


def learn(job: Job, data: Data) -> tuple[FilmNet, loop.Progress]:
    torch.manual_seed(job.seed + 1000 * team.rank())
    classes, device = data.classes, team.device()
    network = read_network(job.start, classes.names) if job.start else FilmNet(len(classes.names))
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    settings = ascii((job.start, job.budget, job.batch, job.seed, data.defects, data.sources))
    checkpoint = team.from_leader(lambda: loop.claim(job.out, settings))
    batches = _batches(job, data, job.batch)
    is_round = torch.tensor([name in classes.round for name in classes.names], device=device)

    def loss(learner: nn.Module, _done: float) -> Tensor:
        if job.start and job.batch < STEADY_BATCH:
            network.eval()
        batch = next(batches)
        with team.half_precision():
            maps = learner(samples.as_input(batch.views))
        return film_loss(maps, batch, is_round[:, None, None])

    share = min(job.batch * team.size() / FULL_BATCH, 1) ** 0.5 * (FINE_TUNING if job.start else 1)
    optimiser = optimiser_for(network, RATE, DECAY, share, muon=True)
    task = loop.Task(network, optimiser, loss, partial(_score, data), averaged=True)
    return network, loop.fit(task, job.budget, checkpoint)


def save(job: Job, data: Data, network: FilmNet, progress: loop.Progress) -> dict[str, Any]:
    """Writes the weights, and gives the facts about the training that the model keeps."""
    counts = np.bincount(data.boxes[:, 4].astype(int), minlength=len(data.defects))
    training = {
        "data": {name: len(images) for name, images in data.sources.items()},
        "labels": dict(zip(data.defects, counts.tolist(), strict=True)),
        "steps": progress.step,
        "batch": job.batch,
        "processes": team.size(),
        "cpu_minutes": round(progress.cpu_seconds / 60, 1),
        "start": job.start.name if job.start else "scratch",
        "device": team.device().type,
    }
    facts = {"kind": "xray", "classes": [*data.defects], "design": DESIGN, "training": training}
    save_weights(network, job.out / "xray.pt", **facts)
    return training


def train(job: Job) -> dict[str, Any] | None:
    """Gives `model`, the path of what was made, and `scores` on val. Only in the first process."""
    with team.joined():
        data = read_data(job)
        network, progress = learn(job, data)
        if team.rank():
            return None
        training = save(job, data, network, progress)
    score_plots.draw_history(progress.history, job.out / "curves.png")
    model = job.out / "xray.onnx"
    scores = write_model(network, data, training, model)
    loop.release(job.out)
    return {"model": str(model), "scores": scores}
