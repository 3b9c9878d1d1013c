"""The geometry of the report's wall map and adhesion chart, in the units of their SVG."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import Polyline
from weldcrawler.findings.finding import Finding
from weldcrawler.findings.recorded import column
from weldcrawler.findings.weld_layout import WeldLayout, resampled
from weldcrawler.report.strips import StripRow
from weldcrawler.report.units import Unit, fixed

WIDTH = 660  # of a drawing within its axes
MAX_MAP_HEIGHT = 350
CHART_HEIGHT = 150
MAX_ASPECT = 5  # a wall that is more times as wide as high is drawn in several panels
MAX_PANELS = 8
LABEL_SIZE = 14  # the room that a finding's number needs
ROW_TICKS = 10  # steps along a row of a weld's picture, at the most
TICK_TOLERANCE = 0.002  # m past a weld's end at which a tick is still drawn


def tick_step(length: float, max_steps: float) -> float:
    """The least round step that covers a length in so many steps."""
    min_step = length / max(max_steps, 1)
    decade = 10 ** math.floor(math.log10(min_step))
    return next(n * decade for n in (1, 2, 5, 10) if n * decade >= min_step * (1 - 1e-9))


def ticks(low: float, high: float, max_steps: float) -> list[float]:
    """Round values for an axis from `low` to `high`."""
    step = tick_step(high - low, max_steps)
    return [round(n * step, 6) for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def row_ticks(row: StripRow, row_length: float, unit: Unit) -> Iterator[tuple[str, float]]:
    """The labels under a row of a weld's picture, each with its share of the way along the row."""
    step = tick_step(row_length / unit.metres, ROW_TICKS)
    digits = max(-math.floor(math.log10(step)), 0)
    first = math.ceil((row.low - TICK_TOLERANCE) / unit.metres / step)
    last = math.floor((row.high + TICK_TOLERANCE) / unit.metres / step)
    for n in range(first, last + 1):
        yield fixed(n * step, digits), (n * step * unit.metres - row.start) / row_length


def _svg_path(points: Polyline) -> str:
    xy = np.column_stack([points.real, points.imag]).astype(np.float32)
    return "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in cv2.approxPolyDP(xy, 0.2, False)[:, 0])


def _padding(side: float, height: float) -> float:
    """The metres to leave at each end of a side, which make it at least a metre long."""
    return max(0.2, 0.1 * height, (1 - side) / 2)


class WallMap:
    """The wall unrolled and seen from outside, with the datum as its origin."""

    def __init__(
        self, layout: WeldLayout, lines: list[Polyline], places: list[complex], unit: Unit
    ) -> None:
        self._layout = layout
        shown = layout.from_datum(np.concatenate([[layout.datum], places, *lines]))
        low = complex(shown.real.min(), shown.imag.min())
        size = complex(shown.real.max(), shown.imag.max()) - low
        padding = complex(_padding(size.real, size.imag), _padding(size.imag, size.imag))
        low -= padding
        size += 2 * padding
        high = low + size
        self._top_left = complex(low.real, high.imag)

        panels = min(math.ceil(size.real / size.imag / MAX_ASPECT), MAX_PANELS)
        self.scale = min(WIDTH * panels / size.real, MAX_MAP_HEIGHT / size.imag)
        self.width = size.real * self.scale / panels
        self.height = size.imag * self.scale
        self.panels = [n * self.width for n in range(panels)]  # the left edge of each

        u_values = ticks(low.real / unit.metres, high.real / unit.metres, panels * self.width / 55)
        v_values = ticks(low.imag / unit.metres, high.imag / unit.metres, self.height / 35)
        self.u_ticks = [(u, self._to_svg(u * unit.metres).real) for u in u_values]
        self.v_ticks = [(v, self._to_svg(1j * v * unit.metres).imag) for v in v_values]

    def _to_svg(self, from_datum: Any) -> Any:
        return np.conj(from_datum - self._top_left) * self.scale

    def at(self, place: complex) -> complex:
        """Where a place on the map is drawn."""
        point = self._to_svg(self._layout.from_datum(place))
        return complex(round(point.real, 1), round(point.imag, 1))

    def labels(self, findings: list[Finding]) -> Iterator[tuple[complex, list[int]]]:
        """Where to write the findings' numbers. Those that would overlap share a label."""
        unlabelled = [(self.at(finding.place), finding.id) for finding in findings]
        while unlabelled:
            first, _ = unlabelled[0]
            yield first, [number for at, number in unlabelled if abs(at - first) < LABEL_SIZE]
            unlabelled = [(at, n) for at, n in unlabelled if abs(at - first) >= LABEL_SIZE]

    def path(self, points: Polyline) -> str:
        """A line's SVG path. One that leaves a shell on one side comes back on the other."""
        parts = self._layout.lines_from_datum(resampled(points, 0.02))
        return "".join(_svg_path(self._to_svg(part)) for part in parts)


class AdhesionChart(NamedTuple):
    """The adhesion margin against the distance driven. Each tick is a value and its position."""

    path: str
    x_ticks: list[tuple[float, float]]
    y_ticks: list[tuple[float, float]]
    limit: float  # where the margin at which the robot stops is drawn
    height: int = CHART_HEIGHT


def adhesion_chart(readings: list[dict[str, Any]], stop_margin: float, unit: Unit) -> AdhesionChart:
    """Charts the readings. Of those in one column the weakest is drawn, so no dip is lost."""
    driven = column(readings, "driven_m") / unit.metres
    margins = column(readings, "margin")
    x_max = max(driven[-1], 0.1)
    y_max = max(margins.max(), stop_margin) * 1.15
    columns = (driven / x_max * WIDTH).round().astype(int)
    weakest = np.full(WIDTH + 1, np.inf)
    np.minimum.at(weakest, columns, margins)
    x = np.unique(columns)
    return AdhesionChart(
        path=_svg_path(x + 1j * CHART_HEIGHT * (1 - weakest[x].clip(0) / y_max)),
        x_ticks=[(value, value / x_max * WIDTH) for value in ticks(0, x_max, 10)],
        y_ticks=[(value, CHART_HEIGHT * (1 - value / y_max)) for value in ticks(0, y_max, 5)],
        limit=CHART_HEIGHT * (1 - stop_margin / y_max),
    )
