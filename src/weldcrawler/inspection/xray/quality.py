"""Checks whether a radiograph could show a flaw at all."""

from __future__ import annotations

import cv2
import numpy as np

from weldcrawler.core.arrays import RawImage
from weldcrawler.inspection.image_quality import (
    MAX_SATURATED,
    MIN_SIDE,
    ImageFault,
    QualityProblem,
    local_contrast,
    saturation,
    subsampled,
)
from weldcrawler.inspection.xray.marks import UnmarkedFilm

MAX_HIDDEN = 0.1  # the share of a film that marks may hide
NOISE_PEAK = 7  # standard deviations that noise alone does not reach


def check_marks(film: UnmarkedFilm, whole_size: int) -> QualityProblem | None:
    """Checks how much the border and the marks took. `whole_size` counts all the pixels."""
    hidden = 0 if film.hidden is None else cv2.countNonZero(film.hidden)
    lost = 1 - (film.pixels.size - hidden) / whole_size
    if lost >= MAX_SATURATED:
        return saturation(lost)
    share = hidden / film.pixels.size
    if share >= MAX_HIDDEN:
        return QualityProblem(ImageFault.HIDDEN, share, searchable=True)
    return None


def check_film(film: RawImage) -> QualityProblem | None:
    """Checks a film's size, saturation and contrast, whatever its gain, offset and sign."""
    if min(film.shape) < MIN_SIDE:
        return QualityProblem(ImageFault.TOO_SMALL)
    grey = subsampled(film, 4).astype(np.float32)
    low, high = cv2.minMaxLoc(grey)[:2]
    if low == high:
        return QualityProblem(ImageFault.BLANK)
    # Only the very ends count: lead letters or a dead pixel can leave the whole weld near one.
    clipped = np.count_nonzero((grey == low) | (grey == high)) / grey.size
    if clipped >= MAX_SATURATED:
        return saturation(clipped)
    # Of the grain, about a fifth is left in the local contrast.
    grain = 1.57 * np.median(cv2.absdiff(grey, cv2.blur(grey, (3, 3)))[::3, ::3])
    if local_contrast(grey).max() <= max(NOISE_PEAK * grain / 5, (high - low) / 200):
        return QualityProblem(ImageFault.BLANK)
    return None
