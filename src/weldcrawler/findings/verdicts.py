"""Each weld's verdict, from its findings, its coverage and the inspector's decision."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from weldcrawler.core.seam_map import pairs
from weldcrawler.core.states import Verdict
from weldcrawler.findings.coverage import Coverage
from weldcrawler.findings.finding import Finding
from weldcrawler.findings.recorded import RecordedRun
from weldcrawler.findings.review_log import LogEntry, Review, ReviewAction, ReviewLog
from weldcrawler.findings.reviews import ReviewState
from weldcrawler.findings.weld_layout import MAX_WELD_OFFSET, NamedWeld, WeldLayout

MIN_SHARE = 0.9  # inspected. To accept a weld with less, a comment must say how it was judged.
MAX_WELD_GROWTH = 0.02  # m by which the map may lengthen a weld that stays accepted
MAX_LISTED = 5  # findings in a reason


class WeldScope(NamedTuple):
    """A weld as it was when an inspector decided on it."""

    anchors: list[dict[str, float]]  # each with `t`, `fixed`, `u` and `v`, as the record's rows
    length: float
    flaws: dict[str, tuple[str, float]]  # each confirmed finding's label and length, by its number

    @classmethod
    def of(cls, weld: NamedWeld, findings: list[Finding], time: dict[str, float]) -> WeldScope:
        places = pairs(weld.anchors)
        confirmed = _in_state(findings, ReviewState.CONFIRMED)
        flaws = {str(each.id): (each.label, each.length or 0) for each in confirmed}
        return cls([time | {"u": u, "v": v} for u, v in places], weld.length, flaws)

    def covers(self, finding: Finding) -> bool:
        label, length = self.flaws.get(str(finding.id), ("", 0))
        return label == finding.label and (finding.length or 0) <= length


class WeldVerdict(NamedTuple):
    """What may be said of a weld, and why."""

    verdict: Verdict
    reason: str
    share: float  # of its length, that the method which covered most inspected
    reviews: list[Review]

    def record(self) -> dict[str, Any]:
        """The verdict as JSON."""
        return self._asdict() | {"reviews": [review._asdict() for review in self.reviews]}


def inspected_shares(layout: WeldLayout, coverages: Iterable[Coverage]) -> dict[str, float]:
    """For each weld, the share that the method which covered most of it inspected."""
    lengths = dict.fromkeys((weld.name for weld in layout.welds), 0.0)
    for coverage in coverages:
        covered: dict[str, float] = defaultdict(float)
        for stretch in coverage.covered:
            covered[stretch.weld] += stretch.length
        lengths = {name: max(length, covered[name]) for name, length in lengths.items()}
    return {
        weld.name: math.floor(lengths[weld.name] / weld.length * 1000 + 1e-6) / 1000
        for weld in layout.welds
    }


def weld_reviews(run: RecordedRun, layout: WeldLayout, log: ReviewLog) -> dict[str, list[LogEntry]]:
    """The decisions on each weld, oldest first."""
    entries = log.of(ReviewAction.ACCEPT, ReviewAction.REJECT)
    anchors = [anchor for entry in entries for anchor in _scope(entry).anchors]
    names = layout.welds_through(run.places(anchors), MAX_WELD_OFFSET)
    by_weld = defaultdict(list)
    for entry, name in zip(entries, names, strict=True):
        by_weld[name].append(entry)
    return by_weld


def _scope(decision: LogEntry) -> WeldScope:
    return WeldScope(**decision.scope or {})


def _in_state(findings: list[Finding], state: ReviewState) -> list[Finding]:
    return [finding for finding in findings if finding.state == state]


def _listed(findings: list[Finding]) -> str:
    """Such as "findings 3, 4 are", to begin a reason with."""
    numbers = ", ".join(str(finding.id) for finding in findings[:MAX_LISTED])
    more = f" and {len(findings) - MAX_LISTED} more" if findings[MAX_LISTED:] else ""
    return f"findings {numbers}{more} are" if findings[1:] else f"finding {numbers} is"


def _cracks(findings: list[Finding]) -> list[Finding]:
    return [each for each in _in_state(findings, ReviewState.CONFIRMED) if each.is_crack]


def why_not_acceptable(findings: list[Finding]) -> str:
    """What among a weld's findings bars anyone from accepting it; empty if nothing does."""
    if cracks := _cracks(findings):
        deciders = sorted({each.decision.reviewer for each in cracks if each.decision} - {""})
        by = f" by {', '.join(deciders)}" if deciders else ""
        return f"{_listed(cracks)} confirmed as cracked{by}, and not repaired"
    undecided = _in_state(findings, ReviewState.UNREVIEWED)
    return f"{_listed(undecided)} undecided" if undecided else ""


