"""Findings as people see them: what separate passes saw of one defect is put together."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from weldcrawler.arrays import Floats
from weldcrawler.parameters.stages import Site
from weldcrawler.record.matching import grouped
from weldcrawler.record.welds import Layout

BESIDE = 0.06  # m from a weld within which a finding belongs to it
STATES = {"confirm": "confirmed", "dismiss": "dismissed"}


class Review(NamedTuple):
    action: str  # confirm, dismiss or comment
    comment: str
    reviewer: str
    date: str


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
    reviews: list[Review]

    @property
    def state(self) -> str:
        """By the last review that decided: unreviewed, confirmed or dismissed."""
        decisions = [STATES[each.action] for each in self.reviews if each.action in STATES]
        return decisions[-1] if decisions else "unreviewed"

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
            "state": self.state,
            "reviews": [review._asdict() for review in self.reviews],
        }


def _place(rows: list[Any], places: Floats, best: Any, site: Site) -> complex:
    """Passes that saw it whole are averaged, each by how well it knew where it was."""
    place = complex(places[rows.index(best)])
    if len(rows) == 1 or best["cut"]:
        return place
    weights = [(not row["cut"]) / (row["uncertainty"] + 0.005) ** 2 for row in rows]
    return place + complex(np.average(site.nearest(places - place), weights=weights))


def gather(stored: list[Any], places: Floats, reviews: list[Any], layout: Layout) -> list[Finding]:
    """From the rows of `findings` at their places, and of `reviews`. The first row gives the ID."""
    rows: list[Any] = [dict(row, labels=Counter(json.loads(row["labels"]))) for row in stored]
    for row in rows:
        row["label"] = max(row["labels"], key=row["labels"].get)
    by_finding: dict[int, list[Any]] = {}
    for review in reviews:
        by_finding.setdefault(review["finding"], []).append(review)
    site, merged = layout.site, []
    for group in grouped(rows, places, site):
        members = [rows[n] for n in group]
        best = max(members, key=lambda r: (not r["cut"], r["length"] if r["cut"] else r["merit"]))
        merged.append((members, best, _place(members, places[group], best, site)))
    findings = []
    located = layout.locate(np.array([place for _, _, place in merged]), BESIDE)
    for (members, best, place), weld, distance, offset in zip(merged, *located, strict=True):
        labels = [name for name, _ in sum((m["labels"] for m in members), Counter()).most_common()]
        said = [review for member in members for review in by_finding.get(member["id"], ())]
        on_weld = weld >= 0
        findings.append(
            Finding(
                id=members[0]["id"],
                method=best["method"],
                label=labels[0],
                also=labels[1:],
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
                reviews=[Review(*review[2:]) for review in sorted(said, key=lambda r: r["id"])],
            )
        )
    return findings
