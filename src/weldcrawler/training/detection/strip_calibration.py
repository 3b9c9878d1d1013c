"""Calibrates a surface model's fused scores on generated strips, and sets their thresholds."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator
from scipy.optimize import minimize
from scipy.special import logit

from weldcrawler.core.arrays import FloatArray, Mask
from weldcrawler.core.weld_strip import PIXEL_SIZE
from weldcrawler.inspection.boxes import Forward, iou
from weldcrawler.inspection.surface.fusion import Calibration, fused_score
from weldcrawler.inspection.surface.strip_search import search_strip
from weldcrawler.training.detection.augment import Example
from weldcrawler.training.detection.robot_views import (
    STRIP_HEIGHT,
    RobotViews,
    degrade,
    generated_wall,
)

SIZE = 512, STRIP_HEIGHT
VIEWS = 3  # of each strip, with a camera's faults drawn anew
STRIPS_PER_WALL = 4
# A metre, for each class. These strips have far more rust, pits, ends and junctions than a wall.
FALSE_CALLS = 0.2
THRESHOLD_RANGE = 0.2, 0.4
SLACK = 8  # pixels by which two boxes may miss each other, and still be of one flaw
SEED = 2**31  # which training never takes


def _touching(boxes: FloatArray, others: FloatArray) -> Mask:
    return iou(boxes[:, :4] + np.array([-1, -1, 1, 1]) * SLACK, others) > 0


def _spots(forward: Forward, scene: Example, defects: list[int], rng: Generator) -> FloatArray:
    """A row for each spot that a view marks: its fused score, its class, and 1 if it is a flaw."""
    views = [search_strip(forward, degrade(scene.image, rng), True) for _ in range(VIEWS)]
    views = [view[np.isin(view[:, 5], defects)] for view in views]
    boxes = np.vstack(views)
    boxes = boxes[np.argsort(-boxes[:, 4])]
    boxes = boxes[~np.tril(_touching(boxes, boxes), -1).any(1)]
    scores = sum((_touching(boxes, view) * view[:, 4]).max(1, initial=0) for view in views)
    is_flaw = _touching(boxes, scene.boxes).any(1)
    return np.column_stack([np.vectorize(fused_score, "f")(scores, VIEWS), boxes[:, 5], is_flaw])


def _fit(scores: FloatArray, is_flaw: Mask, metres: float) -> Calibration:
    """Platt scaling, held near the identity where there are few spots."""
    x = logit(scores.clip(1e-4, 1 - 1e-4))

    def loss(line: FloatArray) -> float:
        logits = line[0] * x + line[1]
        prior = np.square(line - (1, 0)).sum() / 4
        return float(np.logaddexp(0, np.where(is_flaw, -logits, logits)).sum() + prior)

    slope, offset = minimize(loss, [1, 0], bounds=[(0.2, 10), (-20, 20)]).x
    false_scores = np.r_[np.sort(scores[~is_flaw])[::-1], 0]
    highest_refused = false_scores[min(int(FALSE_CALLS * metres), len(false_scores) - 1)]
    threshold = np.clip(highest_refused + 0.005, *THRESHOLD_RANGE)
    return Calibration(*(round(float(value), 3) for value in (threshold, slope, offset)))


def calibrate(
    forward: Forward, views: RobotViews, defects: dict[str, bool], strips: int
) -> dict[str, Calibration]:
    """Each defect's calibration, from so many strips of walls that training has not seen."""
    rng = np.random.default_rng(SEED)
    labels = {name: n for n, (name, is_defect) in enumerate(defects.items()) if is_defect}
    rows: list[FloatArray] = []
    while len(rows) < strips:
        wall = generated_wall(rng)
        for _ in range(STRIPS_PER_WALL if len(wall.chords.width) else 0):
            rows.append(_spots(forward, views.scene(wall, SIZE, rng), [*labels.values()], rng))
    scores, classes, is_flaw = np.vstack(rows).T
    metres = len(rows) * SIZE[0] * PIXEL_SIZE
    return {
        name: _fit(scores[classes == n], is_flaw[classes == n] > 0, metres)
        for name, n in labels.items()
    }
