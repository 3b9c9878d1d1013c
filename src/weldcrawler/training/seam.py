"""`crawler train seam`, from labelled photos to a model that the nodes load."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from weldcrawler.core.errors import InputError
from weldcrawler.core.inference import METADATA_VERSION, int8_twin
from weldcrawler.datasets.seam_labels import SeamSample, train_and_val
from weldcrawler.datasets.seam_scores import SeamEvaluation, evaluate
from weldcrawler.perception.detector import SeamDetector
from weldcrawler.training import export
from weldcrawler.training.augment import Pool, draw_batch
from weldcrawler.training.loop import Budget, claim, release
from weldcrawler.training.network import SeamNet
from weldcrawler.training.pool import build_pool, load_photos
from weldcrawler.training.presets import Recipe
from weldcrawler.training.seam_fit import fit
from weldcrawler.training.teacher import Teacher
from weldcrawler.training.weights import load_weights, save_weights

MAX_PHOTOS = 5000  # they are held in memory, at about 3 MB each with their crops
# Where `found` starts, and how sharply confidence rises there, when val has too few photos to say.
DEFAULT_THRESHOLDS = {"evidence": 0.5, "slope": 2.0}


@dataclass(frozen=True)
class Job:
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
        return load_weights(teacher, job.start) if job.start else teacher
    network = SeamNet(job.recipe.architecture)
    if job.start:
        return load_weights(network, job.start)
    network.backbone.start_from_imagenet()
    return network


def calibrate(evaluations: list[SeamEvaluation]) -> dict[str, float]:
    """Logistic regression of "there is a weld" on the evidence, with both kinds equally likely.

    It is pulled towards the defaults, which is all that holds it when val is small or perfectly
    separated.
    """
    welds = np.array([e for result in evaluations for _, e in result.welds])
    weld_free = np.array([e for result in evaluations for _, e in result.weld_free])
    midpoint, slope = np.meshgrid(np.linspace(-2, 5, 141), np.linspace(0.5, 4, 15))
    cost = (midpoint - DEFAULT_THRESHOLDS["evidence"]) ** 2 / 2 + (
        slope - DEFAULT_THRESHOLDS["slope"]
    ) ** 2
    for evidence, sign in ((welds, 1), (weld_free, -1)):
        for value in evidence[np.isfinite(evidence)]:
            weight = min(len(welds), len(weld_free)) / len(evidence)
            cost += weight * np.logaddexp(0, -sign * slope * (value - midpoint))
    best = cost.argmin()
    return {"evidence": round(midpoint.flat[best], 2), "slope": round(slope.flat[best], 2)}


def write_model(
    network: nn.Module,
    recipe: Recipe,
    samples: Tensor,
    val: dict[str, list[SeamSample]],
    training: dict[str, Any],
    path: Path,
) -> dict[str, Any]:
    """Export both precisions, calibrate them on `val` and score them. Gives the scores."""
    size = recipe.architecture.size
    traced = export.trace(network, size)
    graphs = {"fp32": (path, traced), "int8": (int8_twin(path), export.quantise(traced, samples))}
    metadata: dict[str, Any] = {
        "version": METADATA_VERSION,
        "kind": "seam",
        "input": {"width": size[0], "height": size[1], "layout": "NHWC", "channels": "BGRA"},
        "classes": ["bead"],
        "thresholds": DEFAULT_THRESHOLDS,
        "architecture": asdict(recipe.architecture),
        "training": training,
    }

    def save() -> None:
        for precision, (file, graph) in graphs.items():
            export.save(graph, {**metadata, "precision": precision}, file)

    def assess(precision: str) -> dict[str, SeamEvaluation]:
        detector = SeamDetector(graphs[precision][0], precision="fp32")
        return {name: evaluate(detector, photos) for name, photos in val.items()}

    save()
    metadata["thresholds"] = calibrate(list(assess("fp32").values()))
    save()
    metadata["scores"] = {
        precision: {name: result.scores() for name, result in assess(precision).items()}
        for precision in graphs
    }
    save()
    return dict(metadata["scores"])


def calibration_samples(pool: Pool, recipe: Recipe) -> Tensor:
    """What the int8 ranges are set from: training batches, normalised."""
    batches = [draw_batch(pool, 16, recipe.method != "paper", paste=False) for _ in range(8)]
    return export.normalise(torch.cat(batches)[:, :3].cpu() * 255)


def train(job: Job) -> dict[str, Any]:
    """Gives `model`, the path of what was made, and `scores` on val."""
    if torch.distributed.is_torchelastic_launched():
        raise InputError("torchrun", "seam models train in one process")
    torch.manual_seed(job.seed)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    splits = {root: train_and_val(root) for root in job.data}
    photos = [sample for part, _ in splits.values() for sample in part]
    if len(photos) > MAX_PHOTOS:
        raise InputError(job.data[0], f"{len(photos)} photos; the limit is {MAX_PHOTOS}")
    names = [root.resolve().name for root in splits]
    names = names if len(set(names)) == len(names) else [str(root) for root in splits]
    val = {name: held for name, (_, held) in zip(names, splits.values(), strict=True)}
    width, height = job.recipe.architecture.size
    watched = {name: load_photos(held, (2 * width, 2 * height)) for name, held in val.items()}
    network = _network(job)
    teacher = None
    if job.teacher:
        teacher = load_weights(Teacher(pretrained=False), job.teacher).to(device).eval()
    pool = build_pool(photos, job.recipe, device, job.seed)
    settings = job.recipe, job.budget, job.seed, sorted(photo.image.name for photo in photos)
    checkpoint = claim(job.out, repr(settings))

    steps = fit(network, job.recipe, pool, watched, job.budget, checkpoint, teacher)
    weights = job.out / "seam.pt"
    save_weights(network, weights)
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
    release(job.out)
    return result
