"""Draws a detected seam on its frame."""

from __future__ import annotations

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR, ImageGrey

GREEN = (80, 255, 80)
MAGENTA = (255, 80, 255)
WHITE = (255, 255, 255)


def outline(picture: ImageBGR, mask: ImageGrey, colour: tuple[int, int, int]) -> None:
    """Draws the outline of a mask on the picture, in place."""
    contours = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    cv2.drawContours(picture, contours, -1, colour, max(1, max(picture.shape) // 500))


def overlay(
    frame: ImageBGR, centerline: FloatArray, caption: str, mask: ImageGrey | None = None
) -> ImageBGR:
    """A copy of the frame with the centreline, a caption and the mask's outline."""
    picture = frame.copy()
    scale = max(frame.shape) / 640
    if mask is not None:
        outline(picture, mask, MAGENTA)
    if len(centerline):
        points = np.round(centerline * 16).astype(np.int32)
        cv2.polylines(picture, [points], False, GREEN, max(2, round(3 * scale)), cv2.LINE_AA, 4)
    size = max(0.4, 0.7 * scale)
    (width, height), _ = cv2.getTextSize(caption, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
    picture[: height * 2, : width + height] //= 3
    corner = height // 2, height * 3 // 2
    cv2.putText(picture, caption, corner, cv2.FONT_HERSHEY_SIMPLEX, size, WHITE, 1, cv2.LINE_AA)
    return picture
