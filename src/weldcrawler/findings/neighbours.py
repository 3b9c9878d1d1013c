"""Finds which places are near which, in time that grows no faster than their number."""

from __future__ import annotations

import math

import numpy as np

from weldcrawler.core.arrays import FloatArray, IntArray, Points
from weldcrawler.settings.parameters.stages import Site

GRID_ROWS = 2**31  # cells in a column of the search grid


def pairs_within(
    these: Points, those: Points, radius: float, site: Site
) -> tuple[IntArray, IntArray]:
    """All pairs of places within `radius`, also round a shell, as indices into each array."""
    circumference = math.pi * site.diameter
    columns = max(int(circumference / radius), 1) if circumference else GRID_ROWS
    cell_width = circumference / columns or radius

    def cell_keys(places: Points, columns_right: int = 0) -> IntArray:
        column = (np.floor(places.real / cell_width).astype(np.int64) + columns_right) % columns
        return column * GRID_ROWS + np.floor(places.imag / radius).astype(np.int64)

    keys = cell_keys(those)
    order = keys.argsort(kind="stable")
    keys = keys[order]
    found_these = []
    found_those = []
    for columns_right in (0, 1, -1)[:columns]:
        # A cell and those above and below it are neighbours in the sorted keys.
        middle = cell_keys(these, columns_right)
        low = keys.searchsorted(middle - 1)
        high = keys.searchsorted(middle + 2)
        counts = high - low
        one = np.repeat(np.arange(len(these)), counts)
        other = order[np.arange(len(one)) + (high - counts.cumsum())[one]]
        close = np.abs(site.wrap_offset(these[one] - those[other])) <= radius
        found_these.append(one[close])
        found_those.append(other[close])
    return np.concatenate(found_these), np.concatenate(found_those)


def argmin_by_group(groups: IntArray, costs: FloatArray) -> IntArray:
    """The index of the lowest cost in each group."""
    order = np.lexsort((costs, groups))
    _, firsts = np.unique(groups[order], return_index=True)
    return order[firsts]
