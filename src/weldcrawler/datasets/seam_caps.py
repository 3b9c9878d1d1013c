"""Makes pictures of multi-pass caps by laying a photo's single bead side by side."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGRA, ImageGrey
from weldcrawler.datasets.seam_scores import bead_axis, has_one_seam

MAX_BOW = 1.6  # a straight bead's spread across its axis, over that of a perfect band
MAX_ZOOM = 2.5


class StraightBead(NamedTuple):
    """Where a bead lies in a photo, in pixels."""

    middle: FloatArray  # x and y
    axis: FloatArray  # unit length
    length: float
    width: float

    def levelling(self, size: tuple[int, int], zoom: float) -> FloatArray:
        """The affine map that lays the bead along the middle row of a frame of this size."""
        x, y = self.axis
        turn = zoom * np.array([[x, y], [-y, x]])
        return np.column_stack([turn, np.divide(size, 2) - turn @ self.middle])


def straight_bead(mask: ImageGrey) -> StraightBead | None:
    """The mask's bead, if there is just one and it is about straight."""
    if not has_one_seam(mask // 128 * 255):
        return None
    pixels, axis = bead_axis(mask)
    length = float(np.ptp(pixels @ axis))
    width = len(pixels) / length
    if np.std(pixels @ (-axis[1], axis[0])) > MAX_BOW * width / 12**0.5:
        return None
    return StraightBead(pixels.mean(0), axis, length, width)


def side_by_side(photo: ImageBGRA, rng: np.random.Generator) -> ImageBGRA | None:
    """A level cap of two to five passes, from a photo whose fourth channel is its bead's mask.

    Each pass has its own shade and start, and a shadow at its toes. The mask covers the whole cap.
    Gives None unless the photo has one straight bead.
    """
    bead = straight_bead(photo[..., 3])
    if bead is None:
        return None
    height, width = photo.shape[:2]
    passes = int(rng.integers(2, 6))
    spacing = rng.uniform(0.55, 0.95)  # in widths of a pass
    cap_width = height * rng.uniform(0.12, 0.55)
    zoom = cap_width / (1 + (passes - 1) * spacing) / bead.width
    filling = min(width / bead.length, 0.3 * height / bead.width)  # the frame's length, if it can
    zoom = min(max(zoom, filling), MAX_ZOOM)
    pass_width = bead.width * zoom
    passes = int(np.clip(1 + (0.6 * height / pass_width - 1) / spacing, 2, passes))
    steel = [*np.median(photo[::8, ::8, :3], (0, 1)), 0]  # fills what lies outside the photo
    levelling = bead.levelling((width, height), zoom)
    level = cv2.warpAffine(photo, levelling, (width, height), borderValue=steel)
    cap = level.astype(np.float32) / 255
    shadow = rng.uniform(0, 0.7)
    for place in rng.permutation(passes) - (passes - 1) / 2:
        shift = [[1, 0, rng.normal(0, 0.7) * pass_width], [0, 1, place * spacing * pass_width]]
        laid = cv2.warpAffine(level, np.array(shift), (width, height)).astype(np.float32) / 255
        cover = laid[..., 3:].copy()
        toes = cv2.blur(cover, (int(pass_width / 4) + 2,) * 2)[..., None]
        cap[..., :3] *= 1 - shadow * toes * cap[..., 3:]
        laid[..., :3] *= np.exp(rng.normal(0, 0.22) + rng.normal(0, 0.04, 3))
        laid[..., 3] = 1
        cap += cover * (laid - cap)
    valley = np.ones((int(pass_width) | 1, 1))
    cap[..., 3] = cv2.morphologyEx(cap[..., 3], cv2.MORPH_CLOSE, valley)
    return (cap.clip(0, 1) * 255).astype(np.uint8)
