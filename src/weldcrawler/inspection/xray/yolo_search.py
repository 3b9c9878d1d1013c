"""Searches a radiograph with a YOLOv4, tile by tile."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR, RawImage
from weldcrawler.inspection.boxes import NEUTRAL, Forward, candidates, rescaled, suppress
from weldcrawler.inspection.xray.weld_location import normalise_film

# In the network's pixels. A tile answers for its core, and is shown the margin around it too.
TILE_CORE = 768
TILE_MARGIN = 192
# The sides of the box filters that take out the background
FINE_FILTER = 13
MEDIUM_FILTER = 41
COARSE_FILTER = 161
# The grey levels that the noise gets after the first two of those
FINE_NOISE = 8.0
MEDIUM_NOISE = 4.0


def reduced_film(film: RawImage, scale: float) -> FloatArray:
    """Resizes a film by a fixed scale, so the smallest visible pore is the same in any film."""
    width, height = (max(1, round(length * scale)) for length in film.shape[1::-1])
    return cv2.resize(normalise_film(film), (width, height))


def film_view(film: FloatArray) -> ImageBGR:
    """The network's input: detail at three scales, whatever the film's gain, offset or sign.

    The two finer planes are in units of the film's own noise. The sign is chosen so that the weld,
    which is the lesser part of most films, is dark.
    """
    fine, medium, coarse = (
        cv2.subtract(film, cv2.blur(film, (size, size)))
        for size in (FINE_FILTER, MEDIUM_FILTER, COARSE_FILTER)
    )
    grain = np.abs(fine[::4, ::4]).ravel()
    relief = coarse[::6, ::6].ravel()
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
    """Yields each tile along one side of the film, and where its core starts and ends."""
    count = max(1, math.ceil((length - 2 * TILE_MARGIN) / TILE_CORE))
    # Tiles start on the network's coarsest grid, so that each sees a defect as the others do.
    cuts = [length * index // count // 32 * 32 for index in range(count)]
    for start, end in itertools.pairwise([*cuts, length]):
        yield slice(max(start - TILE_MARGIN, 0), end + TILE_MARGIN), start, end


def search_film(forward: Forward, film: RawImage, min_score: float, scale: float) -> FloatArray:
    """Gives rows of x1, y1, x2, y2, score and class, best first."""
    reduced = reduced_film(film, scale)
    tiles = itertools.product(*map(_spans, reduced.shape))
    # Both neighbours keep a defect on their border: each may place it on the other's side.
    overlap = TILE_MARGIN / 4
    parts = []
    for (rows, top, bottom), (columns, left, right) in tiles:
        found = suppress(
            candidates(forward, film_view(reduced[rows, columns]), min_score), min_score
        )
        found[:, :4] += [columns.start, rows.start] * 2
        middles = (found[:, :2] + found[:, 2:4]) / 2
        inside = middles > [left - overlap, top - overlap]
        inside &= middles < [right + overlap, bottom + overlap]
        parts.append(found[inside.all(axis=1)])
    boxes = suppress(np.vstack(parts), min_score) if len(parts) > 1 else parts[0]
    return rescaled(boxes, reduced, film)
