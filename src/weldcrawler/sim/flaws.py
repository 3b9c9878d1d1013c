"""What a defect that is planted on a seam looks like."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from weldcrawler.core.arrays import Floats
from weldcrawler.sim.world import Defect, Seam

CRACK_WIDTH = 0.0009
_STEPS = np.linspace(-1, 1, 13)


class Flaw(NamedTuple):
    along: Floats  # N distances along the seam
    across: Floats  # N x M distances to its left
    grey: float


def flaw(defect: Defect, seam: Seam) -> Flaw:
    """A crack runs along the bead, spatter lies beside it, and any other kind is a dark pit."""
    along, kind = defect.s + _STEPS * defect.size / 2, defect.kind.lower()
    lens = np.sqrt(1.01 - _STEPS**2)[:, None] * _STEPS[::2] / 2
    if kind == "crack":
        jags = np.random.default_rng(round(defect.s * 1e4)).normal(0, 0.035 * defect.size, 13)
        return Flaw(along, (jags.cumsum() - jags.cumsum().mean())[:, None] + lens * CRACK_WIDTH, 15)
    if kind == "spatter":
        return Flaw(along, seam.width / 2 + 0.003 + defect.size * (0.5 + lens), 235)
    return Flaw(along, lens * min(defect.size, seam.width), 15)
