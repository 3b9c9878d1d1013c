"""Trains a thermal model, and scores it and its rivals in folds by weld."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import stats
from tqdm import tqdm

from weldcrawler.core.arrays import Floats
from weldcrawler.core.errors import InputError
from weldcrawler.datasets.thermal.welds import Sectioned
from weldcrawler.inspection.thermal import files, pipeline
from weldcrawler.inspection.thermal.inspector import POOLED, SIZES, spread_over
from weldcrawler.training.export import save_float_model
from weldcrawler.training.thermal import learners

MIN_WELDS, FOLDS, COVERAGE = 10, 6, 0.9
STEPS = 300  # for each CNN
TRAIT_SLACK = 0.03, 0.75  # beyond the training range: outright, and in standard deviations


class Video(NamedTuple):
    """What training keeps of one."""

    instances: dict[str, Floats]
    traits: dict[str, float]
    shape: tuple[int, ...]
    lift: int
    cold: float
    hot: float
    first: Floats  # the first frame in full view


def digest(frames: Floats, methods: Sequence[str]) -> Video:
    video = pipeline.Cooling(frames)
    start, level = video.lift, video.level
    instances = {name: spread_over(pipeline.METHODS[name](video), POOLED) for name in methods}
    cold, hot = float(np.median(level[:start])), float(level[start + 5])
    return Video(
        instances, pipeline.traits(video), frames.shape, start, cold, hot, frames[start + 2].copy()
    )


def _hot_areas(videos: Sequence[Video]) -> list[Floats]:
    """The baseline's one feature: the diameter of what is over a fixed level."""
    level = np.median([(np.percentile(v.first, 10) + v.first.max()) / 2 for v in videos])
    return [np.sqrt((v.first > level).sum(), dtype=np.float32).reshape(1, 1, 1, 1) for v in videos]


def _learner(method: str) -> Callable[..., Any]:
    return learners.cnn if method in ("paper", "raw") else learners.ridge


def fold_errors(method: str, videos: Sequence[Video], sizes: Floats, steps: int) -> Floats:
    """Pooled and from one instance, for each weld, by a model that never saw that weld."""
    if method == "mean":
        errors = (sizes.sum(0) - sizes) / (len(sizes) - 1) - sizes
        return np.array([errors, errors])
    instances = (
        _hot_areas(videos) if method == "hot_area" else [v.instances[method] for v in videos]
    )
    fit = _learner(method)
    folds = np.arange(len(sizes)) % (FOLDS if fit is learners.cnn else min(len(sizes), 50))
    errors = np.zeros((2, *sizes.shape))
    for fold in range(folds.max() + 1):
        network = fit(
            [instances[n] for n in np.flatnonzero(folds != fold)], sizes[folds != fold], steps
        )
        for weld in np.flatnonzero(folds == fold):
            each = learners.predict(network, instances[weld])
            errors[:, weld] = np.array([each.mean(0), each[0]]) - sizes[weld]
    return errors


def half_widths(errors: Floats) -> Floats:
    """Of intervals that hold COVERAGE of new welds, if errors are roughly normal."""
    return np.sqrt((errors**2).mean(0)) * stats.t.ppf((1 + COVERAGE) / 2, len(errors) - 1)


def trait_ranges(videos: Sequence[Video]) -> dict[str, list[float]]:
    traits = {}
    for name in videos[0].traits:
        values = np.array([video.traits[name] for video in videos])
        slack = TRAIT_SLACK[0] + TRAIT_SLACK[1] * values.std()
        traits[name] = [values.min() - slack, values.max() + slack]
    return traits


def _read(welds: Sequence[Sectioned], methods: Sequence[str]) -> list[Video]:
    videos: list[Video] = []
    for weld in tqdm(welds, "reading", leave=False, disable=None):
        try:
            videos.append(digest(files.read(weld.video), methods))
        except InputError as error:
            raise InputError(weld.video, error.cause) from None
        if videos[-1].shape[1:] != videos[0].shape[1:]:
            raise InputError(weld.video, f"its frames are not the size of {welds[0].video.name}'s")
    return videos


def train(
    welds: Sequence[Sectioned], out: Path, method: str, steps: int = STEPS, seed: int = 0
) -> dict[str, Any]:
    if len(welds) < MIN_WELDS:
        raise InputError(
            "welds", f"there are {len(welds)}; {MIN_WELDS} are needed, and 20 are better"
        )
    sheets = [weld.sheet for weld in welds if weld.sheet]
    if sheets and max(sheets) > 1.1 * min(sheets):
        raise InputError("sheet_mm", "a model is for one stack; train one for each thickness")
    if out.exists() and any(out.iterdir()):
        raise InputError(out, "is not empty; choose another --out")
    torch.manual_seed(seed)
    videos, sizes = _read(welds, list(pipeline.METHODS)), np.array([weld.sizes for weld in welds])
    rivals = tqdm((*pipeline.METHODS, "hot_area", "mean"), "folds", leave=False, disable=None)
    errors = {name: fold_errors(name, videos, sizes, steps) for name in rivals}
    rmse = {name: np.sqrt((each**2).mean(1)).round(3).tolist() for name, each in errors.items()}
    scores = {name: dict(zip(SIZES, pooled, strict=True)) for name, (pooled, _) in rmse.items()}
    scores["paper, one instance"] = dict(zip(SIZES, rmse["paper"][1], strict=True))
    metadata = {
        "kind": "thermal",
        "method": method,
        "generated": any(weld.generated for weld in welds),
        "welds": len(welds),
        "sheet_mm": min(sheets, default=None),
        "frame": videos[0].shape[1:],
        "traits": trait_ranges(videos),
        "half_widths": half_widths(errors[method][0]).tolist(),
        "single_half_widths": half_widths(errors[method][1]).tolist(),
        "stream": {
            "trigger": (max(v.cold for v in videos) + min(v.hot for v in videos)) / 2,
            "before": int(np.median([v.lift for v in videos])),
            "after": int(np.median([v.shape[0] - v.lift for v in videos])),
        },
        "rmse_in_folds": scores,
    }
    instances = [video.instances[method] for video in videos]
    out.mkdir(parents=True, exist_ok=True)
    save_float_model(
        _learner(method)(instances, sizes, steps),
        instances[0].shape[1:],
        metadata,
        model := out / "thermal.onnx",
    )
    return {
        "model": str(model),
        **{key: metadata[key] for key in ("method", "generated", "rmse_in_folds")},
    }
