"""Scores a detector by whole photos, as someone who sorts them would, and sets thresholds so."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from weldcrawler.core.arrays import FloatArray, Mask
from weldcrawler.datasets.box_scores import BoxEvaluation
from weldcrawler.inspection.class_names import normalised_class_name

MUST_NAME = {"crack", "porosity"}  # for these, a miss is worse than a false alarm
NAMED_SHARE = 0.95  # of the photos that show one of those
FALSE_SHARE = 0.02  # of the photos with no defect, which each other defect may be listed on
THRESHOLD_RANGE = 0.03, 0.65
MAX_MUST_NAME_THRESHOLD = 0.4
MARGIN = 0.005  # from a photo's score to a threshold that is set by it
MIN_PHOTOS = 10  # that a threshold is set from


def _count(flags: Mask) -> dict[str, int]:
    return {"photos": len(flags), "listed": int(flags.sum())}


@dataclass(frozen=True)
class PhotoEvaluation:
    """Each array has a row for each photo, and a column for each class."""

    classes: list[str]
    is_defect: Mask
    best_scores: FloatArray
    labelled: Mask

    @classmethod
    def of(cls, evaluation: BoxEvaluation, defects: list[str]) -> PhotoEvaluation:
        shape = len(evaluation.truth), len(evaluation.classes)
        best_scores = np.zeros(shape)
        labelled = np.zeros(shape, bool)
        for n, (found, truth) in enumerate(zip(evaluation.found, evaluation.truth, strict=True)):
            np.maximum.at(best_scores[n], found[:, -1].astype(int), found[:, 4])
            labelled[n, truth[:, -1].astype(int)] = True
        return cls(evaluation.classes, np.isin(evaluation.classes, defects), best_scores, labelled)

    @property
    def _has_no_defect(self) -> Mask:
        return self.labelled[:, self.is_defect].sum(1) == 0

    def scores(self, thresholds: dict[str, float]) -> dict[str, Any]:
        """How many photos of each defect name it, and how many of the others list any."""
        floors = np.array([thresholds[name] for name in self.classes])
        listed = (self.best_scores >= floors) & self.is_defect
        any_listed = listed.sum(1) > 0
        unlabelled = ~self.labelled.any(1)
        return {
            "defects": {
                name: _count(listed[self.labelled[:, n], n])
                for n, name in enumerate(self.classes)
                if self.is_defect[n]
            },
            "sound": _count(any_listed[self._has_no_defect & ~unlabelled]),
            "unlabelled": _count(any_listed[unlabelled]),
        }

    def thresholds(self, by_boxes: dict[str, float]) -> dict[str, float]:
        """The thresholds that boxes alone would give, moved where there are photos enough."""
        chosen = dict(by_boxes)
        for n, name in enumerate(self.classes):
            showing = self.best_scores[self.labelled[:, n], n]
            sound = self.best_scores[self._has_no_defect, n]
            if not self.is_defect[n] or len(sound) < MIN_PHOTOS:
                continue
            loudest = np.quantile(sound, 1 - FALSE_SHARE, method="higher")
            score = max(by_boxes[name], float(loudest) + MARGIN)
            must_name = normalised_class_name(name) in MUST_NAME
            if must_name:
                score = min(score, MAX_MUST_NAME_THRESHOLD)
            if must_name and len(showing) >= MIN_PHOTOS:
                faintest = np.quantile(showing, 1 - NAMED_SHARE, method="lower")
                score = min(score, float(faintest) - MARGIN)
            chosen[name] = round(float(np.clip(score, *THRESHOLD_RANGE)), 3)
        return chosen
