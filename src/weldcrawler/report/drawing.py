"""The geometry of the report's drawings, in the units of their SVG."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import Floats
from weldcrawler.findings.finding import Finding
from weldcrawler.findings.weld_layout import WeldLayout, resampled
from weldcrawler.report.content import Content

WIDTH, TALLEST = 660, 440  # of a drawing within its axes
FLATTEST, MOST_PANELS = 5, 8  # a wall this many times as wide as high is drawn in parts
LABEL = 14  # the room that a finding's number needs


def ticks(low: float, high: float, most: float) -> list[float]:
    """Round values between the two."""
    rough = (high - low) / max(most, 1)
    step = next(s for n in (1, 2, 5, 10) if (s := n * 10 ** math.floor(math.log10(rough))) >= rough)
    return [round(n * step, 6) for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _path(points: Floats) -> str:
    xy = np.column_stack([points.real, points.imag]).astype(np.float32)
    return "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in cv2.approxPolyDP(xy, 0.2, False)[:, 0])


class WallMap:
    """The wall unrolled and seen from outside, with the datum as its origin."""

    def __init__(self, layout: WeldLayout, lines: list[Floats], places: list[complex]) -> None:
        self._layout = layout
        drawn = layout.from_datum(np.concatenate([[layout.datum], places, *lines]))
        low = complex(drawn.real.min(), drawn.imag.min())
        size = complex(drawn.real.max(), drawn.imag.max()) - low
        pad = complex(
            *(max(0.2, 0.1 * size.imag, (1 - side) / 2) for side in (size.real, size.imag))
        )
        self._low, size = low - pad, size + 2 * pad
        panels = min(math.ceil(size.real / size.imag / FLATTEST), MOST_PANELS)
        self.scale = min(WIDTH * panels / size.real, TALLEST / size.imag)
        self.width, self.height = size.real * self.scale / panels, size.imag * self.scale
        self.panels = [n * self.width for n in range(panels)]
        self._top = self._low.imag + size.imag
        across = ticks(self._low.real, self._low.real + size.real, panels * self.width / 55)
        self.u_ticks = [(u, self._drawn(u).real) for u in across]
        up = ticks(self._low.imag, self._top, self.height / 35)
        self.v_ticks = [(v, self._drawn(1j * v).imag) for v in up]

    def _drawn(self, from_datum: Any) -> Any:
        return np.conj(from_datum - complex(self._low.real, self._top)) * self.scale

    def at(self, place: complex) -> complex:
        point = self._drawn(self._layout.from_datum(place))
        return complex(round(point.real, 1), round(point.imag, 1))

    def numbers(self, findings: list[Finding]) -> Iterator[tuple[complex, list[int]]]:
        """Those that would be written over each other share a label."""
        left = [(self.at(finding.place), finding.id) for finding in findings]
        while left:
            first = left[0][0]
            yield first, [number for at, number in left if abs(at - first) < LABEL]
            left = [(at, number) for at, number in left if abs(at - first) >= LABEL]

    def path(self, points: Floats) -> str:
        """A line that leaves the shell's drawing on one side comes back on the other."""
        drawn = self._layout.from_datum(resampled(points, 0.02))
        parts = np.split(drawn, np.flatnonzero(np.abs(np.diff(drawn)) > 0.05) + 1)
        return "".join(_path(self._drawn(part)) for part in parts)


class Chart(NamedTuple):
    path: str
    x_ticks: list[tuple[float, float]]
    y_ticks: list[tuple[float, float]]
    limit: float  # where the margin at which the robot stops is drawn
    height: int = 150


def adhesion_chart(content: Content, stop_margin: float) -> Chart:
    """Where readings share a column the weakest is drawn, so no dip is lost."""
    driven, margins = (np.array([r[n] for r in content.adhesion]) for n in ("driven_m", "margin"))
    far, top = max(driven[-1], 0.1), max(margins.max(), stop_margin) * 1.15
    columns, weakest = (driven / far * WIDTH).round().astype(int), np.full(WIDTH + 1, np.inf)
    np.minimum.at(weakest, columns, margins)
    x, height = np.unique(columns), Chart._field_defaults["height"]
    return Chart(
        _path(x + 1j * height * (1 - weakest[x].clip(0) / top)),
        [(value, value / far * WIDTH) for value in ticks(0, far, 10)],
        [(value, height * (1 - value / top)) for value in ticks(0, top, 5)],
        height * (1 - stop_margin / top),
    )
