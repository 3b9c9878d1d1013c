"""Which places are near which, in time that grows no faster than their number."""

from __future__ import annotations

import math

import numpy as np

from weldcrawler.core.arrays import Floats
from weldcrawler.settings.parameters.stages import Site

ROWS = 2**31  # cells in a column of the grid


def near(these: Floats, those: Floats, reach: float, site: Site) -> tuple[Floats, Floats]:
    """The indices into each of all pairs within `reach` of each other, also round a shell."""
    turn = math.pi * site.diameter
    columns = max(int(turn / reach), 1) if turn else ROWS
    width = turn / columns or reach

    def cells(places: Floats, right: int = 0) -> Floats:
        column = (np.floor(places.real / width).astype(np.int64) + right) % columns
        return column * ROWS + np.floor(places.imag / reach).astype(np.int64)

    order = (keys := cells(those)).argsort(kind="stable")
    keys, found = keys[order], []
    for right in (0, 1, -1)[:columns]:
        middle = cells(these, right)
        low, high = keys.searchsorted(middle - 1), keys.searchsorted(middle + 2)
        one = np.repeat(np.arange(len(these)), high - low)
        other = order[np.arange(len(one)) + (high - (high - low).cumsum())[one]]
        close = np.abs(site.nearest(these[one] - those[other])) <= reach
        found.append((one[close], other[close]))
    one, other = map(np.concatenate, zip(*found, strict=True))
    return one, other


def least(groups: Floats, costs: Floats) -> Floats:
    """The index of the cheapest in each group."""
    order = np.lexsort((costs, groups))
    return order[np.unique(groups[order], return_index=True)[1]]
