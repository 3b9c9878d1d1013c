"""Tells which findings of different passes, or of different runs, are the same defect."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from weldcrawler.core.arrays import IntArray, Mask, Points
from weldcrawler.findings.neighbours import pairs_within
from weldcrawler.findings.recorded import Row, column
from weldcrawler.settings.parameters.stages import Site

MAX_SPOT_LENGTH = 0.04  # m. A longer finding is a stretch of weld, and is matched by overlap.
PASS_TOLERANCE = 0.018  # m by which a later pass may place a defect differently
RELABEL_TOLERANCE = 0.010  # m: the same, where the model gave it another label
AGREEMENT_TOLERANCE = 0.003  # m within which two places, or two offsets, agree
NEIGHBOURHOOD = 0.1  # m over which a pass is off by the same offset


def likeliest_first(places: Points, offsets: Points, site: Site) -> IntArray:
    """The order in which to take candidate pairs, each at a place and apart by an offset.

    Those that agree with their neighbours lead: taking the nearest first would pair a row of pores
    wrongly when all are off the same way.
    """
    one, other = pairs_within(places, places, NEIGHBOURHOOD, site)
    agree = np.abs(offsets[one] - offsets[other]) < AGREEMENT_TOLERANCE
    return np.lexsort((np.abs(offsets), -np.bincount(one[agree], minlength=len(places))))


def _group_by_place(rows: Sequence[Row], places: Points, site: Site) -> list[list[int]]:
    """Groups the rows that are at nearly the same place, and alike in label and length."""
    labels = np.array([row["label"] for row in rows])
    first = column(rows, "first")
    last = column(rows, "last")

    def distinct(a: IntArray, b: IntArray) -> Mask:
        """Two that were in view together stay two, unless a jump of the map split them."""
        together = (first[a] <= last[b]) & (first[b] <= last[a])
        close = np.abs(site.wrap_offset(places[a] - places[b])) < AGREEMENT_TOLERANCE
        return together & ~(close & (labels[a] == labels[b]) & (first[a] != first[b]))

    one, other = pairs_within(places, places, PASS_TOLERANCE, site)
    offsets = site.wrap_offset(places[other] - places[one])
    same_label = labels[one] == labels[other]
    shorter, longer = np.sort(column(rows, "length")[np.array([one, other])], 0)
    possible = (one < other) & (same_label | (np.abs(offsets) < RELABEL_TOLERANCE))
    possible &= (longer <= MAX_SPOT_LENGTH) | (longer < 2 * shorter)
    possible &= ~distinct(one, other)
    one = one[possible]
    other = other[possible]

    groups = [[n] for n in range(len(rows))]
    for pair in likeliest_first(places[one], offsets[possible], site):
        these = groups[one[pair]]
        those = groups[other[pair]]
        if these is not those and not distinct(*np.ix_(these, those)).any():
            these += those
            for n in those:
                groups[n] = these
    return [group for n, group in enumerate(groups) if group[0] == n]


def _group_by_overlap(rows: Sequence[Row], places: Points, site: Site) -> list[list[int]]:
    """Groups each stretch with a longer one of its label that holds its middle."""
    if not rows:
        return []
    labels = np.array([row["label"] for row in rows])
    half_spans = np.array([complex(row["span_u"], row["span_v"]) for row in rows]) / 2
    one, other = pairs_within(places, places, np.abs(half_spans).max() + 2 * PASS_TOLERANCE, site)
    away = site.wrap_offset(places[other] - places[one])
    limit = half_spans[one] + PASS_TOLERANCE / 2 * (1 + 1j)
    holds = (abs(away.real) <= limit.real) & (abs(away.imag) <= limit.imag)
    holds &= labels[one] == labels[other]
    pairs = np.c_[one, other][holds].tolist()
    heads: dict[int, int] = {}  # for each row, the longest of its group
    for outer, inner in sorted(pairs, key=lambda pair: (-abs(half_spans[pair[0]]), pair)):
        if heads.setdefault(outer, outer) == outer:
            heads.setdefault(inner, outer)
    groups: dict[int, list[int]] = {}
    for n, head in heads.items():
        groups.setdefault(head, []).append(n)
    return list(groups.values())


def group_by_defect(rows: Sequence[Row], places: Points, site: Site) -> list[list[int]]:
    """For each defect, the indices of its rows of `findings`, lowest first.

    A row from an attachment, or one that a reviewer added, is a defect of its own.
    """
    is_sighting = [row["attachment"] is None and row["frames"] > 0 for row in rows]
    from_camera = [n for n in range(len(rows)) if is_sighting[n]]
    groups = [[n] for n in range(len(rows)) if not is_sighting[n]]
    stretches: dict[int, list[int]] = {}  # groups, by the longest row of each
    for members in _group_by_place([rows[n] for n in from_camera], places[from_camera], site):
        group = [from_camera[n] for n in members]
        longest = max(group, key=lambda n: rows[n]["length"])
        if rows[longest]["length"] > MAX_SPOT_LENGTH:
            stretches[longest] = group
        else:
            groups.append(group)
    heads = list(stretches)
    for members in _group_by_overlap([rows[n] for n in heads], places[heads], site):
        groups.append([n for member in members for n in stretches[heads[member]]])
    return sorted(map(sorted, groups))
