"""Whether a frame, or a part of it, was good enough to show a flaw."""

from __future__ import annotations

import cv2
import numpy as np

from weldcrawler.core import media
from weldcrawler.core.arrays import Floats, Image

BURNT, BLACK = 250, 8  # grey levels
CELLS = 32, 24  # in which glare is looked for
SIDE = 160  # pixels across, at which blur is measured
SMOOTH = 6  # times as rough over four pixels as over one; less shows that there is fine detail
SHARP = 0.24  # real photos of welds start at 0.27; a smear of 3 % of the width gives about 0.15


def blinded(grey: Image) -> Floats:
    """N x 2 pixels: the middle of each cell that is half burnt out, or black."""
    burnt, black = (
        cv2.resize(mask.astype(np.float32), CELLS, interpolation=cv2.INTER_AREA)
        for mask in (grey >= BURNT, grey <= BLACK)
    )
    cells = np.argwhere((burnt >= 0.5) | (black >= 0.95))[:, ::-1]
    return (cells + 0.5) * np.divide(grey.shape[::-1], CELLS) - 0.5


def _roughness(grey: Floats, down: int, right: int) -> float:
    """The mean square of the second difference over a step, which shading does not add to."""
    height, width = grey.shape
    before, here, after = (
        grey[4 + n * down : height - 4 + n * down, 4 + n * right : width - 4 + n * right]
        for n in (-1, 0, 1)
    )
    return float(np.square(before + after - 2 * here).mean())


def is_blurred(grey: Image) -> bool:
    """Blurred detail gets rougher slowly at short steps and fast at long ones, in some direction.

    Noise is as rough at every step, so it drops out of the differences.
    """
    size = SIDE, max(16, round(SIDE * grey.shape[0] / grey.shape[1]))
    small = media.resized(grey.astype(np.float32), size)
    second = np.array([1, -2, 1], np.float32)
    grain = cv2.sepFilter2D(small, -1, second, second)
    noise = (np.median(np.abs(grain[::2, ::2])) / 0.6745) ** 2 / 6
    for down, right in ((1, 0), (0, 1)):
        one, two, four = (_roughness(small, n * down, n * right) - noise for n in (1, 2, 4))
        if four > SMOOTH * max(one, 0) and two - one < SHARP * (four - one):
            return True
    return False
