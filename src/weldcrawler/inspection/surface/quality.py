"""Checks whether a photo could show a defect at all."""

from __future__ import annotations

import cv2
import numpy as np

from weldcrawler.core.arrays import ImageBGR
from weldcrawler.inspection.image_quality import (
    MAX_SATURATED,
    MIN_SIDE,
    ImageFault,
    QualityProblem,
    local_contrast,
    saturation,
    subsampled,
)

MAX_CLIPPED = 0.5  # the share of pixels, burnt out or black, from which a photo may hide a defect
MIN_CONTRAST = 8  # grey levels


def check_photo(photo: ImageBGR) -> QualityProblem | None:
    """Checks a photo's size, contrast and saturation."""
    if min(photo.shape[:2]) < MIN_SIDE:
        return QualityProblem(ImageFault.TOO_SMALL)
    grey = cv2.cvtColor(subsampled(photo, max(photo.shape) // 160), cv2.COLOR_BGR2GRAY)
    clipped = np.count_nonzero((grey <= 8) | (grey >= 250)) / grey.size
    if clipped < MAX_SATURATED and local_contrast(grey).max() < MIN_CONTRAST:
        return QualityProblem(ImageFault.BLANK)
    return saturation(clipped) if clipped >= MAX_CLIPPED else None
