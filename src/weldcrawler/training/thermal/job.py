"""Trains a thermal model, and cross-validates it beside the other methods and two baselines."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import stats
from tqdm import tqdm

from weldcrawler.core.arrays import FloatArray
from weldcrawler.core.errors import InputError
from weldcrawler.datasets.thermal.welds import SectionedWeld
from weldcrawler.inspection.thermal import files, pipeline
from weldcrawler.inspection.thermal.inspector import MAX_INSTANCES, SIZES, pick_evenly
from weldcrawler.training.checkpoint import require_empty
from weldcrawler.training.export import save_float_model
from weldcrawler.training.thermal import regressors

MIN_WELDS = 10
FOLDS = 6  # for a CNN; a regression leaves out one weld at a time
COVERAGE = 0.9  # of the prediction intervals
STEPS = 300  # for each CNN
TRAIT_TOLERANCE = 0.03, 0.75  # beyond the training range: outright, and in standard deviations


class VideoFeatures(NamedTuple):
    """What training keeps of one weld's video."""

    instances: dict[str, FloatArray]
    traits: dict[str, float]
    shape: tuple[int, ...]
    lift: int  # the frame at which the electrode lifts
    cold: float
    hot: float
    first: FloatArray  # the first frame in full view


def digest(frames: FloatArray, methods: Sequence[str]) -> VideoFeatures:
    """Extracts a video's features, with the instances of each of `methods`."""
    video = pipeline.CoolingVideo(frames)
    start = video.lift
    level = video.level
    instances = {
        name: pick_evenly(pipeline.METHODS[name](video), MAX_INSTANCES) for name in methods
    }
    cold = float(np.median(level[:start]))
    hot = float(level[start + 5])
    return VideoFeatures(
        instances,
        pipeline.setup_traits(video),
        frames.shape,
        start,
        cold,
        hot,
        frames[start + 2].copy(),
    )


def _hot_areas(videos: Sequence[VideoFeatures]) -> list[FloatArray]:
    """The baseline's one feature: the diameter of what is over a fixed level."""
    level = np.median([(np.percentile(v.first, 10) + v.first.max()) / 2 for v in videos])
    return [np.sqrt((v.first > level).sum(), dtype=np.float32).reshape(1, 1, 1, 1) for v in videos]


def _regressor(method: str) -> Callable[..., Any]:
    return regressors.cnn if method in ("paper", "raw") else regressors.ridge


def fold_errors(
    method: str, videos: Sequence[VideoFeatures], sizes: FloatArray, steps: int
) -> FloatArray:
    """Each weld's error by a model that never saw it: pooled, and from one instance."""
    if method == "mean":
        errors = (sizes.sum(0) - sizes) / (len(sizes) - 1) - sizes
        return np.array([errors, errors])
    instances = (
        _hot_areas(videos) if method == "hot_area" else [v.instances[method] for v in videos]
    )
    fit = _regressor(method)
    folds = np.arange(len(sizes)) % (FOLDS if fit is regressors.cnn else min(len(sizes), 50))
    errors = np.zeros((2, *sizes.shape))
    for fold in range(folds.max() + 1):
        network = fit(
            [instances[n] for n in np.flatnonzero(folds != fold)], sizes[folds != fold], steps
        )
        for weld in np.flatnonzero(folds == fold):
            each = regressors.predict(network, instances[weld])
            errors[:, weld] = np.array([each.mean(0), each[0]]) - sizes[weld]
    return errors


def half_widths(errors: FloatArray) -> FloatArray:
    """The half widths of intervals that hold COVERAGE of new welds, if errors are normal."""
    return np.sqrt((errors**2).mean(0)) * stats.t.ppf((1 + COVERAGE) / 2, len(errors) - 1)


def trait_ranges(videos: Sequence[VideoFeatures]) -> dict[str, list[float]]:
    """For each trait, the range within which a video counts as like the training set."""
    traits = {}
    for name in videos[0].traits:
        values = np.array([video.traits[name] for video in videos])
        tolerance = TRAIT_TOLERANCE[0] + TRAIT_TOLERANCE[1] * values.std()
        traits[name] = [values.min() - tolerance, values.max() + tolerance]
    return traits


def _read(welds: Sequence[SectionedWeld], methods: Sequence[str]) -> list[VideoFeatures]:
    videos: list[VideoFeatures] = []
    for weld in tqdm(welds, "reading", leave=False, disable=None):
        try:
            videos.append(digest(files.read(weld.video), methods))
        except InputError as error:
            raise InputError(weld.video, error.cause) from None
        if videos[-1].shape[1:] != videos[0].shape[1:]:
            raise InputError(weld.video, f"its frames are not the size of {welds[0].video.name}'s")
    return videos


def train(
    welds: Sequence[SectionedWeld], out: Path, method: str, steps: int = STEPS, seed: int = 0
) -> dict[str, Any]:
    """Trains and writes the model. Gives its path as `model`, and every method's errors."""
    if len(welds) < MIN_WELDS:
        raise InputError(
            "welds", f"there are {len(welds)}; {MIN_WELDS} are needed, and 20 are better"
        )
    sheets = [weld.sheet for weld in welds if weld.sheet]
    if sheets and max(sheets) > 1.1 * min(sheets):
        raise InputError("sheet_mm", "a model is for one stack; train one for each thickness")
    require_empty(out)
    torch.manual_seed(seed)
    videos = _read(welds, list(pipeline.METHODS))
    sizes = np.array([weld.sizes for weld in welds])
    methods = tqdm((*pipeline.METHODS, "hot_area", "mean"), "folds", leave=False, disable=None)
    errors = {name: fold_errors(name, videos, sizes, steps) for name in methods}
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
    model = out / "thermal.onnx"
    network = _regressor(method)(instances, sizes, steps)
    save_float_model(network, instances[0].shape[1:], metadata, model)
    return {
        "model": str(model),
        **{key: metadata[key] for key in ("method", "generated", "rmse_in_folds")},
    }
