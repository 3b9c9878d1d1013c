"""Whether an image could show a defect at all. If not, finding none in it means nothing."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import Floats, Image

SMALLEST_SIDE = 32
HOPELESS = 0.92  # of the pixels burnt out or black
DOUBTFUL = 0.5  # the same, for a photo. On a film the plate beside the weld is often burnt out
FAINTEST_DETAIL = 8  # grey levels, in a photo
NOISE_PEAK = 7  # standard deviations that noise alone does not reach, in a film


class Doubt(NamedTuple):
    reason: str
    hopeless: bool = True  # not worth searching


BLANK = Doubt("the image is blank")
TOO_SMALL = Doubt(f"the image is under {SMALLEST_SIDE} pixels wide or high")


def saturated(share: float) -> Doubt:
    return Doubt(
        f"the image is saturated: {share:.0%} is burnt out or black", bool(share >= HOPELESS)
    )


def _thinned(image: Image, step: int) -> Image:
    step = max(1, min(step, min(image.shape[:2]) // SMALLEST_SIDE))
    size = image.shape[1] // step, image.shape[0] // step
    return cv2.resize(image, size, interpolation=cv2.INTER_NEAREST)


def _detail(grey: Floats) -> Floats:
    """How far each place stands out, once grain and shading are taken away."""
    return cv2.absdiff(cv2.blur(grey, (5, 5)), cv2.blur(grey, (15, 15)))[7:-7, 7:-7]


def doubt_about_photo(photo: Image) -> Doubt | None:
    if min(photo.shape[:2]) < SMALLEST_SIDE:
        return TOO_SMALL
    grey = cv2.cvtColor(_thinned(photo, max(photo.shape) // 160), cv2.COLOR_BGR2GRAY)
    clipped = np.count_nonzero((grey <= 8) | (grey >= 250)) / grey.size
    if clipped < HOPELESS and _detail(grey).max() < FAINTEST_DETAIL:
        return BLANK
    return saturated(clipped) if clipped >= DOUBTFUL else None


def doubt_about_film(film: Image) -> Doubt | None:
    """The same for any gain, offset and sign."""
    if min(film.shape) < SMALLEST_SIDE:
        return TOO_SMALL
    grey = _thinned(film, 4).astype(np.float32)
    low, high = cv2.minMaxLoc(grey)[:2]
    if low == high:
        return BLANK
    # Only the very ends count: lead letters or a dead pixel can leave the whole weld near one.
    if (clipped := np.count_nonzero((grey == low) | (grey == high)) / grey.size) >= HOPELESS:
        return saturated(clipped)
    # Of the grain, about a fifth is left in the detail.
    grain = 1.57 * np.median(cv2.absdiff(grey, cv2.blur(grey, (3, 3)))[::3, ::3])
    return BLANK if _detail(grey).max() <= max(NOISE_PEAK * grain / 5, (high - low) / 200) else None
