"""Tells which findings of different passes, or of different runs, are the same defect."""

from __future__ import annotations

from typing import Any

import numpy as np

from weldcrawler.core.arrays import Floats
from weldcrawler.findings.neighbours import near
from weldcrawler.settings.parameters.stages import Site

LONG = 0.04  # m. A longer finding is a stretch of weld, and is matched by overlap.
AGAIN = 0.018  # m that a later pass may be off by
RELABELLED = 0.010  # the same, where the model names it differently
ALIKE = 0.003  # m within which two places, or two offsets, agree
LOCAL = 0.1  # m over which a pass is off by the same


def likeliest_first(places: Floats, offsets: Floats, site: Site) -> Floats:
    """The order in which to take candidate pairs, each at a place and apart by an offset.

    Those that agree with their neighbours lead: taking the nearest first would pair a row of pores
    wrongly when all are off the same way.
    """
    one, other = near(places, places, LOCAL, site)
    agree = np.abs(offsets[one] - offsets[other]) < ALIKE
    return np.lexsort((np.abs(offsets), -np.bincount(one[agree], minlength=len(places))))


def _spots(rows: list[Any], places: Floats, site: Site) -> list[list[int]]:
    """Two that were in view together stay two, unless a jump of the map split them."""
    labels, first, last = (np.array([r[n] for r in rows]) for n in ("label", "first", "last"))
    one, other = near(places, places, AGAIN, site)
    offsets, alike = site.nearest(places[other] - places[one]), labels[one] == labels[other]
    short, long = np.sort(np.array([row["length"] for row in rows])[np.array([one, other])], 0)
    may = (one < other) & (alike | (np.abs(offsets) < RELABELLED))
    may &= (long <= LONG) | (long < 2 * short)

    def distinct(a: Any, b: Any) -> Any:
        together = (first[a] <= last[b]) & (first[b] <= last[a])
        close = np.abs(site.nearest(places[a] - places[b])) < ALIKE
        return together & ~(close & (labels[a] == labels[b]) & (first[a] != first[b]))

    may &= ~distinct(one, other)
    one, other, offsets = one[may], other[may], offsets[may]
    groups = [[n] for n in range(len(rows))]
    for pair in likeliest_first(places[one], offsets, site):
        these, those = groups[one[pair]], groups[other[pair]]
        if these is not those and not distinct(*np.ix_(these, those)).any():
            these += those
            for n in those:
                groups[n] = these
    return [group for n, group in enumerate(groups) if group[0] == n]


def _stretches(rows: list[Any], places: Floats, site: Site) -> list[list[int]]:
    """Each goes with a longer one of its label that holds its middle."""
    labels = np.array([row["label"] for row in rows])
    halves = np.array([complex(row["span_u"], row["span_v"]) for row in rows]) / 2
    one, other = near(places, places, np.abs(halves).max() + 2 * AGAIN, site)
    away, reach = site.nearest(places[other] - places[one]), halves[one] + AGAIN / 2 * (1 + 1j)
    holds = (abs(away.real) <= reach.real) & (abs(away.imag) <= reach.imag)
    holds &= labels[one] == labels[other]
    heads: dict[int, int] = {}
    for n, m in sorted(np.c_[one, other][holds].tolist(), key=lambda p: (-abs(halves[p[0]]), p)):
        if heads.setdefault(n, n) == n:
            heads.setdefault(m, n)
    groups: dict[int, list[int]] = {}
    for n, head in heads.items():
        groups.setdefault(head, []).append(n)
    return [*groups.values()]


def grouped(rows: list[Any], places: Floats, site: Site) -> list[list[int]]:
    """The indices of the rows of `findings` that are of each defect, lowest first."""
    seen = [n for n, row in enumerate(rows) if row["attachment"] is None]
    groups = [[n] for n, row in enumerate(rows) if row["attachment"] is not None]
    long: dict[int, list[int]] = {}  # by the longest of each
    for members in _spots([rows[n] for n in seen], places[seen], site):
        group = [seen[n] for n in members]
        if rows[longest := max(group, key=lambda n: rows[n]["length"])]["length"] > LONG:
            long[longest] = group
        else:
            groups.append(group)
    heads = [*long]
    for members in _stretches([rows[n] for n in heads], places[heads], site) if heads else ():
        groups.append([n for member in members for n in long[heads[member]]])
    return sorted(map(sorted, groups))
