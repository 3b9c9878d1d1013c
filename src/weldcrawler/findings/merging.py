"""Merges what separate passes recorded of each defect into one finding, with its reviews."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from weldcrawler.core.arrays import Points
from weldcrawler.findings.finding import Finding
from weldcrawler.findings.footage import Footage
from weldcrawler.findings.matching import group_by_defect
from weldcrawler.findings.recorded import Row
from weldcrawler.findings.review_log import Review, ReviewAction, ReviewLog
from weldcrawler.findings.reviews import (
    Decision,
    Extent,
    ReviewState,
    changed_labels,
    current_decisions,
    has_grown,
    largest_sizes,
    sizes_of,
)
from weldcrawler.findings.weld_layout import MAX_WELD_OFFSET, WeldLayout
from weldcrawler.settings.parameters.stages import Site

MIN_UNCERTAINTY = 0.005  # m added to that of each pass, so that none outweighs all the others


class _Assessment(NamedTuple):
    """A defect's labels, and its state after the decisions on it."""

    labels: list[str]  # the first is the one to show
    state: ReviewState
    reopened: bool
    extent: Extent | None = None


class _Defect(NamedTuple):
    """A finding before it is located on a weld."""

    sightings: list[Row]  # a row of `findings` for each pass, the earliest first
    reviews: list[Review]
    assessment: _Assessment
    best: Row  # the sighting to show
    anchor: complex  # the place of the first
    place: complex


def _parsed(row: Row) -> Row:
    """A row of `findings` with its `labels` parsed, and the one of highest score as `label`."""
    labels = Counter(json.loads(row["labels"]))
    return dict(row, labels=labels, label=max(labels, key=labels.__getitem__))


def _model_labels(sightings: list[Row]) -> list[str]:
    """The labels that the model gave a defect, the likeliest first."""
    scores: Counter[str] = sum((row["labels"] for row in sightings), Counter())
    return [label for label, _ in scores.most_common()]


def _assess(sightings: list[Row], decisions: list[Decision]) -> _Assessment:
    """A label that no decision covers comes first, and then the one that was decided on."""
    labels = _model_labels(sightings)
    if not decisions:
        return _Assessment(labels, ReviewState.UNREVIEWED, reopened=False)
    latest = decisions[0]
    decided_sizes = largest_sizes(decision.scope.sizes for decision in decisions)
    undecided = changed_labels(sizes_of(sightings), decided_sizes)
    labels.sort(key=lambda label: (label not in undecided, label != latest.scope.label))
    if latest.scope.label and latest.scope.label not in labels:  # the reviewer's own label
        labels.insert(sum(label not in decided_sizes for label in undecided), latest.scope.label)
    if undecided:
        return _Assessment(labels, ReviewState.UNREVIEWED, reopened=True)
    disputed = not all(map(latest.agrees_with, decisions))
    state = ReviewState.UNREVIEWED if disputed else latest.state
    return _Assessment(labels, state, disputed, latest.scope.extent)


def _best_sighting(sightings: list[Row], labels: list[str]) -> Row:
    """The sighting to show. It has the first label that any has, and none is markedly larger."""
    label = next(each for each in labels if any(each in row["labels"] for row in sightings))
    labelled = [row for row in sightings if label in row["labels"]]
    longest = sizes_of(labelled)[label]
    return max(
        (row for row in labelled if not has_grown(row["length"] or 0, longest)),
        key=lambda row: (not row["cut"], row["length"] if row["cut"] else row["merit"]),
    )


def _mean_place(sightings: list[Row], places: Points, best: Row, site: Site) -> complex:
    """The mean over the passes that saw the defect whole, weighted by their certainty of place."""
    place = complex(places[sightings.index(best)])
    if len(sightings) == 1 or best["cut"]:
        return place
    weights = [
        0.0 if row["cut"] else 1 / (row["uncertainty"] + MIN_UNCERTAINTY) ** 2 for row in sightings
    ]
    return place + complex(np.average(site.wrap_offset(places - place), weights=weights))


def _box(sighting: Row, direction: complex) -> complex:
    """A sighting's extent along a direction, plus i times that across it."""
    length = sighting["length"] or 0
    if sighting["span_u"] is None:
        return complex(length, sighting["width"] or 0)
    spans = complex(sighting["span_u"], sighting["span_v"])
    corners = spans / direction, spans.conjugate() / direction
    along = max(abs(corner.real) for corner in corners)
    across = max(abs(corner.imag) for corner in corners)
    return complex(min(along, length), min(across, length))


