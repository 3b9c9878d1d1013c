"""Draws a depth result: the height map, three cross-sections and the measurements."""

from __future__ import annotations

import cv2
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize

from weldcrawler.core.arrays import FloatArray, ImageBGR
from weldcrawler.inspection.depth.acceptance import Check
from weldcrawler.inspection.depth.analysis import FIGURES, Analysis, Seam
from weldcrawler.inspection.depth.height_map import HeightMap
from weldcrawler.inspection.figure import render, titled_figure

# Viridis with less contrast, which leaves room for light and shade.
HEIGHT_COLOURS = ListedColormap(0.24 + 0.6 * colormaps["viridis"](np.arange(256))[:, :3])
SECTION_POSITIONS = np.array([0.15, 0.5, 0.85])  # as shares of the measured length


def _shaded_relief(height_map: HeightMap, colours: ScalarMappable) -> FloatArray:
    """The heights as RGB, lit from the top left, and white where nothing was scanned."""
    heights = height_map.heights
    slope = cv2.Sobel(heights, -1, 1, 0) + cv2.Sobel(heights, -1, 0, 1)
    light = 0.15 * np.tanh(slope / (4 * height_map.pitch))
    image = colours.to_rgba(heights)[..., :3] + light[..., None]
    image[~height_map.seen] = 1
    return image


def _add_legend(axes: Axes) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, frameon=False, borderaxespad=0)


def _plot_plan(axes: Axes, colour_bar: Axes, analysis: Analysis, checks: list[Check]) -> None:
    """Plots the scan from above, with the bead's mask, the toes and what is beyond a limit."""
    height_map = analysis.height_map
    low, high = np.percentile(height_map.heights[height_map.seen], [1, 99])
    colours = ScalarMappable(Normalize(low, high + 1e-3), HEIGHT_COLOURS)
    rows, columns = height_map.heights.shape
    extent = 0, columns * height_map.pitch, rows * height_map.pitch, 0
    axes.imshow(_shaded_relief(height_map, colours), extent=extent)
    axes.autoscale(False)
    axes.set_xlabel("mm. Black: the mask. White: the toes. Red: beyond a limit")
    axes.figure.colorbar(colours, colour_bar, orientation="horizontal", label="height in mm")
    bead = (analysis.bead > 0.5) & height_map.seen
    if bead.any():
        x = (np.arange(columns) + 0.5) * height_map.pitch
        y = (np.arange(rows) + 0.5) * height_map.pitch
        axes.contour(x, y, bead, [0.5], colors="black", linewidths=0.7)
    for seam in analysis.seams:
        for toe in seam.measurements.toes:
            x, y, _ = seam.measurements.sections.to_height_map(toe)
            axes.plot(np.where(seam.measurements.usable, x, np.nan), y, color="white")
    for check in checks:
        x, y, _ = check.seam.measurements.sections.frames[0].T
        axes.plot(x[check.failed], y[check.failed], "o", color="red", markersize=4, zorder=3)


def _plot_sections(axes: Axes, plan: Axes, seam: Seam) -> None:
    """Plots three cross-sections one above the other, and marks each on the plan."""
    measurements = seam.measurements
    sections = measurements.sections
    usable = np.flatnonzero(measurements.usable)
    rows = usable[(SECTION_POSITIONS * len(usable)).astype(int)]
    heights = np.where(np.isfinite(sections.gaps[rows]), sections.heights[rows], np.nan)
    separation = 1 + np.nanstd(heights)
    for number, row in enumerate(rows):
        shift = -number * separation
        label = f"at {row * sections.step:.0f} mm"
        (line,) = axes.plot(sections.across, heights[number] + shift, label=label)
        toes = measurements.toes[:, row]
        axes.plot(toes.real, toes.imag + shift, "o-", color="black", linewidth=0.7, markersize=4)
        x, y = np.array([sections.to_height_map(toe)[:2, row] for toe in measurements.toes]).T
        plan.plot(x, y, color=line.get_color())
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_xlabel("sections, in mm")
    axes.grid(alpha=0.3)
    _add_legend(axes)


def _plot_measurements(axes: Axes, seam: Seam, checks: list[Check]) -> None:
    """Plots each judged length along the seam, with its uncertainty and its limit."""
    measurements = seam.measurements
    rows = np.arange(len(measurements.usable))
    along = np.where(measurements.usable, rows * measurements.sections.step, np.nan)
    limits = {check.figure: check.limits for check in checks if check.seam is seam}
    for name in FIGURES[seam.joint]:
        if name not in measurements.uncertainties or not name.endswith("_mm"):
            continue
        # Sections that could not be measured hold wild values, which must not set the scale.
        values = np.where(measurements.usable, measurements.figures[name], np.nan)
        uncertainty = measurements.uncertainties[name]
        (line,) = axes.plot(along, values, label=name.removesuffix("_mm"))
        colour = line.get_color()
        band = values - uncertainty, values + uncertainty
        axes.fill_between(along, *band, color=colour, alpha=0.2, linewidth=0)
        if name in limits:
            axes.plot(along, limits[name], color=colour, linewidth=0.7)
    axes.set_xlabel("mm along the longest seam. Thin lines are the limits")
    axes.grid(alpha=0.3)
    _add_legend(axes)


def draw_result(title: str, analysis: Analysis, checks: list[Check]) -> ImageBGR:
    size = ""
    medians = analysis.medians()
    if medians:
        size = "{} weld, {width_mm:.1f} mm wide and {height_mm:.2f} mm high"
        size = size.format(analysis.joint, **medians)
    figure = titled_figure(title, size)
    left = 0.045 if analysis.seams else 0.285  # with no seam, the plan stands alone in the middle
    plan = figure.add_axes((left, 0.21, 0.43, 0.65))
    _plot_plan(plan, figure.add_axes((left, 0.08, 0.43, 0.017)), analysis, checks)
    if analysis.seams:
        longest = analysis.seams[0]
        _plot_sections(figure.add_axes((0.54, 0.53, 0.44, 0.32)), plan, longest)
        _plot_measurements(figure.add_axes((0.54, 0.08, 0.44, 0.32)), longest, checks)
    return render(figure)
