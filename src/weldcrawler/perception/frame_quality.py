"""Tests a frame for glare, deep shadow and blur, any of which could hide a flaw."""

from __future__ import annotations

import cv2
import numpy as np

from weldcrawler.core import media
from weldcrawler.core.arrays import FloatArray, ImageGrey, Mask

SATURATED_LEVEL = 250  # grey level
BLACK_LEVEL = 8  # grey level
GLARE_CELL = 32  # pixels
BLUR_TEST_WIDTH = 160  # pixels, to which a frame is scaled
MIN_BLUR_RATIO = 6  # of the roughness over four pixels to that over one; less means fine detail
MIN_SHARPNESS = 0.24  # real weld photos start at 0.27; a smear of 3 % of the width gives 0.15


def _share_of_each_cell(mask: Mask) -> FloatArray:
    grid = [max(side // GLARE_CELL, 1) for side in mask.shape[::-1]]
    return cv2.resize(mask.astype(np.float32), grid, interpolation=cv2.INTER_AREA)


def glare_cells(grey: ImageGrey) -> FloatArray:
    """The middle of each grid cell that is half saturated or nearly all black, as N x 2 pixels."""
    saturated = _share_of_each_cell(grey >= SATURATED_LEVEL)
    black = _share_of_each_cell(grey <= BLACK_LEVEL)
    cells = np.argwhere((saturated >= 0.5) | (black >= 0.95))[:, ::-1]
    return (cells + 0.5) * np.divide(grey.shape, black.shape)[::-1]


def noise_level(grey: FloatArray, step: int) -> float:
    """The standard deviation of a picture's noise, from every `step`th row and column."""
    second_difference = np.array([1, -2, 1], np.float32)
    grain = cv2.sepFilter2D(grey, -1, second_difference, second_difference)
    return float(np.median(np.abs(grain[::step, ::step]))) / 0.6745 / 6


def _roughness(grey: FloatArray, down: int, right: int) -> float:
    """The mean square of the second difference over a step, which shading does not add to."""
    height, width = grey.shape
    before, here, after = (
        grey[4 + n * down : height - 4 + n * down, 4 + n * right : width - 4 + n * right]
        for n in (-1, 0, 1)
    )
    return float(np.square(before + after - 2 * here).mean())


def is_blurred(grey: ImageGrey) -> bool:
    """Whether the frame is blurred across or down.

    Blurred detail gets rougher slowly at short steps and fast at long ones. Noise is as rough at
    every step, so it drops out of the differences.
    """
    size = BLUR_TEST_WIDTH, max(16, round(BLUR_TEST_WIDTH * grey.shape[0] / grey.shape[1]))
    small = media.resized(media.resized(grey, (2 * size[0], 2 * size[1])).astype(np.float32), size)
    noise = 6 * noise_level(small, 2) ** 2  # its part of a roughness
    for down, right in ((1, 0), (0, 1)):
        one, two, four = (_roughness(small, n * down, n * right) - noise for n in (1, 2, 4))
        if four > MIN_BLUR_RATIO * max(one, 0) and two - one < MIN_SHARPNESS * (four - one):
            return True
    return False