def _finding(
    defect: _Defect, layout: WeldLayout, weld: int, distance: float, offset: float
) -> Finding:
    sightings, reviews, assessment, best, anchor, place = defect
    on_weld = weld >= 0
    extent = assessment.extent
    direction = complex(layout.welds[weld].direction(distance)) if on_weld else 1
    return Finding(
        id=sightings[0]["id"],
        method=best["method"],
        label=assessment.labels[0],
        also=assessment.labels[1:],
        score=max(row["score"] for row in _seen_by_model(sightings)),
        place=place,
        from_datum=complex(layout.from_datum(place)),
        weld=layout.name_of(weld),
        distance=float(distance) if on_weld else None,
        offset=float(offset) if on_weld else None,
        length=extent.length if extent else best["length"],
        width=min(extent.along, extent.across, extent.length) if extent else best["width"],
        box=complex(extent.along, extent.across) if extent else _box(best, direction),
        cut=bool(best["cut"]) and not extent,
        frames=sum(row["frames"] for row in sightings),
        picture=best["picture"] or max(row["picture"] or 0 for row in sightings) or None,
        attachment=best["attachment"],
        joined=[row["id"] for row in sightings[1:]],
        sizes=sizes_of(sightings),
        reviews=reviews,
        state=assessment.state,
        reopened=assessment.reopened,
        model_label=_model_labels(_seen_by_model(sightings))[0],
        model_length=best["length"],
        anchor=anchor,
        extent=extent,
    )


def _seen_by_model(sightings: list[Row]) -> list[Row]:
    """The sightings that no reviewer added, or all if there are no others."""
    return [row for row in sightings if row["frames"]] or sightings


class FindingMerger:
    """Makes one finding of each defect, from the rows of `findings` at their places.

    It keeps what it has made, so that a new review costs only the findings that it changes.
    """

    def __init__(
        self,
        stored: Sequence[Row],
        places: Points,
        layout: WeldLayout,
        sessions: list[dict[str, Any]],
        footage: list[Footage],
    ) -> None:
        self._rows = {row["id"]: _parsed(row) for row in stored}
        self._places = dict(zip(self._rows, places.tolist(), strict=True))
        self._layout = layout
        self._sessions = sessions
        self._footage = footage
        ids = list(self._rows)
        groups = group_by_defect(list(self._rows.values()), places, layout.site)
        self._groups = [tuple(ids[n] for n in group) for group in groups]
        self._made: dict[tuple[tuple[int, ...], tuple[bool, ...]], Finding] = {}

    def findings(self, log: ReviewLog) -> list[Finding]:
        """The findings after these reviews, in the order in which they were first seen."""
        keys = [(ids, tuple(map(log.stands, log.about(ids)))) for ids in self._groups_after(log)]
        changed = [key for key in keys if key not in self._made]
        defects = [self._defect(ids, log) for ids, _ in changed]
        places = np.array([defect.place for defect in defects], complex)
        located = self._layout.locate(places, MAX_WELD_OFFSET)
        for key, defect, *position in zip(changed, defects, *located, strict=True):
            self._made[key] = _finding(defect, self._layout, *position).in_footage(self._footage)
        self._made = {key: self._made[key] for key in keys}
        return list(self._made.values())

    def _groups_after(self, log: ReviewLog) -> list[tuple[int, ...]]:
        """The rows of each defect, after reviewers' joins, removals and undone additions."""
        removed = log.removed_attachments()
        group_of = {}
        for ids in self._groups:
            row = self._rows[ids[0]]
            is_there = row["frames"] or log.standing(log.about(ids))
            if is_there and row["attachment"] not in removed:
                group_of.update(dict.fromkeys(ids, ids))
        for join in log.standing(log.of(ReviewAction.JOIN)):
            ids = tuple(sorted({n for row in join.rows for n in group_of.get(row, ())}))
            group_of.update(dict.fromkeys(ids, ids))
        return sorted(set(group_of.values()))

    def _defect(self, ids: tuple[int, ...], log: ReviewLog) -> _Defect:
        sightings = [self._rows[n] for n in ids]
        places = np.array([self._places[n] for n in ids])
        reviews = log.about(ids)
        decisions = current_decisions(log.standing(reviews), sightings, self._sessions)
        assessment = _assess(sightings, decisions)
        best = _best_sighting(_seen_by_model(sightings), assessment.labels)
        if assessment.extent:
            row, shift_u, shift_v, *_ = assessment.extent
            place = self._places[row] + complex(shift_u, shift_v)
        else:
            place = _mean_place(sightings, places, best, self._layout.site)
        return _Defect(sightings, log.shown(reviews), assessment, best, self._places[ids[0]], place)
