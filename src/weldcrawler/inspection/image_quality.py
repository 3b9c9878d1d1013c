"""What can keep an image from showing a defect. Finding none in such an image means nothing."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

import cv2

from weldcrawler.core.arrays import RawImage

MIN_SIDE = 32  # px
MAX_SATURATED = 0.92  # the share of pixels, burnt out or black, from which an image is not searched


class ImageFault(Enum):
    """What is wrong with an image. The value is its wording."""

    BLANK = "the image is blank"
    TOO_SMALL = f"the image is under {MIN_SIDE} pixels wide or high"
    SATURATED = "the image is saturated: {share:.0%} is burnt out or black"
    HIDDEN = "captions or other marks hide {share:.0%} of the image"
    NO_WELD = "no weld was found"


class QualityProblem(NamedTuple):
    """A fault of one image, and how bad it is."""

    fault: ImageFault
    share: float = 1.0  # of the image that it affects
    searchable: bool = False  # enough is left to look for defects in

    @property
    def reason(self) -> str:
        return self.fault.value.format(share=self.share)


def saturation(share: float) -> QualityProblem:
    """The problem of an image of which this share is burnt out or black."""
    return QualityProblem(ImageFault.SATURATED, share, searchable=bool(share < MAX_SATURATED))


def subsampled(image: RawImage, step: int) -> RawImage:
    """Every `step`th pixel, or more of them where that would leave under MIN_SIDE."""
    step = max(1, min(step, min(image.shape[:2]) // MIN_SIDE))
    size = image.shape[1] // step, image.shape[0] // step
    return cv2.resize(image, size, interpolation=cv2.INTER_NEAREST)


def local_contrast(grey: RawImage) -> RawImage:
    """How far each place stands out, once grain and shading are taken away."""
    return cv2.absdiff(cv2.blur(grey, (5, 5)), cv2.blur(grey, (15, 15)))[7:-7, 7:-7]
