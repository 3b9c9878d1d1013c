"""Scores boxes against labels: AP by pycocotools, thresholds for recall, and confusion."""

from __future__ import annotations

import contextlib
import io
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from weldcrawler.core.arrays import FloatArray, IntArray
from weldcrawler.inspection.boxes import iou

MATCH_IOU = 0.5
RECALL_WEIGHT = 2  # thresholds maximise F2, in which a miss costs four false indications
THRESHOLD_RANGE = 0.05, 0.31  # val is small, and a higher one would trust it too far
DEFAULT_THRESHOLD = 0.2


def _as_coco(images: list[FloatArray], classes: int) -> COCO:
    rows = [(image, row) for image, boxes in enumerate(images) for row in boxes.tolist()]
    coco = COCO()
    coco.dataset = {
        "images": [{"id": image} for image in range(len(images))],
        "categories": [{"id": label} for label in range(classes)],
        "annotations": [
            {
                "id": number,
                "image_id": image,
                "category_id": int(label),
                "bbox": [left, top, right - left, bottom - top],
                "area": (right - left) * (bottom - top),
                "score": score,
                "iscrowd": 0,
            }
            for number, (image, (left, top, right, bottom, score, *_, label)) in enumerate(rows, 1)
        ],
    }
    coco.createIndex()
    return coco


def _match_boxes(found: FloatArray, truth: FloatArray, allowed: Any = True) -> IntArray:
    """For each box found, best first, the index of the label that it matches, or -1."""
    overlaps = iou(found, truth) * allowed
    taken = np.full(len(found), -1)
    for row in np.flatnonzero((overlaps >= MATCH_IOU).any(axis=1)):
        best = overlaps[row].argmax()
        if overlaps[row, best] >= MATCH_IOU:
            taken[row] = best
            overlaps[:, best] = 0
    return taken


@dataclass(frozen=True)
class BoxEvaluation:
    """A detector's boxes beside the labelled ones, and the scores that follow from them.

    `found` (best first) and `truth` have an array for each image. The class is the last column.
    """

    classes: list[str]
    found: list[FloatArray]
    truth: list[FloatArray]

    @cached_property
    def precisions(self) -> FloatArray:
        """COCO's precision by IoU, recall and class: NaN for a class that has no labels."""
        with contextlib.redirect_stdout(io.StringIO()):
            sides = (_as_coco(side, len(self.classes)) for side in (self.truth, self.found))
            scorer = COCOeval(*sides, "bbox")
            scorer.params.areaRng = [[0, 1e12]]
            scorer.params.maxDets = [100]
            scorer.evaluate()
            scorer.accumulate()
        table = scorer.eval["precision"][..., 0, 0]
        return np.where(table < 0, np.nan, table)

    def map50(self) -> float:
        """The mean AP at an IoU of 0.5 over the classes that have labels, or 0 if none has."""
        measured = self.precisions[0][np.isfinite(self.precisions[0])]
        return float(measured.mean()) if measured.size else 0

    def _ranked(self, label: int) -> tuple[FloatArray, IntArray, int]:
        """A class's scores in falling order, the hits up to each, and its number of labels."""
        pairs = [
            (found[found[:, -1] == label], truth[truth[:, -1] == label])
            for found, truth in zip(self.found, self.truth, strict=True)
        ]
        scores = np.concatenate([found[:, 4] for found, _ in pairs])
        hits = np.concatenate([_match_boxes(*pair) >= 0 for pair in pairs])
        order = np.argsort(-scores, kind="stable")
        return scores[order], hits[order].cumsum(), sum(len(truth) for _, truth in pairs)

    def thresholds(self) -> dict[str, float]:
        """For each class, the lowest score at which F2 is within 2 % of its best."""
        chosen = {}
        steps = np.arange(*(round(100 * end) for end in THRESHOLD_RANGE)) / 100
        for label, name in enumerate(self.classes):
            scores, hits, labels = self._ranked(label)
            shown = np.searchsorted(-scores, -steps, side="right")
            f_score = np.append(0, hits)[shown] / np.maximum(RECALL_WEIGHT**2 * labels + shown, 1)
            best = steps[np.argmax(f_score >= 0.98 * f_score.max())]
            chosen[name] = float(best) if f_score.any() else DEFAULT_THRESHOLD
        return chosen

    def recalls(self) -> dict[str, list[float] | None]:
        """For each class that has labels, the recall at scores of 0, 0.01 ... 1."""
        curves: dict[str, list[float] | None] = {}
        for label, name in enumerate(self.classes):
            scores, hits, labels = self._ranked(label)
            shown = np.searchsorted(-scores, -np.arange(101) / 100, side="right")
            curves[name] = (
                (np.append(0, hits)[shown] / labels).round(4).tolist() if labels else None
            )
        return curves

    def scores(self, thresholds: dict[str, float]) -> dict[str, Any]:
        """AP over all scores; recall and precision at the thresholds. None where unmeasured."""
        table = self.precisions
        rows: dict[str, dict[str, Any]] = {}
        for label, name in enumerate(self.classes):
            scores, hits, labels = self._ranked(label)
            shown = int((scores >= thresholds[name]).sum())
            right = int(hits[shown - 1]) if shown else 0
            rows[name] = {
                "labels": labels,
                "ap50": round(float(table[0, :, label].mean()), 4) if labels else None,
                "ap50_95": round(float(table[:, :, label].mean()), 4) if labels else None,
                "recall": round(right / labels, 4) if labels else None,
                "precision": round(right / shown, 4) if shown else None,
            }

        def mean(key: str) -> float | None:
            values = [row[key] for row in rows.values() if row[key] is not None]
            return round(sum(values) / len(values), 4) if values else None

        means = {"map50": mean("ap50"), "map50_95": mean("ap50_95")}
        return {"images": len(self.truth), **means, "classes": rows}

    def confusion(self, thresholds: dict[str, float]) -> IntArray:
        """The confusion matrix: labelled classes down, found ones across, and "nothing" last."""
        counts = np.zeros((len(self.classes) + 1,) * 2, int)
        floors = np.array([thresholds[name] for name in self.classes])
        for found, truth in zip(self.found, self.truth, strict=True):
            found = found[found[:, 4] >= floors[found[:, -1].astype(int)]]
            found_classes = found[:, -1].astype(int)
            true_classes = np.append(truth[:, -1], -1).astype(int)
            # A box of the right class has first claim on a label.
            taken = _match_boxes(found, truth, found_classes[:, None] == true_classes[:-1])
            free = ~np.isin(np.arange(len(truth)), taken)
            taken[taken < 0] = _match_boxes(found[taken < 0], truth, free)
            np.add.at(counts, (true_classes[taken], found_classes), 1)
            np.add.at(counts[:, -1], np.delete(true_classes[:-1], taken[taken >= 0]), 1)
        return counts
