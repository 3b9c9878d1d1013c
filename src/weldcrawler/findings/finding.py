"""Findings as people see them: what separate passes saw of one defect is put together."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from weldcrawler.core.arrays import Floats
from weldcrawler.findings.matching import grouped
from weldcrawler.findings.reviews import (
    Decision,
    Review,
    Scope,
    Sizes,
    State,
    has_grown,
    largest,
    sizes_of,
    standing,
    unseen,
)
from weldcrawler.findings.weld_layout import WeldLayout
from weldcrawler.settings.parameters.stages import Site

BESIDE = 0.06  # m from a weld within which a finding belongs to it


@dataclass(frozen=True)
class Finding:
    """Lengths are in metres."""

    id: int
    method: str
    label: str
    also: list[str]  # other labels that the model gave it
    score: float
    place: complex  # on the map
    from_datum: complex
    weld: str  # empty if it is on the plate, away from any weld
    distance: float | None  # along that weld, from the datum
    offset: float | None  # from the weld, to the left of its direction
    length: float | None
    width: float | None
    cut: bool  # no frame showed all of it
    frames: int
    picture: int | None  # for `Store.picture`
    attachment: int | None
    joined: list[int]  # the numbers that were joined into this one
    sizes: Sizes
    reviews: list[Review]
    state: State
    reopened: bool  # it was decided, but no decision covers what it is now

    @property
    def scope(self) -> Scope:
        """What a decision on it would cover."""
        return Scope([self.id, *self.joined], self.label, self.sizes)

    def record(self) -> dict[str, Any]:
        """Fit for JSON, with units in the names."""

        def rounded(value: float | None, scale: int = 1) -> float | None:
            return None if value is None else round(value * scale, 1 if scale > 1 else 4)

        return {
            "id": self.id,
            "weld": self.weld,
            "distance_m": rounded(self.distance),
            "offset_mm": rounded(self.offset, 1000),
            "u_from_datum_m": rounded(self.from_datum.real),
            "v_from_datum_m": rounded(self.from_datum.imag),
            "u": rounded(self.place.real),
            "v": rounded(self.place.imag),
            "method": self.method,
            "label": self.label,
            "also": self.also,
            "score": round(self.score, 3),
            "length_mm": rounded(self.length, 1000),
            "width_mm": rounded(self.width, 1000),
            "cut": self.cut,
            "frames": self.frames,
            "attachment": self.attachment,
            "joined": self.joined,
            "largest_mm": {label: rounded(size, 1000) for label, size in self.sizes.items()},
            "state": self.state,
            "reopened": self.reopened,
            "reviews": [review._asdict() for review in self.reviews],
        }


def _place(rows: list[Any], places: Floats, best: Any, site: Site) -> complex:
    """Passes that saw it whole are averaged, each by how well it knew where it was."""
    place = complex(places[rows.index(best)])
    if len(rows) == 1 or best["cut"]:
        return place
    weights = [(not row["cut"]) / (row["uncertainty"] + 0.005) ** 2 for row in rows]
    return place + complex(np.average(site.nearest(places - place), weights=weights))


class _Verdict(NamedTuple):
    labels: list[str]  # the first is the one to show
    state: State
    reopened: bool


def _verdict(members: list[Any], decisions: list[Decision]) -> _Verdict:
    """A label that no decision covers comes first, and then the one that was decided on."""
    scores: Counter[str] = sum((member["labels"] for member in members), Counter())
    labels = [label for label, _ in scores.most_common()]
    if not decisions:
        return _Verdict(labels, "unreviewed", False)
    undecided = unseen(sizes_of(members), largest(each.scope.sizes for each in decisions))
    labels.sort(key=lambda label: (label not in undecided, label != decisions[0].scope.label))
    if undecided or len({each.state for each in decisions}) > 1:
        return _Verdict(labels, "unreviewed", True)
    return _Verdict(labels, decisions[0].state, False)


def _best(members: list[Any], label: str) -> Any:
    """The sighting to show. It has that label, and no other that has it is markedly larger."""
    labelled = [row for row in members if label in row["labels"]]
    longest = sizes_of(labelled)[label]
    return max(
        (row for row in labelled if not has_grown(row["length"] or 0, longest)),
        key=lambda row: (not row["cut"], row["length"] if row["cut"] else row["merit"]),
    )


def gather(
    stored: list[Any],
    places: Floats,
    reviews: list[Any],
    layout: WeldLayout,
    sessions: list[dict[str, Any]],
) -> list[Finding]:
    """From the rows of `findings` at their places, and of `reviews`. The first row gives the ID."""
    rows: list[Any] = [dict(row, labels=Counter(json.loads(row["labels"]))) for row in stored]
    for row in rows:
        row["label"] = max(row["labels"], key=row["labels"].get)
    by_finding: dict[int, list[Any]] = {}
    for review in reviews:
        by_finding.setdefault(review["finding"], []).append(review)
    merged = []
    for group in grouped(rows, places, layout.site):
        members = [rows[n] for n in group]
        said = [review for member in members for review in by_finding.get(member["id"], ())]
        said.sort(key=lambda review: review["id"])
        verdict = _verdict(members, standing(said, members, sessions))
        best = _best(members, verdict.labels[0])
        place = _place(members, places[group], best, layout.site)
        merged.append((members, said, verdict, best, place))
    findings = []
    located = layout.locate(np.array([place for *_, place in merged]), BESIDE)
    for parts, weld, distance, offset in zip(merged, *located, strict=True):
        members, said, verdict, best, place = parts
        on_weld = weld >= 0
        findings.append(
            Finding(
                id=members[0]["id"],
                method=best["method"],
                label=verdict.labels[0],
                also=verdict.labels[1:],
                score=max(member["score"] for member in members),
                place=place,
                from_datum=complex(layout.from_datum(place)),
                weld=layout.welds[weld].name if on_weld else "",
                distance=float(distance) if on_weld else None,
                offset=float(offset) if on_weld else None,
                length=best["length"],
                width=best["width"],
                cut=bool(best["cut"]),
                frames=sum(member["frames"] for member in members),
                picture=best["picture"] or max(m["picture"] or 0 for m in members) or None,
                attachment=best["attachment"],
                joined=[member["id"] for member in members[1:]],
                sizes=sizes_of(members),
                reviews=[Review(*(review[name] for name in Review._fields)) for review in said],
                state=verdict.state,
                reopened=verdict.reopened,
            )
        )
    return findings
