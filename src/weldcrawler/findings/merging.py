"""Merges what separate passes recorded of each defect into one finding, with its reviews."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from weldcrawler.core.arrays import Points
from weldcrawler.findings.finding import Finding
from weldcrawler.findings.matching import group_by_defect
from weldcrawler.findings.recorded import Row
from weldcrawler.findings.reviews import (
    Decision,
    Review,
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


class _Defect(NamedTuple):
    """A finding before it is located on a weld."""

    sightings: list[Row]  # a row of `findings` for each pass, the earliest first
    reviews: list[Row]
    assessment: _Assessment
    best: Row  # the sighting to show
    place: complex


def _parsed(row: Row) -> Row:
    """A row of `findings` with its `labels` parsed, and the one of highest score as `label`."""
    labels = Counter(json.loads(row["labels"]))
    return dict(row, labels=labels, label=max(labels, key=labels.__getitem__))


def _assess(sightings: list[Row], decisions: list[Decision]) -> _Assessment:
    """A label that no decision covers comes first, and then the one that was decided on."""
    scores: Counter[str] = sum((row["labels"] for row in sightings), Counter())
    labels = [label for label, _ in scores.most_common()]
    if not decisions:
        return _Assessment(labels, ReviewState.UNREVIEWED, reopened=False)
    latest = decisions[0]
    decided_sizes = largest_sizes(decision.scope.sizes for decision in decisions)
    undecided = changed_labels(sizes_of(sightings), decided_sizes)
    labels.sort(key=lambda label: (label not in undecided, label != latest.scope.label))
    if undecided or any(decision.state != latest.state for decision in decisions):
        return _Assessment(labels, ReviewState.UNREVIEWED, reopened=True)
    return _Assessment(labels, latest.state, reopened=False)


def _best_sighting(sightings: list[Row], label: str) -> Row:
    """The sighting to show. It has that label, and no other that has it is markedly larger."""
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


def _finding(
    defect: _Defect, layout: WeldLayout, weld: int, distance: float, offset: float
) -> Finding:
    sightings, reviews, assessment, best, place = defect
    on_weld = weld >= 0
    return Finding(
        id=sightings[0]["id"],
        method=best["method"],
        label=assessment.labels[0],
        also=assessment.labels[1:],
        score=max(row["score"] for row in sightings),
        place=place,
        from_datum=complex(layout.from_datum(place)),
        weld=layout.name_of(weld),
        distance=float(distance) if on_weld else None,
        offset=float(offset) if on_weld else None,
        length=best["length"],
        width=best["width"],
        cut=bool(best["cut"]),
        frames=sum(row["frames"] for row in sightings),
        picture=best["picture"] or max(row["picture"] or 0 for row in sightings) or None,
        attachment=best["attachment"],
        joined=[row["id"] for row in sightings[1:]],
        sizes=sizes_of(sightings),
        reviews=[Review(*(review[name] for name in Review._fields)) for review in reviews],
        state=assessment.state,
        reopened=assessment.reopened,
    )


def merge_findings(
    stored: Sequence[Row],
    places: Points,
    reviews: Sequence[Row],
    layout: WeldLayout,
    sessions: list[dict[str, Any]],
) -> list[Finding]:
    """One finding for each defect, from the rows of `findings` at their places and of `reviews`."""
    rows = [_parsed(row) for row in stored]
    reviews_by_row: dict[int, list[Row]] = {}
    for review in reviews:
        reviews_by_row.setdefault(review["finding"], []).append(review)
    defects = []
    for group in group_by_defect(rows, places, layout.site):
        sightings = [rows[n] for n in group]
        own_reviews = [review for row in sightings for review in reviews_by_row.get(row["id"], ())]
        own_reviews.sort(key=lambda review: review["id"])
        assessment = _assess(sightings, current_decisions(own_reviews, sightings, sessions))
        best = _best_sighting(sightings, assessment.labels[0])
        place = _mean_place(sightings, places[group], best, layout.site)
        defects.append(_Defect(sightings, own_reviews, assessment, best, place))
    located = layout.locate(np.array([defect.place for defect in defects]), MAX_WELD_OFFSET)
    return [
        _finding(defect, layout, weld, distance, offset)
        for defect, weld, distance, offset in zip(defects, *located, strict=True)
    ]
