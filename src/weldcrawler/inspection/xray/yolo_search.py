"""What each kind of network is shown of an image, and how the whole image is searched."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import cv2
import numpy as np

from weldcrawler.core.arrays import Floats, Image
from weldcrawler.inspection.boxes import NEUTRAL, Forward, candidates, rescaled, suppress

# In the network's pixels. A tile answers for its core, and is shown the margin around it too.
CORE, MARGIN = 768, 192
# Box filters that take out the background, and the grey levels that the noise gets after each.
FINE, MEDIUM, COARSE = 13, 41, 161
FINE_NOISE, MEDIUM_NOISE = 8.0, 4.0


def reduced_film(film: Image, scale: float) -> Floats:
    """At a scale that does not depend on the film's size, so neither does the smallest pore."""
    width, height = (max(1, round(length * scale)) for length in film.shape[1::-1])
    # In this order, a copy that is inverted or has more bits gives the very same digits.
    low, high = cv2.minMaxLoc(film)[:2]
    centred = np.subtract(film, (low + high) / 2, dtype=np.float32)
    centred /= (high - low) or 1
    return cv2.resize(centred, (width, height))


def film_view(film: Floats) -> Image:
    """Detail at three scales as BGRA bytes, the same whatever the film's gain, offset or sign.

    The two finer planes are in units of the film's own noise. The sign is chosen so that the weld,
    which is the lesser part of most films, is dark.
    """
    fine, medium, coarse = (
        cv2.subtract(film, cv2.blur(film, (size, size))) for size in (FINE, MEDIUM, COARSE)
    )
    grain, relief = np.abs(fine[::4, ::4]).ravel(), coarse[::6, ::6].ravel()
    grain = grain[grain > 0.1 * grain.mean()]  # burnt-out areas have none
    if not grain.size:
        return np.full((*film.shape, 4), NEUTRAL, np.uint8)
    noise = float(np.partition(grain, grain.size // 2)[grain.size // 2])
    tails = relief.size // 16, relief.size - 1 - relief.size // 16
    sign = -1 if np.partition(relief, tails)[[*tails]].sum() > 0 else 1
    gains = FINE_NOISE / noise, MEDIUM_NOISE / noise, 24 / max(float(np.abs(relief).mean()), noise)
    planes = [
        cv2.addWeighted(plane, sign * gain, plane, 0, NEUTRAL, dtype=cv2.CV_8U)
        for plane, gain in zip((fine, medium, coarse), gains, strict=True)
    ]
    return cv2.merge([*planes, planes[0]])


def _spans(length: int) -> Iterator[tuple[slice, float, float]]:
    """Along one side: each tile, and where its core starts and ends."""
    count = max(1, math.ceil((length - 2 * MARGIN) / CORE))
    # Tiles start on the network's coarsest grid, so that each sees a defect as the others do.
    cuts = [length * index // count // 32 * 32 for index in range(count)]
    for start, end in itertools.pairwise([*cuts, length]):
        yield slice(max(start - MARGIN, 0), end + MARGIN), start, end


def search_film(forward: Forward, film: Image, floor: float, scale: float) -> Floats:
    reduced, parts = reduced_film(film, scale), []
    for (rows, top, bottom), (columns, left, right) in itertools.product(
        *map(_spans, reduced.shape)
    ):
        found = suppress(candidates(forward, film_view(reduced[rows, columns]), floor), floor)
        found[:, :4] += [columns.start, rows.start] * 2
        # Both neighbours keep a defect on their border: each may place it on the other's side.
        middles, slack = (found[:, :2] + found[:, 2:4]) / 2, MARGIN / 4
        inside = (middles > [left - slack, top - slack]) & (
            middles < [right + slack, bottom + slack]
        )
        parts.append(found[inside.all(axis=1)])
    boxes = suppress(np.vstack(parts), floor) if len(parts) > 1 else parts[0]
    return rescaled(boxes, reduced, film)
