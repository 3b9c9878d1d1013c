"""Compares two runs of one wall: which findings are new, grown or gone."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from enum import StrEnum, auto
from typing import Any, NamedTuple

import numpy as np

from weldcrawler.core.arrays import Mask
from weldcrawler.findings.camera_coverage import CameraCoverage
from weldcrawler.findings.finding import Finding
from weldcrawler.findings.map_alignment import (
    MAP_TOLERANCE,
    MAX_UNCERTAINTY,
    CarriedFindings,
    carry_findings,
    map_shift,
)
from weldcrawler.findings.matching import MAX_SPOT_LENGTH, RELABEL_TOLERANCE, likeliest_first
from weldcrawler.findings.neighbours import pairs_within
from weldcrawler.findings.provenance import Source
from weldcrawler.findings.reviews import ReviewState, changed_labels, has_grown
from weldcrawler.findings.run_results import CAMERA_METHOD, RunResults

SAMPLES = 21  # places along a finding, all of which the other run must have inspected


class ChangeKind(StrEnum):
    """How a finding has changed between two runs, in the order in which reports list them."""

    NEW = auto()
    GROWN = auto()
    GONE = auto()
    NOT_INSPECTED_BEFORE = "not inspected before"
    NOT_INSPECTED_NOW = "not inspected now"
    UNCHANGED = auto()


class Change(NamedTuple):
    """One defect in two runs. Its weld, distance and place are those of the later run's map."""

    kind: ChangeKind
    now: Finding | None
    before: Finding | None
    weld: str
    distance: float | None
    place: complex

    @property
    def proposal(self) -> ReviewState | None:
        """The decision that the earlier run's suggests, for a finding that has none yet.

        A confirmed flaw is proposed even if the model did not find it again. A dismissal is carried
        forward only to what is no larger, and has no new label.
        """
        if not self.before or (self.now and self.now.state != ReviewState.UNREVIEWED):
            return None
        if self.before.state == ReviewState.CONFIRMED:
            return ReviewState.CONFIRMED
        if not self.now:
            return None
        is_same = not (self.now.reopened or changed_labels(self.now.sizes, self.before.sizes))
        return self.before.state if is_same and self.before.state == ReviewState.DISMISSED else None

    def record(self) -> dict[str, Any]:
        """The change as JSON."""
        return {
            "change": self.kind,
            "weld": self.weld,
            "distance_m": None if self.distance is None else round(self.distance, 4),
            "finding": self.now.id if self.now else None,
            "proposal": self.proposal,
            "earlier": self.before.record() if self.before else None,
        }


def _inspected_by(run: RunResults, findings: list[Finding], carried: CarriedFindings) -> Mask:
    """Whether `run` inspected, by the same method, all the places where each finding might be."""
    places, directions, uncertainties = carried
    half_lengths = np.array([(finding.length or 0) / 2 for finding in findings]) + uncertainties
    samples = (places + np.linspace(-1, 1, SAMPLES)[:, None] * directions * half_lengths).ravel()
    camera = CameraCoverage(run.store, run.layout.site, samples, np.tile(directions, SAMPLES))
    inspected = np.logical_and.reduce(camera.inspected.reshape(SAMPLES, -1))
    located = run.layout.locate(places, MAP_TOLERANCE)
    for n, finding in enumerate(findings):
        if finding.method != CAMERA_METHOD:
            covered = run.coverage[finding.method].covered if finding.method in run.coverage else []
            weld = run.layout.name_of(located.weld[n])
            inspected[n] = any(
                stretch.weld == weld and stretch.start <= located.distance[n] <= stretch.end
                for stretch in covered
            )
    return inspected


def _may_be_same(old: Finding, new: Finding, apart: float, uncertainty: float) -> bool:
    if old.method != new.method:
        return False
    length = max(old.length or 0, new.length or 0)
    if {old.label, *old.also} & {new.label, *new.also}:
        return apart <= uncertainty + length / 2
    return length < MAX_SPOT_LENGTH and apart < RELABEL_TOLERANCE


