"""Draws a thermal result: the hot spot at four moments, and its signal over the video."""

from __future__ import annotations

from weldcrawler.core.arrays import ImageBGR
from weldcrawler.inspection.figure import render, titled_figure
from weldcrawler.inspection.interface import Report
from weldcrawler.inspection.thermal.pipeline import (
    CONTOUR_DELAYS,
    CONTOUR_LEVELS,
    CoolingVideo,
    above_background,
)


def draw_result(video: CoolingVideo, report: Report) -> ImageBGR:
    size = ""
    if report.details["d_min_mm"] is not None:
        size = "nugget {thickness_mm:.2f} mm thick, {d_min_mm:.2f} to {d_max_mm:.2f} mm across"
        size = size.format(**report.details)
    figure = titled_figure(f"{report.verdict}: {report.reason}", size)
    snapshots = video.snapshots
    for number, (snapshot, delay) in enumerate(zip(snapshots, CONTOUR_DELAYS, strict=True)):
        axes = figure.add_axes((0.05 + 0.235 * number, 0.54, 0.22, 0.33), xticks=[], yticks=[])
        axes.imshow(snapshot, cmap="inferno", vmin=snapshots.min(), vmax=snapshots.max())
        axes.set_xlabel(f"{delay} frames after the lift")
        heat = above_background(snapshot)
        if heat.max() > 0:
            axes.contour(heat / heat.max(), CONTOUR_LEVELS, colors="cyan", linewidths=0.7)
    signal = figure.add_axes((0.05, 0.08, 0.925, 0.36))
    signal.plot(video.level)
    shown = [video.lift + delay for delay in CONTOUR_DELAYS]
    signal.plot(shown, video.level[shown], "o", markersize=5)
    signal.set_xlabel(
        "the hot spot's signal by frame. Contours are the surface's, not the nugget's"
    )
    signal.grid(alpha=0.3)
    return render(figure)
