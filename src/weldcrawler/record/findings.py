"""Findings as people see them: what separate passes saw of one defect is put together."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from weldcrawler.arrays import Floats
from weldcrawler.parameters.stages import Site
from weldcrawler.record.welds import Layout, spatial

AGAIN = 0.018  # m that a later pass may be off by
RELABELLED = 0.010  # the same, where the model names it differently
TWIN = 0.003  # m within which two findings of one pass are one, split by a jump of the map
LONG = 0.04  # m. A longer finding is a stretch of weld, and is matched by overlap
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


def clusters(pairs: Floats, size: int) -> list[list[int]]:
    """The numbers up to `size`, in the groups that N x 2 `pairs` join them into."""
    links = coo_array((np.ones(len(pairs)), tuple(pairs.T.astype(np.int32))), (size, size))
    groups: dict[int, list[int]] = {}
    for n, group in enumerate(connected_components(links, directed=False)[1].tolist()):
        groups.setdefault(group, []).append(n)
    return [*groups.values()]


def paired(costs: Floats) -> list[tuple[int, int]]:
    """As many pairs as there can be at a cost of at most 1 each, and of those the cheapest.

    Taking the nearest first would pair a row of pores wrongly when all are off by the same way.
    """
    rows, columns = linear_sum_assignment(np.where(costs <= 1, costs**2, 1e6))
    return [(r, c) for r, c in zip(rows, columns, strict=True) if costs[r, c] <= 1]


def _stretches(rows: list[Any], places: Floats, site: Site) -> list[list[int]]:
    """Each long finding goes with a longer one of its label that holds most of it."""
    halves = np.array([(row["span_u"], row["span_v"]) for row in rows]) / 2 + AGAIN / 2
    tree, reach = KDTree(points := spatial(places, site)), np.hypot(*halves.T)
    groups: dict[int, list[int]] = {}
    taken: set[int] = set()
    for n in np.argsort(-reach).tolist():
        if n in taken:
            continue
        near = np.array(tree.query_ball_point(points[n], reach[n]))
        away = site.nearest(places[near] - places[n])
        inside = near[(abs(away.real) <= halves[n, 0]) & (abs(away.imag) <= halves[n, 1])]
        groups[n] = [m for m in inside if m not in taken and rows[m]["label"] == rows[n]["label"]]
        taken.update(groups[n])
    return [*groups.values()]


def _passes(rows: list[Any], members: list[int]) -> list[list[int]]:
    """Findings are of one pass if they were in view together."""
    passes: list[list[int]] = []
    last = -np.inf
    for n in sorted(members, key=lambda n: rows[n]["first"]):
        if rows[n]["first"] > last:
            passes.append([])
        passes[-1].append(n)
        last = max(last, rows[n]["last"])
    return passes


def _spots(rows: list[Any], places: Floats, site: Site) -> list[list[int]]:
    labels = np.array([row["label"] for row in rows])

    def apart(these: list[int], those: list[int]) -> Floats:
        return np.abs(site.nearest(places[these][:, None] - places[those]))

    result: list[list[int]] = []
    pairs = KDTree(spatial(places, site)).query_pairs(AGAIN, output_type="ndarray")
    for members in clusters(pairs, len(rows)):
        groups: list[list[int]] = []
        for seen in _passes(rows, members):
            new = [seen]
            if len(seen) > 1:
                twins = (apart(seen, seen) < TWIN) & (labels[seen][:, None] == labels[seen])
                new = [[seen[n] for n in twin] for twin in clusters(np.argwhere(twins), len(seen))]
            if groups:
                old, heads = [group[0] for group in groups], [group[0] for group in new]
                gates = np.where(labels[old][:, None] == labels[heads], AGAIN, RELABELLED)
                for known, again in paired(apart(old, heads) / gates):
                    groups[known] += new[again]
                    new[again] = []
            groups += filter(None, new)
        result += groups
    return result


def _grouped(rows: list[Any], places: Floats, site: Site) -> list[list[int]]:
    seen = [n for n, row in enumerate(rows) if row["attachment"] is None]
    groups = [[n] for n, row in enumerate(rows) if row["attachment"] is not None]
    for long, group in ((False, _spots), (True, _stretches)):
        if some := [n for n in seen if (rows[n]["length"] > LONG) == long]:
            found = group([rows[n] for n in some], places[some], site)
            groups += [sorted(some[n] for n in members) for members in found]
    return sorted(groups)


def _place(rows: list[Any], places: Floats, best: Any, site: Site) -> complex:
    """Passes that saw it whole are averaged, each by how well it knew where it was."""
    place = complex(places[rows.index(best)])
    if len(rows) == 1 or best["cut"]:
        return place
    weights = [(not row["cut"]) / (row["uncertainty"] + 0.005) ** 2 for row in rows]
    return place + complex(np.average(site.nearest(places - place), weights=weights))


def gather(stored: list[Any], places: Floats, reviews: list[Any], layout: Layout) -> list[Finding]:
    """From the rows of `findings` at their places, and of `reviews`. The first row gives the ID."""
    rows = [dict(row, labels=Counter(json.loads(row["labels"]))) for row in stored]
    for row in rows:
        row["label"] = max(row["labels"], key=row["labels"].get)
    by_finding: dict[int, list[Any]] = {}
    for review in reviews:
        by_finding.setdefault(review["finding"], []).append(review)
    site, merged = layout.site, []
    for group in _grouped(rows, places, site):
        members = [rows[n] for n in group]
        best = max(members, key=lambda r: (not r["cut"], r["length"] if r["cut"] else r["merit"]))
        merged.append((members, best, _place(members, places[group], best, site)))
    findings = []
    located = layout.locate(np.array([place for _, _, place in merged]))
    for (members, best, place), weld, distance, offset in zip(merged, *located, strict=True):
        labels = [name for name, _ in sum((m["labels"] for m in members), Counter()).most_common()]
        said = [review for member in members for review in by_finding.get(member["id"], ())]
        on_weld = abs(offset) <= BESIDE
        findings.append(
            Finding(
                id=members[0]["id"],
                method=best["method"],
                label=labels[0],
                also=labels[1:],
                score=max(member["score"] for member in members),
                place=place,
                from_datum=complex(site.nearest(place - layout.datum)),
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