def _match(before: RunResults, now: RunResults, carried: CarriedFindings) -> dict[int, int]:
    """For the index of each later finding that has one, the index of the same defect before."""
    site = now.layout.site
    places = np.array([finding.place for finding in now.findings], complex)
    longest = max((finding.length or 0 for finding in before.findings + now.findings), default=0)
    old, new = pairs_within(carried.places, places, MAX_UNCERTAINTY + longest / 2, site)
    offsets = site.wrap_offset(places[new] - carried.places[old])
    possible = np.array(
        [
            _may_be_same(before.findings[n], now.findings[m], apart, carried.uncertainties[n])
            for n, m, apart in zip(old, new, np.abs(offsets), strict=True)
        ],
        bool,
    )
    old = old[possible]
    new = new[possible]
    matches: dict[int, int] = {}
    taken = set()
    for pair in likeliest_first(carried.places[old], offsets[possible], site):
        if old[pair] not in taken and new[pair] not in matches:
            matches[int(new[pair])] = int(old[pair])
            taken.add(old[pair])
    return matches


def _has_grown(earlier: Finding, now: Finding) -> bool:
    """If a reviewer sized only one of the two, the model's own sizes are compared."""
    lengths = earlier.length, now.length
    if earlier.resized != now.resized and not (earlier.added or now.added):
        lengths = earlier.model_length, now.model_length
    return bool(lengths[0]) and has_grown(lengths[0] or 0, lengths[1] or 0)


def _still_there(
    before: RunResults, now: RunResults, carried_back: CarriedFindings, matches: dict[int, int]
) -> Iterator[Change]:
    """A change for each finding of the later run."""
    inspected_before = _inspected_by(before, now.findings, carried_back)
    for n, finding in enumerate(now.findings):
        if finding.state == ReviewState.DISMISSED:
            continue
        earlier = before.findings[matches[n]] if n in matches else None
        if not earlier:
            kind = ChangeKind.NEW if inspected_before[n] else ChangeKind.NOT_INSPECTED_BEFORE
        elif _has_grown(earlier, finding):
            kind = ChangeKind.GROWN
        else:
            kind = ChangeKind.UNCHANGED
        yield Change(kind, finding, earlier, finding.weld, finding.distance, finding.place)


def _not_found_again(
    before: RunResults, now: RunResults, carried: CarriedFindings, matched: set[int]
) -> Iterator[Change]:
    """A change for each finding of the earlier run that the later one lacks."""
    inspected_now = _inspected_by(now, before.findings, carried)
    located = now.layout.locate(carried.places, MAP_TOLERANCE)
    for n, finding in enumerate(before.findings):
        if n in matched or finding.state == ReviewState.DISMISSED:
            continue
        kind = ChangeKind.GONE if inspected_now[n] else ChangeKind.NOT_INSPECTED_NOW
        weld = now.layout.name_of(located.weld[n]) if finding.weld else ""
        distance = float(located.distance[n]) if weld else None
        yield Change(kind, None, finding, weld, distance, carried.places[n])


def why_not_comparable(before: RunResults, now: RunResults) -> str:
    """The reason why `before` cannot be the earlier run of `now`; empty if it can."""
    earlier_date = datetime.fromisoformat(before.sessions[0]["date"])
    later_date = datetime.fromisoformat(now.sessions[0]["date"])
    if earlier_date == later_date:
        return "this is the same run; --since takes an earlier one"
    if earlier_date > later_date:
        return (
            f"it began on {earlier_date:%F at %T %z}, after the run of {later_date:%F at %T %z}; "
            "--since takes the earlier run, so swap the two"
        )
    if Source.IMPORT in (before.source, now.source):
        return "an imported run has no map of the wall, so it cannot be compared"
    if before.source.is_real != now.source.is_real:
        return f"a {before.source} run cannot be compared with a {now.source} run"
    return ""


def compare_runs(before: RunResults, now: RunResults) -> list[Change]:
    """A change for each defect of either run, sorted by kind. Dismissed findings are left out."""
    shift = map_shift(before, now)
    carried = carry_findings(before, now, shift)
    carried_back = carry_findings(now, before, -shift)
    matches = _match(before, now, carried)
    changes = [
        *_still_there(before, now, carried_back, matches),
        *_not_found_again(before, now, carried, set(matches.values())),
    ]
    order = list(ChangeKind)
    return sorted(changes, key=lambda change: order.index(change.kind))
