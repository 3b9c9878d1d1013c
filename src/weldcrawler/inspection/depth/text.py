"""Reads scans that are saved as text: a list of points, or a depth image row by row."""

from __future__ import annotations

import itertools
import re
from pathlib import Path

import numpy as np

from weldcrawler.core import tabular
from weldcrawler.core.errors import InputError
from weldcrawler.inspection import grids
from weldcrawler.inspection.depth.axes import Axes
from weldcrawler.inspection.depth.scan import Scan
from weldcrawler.inspection.depth.units import UNIT, UNITS, stated_unit, unit_named

_COLUMN = re.compile(rf"\W*(?:points?\W*|pos(?:ition)?[\W_]*)?([xyz])(?:[\W_]+?({UNIT})\W*)?", re.I)
# Keyence's microscopes and profilers write these two lines above a height map.
_PITCH = re.compile(rf"XY Calibration\W+(\d+(?:[.,]\d+)?)\W*?({UNIT})", re.I)
_HEIGHTS = re.compile(r"^\W*Height\W*$", re.I | re.M)
# A Gocator's export is in sections. Its Surface holds heights in mm.
_GOCATOR = re.compile(r"^CSV Version.*^Surface\W*$", re.M | re.S)
_NOT_DEPTH = re.compile(r"intensity|luminance|amplitude", re.I)


def _columns(names: list[str]) -> dict[str, tuple[int, str | None]]:
    """The index and unit of each column that is named x, y or z."""
    return {
        found[1].lower(): (index, unit_named(found[2] or ""))
        for index, name in enumerate(names)
        if (found := _COLUMN.fullmatch(name))
    }


def _read_points(content: bytes, source: str | Path) -> Scan:
    """Reads a table with a row for each point."""
    preamble, names, table = tabular.numbers(content, source, 3)
    named = _columns(names)
    if len(named) < 3:
        if table.shape[1] > 3 and (np.diff(table[:100, 0]) == 1).all():
            raise InputError(
                source, "its first column counts the rows; name the columns x, y and z"
            )
        return Scan(table[:, :3], units=stated_unit(preamble))
    indices, units = zip(*(named[axis] for axis in "xyz"), strict=True)
    points = table[:, indices]
    if len(set(units)) == 1:
        return Scan(points, units=units[0] or stated_unit(preamble))
    if not all(units):
        raise InputError(source, "only some of x, y and z name their unit")
    return Scan(points * [UNITS[unit] for unit in units], units="mm")


def _read_image(content: bytes, source: str | Path) -> Scan:
    """Reads a depth image that has a line for each row."""
    grid, *others = itertools.islice(grids.read(content, source), 3)
    for other in others:
        if not _NOT_DEPTH.search(other.preamble):
            cause = f"a second scan starts at line {other.line}; save each as a file of its own"
            raise InputError(source, cause)
    corner_unit = re.search(UNIT, grid.corner, re.I)
    axes = Axes(grid.x, grid.y, corner_unit and unit_named(corner_unit[0]))
    if _GOCATOR.search(grid.preamble):
        return Scan(grid.values, units="mm", heights=True, axes=axes._replace(units="mm"))
    spacing = None
    pitch = _PITCH.search(grid.preamble)
    if pitch:
        size = float(pitch[1].replace(",", ".")) * UNITS[unit_named(pitch[2]) or "mm"]
        spacing = size, size
    heights = True if pitch and _HEIGHTS.search(grid.preamble) else None
    return Scan(grid.values, spacing, stated_unit(grid.preamble), heights=heights, axes=axes)


def _has_xyz_header(content: bytes, source: str | Path) -> bool:
    """Whether a header has x, y and z, among however many other columns."""
    separator = tabular.separator_of(tabular.typical_line(content))
    head = itertools.islice(tabular.lines(content, source), 30)
    named = (line for line in head if "z" in line.lower())
    return any(len(_columns(tabular.cells_of(line, separator))) == 3 for line in named)


def decode(content: bytes, source: str | Path) -> Scan:
    if grids.is_grid(content) and not _has_xyz_header(content, source):
        return _read_image(content, source)
    return _read_points(content, source)
