"""The height map with the toes, three cross-sections, and the figures along the seam."""

from __future__ import annotations

import cv2
import numpy as np

from weldcrawler.core.arrays import Image
from weldcrawler.inspection.chart import COLOURS, Chart, coloured, titled_sheet
from weldcrawler.inspection.depth.acceptance import Check
from weldcrawler.inspection.depth.analysis import FIGURES, Analysis, Seam
from weldcrawler.inspection.drawing import BLACK, WHITE

RED = 40, 40, 230


def _height_map(sheet: Image, analysis: Analysis, checks: list[Check]) -> Chart:
    scan, left = analysis.scan, 50 if analysis.seams else 350
    low, high = np.percentile(scan.heights[scan.seen], [1, 99])
    slope = cv2.Sobel(scan.heights, -1, 1, 0) + cv2.Sobel(scan.heights, -1, 0, 1)
    light = 60 + 40 * np.tanh(slope / (4 * scan.pitch))  # from the top left
    image = 0.6 * coloured(scan.heights, low, high, cv2.COLORMAP_VIRIDIS) + light[..., None]
    image[~scan.seen] = WHITE
    plan = Chart.of_image(sheet, (left, 100, 520, 470), image.astype(np.uint8), scan.pitch)
    plan.axes()
    plan.caption("mm. Black: the mask. White: the toes. Red: beyond a limit")
    plan.outline((analysis.bead > 0.5) & scan.seen, 0.5, BLACK)
    for seam in analysis.seams:
        for toe in seam.measured.toes:
            x, y, _ = seam.measured.sections.places(toe)
            plan.line(np.where(seam.measured.usable, x, np.nan), y, WHITE)
    for check in checks:
        x, y, _ = check.seam.measured.sections.frames[0].T
        plan.dots(x[check.out], y[check.out], RED)
    bar = coloured(np.arange(520)[None], 0, 520, cv2.COLORMAP_VIRIDIS)
    sheet[650:662, left : left + 520] = 0.6 * bar + 60
    scale = Chart(sheet, (left, 650, 520, 12), np.array([low, 1]), np.array([high + 1e-3, 2]))
    scale.axes()
    scale.caption("height in mm")
    return plan


def _sections(sheet: Image, plan: Chart, seam: Seam) -> None:
    measured, sections = seam.measured, seam.measured.sections
    usable = np.flatnonzero(measured.usable)
    rows = usable[(np.array([0.15, 0.5, 0.85]) * len(usable)).astype(int)]
    heights = np.where(np.isfinite(sections.gaps[rows]), sections.heights[rows], np.nan)
    shifts = -np.arange(3) * (1 + np.nanstd(heights))
    heights += shifts[:, None]
    chart = Chart.around(sheet, (650, 100, 530, 240), sections.across, heights, to_scale=True)
    chart.caption("sections, in mm")
    for row, line, shift, colour in zip(rows, heights, shifts, COLOURS, strict=False):
        toes = measured.toes[:, row] + 1j * shift
        chart.key(f"at {row * sections.step:.0f} mm", colour)
        chart.line(sections.across, line, colour)
        chart.line(toes.real, toes.imag, BLACK, 1)
        chart.dots(toes.real, toes.imag, BLACK)
        x, y = np.array([sections.places(toe)[:2, row] for toe in measured.toes]).T
        plan.line(x, y, colour)


def _profile(sheet: Image, seam: Seam, checks: list[Check]) -> None:
    measured = seam.measured
    along = np.where(measured.usable, np.arange(len(measured.usable)), np.nan)
    along *= measured.sections.step
    names = [name for name in FIGURES[seam.joint] if name in measured.doubts and "_mm" in name]
    limits = {c.figure: c.limits for c in checks if c.seam is seam and c.figure in names}
    shown = np.array([*(measured.figures[name] for name in names), *limits.values()])
    chart = Chart.around(sheet, (650, 422, 530, 240), along, shown[:, measured.usable])
    chart.caption("mm along the longest seam. Thin lines are the limits")
    for name, colour in zip(names, COLOURS, strict=False):
        values, doubt = measured.figures[name], measured.doubts[name]
        chart.key(name.removesuffix("_mm"), colour)
        chart.band(along, values - doubt, values + doubt, colour)
        chart.line(along, values, colour)
        if name in limits:
            chart.line(along, limits[name], colour, 1)


def picture(verdict: str, analysis: Analysis, checks: list[Check]) -> Image:
    figures, sizes = (
        analysis.medians(),
        "{} weld, {width_mm:.1f} mm wide and {height_mm:.2f} mm high",
    )
    sheet = titled_sheet(verdict, sizes.format(analysis.joint, **figures) if figures else "")
    plan = _height_map(sheet, analysis, checks)
    if analysis.seams:
        _sections(sheet, plan, analysis.seams[0])
        _profile(sheet, analysis.seams[0], checks)
    return sheet
