"""Finds the weld in an overview of a radiograph, and tells whether thick metal is bright."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageGrey, RawImage
from weldcrawler.inspection.boxes import Forward
from weldcrawler.inspection.xray import film_maps
from weldcrawler.inspection.xray.film_maps import CELL, POLARITY_CHANNEL, WELD_CHANNEL
from weldcrawler.perception.centerline import CenterlineFit, extend_to_bead_ends, fit_centerline
from weldcrawler.perception.chords import find_chords

# The overviews, each with about as many pixels as a square of this side. A larger one is looked at
# only if the one before shows no weld, or too thin a one.
OVERVIEW_SIDES = 144, 400
MIN_OVERVIEW_SIDE = 64  # px, of an overview
EXTRA_PLATE = 8  # cells that are added beside a strip that is cut close to its weld
MIN_WELD_CELLS = 2.5  # cells across a weld that is seen well
MIN_WELD_LOGIT = 2.5  # the logit that a weld reaches
ZONE_MARGIN = 0.2  # of a weld's width, beside each toe, where its flaws can lie too


@dataclass(frozen=True)
class WeldLocation:
    """Where the weld is, in the film's pixels.

    If there are several welds, `centre` and `width` are those of the most prominent one.
    """

    centre: FloatArray  # rows of x and y
    width: float
    sign: int  # 1 if thick metal is bright, as on film, and -1 if it is dark
    cell: int  # pixels along each side of a value of `zone`
    zone: ImageGrey  # 1 on and beside every weld

    @property
    def reduction(self) -> int:
        """The factor by which the film is shrunk to be searched. Fine film keeps more pixels."""
        if self.width < 280:
            return 1 if self.width < 64 else 2
        return max(3, round(self.width / 200))

    def record(self, corner: tuple[int, int]) -> list[list[float]]:
        """Rows of x, y and half the width, for a film that was cut out at `corner`."""
        rows = np.column_stack([self.centre + corner, np.full(len(self.centre), self.width / 2)])
        return rows.round(1).tolist()


def normalise_film(film: RawImage) -> FloatArray:
    """Scales a film to -0.5 ... 0.5, with the same digits for an inverted or deeper copy."""
    low, high = cv2.minMaxLoc(film)[:2]
    centred = np.subtract(film, (low + high) / 2, dtype=np.float32)
    centred /= (high - low) or 1
    return centred


def downsample(film: FloatArray, factor: int) -> FloatArray:
    """Shrinks a film by averaging squares. Rows and columns that fill no square are left out."""
    height, width = (max(length // factor, 1) for length in film.shape)
    whole = film[: height * factor, : width * factor]
    return cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)


def _centreline(logits: FloatArray) -> CenterlineFit | None:
    """The weld's centreline in a map of logits, if the network is sure of one."""
    fit = fit_centerline(find_chords(logits))
    if fit is None:  # one toe may be off the film, whose edge then stands in for it
        framed = np.pad(logits, 2, constant_values=-logits.max())
        fit = fit_centerline(find_chords(framed))
        if fit:
            fit = fit._replace(points=fit.points - (2 + 2j))
    return extend_to_bead_ends(fit, logits) if fit and fit.logit >= MIN_WELD_LOGIT else None


def _zone(logits: FloatArray, fit: CenterlineFit) -> ImageGrey:
    """The mask of where flaws are searched for. The centreline bridges faint stretches."""
    labels = cv2.connectedComponents((logits > 0).view(np.uint8))[1]
    zone = np.isin(labels, labels[logits >= MIN_WELD_LOGIT]).view(np.uint8)
    line = np.column_stack([fit.points.real, fit.points.imag]).round().astype(np.int32)
    cv2.polylines(zone, [line], False, 1, max(1, int(fit.width) - 1))
    side = 2 * max(1, round(ZONE_MARGIN * fit.width)) + 1
    return cv2.dilate(zone, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)))


def _in_overview(
    forward: Forward, film: FloatArray, factor: int, extra: int = 0
) -> WeldLocation | None:
    """Looks for the weld in the film shrunk by `factor`, its long edges padded by `extra` cells."""
    overview = downsample(film, factor)
    top, left = (extra, 0) if overview.shape[0] < overview.shape[1] else (0, extra)
    if extra:
        overview = np.pad(overview, [(top * CELL,) * 2, (left * CELL,) * 2], "edge")
    # The network takes either sign. Choosing one makes an inverted copy give the very same weld.
    deviations = overview - overview.mean()
    sign = -1 if (deviations * deviations * deviations).sum() < 0 else 1
    maps = film_maps.maps(forward, sign * overview, overview=True)
    maps = maps[:, top : -top or None, left : -left or None]
    logits = np.ascontiguousarray(maps[WELD_CHANNEL])
    fit = _centreline(logits)
    if fit is None:
        return None
    if maps[POLARITY_CHANNEL][logits > 0].mean() < 0:
        sign = -sign
    cell = CELL * factor
    centre = (np.column_stack([fit.points.real, fit.points.imag]) + 0.5) * cell
    centre = centre.clip(0, film.shape[::-1])
    return WeldLocation(centre, fit.width * cell, sign, cell, _zone(logits, fit))


def locate_weld(forward: Forward, film: FloatArray) -> WeldLocation | None:
    """Finds the weld in a normalised film, trying the coarsest overview first."""
    weld = None
    coarsest = min(film.shape) / MIN_OVERVIEW_SIDE
    factors = {max(1, round(min(math.sqrt(film.size) / side, coarsest))) for side in OVERVIEW_SIDES}
    for factor in sorted(factors, reverse=True):
        weld = _in_overview(forward, film, factor) or weld
        if weld and weld.width >= MIN_WELD_CELLS * CELL * factor:
            break
    return weld or _in_overview(forward, film, max(factors), EXTRA_PLATE)