def _why_acceptance_lapses(
    weld: NamedWeld, findings: list[Finding], share: float, decisions: list[LogEntry]
) -> str:
    """Why the last of these decisions, an acceptance, does not count; empty if it does."""
    acceptance = decisions[-1]
    scope = _scope(acceptance)
    for other in decisions:
        if other.action == ReviewAction.REJECT and not acceptance.knew_of(other):
            return f"{other.reviewer} rejected it at the same time"
    if obstacle := why_not_acceptable(findings):
        return obstacle
    new = [each for each in _in_state(findings, ReviewState.CONFIRMED) if not scope.covers(each)]
    if new:
        return f"{_listed(new)} new or changed since"
    if weld.length > scope.length + MAX_WELD_GROWTH:
        return "more of it has been mapped since"
    if not share:
        return "none of it was inspected"
    if share < MIN_SHARE and not acceptance.comment.strip():
        return f"only {share:.1%} was inspected, and no comment says how the rest was judged"
    return ""


def _judge(
    weld: NamedWeld, findings: list[Finding], share: float, decisions: list[LogEntry]
) -> tuple[Verdict, str]:
    latest = decisions[-1] if decisions else None
    comment = f": {latest.comment}" if latest and latest.comment else ""
    if latest and latest.action == ReviewAction.REJECT:
        return Verdict.REJECT, f"rejected by {latest.reviewer}{comment}"
    if _cracks(findings):
        return Verdict.REJECT, why_not_acceptable(findings)
    if latest:
        if lapse := _why_acceptance_lapses(weld, findings, share, decisions):
            verdict = Verdict.REVIEW if share or findings else Verdict.NOT_ASSESSED
            return verdict, f"{latest.reviewer} accepted it, but {lapse}"
        part = f", with {share:.1%} inspected" if share < 1 else ""
        return Verdict.ACCEPT, f"accepted by {latest.reviewer}{part}{comment}"
    if obstacle := why_not_acceptable(findings):
        return Verdict.REVIEW, obstacle
    if confirmed := _in_state(findings, ReviewState.CONFIRMED):
        return Verdict.REVIEW, f"{_listed(confirmed)} confirmed, and nobody has judged the weld"
    if not share:
        return Verdict.NOT_ASSESSED, "none of it was inspected"
    return Verdict.NOT_ASSESSED, "no finding is open, but nobody has accepted the weld"


def weld_verdicts(
    layout: WeldLayout,
    findings: list[Finding],
    shares: dict[str, float],
    log: ReviewLog,
    decisions: dict[str, list[LogEntry]],
) -> dict[str, WeldVerdict]:
    """Each weld's verdict, by its name. Only an inspector accepts a weld."""
    by_weld = defaultdict(list)
    for finding in findings:
        by_weld[finding.weld].append(finding)
    verdicts = {}
    for weld in layout.welds:
        share = shares.get(weld.name, 0)
        own = decisions.get(weld.name, [])
        verdict, reason = _judge(weld, by_weld[weld.name], share, log.standing(own))
        verdicts[weld.name] = WeldVerdict(verdict, reason, share, log.shown(own))
    return verdicts
