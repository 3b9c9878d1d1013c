"""Measures blur by a picture's sharpest edges, since a phone's exposure and focus are unknown."""

from __future__ import annotations

import math

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageGrey
from weldcrawler.perception.frame_quality import noise_level

SHRINKS = 2, 4, 8  # that are tried in turn, until the picture has edges and not only noise
SIGMAS = 1.0, 3.0  # pixels, of the two smoothings whose slopes are compared
EDGE_SHARE = 0.003  # of the pixels, that count as the strongest edges
MIN_SIGNAL = 2.5  # the slope of those edges, in the noise's standard deviations a pixel
MIN_NOISE = 0.7  # grey levels; compression leaves steps of one or two


def _blur_along_rows(grey: FloatArray) -> float | None:
    """An edge's slope falls with smoothing by less, the more it was blurred already."""
    fine, coarse = (
        np.abs(cv2.Sobel(cv2.GaussianBlur(grey, (0, 0), sigma), -1, 1, 0, ksize=1, scale=0.5))
        for sigma in SIGMAS
    )
    strong = np.quantile(fine[::2, ::2], 1 - EDGE_SHARE)
    if strong < MIN_SIGNAL * max(noise_level(grey, 3), MIN_NOISE):
        return None
    edges = fine >= strong
    ratio = np.quantile(fine[edges] / (coarse[edges] + 1e-6), 0.5) ** 2
    small, large = np.square(SIGMAS)
    return math.sqrt(max((large - ratio * small) / max(ratio - 1, 0.02), 0))


def blur_of(grey: ImageGrey) -> float:
    """The blur in pixels, as a Gaussian's sigma, across or down: whichever is more."""
    blurs = []
    for picture in (grey.astype(np.float32), cv2.transpose(grey).astype(np.float32)):
        for shrink in SHRINKS:
            small = cv2.resize(picture, None, None, 1 / shrink, 1 / shrink, cv2.INTER_AREA)
            blur = _blur_along_rows(small)
            if blur is not None:
                blurs.append(blur * shrink)
                break
    return max(blurs, default=math.inf)
