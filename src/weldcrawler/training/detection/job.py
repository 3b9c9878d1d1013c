"""`crawler train surface|xray`, from labelled images to a model that the inspectors load."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from weldcrawler.core.arrays import Floats
from weldcrawler.core.errors import InputError
from weldcrawler.datasets import score_plots
from weldcrawler.datasets.box_labels import read_boxes
from weldcrawler.datasets.box_scores import BoxEvaluation
from weldcrawler.datasets.detector_evaluation import load_images, merge_classes
from weldcrawler.datasets.samples import split_train_val
from weldcrawler.inspection import inspector_class
from weldcrawler.inspection.boxes import Forward
from weldcrawler.inspection.class_names import same_class
from weldcrawler.inspection.interface import Capture
from weldcrawler.training import loop, team
from weldcrawler.training.detection import learning
from weldcrawler.training.detection.batches import Batches, held
from weldcrawler.training.detection.presets import PRESETS, Recipe
from weldcrawler.training.detection.shipping import write_model
from weldcrawler.training.detection.teacher import Teacher, TeacherDesign
from weldcrawler.training.detection.walls import read_walls
from weldcrawler.training.weights import fill, read_weights, save_weights

MAX_MEMORY_GB = 8  # of images, which are held in memory
SOUND = {"good", "good_weld", "good_welding", "ok", "normal", "sound", "no_defect"}


@dataclass(frozen=True)
class Job:
    data: list[Path]
    out: Path
    recipe: Recipe
    budget: loop.Budget
    start: Path | None = None  # weights to fine-tune
    sound: list[str] | None = None  # the classes that are not defects; SOUND by default
    seed: int = 0
    walls: tuple[Path, ...] = ()  # photos of sound seams, with the bead outlined
    teacher: Path | None = None


@dataclass(frozen=True)
class Data:
    defects: dict[str, bool]  # every class, in order
    batches: Batches
    val: list[tuple[Capture, Floats]]
    sources: dict[str, list[str]]  # the names of each folder's training images


def defect_classes(classes: list[str], sound: list[str] | None) -> dict[str, bool]:
    for name in sound or []:
        if same_class(name) not in map(same_class, classes):
            raise InputError(name, f"--sound: no such class among {', '.join(classes)}")
    harmless = SOUND if sound is None else set(map(same_class, sound))
    return {name: same_class(name) not in harmless for name in classes}


def load(
    roots: list[Path], recipe: Recipe, sound: list[str] | None = None, walls: Sequence[Path] = ()
) -> Data:
    """Reads every image and label, so that a bad one is named before training starts."""
    kind = inspector_class(recipe.kind)
    sets = [read_boxes(root, kind.suffixes) for root in roots]
    classes = merge_classes(*(data.classes for data in sets))
    defects = defect_classes(classes, sound)
    examples, groups, val, sources, memory = [], [], [], {}, 0
    for data in sets:
        data.samples.print_notes()
        train, kept = split_train_val(data.samples)
        samples = tqdm(train + kept, "reading", unit="image", leave=False, disable=None)
        for number, (capture, boxes) in enumerate(load_images(kind, data, samples, classes)):
            if number < len(train):
                examples.append(held(recipe, kind.checked(capture.pixels), boxes))
            else:
                val.append((capture, boxes))
            memory += (examples[-1].image if number < len(train) else capture.pixels).nbytes
            if memory > MAX_MEMORY_GB * 1e9:
                raise InputError(data.root, f"its images pass the limit of {MAX_MEMORY_GB} GB")
        groups += [f"{data.root}/{sample.group}" for sample in train]
        name = data.root.resolve().name
        sources[str(data.root) if name in sources else name] = [s.image.name for s in train]
    if not any(len(example.boxes) for example in examples):
        raise InputError(roots[0], "no training image has a box")
    if not any(defects.values()):
        raise InputError(roots[0], "no class is a defect, so the model could never find one")
    batches = Batches(recipe, examples, groups, defects, read_walls(walls))
    return Data(defects, batches, val, sources)


def _network(job: Job, data: Data) -> learning.Detector:
    classes = list(data.defects)
    network = learning.build(job.recipe, len(classes), data.batches.examples, not job.start)
    if not job.start:
        return network
    stored = read_weights(job.start, job.recipe.kind)
    if stored["design"] != asdict(job.recipe.design):
        raise InputError(job.start, "these weights are for another preset, or other switches")
    # A class keeps what was learnt under its name. A new one starts afresh.
    known = [same_class(name) for name in stored["classes"]]
    weights = stored["weights"]
    for key, fresh in network.state_dict().items():
        if "out_classes" in key:
            old, new = weights[key].unflatten(0, (-1, len(known))), fresh.clone()
            for index, name in enumerate(map(same_class, classes)):
                if name in known:
                    new.unflatten(0, (-1, len(classes)))[:, index] = old[:, known.index(name)]
            weights[key] = new
    fill(network, weights, job.start)
    return network


def _teacher(path: Path, classes: list[str]) -> Teacher:
    stored, design = read_weights(path, "surface"), PRESETS["surface", "teacher"].design
    if stored["design"] != asdict(design) or not isinstance(design, TeacherDesign):
        raise InputError(path, "--teacher takes weights of the teacher preset")
    if stored["classes"] != classes:
        raise InputError(path, f"this teacher has other classes: {', '.join(stored['classes'])}")
    fill(teacher := Teacher(design, len(classes), False), stored["weights"], path)
    return teacher


def learn(job: Job, data: Data) -> tuple[learning.Detector, loop.Progress]:
    torch.manual_seed(job.seed)
    recipe, kind, network = job.recipe, inspector_class(job.recipe.kind), _network(job, data)
    teacher = _teacher(job.teacher, [*data.defects]) if job.teacher else None
    inputs = data.defects, data.sources, job.walls, job.teacher
    settings = ascii((recipe, job.budget, job.seed, *inputs))
    checkpoint = team.from_leader(lambda: loop.claim(job.out, settings))

    def watch(forward: Forward) -> dict[str, float]:
        found = [
            kind.search(forward, kind.checked(c.pixels), 0.01, **recipe.view) for c, _ in data.val
        ]
        table = BoxEvaluation([*data.defects], found, [truth for _, truth in data.val]).precisions[
            0
        ]
        return {"mAP50": float(table[np.isfinite(table)].mean()) if np.isfinite(table).any() else 0}

    task = learning.task(network, data.batches, watch, bool(job.start), teacher)
    progress = loop.fit(task, job.budget, checkpoint)
    network.translators = None
    return network, progress


def train(job: Job) -> dict[str, Any] | None:
    """Gives `model`, the path of what was made, and `scores` on val. Only in the first process."""
    with team.joined():
        data = load(job.data, job.recipe, job.sound, job.walls)
        network, progress = learn(job, data)
        if team.rank():
            return None
        processes = team.size()
    recipe, stem = job.recipe, job.out / job.recipe.kind
    facts = {"kind": recipe.kind, "classes": [*data.defects], "design": asdict(recipe.design)}
    save_weights(network, stem.with_suffix(".pt"), **facts)
    training = {
        "data": {name: len(images) for name, images in data.sources.items()},
        "labels": dict(zip(data.defects, data.batches.counts.tolist(), strict=True)),
        "steps": progress.step,
        "processes": processes,
        "cpu_minutes": round(progress.cpu_seconds / 60, 1),
        "start": job.start.name if job.start else recipe.origin,
        "walls": [root.resolve().name for root in job.walls],
        "taught": bool(job.teacher),
        "device": team.device().type,
        "recipe": asdict(recipe),
    }
    score_plots.draw_history(progress.history, job.out / "curves.png")
    if isinstance(network, Teacher):  # it only teaches, so it is not exported
        model, scores = stem.with_suffix(".pt"), {}
    else:
        model = stem.with_suffix(".onnx")
        scores = write_model(network, data.batches, data.defects, data.val, training, model)
    loop.release(job.out)
    return {"model": str(model), "scores": scores}
