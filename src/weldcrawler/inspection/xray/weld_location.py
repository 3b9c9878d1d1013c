"""Finds the weld in an overview of a radiograph, and tells whether thick metal is bright."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from weldcrawler.core.arrays import Floats, Image
from weldcrawler.inspection.boxes import Forward
from weldcrawler.inspection.xray import film_maps
from weldcrawler.inspection.xray.film_maps import BRIGHT, CELL, WELD
from weldcrawler.perception.centerline import Fit, extended, fit_centerline
from weldcrawler.perception.chords import find_chords

# The overviews, each with about as many pixels as a square of this side. A larger one is looked at
# only if the one before shows no weld, or too thin a one.
OVERVIEW_SIDES = 144, 400
SHORTEST_SIDE = 64
EXTRA_PLATE = 8  # cells that are added beside a strip that is cut close to its weld
THINNEST = 2.5  # cells across a weld that is seen well
SURE = 2.5  # the logit that a weld reaches
SURROUND = 0.2  # of a weld's width, beside each toe, where its flaws can lie too


@dataclass(frozen=True)
class Weld:
    """In the film's pixels. Of several welds, `centre` and `width` are the most prominent one's."""

    centre: Floats  # rows of x and y
    width: float
    sign: int  # 1 if thick metal is bright, as on film, and -1 if it is dark
    cell: int  # pixels along each side of a value of `zone`
    zone: Image  # 1 on and beside every weld

    @property
    def reduction(self) -> int:
        """By how much the film is made smaller to be searched. Fine film keeps more pixels."""
        if self.width < 280:
            return 1 if self.width < 64 else 2
        return max(3, round(self.width / 200))

    def record(self, corner: tuple[int, int]) -> list[list[float]]:
        """Rows of x, y and half the width, for a film that was cut out at `corner`."""
        rows = np.column_stack([self.centre + corner, np.full(len(self.centre), self.width / 2)])
        return rows.round(1).tolist()


def levelled(film: Image) -> Floats:
    """From -0.5 to 0.5. A copy that is inverted or has more bits gives the very same digits."""
    low, high = cv2.minMaxLoc(film)[:2]
    centred = np.subtract(film, (low + high) / 2, dtype=np.float32)
    centred /= (high - low) or 1
    return centred


def reduced(film: Floats, factor: int) -> Floats:
    """The means of squares of pixels. Rows and columns that fill no square are left out."""
    height, width = (max(length // factor, 1) for length in film.shape)
    whole = film[: height * factor, : width * factor]
    return cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)


def _centre_line(logits: Floats) -> Fit | None:
    fit = fit_centerline(find_chords(logits))
    if fit is None:  # one toe may be off the film, whose edge then stands in for it
        framed = np.pad(logits, 2, constant_values=-logits.max())
        fit = fit_centerline(find_chords(framed))
        fit = fit and fit._replace(points=fit.points - (2 + 2j))
    return extended(fit, logits) if fit and fit.logit >= SURE else None


def _zone(logits: Floats, fit: Fit) -> Image:
    """The centre line bridges stretches where the weld is too faint to be seen."""
    labels = cv2.connectedComponents((logits > 0).view(np.uint8))[1]
    zone = np.isin(labels, labels[logits >= SURE]).view(np.uint8)
    line = np.column_stack([fit.points.real, fit.points.imag]).round().astype(np.int32)
    cv2.polylines(zone, [line], False, 1, max(1, int(fit.width) - 1))
    side = 2 * max(1, round(SURROUND * fit.width)) + 1
    return cv2.dilate(zone, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)))


def _in_overview(forward: Forward, film: Floats, factor: int, extra: int = 0) -> Weld | None:
    """The overview's long edges are carried on outward for `extra` cells."""
    overview = reduced(film, factor)
    top, left = (extra, 0) if overview.shape[0] < overview.shape[1] else (0, extra)
    if extra:
        overview = np.pad(overview, [(top * CELL,) * 2, (left * CELL,) * 2], "edge")
    # The network takes either sign. Choosing one makes an inverted copy give the very same weld.
    deviations = overview - overview.mean()
    sign = -1 if (deviations * deviations * deviations).sum() < 0 else 1
    maps = film_maps.maps(forward, sign * overview, overview=True)
    maps = maps[:, top : -top or None, left : -left or None]
    logits = np.ascontiguousarray(maps[WELD])
    if (fit := _centre_line(logits)) is None:
        return None
    if maps[BRIGHT][logits > 0].mean() < 0:
        sign = -sign
    cell = CELL * factor
    centre = (np.column_stack([fit.points.real, fit.points.imag]) + 0.5) * cell
    centre = centre.clip(0, film.shape[::-1])
    return Weld(centre, fit.width * cell, sign, cell, _zone(logits, fit))


def locate_weld(forward: Forward, film: Floats) -> Weld | None:
    """`film` is `levelled`."""
    weld = None
    coarsest = min(film.shape) / SHORTEST_SIDE
    factors = {max(1, round(min(math.sqrt(film.size) / side, coarsest))) for side in OVERVIEW_SIDES}
    for factor in sorted(factors, reverse=True):
        weld = _in_overview(forward, film, factor) or weld
        if weld and weld.width >= THINNEST * CELL * factor:
            break
    return weld or _in_overview(forward, film, max(factors), EXTRA_PLATE)
