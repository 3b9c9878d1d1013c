"""Decisions on findings. A decision covers only what its reviewer was shown."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime
from enum import StrEnum, auto
from typing import Any, NamedTuple

from weldcrawler.findings.recorded import Row
from weldcrawler.findings.review_log import LogEntry, ReviewAction

Sizes = dict[str, float]  # each label of a finding, and the greatest length seen under it, in m

# Growth under either of these is the model's scatter.
MIN_GROWTH_SHARE = 0.2  # of the length
MIN_GROWTH = 0.0015  # m


class ReviewState(StrEnum):
    """What has been decided about a finding."""

    UNREVIEWED = auto()
    CONFIRMED = auto()
    DISMISSED = auto()
    REPAIRED = auto()


# Whoever edits a finding says that there is a flaw, so an edit confirms it too.
STATE_AFTER: dict[str, ReviewState] = {
    ReviewAction.CONFIRM: ReviewState.CONFIRMED,
    ReviewAction.DISMISS: ReviewState.DISMISSED,
    ReviewAction.REPAIRED: ReviewState.REPAIRED,
    ReviewAction.ADD: ReviewState.CONFIRMED,
    ReviewAction.RELABEL: ReviewState.CONFIRMED,
    ReviewAction.RESIZE: ReviewState.CONFIRMED,
    ReviewAction.SPLIT: ReviewState.CONFIRMED,
    ReviewAction.JOIN: ReviewState.CONFIRMED,
}


class Extent(NamedTuple):
    """The place and the size that a reviewer gave a finding, in metres."""

    row: int  # of `findings`. The place is given from this one's, so it follows map corrections.
    shift_u: float
    shift_v: float
    along: float  # the sides of its box, along and across the weld
    across: float
    length: float


class ReviewScope(NamedTuple):
    """A finding as its reviewer left it."""

    rows: list[int]  # the IDs of the rows of `findings` that it was made of
    label: str
    sizes: Sizes  # as the model gave them
    extent: Extent | None = None

    @classmethod
    def parse(cls, stored: dict[str, Any]) -> ReviewScope:
        extent = stored.get("extent")
        return cls(stored["rows"], stored["label"], stored["sizes"], extent and Extent(*extent))


class Decision(NamedTuple):
    """The state that a reviewer gave a finding, and what that covers."""

    state: ReviewState
    scope: ReviewScope

    def agrees_with(self, other: Decision) -> bool:
        labels = {self.scope.label, other.scope.label} - {""}
        same_flaw = len(labels) < 2 and self.scope.extent == other.scope.extent
        return self.state == other.state and (same_flaw or self.state == ReviewState.DISMISSED)


def has_grown(before: float, now: float) -> bool:
    """Whether a length is markedly greater than it was."""
    return now - before > max(MIN_GROWTH_SHARE * before, MIN_GROWTH)


def largest_sizes(sizes: Iterable[Sizes]) -> Sizes:
    """The greatest length under each label."""
    merged: Sizes = {}
    for each in sizes:
        for label, length in each.items():
            merged[label] = max(merged.get(label, 0), length)
    return merged


def sizes_of(rows: Iterable[Row]) -> Sizes:
    """The greatest length under each label, in rows of `findings` whose labels are parsed."""
    return largest_sizes(dict.fromkeys(row["labels"], row["length"] or 0) for row in rows)


def changed_labels(now: Sizes, shown: Sizes) -> list[str]:
    """The labels that are new, or under which a markedly larger sighting has come."""
    return [label for label in now if label not in shown or has_grown(shown[label], now[label])]


def _unix_time(t: float, sessions: list[dict[str, Any]]) -> float:
    """A time in the record as seconds since 1970."""
    session = next((each for each in reversed(sessions) if each["t"] <= t), sessions[0])
    return datetime.fromisoformat(session["date"]).timestamp() + t - float(session["t"])


def _scope(review: LogEntry, members: Sequence[Row], sessions: list[dict[str, Any]]) -> ReviewScope:
    """What a review covers. One with no stored scope covers what was recorded by its date."""
    if review.scope:
        return ReviewScope.parse(review.scope)
    date = datetime.fromisoformat(review.date).timestamp()
    rows = [row for row in members if row["id"] == review.finding]
    if rows[0] is members[0]:
        rows += [row for row in members[1:] if _unix_time(row["last"], sessions) < date]
    return ReviewScope([row["id"] for row in rows], "", sizes_of(rows))


def current_decisions(
    reviews: Sequence[LogEntry], members: Sequence[Row], sessions: list[dict[str, Any]]
) -> list[Decision]:
    """The decisions on a finding that no later one has replaced, the latest first.

    There are several if findings were decided one by one and joined afterwards, or if two people
    decided at once.
    """
    decisions: list[Decision] = []
    later: list[tuple[LogEntry, ReviewScope]] = []
    for review in reversed(reviews):
        if review.action not in STATE_AFTER:
            continue
        scope = _scope(review, members, sessions)
        if not any(review.finding in its.rows and other.knew_of(review) for other, its in later):
            decisions.append(Decision(STATE_AFTER[review.action], scope))
        later.append((review, scope))
    return decisions
