"""Runs `crawler train xray` for the film network, on generated films and labelled radiographs."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from weldcrawler.core.resources import resource
from weldcrawler.datasets import score_plots
from weldcrawler.inspection.xray.film_maps import FIRST_CLASS_CHANNEL
from weldcrawler.training import distributed, loop
from weldcrawler.training.checkpoint import begin_run, end_run
from weldcrawler.training.detection.data import BoxData, defect_classes
from weldcrawler.training.detection.results import training_summary
from weldcrawler.training.device import training_device
from weldcrawler.training.weights import load_state, read_weights, save_weights, shared_classes
from weldcrawler.training.xray.data import read_frames
from weldcrawler.training.xray.flaw_map import LABELS
from weldcrawler.training.xray.model_files import write_model
from weldcrawler.training.xray.network import DESIGN, FilmNet
from weldcrawler.training.xray.real_samples import Frame
from weldcrawler.training.xray.task import as_forward, build_task

BATCH = 8


@dataclass(frozen=True)
class Job:
    """What to train a film network on, how, and where to write it."""

    data: list[Path]
    out: Path
    budget: loop.Budget
    generated: bool = False  # every generated kind of flaw is a class, beside the labels' own
    start: Path | None = None  # weights to fine-tune
    sound: list[str] | None = None  # the classes that are not defects, if not the usual ones
    batch: int = BATCH
    seed: int = 0


def train(job: Job) -> dict[str, Any] | None:
    """Trains and writes the model. Gives its path as `model`, and `scores` on val, on rank 0."""
    with distributed.process_group():
        data = _read_data(job)
        network, progress = _fit(job, data)
        if distributed.rank():
            return None
        training = training_summary(data, progress, job.start.name if job.start else "scratch")
    training["batch"] = job.batch
    weights = job.out / "xray.pt"
    save_weights(network, weights, "xray", classes=data.classes, design=DESIGN, training=training)
    score_plots.draw_history(progress.history, job.out / "curves.png")
    model = job.out / "xray.onnx"
    scores = write_model(network, data, training, model)
    end_run(job.out)
    return {"model": str(model), "scores": scores}


def is_film_network(weights: Path) -> bool:
    """Whether X-ray weights are the film network's, and not a YOLOv4's."""
    return bool(read_weights(weights, "xray")["design"] == DESIGN)


def read_network(weights: Path, classes: list[str] | None = None) -> FilmNet:
    """Loads a film network, with its stored classes or else for `classes`.

    A class keeps its outputs by name, and a new one starts afresh.
    """
    stored = read_weights(weights, "xray")
    classes = classes or stored["classes"]
    network = FilmNet(len(classes))
    for key, new in network.out_film.state_dict(prefix="out_film.").items():
        old = stored["weights"][key]
        new[:FIRST_CLASS_CHANNEL] = old[:FIRST_CLASS_CHANNEL]
        for old_index, new_index in shared_classes(stored["classes"], classes):
            new[FIRST_CLASS_CHANNEL + new_index] = old[FIRST_CLASS_CHANNEL + old_index]
        stored["weights"][key] = new
    load_state(network, stored["weights"], weights)
    return network


def _read_data(job: Job) -> BoxData[Frame]:
    if not job.data:
        return BoxData(defect_classes(LABELS, job.sound))
    # A network that starts afresh cannot find the welds yet, so the shipped one does.
    locator = read_network(job.start or resource("models/xray.pt")).to(training_device()).eval()
    return read_frames(job.data, job.generated, job.sound, as_forward(locator))


def _fit(job: Job, data: BoxData[Frame]) -> tuple[FilmNet, loop.Progress]:
    torch.manual_seed(job.seed + 1000 * distributed.rank())
    network = read_network(job.start, data.classes) if job.start else FilmNet(len(data.classes))
    settings = job.start, job.budget, job.batch, job.seed, data.defects, data.sources
    checkpoint = begin_run(job.out, ascii(settings))
    task = build_task(network, data, job.batch, job.generated, fine_tuning=bool(job.start))
    return network, loop.fit(task, job.budget, checkpoint)
