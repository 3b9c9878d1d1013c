"""Takes captions, borders and other marks off a radiograph, so that they change no finding."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageGrey, RawImage
from weldcrawler.inspection.xray import borders
from weldcrawler.inspection.xray.mark_detection import (
    CAPTION_MARGIN,
    byte_mask,
    dilated,
    distance_from,
    find_inks,
    find_marks,
    out_of_range_gap,
    solid_parts,
    square,
)

MAX_ROUNDS = 3  # taking one mark off can bare another, which is less bright
MIN_STEP = 3.5  # the lowest step at a mark's edge, in units of the film's grain
MIN_CHROMA = 40  # levels by which the channels of a coloured mark differ
MAX_COLOURED = 0.15  # the share of a film that coloured marks may cover
FRINGE = 2  # px around a mark that smoothing or compression has changed


@dataclass(frozen=True)
class UnmarkedFilm:
    """A radiograph with its border cut off and its marks painted over."""

    pixels: RawImage  # without the border, and with the marks filled in from around them
    corner: tuple[int, int]  # x and y of `pixels` in the whole film
    hidden: ImageGrey | None  # 1 where `pixels` were under a mark

    def hidden_shares(self, boxes: FloatArray) -> FloatArray:
        """How much of each box lay under marks. Boxes start with x1, y1, x2, y2 in `pixels`."""
        if self.hidden is None:
            return np.zeros(len(boxes))
        corners = boxes[:, :4].astype(int).tolist()
        return np.array(
            [self.hidden[y1 : y2 + 1, x1 : x2 + 1].mean() for x1, y1, x2, y2 in corners]
        )

    def marks(self) -> list[list[int]]:
        """x1, y1, x2, y2 around each caption or other mark, in the whole film."""
        if self.hidden is None:
            return []
        joined = cv2.morphologyEx(self.hidden, cv2.MORPH_CLOSE, square(CAPTION_MARGIN // 2))
        stats = cv2.connectedComponentsWithStats(joined)[2][1:]
        starts = stats[:, :2] + self.corner
        return np.hstack([starts, starts + stats[:, 2:4]]).tolist()


def _grain(film: RawImage) -> float:
    """The usual difference between nearby pixels, leaving out areas of one value."""
    stride = max(1, int(film.size**0.5) // 48)
    first = film[:-3:stride, :-3:stride]
    second = film[3::stride, 3::stride]
    differences = np.abs(first.astype(np.float32) - second)
    differences = differences[differences > 0]
    return float(np.median(differences)) if differences.size else 0


def _inpaint(values: FloatArray, weights: FloatArray) -> FloatArray:
    """Interpolates the values that have no weight from ever smaller copies."""
    if weights.min() > 0.99 or weights.size == 1:
        return values
    coarse_weights = cv2.pyrDown(weights)
    coarse = cv2.pyrDown(values * weights) / np.maximum(coarse_weights, 1e-9)
    coarse = _inpaint(coarse, np.minimum(4 * coarse_weights, 1))
    return weights * values + (1 - weights) * cv2.pyrUp(coarse, dstsize=values.shape[::-1])


def _painted_over(film: RawImage, hidden: ImageGrey) -> RawImage:
    left, top, width, height = cv2.boundingRect(hidden)
    rows = slice(max(top - CAPTION_MARGIN, 0), top + height + CAPTION_MARGIN)
    window = rows, slice(max(left - CAPTION_MARGIN, 0), left + width + CAPTION_MARGIN)
    shown = hidden[window] == 0
    values = _inpaint(film[window].astype(np.float32), shown.astype(np.float32))
    film = film.copy()
    film[window] = values if film.dtype.kind == "f" else np.rint(values)
    return film


def as_grey(film: RawImage) -> RawImage:
    """Converts a film to grey. Coloured marks become black or white, to be found like others."""
    if film.ndim == 2:
        return film
    if film.dtype not in (np.uint8, np.uint16):
        film = film.astype(np.float32)
    grey = cv2.cvtColor(film, cv2.COLOR_BGR2GRAY)
    if film.dtype != np.uint8:
        return grey
    blue, green, red = cv2.split(film)
    chroma = cv2.max(cv2.absdiff(blue, green), cv2.absdiff(red, green))
    coloured = byte_mask(chroma > MIN_CHROMA)
    # A film's own tint, as in a photo of it on a viewer, marks nothing.
    if coloured.any() and np.mean(chroma[::4, ::4] > MIN_CHROMA // 4) < MAX_COLOURED:
        coloured = dilated(coloured, 1)
        around = cv2.mean(grey, dilated(coloured, FRINGE) - coloured)[0]
        grey[coloured > 0] = 0 if around > 127 else 255
    return grey


def remove_marks(film: RawImage) -> UnmarkedFilm:
    """Cuts the border off a grey film of any bit depth, and paints over its marks."""
    step = MIN_STEP * _grain(film)
    if not step:
        return UnmarkedFilm(film, (0, 0), None)
    window = borders.inside(film.shape, borders.find_widths(film, step))
    left = window[1].start
    top = window[0].start
    film = film[window]
    hidden = None
    for _ in range(MAX_ROUNDS):
        ends = cv2.minMaxLoc(film)[:2]
        values = sorted({*ends, *find_inks(film, step)})
        # Beside a mark that is far out of range, the whole film would seem to be of one value.
        masks = find_marks(film, [end for end in ends if out_of_range_gap(film, end)], step, ends)
        masks = masks or find_marks(film, values, step, ends)
        if not masks:
            break
        marks = dilated(np.bitwise_or.reduce(masks), FRINGE)
        for value in values:  # the box behind a caption, or its outline
            marks |= dilated(
                solid_parts(byte_mask(distance_from(film, value) <= step), marks), FRINGE
            )
        hidden = marks if hidden is None else hidden | marks
        if hidden.all():
            break
        # A border with lettering in it, or one that compression has roughened
        covered = cv2.erode(hidden, square(FRINGE))
        widths = [
            next(n for n, row in enumerate(side) if not row.all())
            for side in borders.sides(covered)
        ]
        window = borders.inside(film.shape, widths)
        left = left + window[1].start
        top = top + window[0].start
        hidden = dilated(covered[window], FRINGE)
        film = _painted_over(film[window], hidden) if hidden.any() else film[window]
    return UnmarkedFilm(film, (left, top), hidden)
