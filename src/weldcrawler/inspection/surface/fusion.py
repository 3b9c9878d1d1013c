"""Fuses the scores that several views give one spot into the probability that it is a flaw.

A flaw keeps its place on the wall and scores in every view. A glint moves, so most views give its
place nothing.
"""

from __future__ import annotations

import math
from typing import NamedTuple

DOUBT = 0.5  # the weight of an imagined view that shows nothing, so that few views count for less


def fused_score(weighted_scores: float, weights: float) -> float:
    """The mean score, from the sum of each view's score times its weight and the weights' sum."""
    return weighted_scores / (weights + DOUBT)


class Calibration(NamedTuple):
    """What one class's fused scores mean."""

    threshold: float  # from which a flaw is listed
    slope: float = 1.0  # these two map a fused score's logit to the probability's
    offset: float = 0.0

    def probability(self, score: float) -> float:
        score = min(max(score, 1e-6), 1 - 1e-6)
        logit = self.slope * math.log(score / (1 - score)) + self.offset
        return 0.5 + 0.5 * math.tanh(logit / 2)
