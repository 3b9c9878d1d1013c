"""Runs `crawler train` for a YOLO detector: from labelled images to a model for the inspectors."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn

from weldcrawler.core.errors import InputError
from weldcrawler.datasets import score_plots
from weldcrawler.inspection import inspector_class
from weldcrawler.inspection.class_names import normalised_class_name
from weldcrawler.training import distributed, loop
from weldcrawler.training.checkpoint import begin_run, end_run
from weldcrawler.training.detection.augment import Example
from weldcrawler.training.detection.data import BoxData, read_box_data, require_boxes
from weldcrawler.training.detection.flaw_planting import PLANTED
from weldcrawler.training.detection.model_files import write_model
from weldcrawler.training.detection.presets import PRESETS, Recipe
from weldcrawler.training.detection.results import training_summary
from weldcrawler.training.detection.sampler import ZOOM_HEADROOM, ViewSampler, prepare_example
from weldcrawler.training.detection.scenes import SceneFolders, read_scenes
from weldcrawler.training.detection.task import DetectorNetwork, build_network, build_task
from weldcrawler.training.detection.teacher import TeacherDesign
from weldcrawler.training.detection.weld_aware import WeldAware
from weldcrawler.training.weights import load_state, read_weights, save_weights, shared_classes


@dataclass(frozen=True)
class Job:
    """What to train a detector on, how, and where to write it."""

    data: list[Path]
    out: Path
    recipe: Recipe
    budget: loop.Budget
    start: Path | None = None  # weights to fine-tune
    sound: list[str] | None = None  # the classes that are not defects, if not the usual ones
    seed: int = 0
    scenes: SceneFolders | None = None  # without them, there are no views like the robot's
    teacher: Path | None = None


def train(job: Job) -> dict[str, Any] | None:
    """Trains and writes the model. Gives its path as `model`, and `scores` on val, on rank 0."""
    recipe = job.recipe
    with distributed.process_group():
        data = read_data(job.data, recipe, job.sound)
        scenes = read_scenes(job.scenes, recipe.side * ZOOM_HEADROOM) if job.scenes else None
        sampler = ViewSampler(recipe, data, scenes)
        network, progress = fit(job, sampler)
        if distributed.rank():
            return None
        training = training_summary(data, progress, job.start.name if job.start else recipe.origin)
    training |= (job.scenes or SceneFolders()).names()
    training["taught"] = bool(job.teacher)
    training["recipe"] = asdict(recipe)
    model = job.out / f"{recipe.kind}.pt"
    save_weights(network, model, recipe.kind, classes=data.classes, design=asdict(recipe.design))
    score_plots.draw_history(progress.history, job.out / "curves.png")
    scores = {}
    if not isinstance(recipe.design, TeacherDesign):  # which is not exported
        model = model.with_suffix(".onnx")
        scores = write_model(network, sampler, training, model)
    end_run(job.out)
    return {"model": str(model), "scores": scores}


def read_data(
    roots: list[Path], recipe: Recipe, sound: list[str] | None = None
) -> BoxData[Example]:
    """Reads the data sets, with the training images at the recipe's scale."""
    prepare = partial(prepare_example, recipe)
    data = read_box_data(roots, inspector_class(recipe.kind), prepare, sound)
    gets_flaws = recipe.weld_aware and {*map(normalised_class_name, data.classes)} & {*PLANTED}
    if not (gets_flaws and data.examples):  # sound strips alone are worth learning from
        require_boxes(data, roots[0])
    return data


def fit(job: Job, sampler: ViewSampler) -> tuple[DetectorNetwork, loop.Progress]:
    """Builds the job's network and trains it, resuming from `job.out` if a run stopped there."""
    torch.manual_seed(job.seed)
    data = sampler.data
    network = build_network(job.recipe, len(data.classes), data.examples, not job.start)
    if job.start:
        _load_start(network, job.start, job.recipe, data.classes)
    teacher = _read_teacher(job.teacher, data.classes) if job.teacher else None
    inputs = data.defects, data.sources, job.scenes, job.teacher
    checkpoint = begin_run(job.out, ascii((job.recipe, job.budget, job.seed, *inputs)))
    progress = loop.fit(
        build_task(network, sampler, bool(job.start), teacher), job.budget, checkpoint
    )
    if isinstance(network, WeldAware):
        network.translators = None
    return network, progress


def _load_start(network: nn.Module, path: Path, recipe: Recipe, classes: list[str]) -> None:
    """Loads weights to fine-tune. A class keeps its outputs by name; a new one starts afresh."""
    stored = read_weights(path, recipe.kind)
    if stored["design"] != asdict(recipe.design):
        raise InputError(path, "these weights are for another preset, or other switches")
    if isinstance(network, WeldAware) and stored["version"] == 1:  # it had only the deep part
        network = network.deep
    weights = stored["weights"]
    for key, fresh in network.state_dict().items():
        if "out_classes" in key:
            old = weights[key].unflatten(0, (-1, len(stored["classes"])))
            new = fresh.clone().unflatten(0, (-1, len(classes)))
            for old_index, new_index in shared_classes(stored["classes"], classes):
                new[:, new_index] = old[:, old_index]
            weights[key] = new.flatten(0, 1)
    load_state(network, weights, path)


def _read_teacher(path: Path, classes: list[str]) -> WeldAware:
    stored = read_weights(path, "surface")
    recipe = PRESETS["surface", "teacher"]
    if stored["design"] != asdict(recipe.design):
        raise InputError(path, "--teacher takes weights of the teacher preset")
    if stored["classes"] != classes:
        raise InputError(path, f"this teacher has other classes: {', '.join(stored['classes'])}")
    if stored["version"] == 1:
        raise InputError(path, "this teacher is of format 1; first fine-tune it with --start")
    teacher = build_network(recipe, len(classes), [], pretrained=False)
    assert isinstance(teacher, WeldAware)
    load_state(teacher, stored["weights"], path)
    return teacher
