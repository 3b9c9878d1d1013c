"""The few kinds of chart in a measuring inspector's picture.

Matplotlib would add 80 MB to an install, and take several times as long as the inspection.
"""

from __future__ import annotations

import math
import textwrap

import cv2
import numpy as np

from weldcrawler.core.arrays import Flags, Floats, Image
from weldcrawler.inspection.drawing import BLACK, FONT, WHITE, printable

Colour = tuple[int, int, int]
Box = tuple[int, int, int, int]  # left, top, width, height

COLOURS = (180, 119, 31), (14, 127, 255), (44, 160, 44), (189, 103, 148)
GRID = 228, 228, 228
_SHIFT = 4  # bits after the point, in the places that OpenCV draws at


def write(sheet: Image, text: str, x: float, y: float, align: float, size: float = 0.45) -> None:
    """`align` is 0 for text that starts at `x`, and 1 for text that ends there."""
    (width, height), _ = cv2.getTextSize(text := printable(text), FONT, size, 1)
    corner = round(x - align * width), round(y + height / 2)
    cv2.putText(sheet, text, corner, FONT, size, BLACK, 1, cv2.LINE_AA)


def titled_sheet(*title: str) -> Image:
    """1200x720, and free from row 80 down."""
    sheet = np.full((720, 1200, 3), 255, np.uint8)
    for row, line in enumerate([line for part in title for line in textwrap.wrap(part, 120)][:3]):
        write(sheet, line, 600, 18 + 22 * row, 0.5, 0.55)
    return sheet


def coloured(values: Floats, low: float, high: float, colours: int) -> Image:
    shares = np.clip((values - low) / ((high - low) or 1), 0, 1)
    return cv2.applyColorMap((shares * 255).astype(np.uint8), colours)


def _ticks(low: float, high: float, pixels: int) -> Floats:
    """Round numbers, at least 40 pixels apart."""
    least = (high - low) * 40 / pixels
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    return np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step


class Chart:
    """Draws in a box of the sheet, in the units of the data. Lines break at NaN."""

    def __init__(self, sheet: Image, box: Box, low: Floats, high: Floats) -> None:
        """`low` is x and y at the box's top left corner, and `high` at its bottom right."""
        left, top, width, height = self._box = box
        self._sheet, self._canvas = sheet, sheet[top : top + height, left : left + width]
        self._low, self._high, self._keys = low, high, 0
        self._scale = np.array([width, height]) / (high - low)

    @classmethod
    def around(cls, sheet: Image, box: Box, x: Floats, y: Floats, to_scale: bool = False) -> Chart:
        """With room for these values, and a grid."""
        ends = np.array([(np.nanmin(values), np.nanmax(values)) for values in (x, y)], float)
        spans = 1.1 * np.maximum(ends[:, 1] - ends[:, 0], 1e-3)
        spans = np.multiply(box[2:], (spans / box[2:]).max()) if to_scale else spans
        half = spans * (0.5, -0.5)
        chart = cls(sheet, box, ends.mean(1) - half, ends.mean(1) + half)
        chart.axes(grid=True)
        return chart

    @classmethod
    def of_image(cls, sheet: Image, box: Box, image: Image, pitch: float = 1) -> Chart:
        """The image in its own proportions, in the middle of the box."""
        size = np.array(image.shape[1::-1])
        fitted = np.maximum(size * (box[2:] / size).min(), 1).astype(int)
        left, top, width, height = np.r_[box[:2] + (box[2:] - fitted) // 2, fitted].tolist()
        chart = cls(sheet, (left, top, width, height), np.zeros(2), size * pitch)
        chart._canvas[:] = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
        return chart

    def axes(self, grid: bool = False) -> None:
        left, top, width, height = self._box
        for axis, (low, high) in enumerate(zip(self._low, self._high, strict=True)):
            for tick in _ticks(min(low, high), max(low, high), self._box[2 + axis]):
                at = round((tick - low) * self._scale[axis])
                place = (left - 6, top + at, 1) if axis else (left + at, top + height + 12, 0.5)
                write(self._sheet, f"{tick:g}", *place)
                if grid:
                    start, end = ((0, at), (width, at)) if axis else ((at, 0), (at, height))
                    cv2.line(self._canvas, start, end, GRID)
        cv2.rectangle(self._sheet, (left - 1, top - 1), (left + width, top + height), BLACK)

    def caption(self, text: str) -> None:
        left, top, width, height = self._box
        write(self._sheet, text, left + width / 2, top + height + 34, 0.5)

    def key(self, name: str, colour: Colour) -> None:
        """The next entry of a legend above the chart."""
        x, y = self._box[0] + 135 * self._keys, self._box[1] - 12
        cv2.line(self._sheet, (x, y), (x + 16, y), colour, 3)
        write(self._sheet, name, x + 22, y, 0)
        self._keys += 1

    def _runs(self, x: Floats, y: Floats) -> list[Floats]:
        places = ((np.column_stack([x, y]) - self._low) * self._scale - 0.5) * 2**_SHIFT
        known = np.r_[False, np.isfinite(places).all(1), False]
        ends = np.flatnonzero(np.diff(known)).reshape(-1, 2)
        return [places[start:end].round().astype(np.int32) for start, end in ends]

    def line(self, x: Floats, y: Floats, colour: Colour, width: int = 2) -> None:
        cv2.polylines(self._canvas, self._runs(x, y), False, colour, width, cv2.LINE_AA, _SHIFT)

    def dots(self, x: Floats, y: Floats, colour: Colour) -> None:
        for run in self._runs(x, y):
            for place in run.tolist():
                cv2.circle(self._canvas, place, 3 << _SHIFT, colour, -1, cv2.LINE_AA, _SHIFT)

    def band(self, x: Floats, low: Floats, high: Floats, colour: Colour) -> None:
        edges = zip(self._runs(x, low), self._runs(x, high), strict=True)
        tint = np.full_like(self._canvas, WHITE)
        outlines = [np.vstack([lower, upper[::-1]]) for lower, upper in edges]
        cv2.fillPoly(tint, outlines, [205 + part // 5 for part in colour], cv2.LINE_AA, _SHIFT)
        np.minimum(self._canvas, tint, out=self._canvas)

    def outline(self, field: Floats | Flags, level: float, colour: Colour) -> None:
        """Of where a field that covers the whole chart is over a level."""
        inside = cv2.resize(field.astype(np.float32), self._box[2:]) > level
        found = cv2.findContours(inside.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
        cv2.drawContours(self._canvas, found, -1, colour, 1, cv2.LINE_AA)
