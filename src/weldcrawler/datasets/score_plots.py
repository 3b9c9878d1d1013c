"""Plots a detector's scores, and the loss and mAP50 of a training run."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from weldcrawler.core.atomic import replacing
from weldcrawler.datasets.box_scores import BoxEvaluation


def _escaped(names: list[str]) -> list[str]:
    """Class names as matplotlib shows them literally: `$` starts a formula, `_` hides a label."""
    return [name.replace("$", r"\$").lstrip("_") for name in names]


def _save(figure: Figure, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        figure.savefig(draft, format="png")


def draw_scores(evaluation: BoxEvaluation, thresholds: dict[str, float], path: Path) -> None:
    """Draws precision against recall for each class, beside the confusion matrix."""
    names = _escaped(evaluation.classes)
    side = min(max(5, 0.5 * len(names) + 1), 30)
    figure = Figure((2.3 * side, side), layout="constrained")
    curves, grid = figure.subplots(1, 2)
    for name, precision in zip(names, evaluation.precisions[0].T, strict=True):
        if np.isfinite(precision).all():
            curves.plot(np.linspace(0, 1, 101), precision, label=f"{name} {precision.mean():.2f}")
    curves.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02), title="IoU 0.5")
    if curves.lines:
        curves.legend(title="AP50")

    counts = evaluation.confusion(thresholds)
    ticks = range(len(names) + 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    grid.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.5 else "black"
        grid.text(column, row, counts[row, column], ha="center", va="center", color=colour)
    grid.set_xticks(ticks, [*names, "nothing"], rotation=45, ha="right")
    grid.set_yticks(ticks, [*names, "nothing"])
    grid.set(xlabel="found", ylabel="labelled", title="At the model's thresholds")
    _save(figure, path)


def draw_history(history: list[dict[str, float]], path: Path) -> None:
    """Draws the loss on train and mAP50 on val against the step."""
    figure = Figure((10, 4), layout="constrained")
    steps = [row["step"] for row in history]
    for axes, key in zip(figure.subplots(1, 2), ("loss", "mAP50"), strict=True):
        axes.plot(steps, [row[key] for row in history], marker="o")
        axes.set(xlabel="step", title="Loss on train" if key == "loss" else f"{key} on val")
    _save(figure, path)
