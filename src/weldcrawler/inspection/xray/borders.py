"""Finds the plain border that a viewer or a scanner has put around a radiograph."""

from __future__ import annotations

import numpy as np

from weldcrawler.core.arrays import RawImage

Window = tuple[slice, slice]  # rows, columns

MAX_LETTER_HEIGHT = 0.1  # of the film's height, for lettering in a border
MIN_ABRUPT_WIDTH = 8  # px, of a border that is known by its straight end alone


def sides(image: RawImage) -> list[RawImage]:
    """Views whose first row is the top, bottom, left and right edge."""
    return [image, image[::-1], image.T, image.T[::-1]]


def _blank_rows(side: RawImage, value: float) -> int:
    """How many rows from the edge hold only `value`, but for lines of lettering between them."""
    blank = 0
    for count, row in enumerate(side, 1):
        others = np.count_nonzero(row != value)
        if not others:
            blank = count
        elif not blank or others > row.size / 2 or count - blank > MAX_LETTER_HEIGHT * len(side):
            break
    return blank % len(side)


def find_widths(film: RawImage, step: float) -> list[int]:
    """The border's width at the top, bottom, left and right.

    A border has one value. A step must end it, or end a border of that value on another side.
    """
    widths = []
    drawn: dict[float, int] = {}
    for side in sides(film):
        value = float(side[0, 0])
        width = _blank_rows(side, value)
        rises = np.abs(side[width].astype(np.float32) - value)
        abrupt = (
            width >= MIN_ABRUPT_WIDTH and np.mean(rises > 0) > 0.3
        )  # a burnt-out area ends raggedly
        stepped = abrupt or np.mean(rises > step) > 0.05
        widths.append((width, value))
        drawn[value] = max(drawn.get(value, 0), width if stepped else 0)
    return [min(width, drawn[value]) for width, value in widths]


def inside(shape: tuple[int, ...], widths: list[int]) -> Window:
    """The part of an image that is inside borders of these widths."""
    top, bottom, left, right = widths
    return slice(top, shape[0] - bottom), slice(left, shape[1] - right)
