"""Probability of detection against flaw size, by the hit/miss method of MIL-HDBK-1823A."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy import optimize, special, stats

from weldcrawler.core.arrays import FloatArray, Mask

CONFIDENCE = 0.95  # one-sided
MAX_SLOPE = 30  # of the log-odds over the logarithm of size; hits and misses may not overlap
SIZES = np.geomspace(0.2, 100, 400)  # mm at which the curves are worked out


class PodCurve(NamedTuple):
    """The likeliest curve over SIZES, and its lower confidence bound."""

    sizes: FloatArray  # mm, of the flaws
    hits: Mask
    likeliest: FloatArray
    lower: FloatArray

    @property
    def a90_95(self) -> float | None:
        """The size found 90 % of the time with 95 % confidence, if any tested size is."""
        reached = SIZES[(self.lower >= 0.9) & (self.sizes.max() >= SIZES)]
        return round(float(reached[0]), 2) if len(reached) else None


def fit_pod(sizes: FloatArray, hits: Mask) -> PodCurve:
    """Fits log-odds that rise with the logarithm of size. The bound is by likelihood ratio."""
    x = np.log(sizes) - np.log(sizes).mean()
    sign = np.where(hits, 1, -1)
    grid = np.log(SIZES) - np.log(sizes).mean()

    def cost(offset: FloatArray, slope: FloatArray) -> FloatArray:
        logits = np.asarray(offset)[..., None] + np.asarray(slope)[..., None] * x
        return np.logaddexp(0, -sign * logits).sum(-1)

    best = optimize.minimize(lambda p: cost(*p), [0, 1], bounds=[(-40, 40), (0, MAX_SLOPE)])
    offsets, slopes = np.meshgrid(np.arange(-12, 40, 0.1), np.geomspace(0.01, MAX_SLOPE, 120))
    costs = np.array([*map(cost, offsets, slopes)])
    plausible = 2 * (costs - best.fun) <= stats.chi2.ppf(2 * CONFIDENCE - 1, 1)
    lowest = np.min(offsets[plausible] + slopes[plausible] * grid[:, None], 1, initial=np.inf)
    likeliest = special.expit(best.x[0] + best.x[1] * grid)
    return PodCurve(sizes, hits, likeliest, np.minimum(special.expit(lowest), likeliest))


def draw_curves(curves: dict[str, PodCurve], title: str, file: Path) -> None:
    """Plots each kind of flaw's hits and misses, its curve and its bound."""
    figure = Figure((4.5 * len(curves), 3.4), layout="constrained")
    figure.suptitle(title, fontsize=10)
    for axes, (kind, curve) in zip(
        np.atleast_1d(figure.subplots(1, len(curves))), curves.items(), strict=True
    ):
        axes.plot(curve.sizes, curve.hits, "k|", alpha=0.5, label="hits and misses")
        axes.plot(SIZES, curve.likeliest, label="likeliest")
        axes.plot(SIZES, curve.lower, "--", label="95 % confidence")
        axes.axhline(0.9, color="grey", linewidth=0.5)
        axes.set(xscale="log", xlim=(0.8 * curve.sizes.min(), 1.2 * curve.sizes.max()))
        ticks = [size for size in (0.5, 1, 1.5, 2, 3, 6, 12, 25) if size > 0.8 * curve.sizes.min()]
        axes.set_xticks([size for size in ticks if size < 1.2 * curve.sizes.max()])
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
        axes.set(xlabel="size, mm", ylabel="probability of detection")
        axes.set_title(f"{kind}: a90/95 {f'{curve.a90_95} mm' if curve.a90_95 else 'not reached'}")
        axes.legend(loc="center right", fontsize=8)
    figure.savefig(file, dpi=90)
