"""The shape and shade of a defect that a world plants on a seam."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from weldcrawler.core.arrays import FloatArray
from weldcrawler.sim.world import Defect, Seam

CRACK_WIDTH = 0.0009  # m
DARK = 15  # grey level
BRIGHT = 235
_SAMPLES = np.linspace(-1, 1, 13)  # from one end of a defect to the other


class DefectPatch(NamedTuple):
    """A grid of points that covers a defect, in its seam's coordinates."""

    along: FloatArray  # N distances along the seam
    across: FloatArray  # N x M distances to its left
    grey: float


def defect_patch(defect: Defect, seam: Seam) -> DefectPatch:
    """Returns a crack along the bead, spatter beside it, or a dark pit for any other kind."""
    along = defect.s + _SAMPLES * defect.size / 2
    ellipse = np.sqrt(1.01 - _SAMPLES**2)[:, None] * _SAMPLES[::2] / 2  # of unit width
    kind = defect.kind.lower()
    if kind == "crack":
        rng = np.random.default_rng(round(defect.s * 1e4))
        zigzag = rng.normal(0, 0.035 * defect.size, len(_SAMPLES)).cumsum()
        return DefectPatch(along, (zigzag - zigzag.mean())[:, None] + ellipse * CRACK_WIDTH, DARK)
    if kind == "spatter":
        return DefectPatch(along, seam.width / 2 + 0.003 + defect.size * (0.5 + ellipse), BRIGHT)
    return DefectPatch(along, ellipse * min(defect.size, seam.width), DARK)
