"""Runs `crawler train seam`: from labelled photos to a model that the nodes load."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from weldcrawler.core.errors import InputError
from weldcrawler.datasets.seam_labels import train_and_val
from weldcrawler.training.checkpoint import begin_run, end_run
from weldcrawler.training.device import training_device
from weldcrawler.training.loop import Budget
from weldcrawler.training.seam.data import build_pool, load_photos
from weldcrawler.training.seam.model_files import calibration_samples, write_model
from weldcrawler.training.seam.network import SeamNet
from weldcrawler.training.seam.presets import Recipe
from weldcrawler.training.seam.task import fit
from weldcrawler.training.seam.teacher import Teacher
from weldcrawler.training.weights import load_weights, save_weights

MAX_PHOTOS = 5000  # they are held in memory, at about 3 MB each with their crops


@dataclass(frozen=True)
class Job:
    """What to train a seam model on, how, and where to write it."""

    data: list[Path]
    out: Path
    recipe: Recipe
    budget: Budget
    start: Path | None = None  # weights to fine-tune; ImageNet's otherwise
    teacher: Path | None = None
    seed: int = 0


def _network(job: Job) -> nn.Module:
    if job.recipe.method == "teacher":
        teacher = Teacher(pretrained=not job.start)
        return load_weights(teacher, job.start, "seam") if job.start else teacher
    network = SeamNet(job.recipe.architecture)
    if job.start:
        return load_weights(network, job.start, "seam")
    network.backbone.load_imagenet_weights()
    return network


def train(job: Job) -> dict[str, Any]:
    """Trains and writes the model. Gives its path as `model`, and `scores` on val."""
    if torch.distributed.is_torchelastic_launched():
        raise InputError("torchrun", "seam models train in one process")
    torch.manual_seed(job.seed)
    device = training_device()
    splits = {root: train_and_val(root) for root in job.data}
    photos = [sample for part, _ in splits.values() for sample in part]
    if len(photos) > MAX_PHOTOS:
        raise InputError(job.data[0], f"{len(photos)} photos; the limit is {MAX_PHOTOS}")
    names = [root.resolve().name for root in splits]
    names = names if len(set(names)) == len(names) else [str(root) for root in splits]
    val = {name: held for name, (_, held) in zip(names, splits.values(), strict=True)}
    width, height = job.recipe.architecture.size
    val_photos = {name: load_photos(held, (2 * width, 2 * height)) for name, held in val.items()}
    network = _network(job)
    teacher = None
    if job.teacher:
        teacher = load_weights(Teacher(pretrained=False), job.teacher, "seam").to(device).eval()
    pool = build_pool(photos, job.recipe, device, job.seed)
    settings = job.recipe, job.budget, job.seed, sorted(photo.image.name for photo in photos)
    checkpoint = begin_run(job.out, repr(settings))

    steps = fit(network, job.recipe, pool, val_photos, job.budget, checkpoint, teacher)
    weights = job.out / "seam.pt"
    save_weights(network, weights, "seam")
    result: dict[str, Any] = {"model": str(weights), "scores": {}}
    if job.recipe.method != "teacher":
        training = {
            "data": {
                name: len(part) for name, (part, _) in zip(names, splits.values(), strict=True)
            },
            "generated_views": job.recipe.generated,
            "steps": steps,
            "batch": job.recipe.batch,
            "start": job.start.name if job.start else "ImageNet",
            "distilled": bool(teacher),
        }
        model = job.out / "seam.onnx"
        samples = calibration_samples(pool, job.recipe)
        scores = write_model(network, job.recipe, samples, val, training, model)
        result = {"model": str(model), "scores": scores}
    end_run(job.out)
    return result
