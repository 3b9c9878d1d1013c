"""What is new, grown or gone since an earlier run of the same wall."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from weldcrawler.core.arrays import Flags, Floats
from weldcrawler.core.errors import InputError
from weldcrawler.findings.finding import Finding
from weldcrawler.findings.matching import LONG, RELABELLED, likeliest_first
from weldcrawler.findings.neighbours import least, near
from weldcrawler.findings.reviews import has_grown
from weldcrawler.report.content import Content
from weldcrawler.report.sight import CameraCoverage

SAME_WELD = 0.15  # m by which the two maps may differ, once their datums are laid together
ANCHOR = 3.0  # m within which a junction that both maps have says how they differ
AGAIN, DRIFT, FURTHEST = 0.02, 0.01, 0.06  # m that a defect may be off by; more per m; the most

NEW, GROWN, GONE, SAME = "new", "grown", "gone", "unchanged"
FIRST, UNKNOWN = "not inspected before", "not inspected now"
ORDER = NEW, GROWN, GONE, FIRST, UNKNOWN, SAME


class Change(NamedTuple):
    kind: str
    now: Finding | None
    before: Finding | None
    weld: str  # in the later run's terms, as are the other two
    distance: float | None
    place: complex

    def record(self) -> dict[str, Any]:
        return {
            "change": self.kind,
            "weld": self.weld,
            "distance_m": self.distance and round(self.distance, 4),
            "finding": self.now and self.now.id,
            "earlier": self.before and self.before.record(),
        }


def _shift(before: Content, now: Content) -> complex:
    """From one map to the other. A datum that is only where a run started may be anywhere."""
    shifts = [now.layout.datum - before.layout.datum]
    shifts = shifts if before.job.datum and now.job.datum else [0j, *shifts]
    old, new = (np.concatenate([[], *(w.points for w in c.layout.welds)]) for c in (before, now))
    away = [np.abs(now.layout.locate(old + shift, SAME_WELD).offset) for shift in shifts]
    best = int(np.argmin([each.clip(0, SAME_WELD).sum().round(6) for each in away]))
    shared = np.isfinite(away[best]).sum()
    if not shared or shared < min(len(old), len(new)) / 2:
        raise InputError(
            before.store.folder,
            "its welds are not where this run's are; give both jobs the same datum, with --job",
        )
    return shifts[best]


def _carried(places: Floats, source: Content, target: Content, shift: complex) -> tuple[Any, Any]:
    """Places of one map on the other, and how far each is from anything that both maps have."""
    site = target.layout.site
    old, new = (
        np.array([j.place for j in each.store.seam_map().junctions if j.kind != "end"], complex)
        for each in (source, target)
    )
    one, other = near(old + shift, new, SAME_WELD, site)
    errors = site.nearest(new[other] - old[one] - shift)
    best = least(one, np.abs(errors))
    anchors, errors = old[one[best]], errors[best]
    place, anchor = near(places, anchors, ANCHOR, site)
    away = np.abs(site.nearest(places[place] - anchors[anchor]))
    weights, total = np.full(len(places), 1e-9), np.zeros(len(places), complex)
    np.add.at(weights, place, (away + 0.01) ** -2)
    np.add.at(total, place, errors[anchor] * (away + 0.01) ** -2)
    loose = np.abs(site.nearest(places - source.layout.datum))
    np.minimum.at(loose, place, away)
    return places + shift + total / weights, loose


def _moved(source: Content, target: Content, shift: complex) -> tuple[Floats, Floats, Floats]:
    """Each finding's place on the other map, its weld's direction, and how far off it may be."""
    welds, findings = {weld.name: weld for weld in source.layout.welds}, source.findings
    ways = np.array(
        [welds[f.weld].direction(f.distance) if f.weld else 1 for f in findings], complex
    )
    beside = 1j * ways * np.array([finding.offset or 0 for finding in findings])
    own = np.array([finding.place for finding in findings], complex)
    feet, loose = _carried(own - beside, source, target, shift)
    for n, (weld, distance, _) in enumerate(
        zip(*target.layout.locate(feet, SAME_WELD), strict=True)
    ):
        if weld >= 0 and findings[n].weld:  # across a weld, the other map's line is what counts
            line = target.layout.welds[weld]
            if abs((line.direction(distance) / ways[n]).real) > 0.9:
                across = target.layout.site.nearest(line.at(distance) - feet[n]) / ways[n]
                feet[n] += 1j * ways[n] * across.imag
    return feet + beside, ways, np.minimum(AGAIN + DRIFT * loose, FURTHEST)


def _inspected(run: Content, findings: list[Finding], moved: tuple[Floats, ...]) -> Flags:
    """Whether `run` inspected, by the same method, all the places where each might be."""
    places, ways, doubts = moved
    halves = np.array([(finding.length or 0) / 2 for finding in findings]) + doubts
    spots = (places + np.linspace(-1, 1, 21)[:, None] * ways * halves).ravel()
    seen = CameraCoverage(run.store, run.layout, spots, np.tile(ways, 21)).reasons == ""
    inspected = seen.reshape(21, -1).all(0)
    weld, distance, _ = run.layout.locate(places, SAME_WELD)
    for n, finding in enumerate(findings):
        if finding.method != "surface":
            covered = run.coverage[finding.method].covered if finding.method in run.coverage else []
            name = run.layout.welds[weld[n]].name if weld[n] >= 0 else None
            inspected[n] = any(s.weld == name and s.start <= distance[n] <= s.end for s in covered)
    return inspected


def _pairs(before: Content, now: Content, places: Floats, doubts: Floats) -> dict[int, int]:
    """From the index of a later finding to that of the earlier one."""
    site, old, new = now.layout.site, before.findings, now.findings
    later = np.array([finding.place for finding in new], complex)
    longest = max((finding.length or 0 for finding in old + new), default=0)
    one, other = near(places, later, FURTHEST + longest / 2, site)
    offsets = site.nearest(later[other] - places[one])

    def may(n: int, m: int, away: float) -> bool:
        length = max(old[n].length or 0, new[m].length or 0)
        if {old[n].label, *old[n].also} & {new[m].label, *new[m].also}:
            return old[n].method == new[m].method and away <= doubts[n] + length / 2
        return old[n].method == new[m].method and length < LONG and away < RELABELLED

    kept = np.array([may(*each) for each in zip(one, other, np.abs(offsets), strict=True)], bool)
    one, other, pairs, taken = one[kept], other[kept], {}, set()
    for pair in likeliest_first(places[one], offsets[kept], site):
        if one[pair] not in taken and other[pair] not in pairs:
            pairs[int(other[pair])] = int(one[pair])
            taken.add(one[pair])
    return pairs


def _changes(before: Content, now: Content) -> Iterator[Change]:
    shift = _shift(before, now)
    forward, back = _moved(before, now, shift), _moved(now, before, -shift)
    pairs = _pairs(before, now, forward[0], forward[2])
    for n, seen in enumerate(_inspected(before, now.findings, back)):
        finding, earlier = now.findings[n], before.findings[pairs[n]] if n in pairs else None
        kind = NEW if seen else FIRST
        if earlier:
            grown = earlier.length and has_grown(earlier.length, finding.length or 0)
            kind = GROWN if grown else SAME
        if finding.state != "dismissed":
            yield Change(kind, finding, earlier, finding.weld, finding.distance, finding.place)
    matched, located = set(pairs.values()), now.layout.locate(forward[0], SAME_WELD)
    for n, seen in enumerate(_inspected(now, before.findings, forward)):
        if n not in matched and (lost := before.findings[n]).state != "dismissed":
            on = lost.weld and located.weld[n] >= 0
            weld = now.layout.welds[located.weld[n]].name if on else ""
            distance = float(located.distance[n]) if on else None
            yield Change(GONE if seen else UNKNOWN, None, lost, weld, distance, forward[0][n])


def why_not_comparable(before: Content, now: Content) -> str:
    """Empty if `before` can be the earlier run of `now`."""
    then, since = (datetime.fromisoformat(run.sessions[0]["date"]) for run in (before, now))
    if then == since:
        return "this is the same run; --since takes an earlier one"
    if then > since:
        dates = f"it began on {then:%F at %T %z}, after the run of {since:%F at %T %z}"
        return f"{dates}; --since takes the earlier run, so swap the two"
    if (before.source == "robot") != (now.source == "robot"):
        return f"a {before.source} run cannot be compared with a {now.source} run"
    return ""


def changes(before: Content, now: Content) -> list[Change]:
    """Dismissed findings are left out."""
    return sorted(_changes(before, now), key=lambda change: ORDER.index(change.kind))
