"""Reviews of findings. A decision covers only what its reviewer was shown."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from enum import StrEnum, auto
from typing import Any, NamedTuple

from weldcrawler.core.errors import InputError
from weldcrawler.findings.recorded import Row

Sizes = dict[str, float]  # each label of a finding, and the greatest length seen under it, in m

# Growth under either of these is the model's scatter.
MIN_GROWTH_SHARE = 0.2  # of the length
MIN_GROWTH = 0.0015  # m

MAX_COMMENT_LENGTH = 2000  # characters
MAX_NAME_LENGTH = 200  # characters


class ReviewAction(StrEnum):
    """What a reviewer does with a finding."""

    CONFIRM = auto()
    DISMISS = auto()
    COMMENT = auto()


class ReviewState(StrEnum):
    """What has been decided about a finding."""

    UNREVIEWED = auto()
    CONFIRMED = auto()
    DISMISSED = auto()


STATE_AFTER: dict[str, ReviewState] = {
    ReviewAction.CONFIRM: ReviewState.CONFIRMED,
    ReviewAction.DISMISS: ReviewState.DISMISSED,
}


class Review(NamedTuple):
    """One action of a reviewer on a finding."""

    action: str  # the value of a `ReviewAction`
    comment: str
    reviewer: str
    date: str


class ReviewScope(NamedTuple):
    """A finding as it was shown to a reviewer."""

    rows: list[int]  # the IDs of the rows of `findings` that it was made of
    label: str
    sizes: Sizes


class Decision(NamedTuple):
    """A confirmation or a dismissal, and what it covers."""

    state: ReviewState
    scope: ReviewScope


def check_review(action: str, comment: str, reviewer: str) -> None:
    """Raises InputError for a review that cannot be stored."""
    if action not in list(ReviewAction):
        raise InputError("action", f"must be one of {', '.join(ReviewAction)}")
    if action == ReviewAction.COMMENT and not comment.strip():
        raise InputError("comment", "it is empty")
    _check_text("comment", comment, MAX_COMMENT_LENGTH)
    _check_text("name", reviewer, MAX_NAME_LENGTH)


def _check_text(name: str, text: str, limit: int) -> None:
    if len(text) > limit:
        raise InputError(name, f"longer than the limit of {limit} characters")
    if text.encode(errors="replace").decode() != text:
        raise InputError(name, "not valid Unicode")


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


def _scope(review: Row, members: Sequence[Row], sessions: list[dict[str, Any]]) -> ReviewScope:
    """What a review covers. One with no stored scope covers what was recorded by its date."""
    if review["scope"]:
        return ReviewScope(**json.loads(review["scope"]))
    date = datetime.fromisoformat(review["date"]).timestamp()
    rows = [row for row in members if row["id"] == review["finding"]]
    if rows[0] is members[0]:
        rows += [row for row in members[1:] if _unix_time(row["last"], sessions) < date]
    return ReviewScope([row["id"] for row in rows], "", sizes_of(rows))


def current_decisions(
    reviews: Sequence[Row], members: Sequence[Row], sessions: list[dict[str, Any]]
) -> list[Decision]:
    """The decisions on a finding that no later one has replaced, the latest first.

    There are several if findings were decided one by one and joined afterwards.
    """
    decisions: list[Decision] = []
    replaced: set[int] = set()
    for review in reversed(reviews):
        if review["action"] in STATE_AFTER and review["finding"] not in replaced:
            scope = _scope(review, members, sessions)
            decisions.append(Decision(STATE_AFTER[review["action"]], scope))
            replaced.update(scope.rows)
    return decisions
