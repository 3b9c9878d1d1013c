"""Reviews, and what each decision covers: only what its reviewer was shown."""

from __future__ import annotations

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal, NamedTuple

State = Literal["unreviewed", "confirmed", "dismissed"]
Sizes = dict[str, float]  # each label of a finding, and the greatest length seen under it, in m

STATES: dict[str, State] = {"confirm": "confirmed", "dismiss": "dismissed"}
GROWTH, LEAST_GROWTH = 0.2, 0.0015  # a share of the length, and m: less is the model's scatter


class Review(NamedTuple):
    action: str  # confirm, dismiss or comment
    comment: str
    reviewer: str
    date: str


class Scope(NamedTuple):
    """A finding as it was shown to a reviewer."""

    rows: list[int]  # the IDs of the rows of `findings` that it was made of
    label: str
    sizes: Sizes


class Decision(NamedTuple):
    state: State
    scope: Scope


def has_grown(before: float, now: float) -> bool:
    """Whether a length is markedly greater than it was."""
    return now - before > max(GROWTH * before, LEAST_GROWTH)


def largest(sizes: Iterable[Sizes]) -> Sizes:
    merged: Sizes = {}
    for each in sizes:
        for label, length in each.items():
            merged[label] = max(merged.get(label, 0), length)
    return merged


def sizes_of(rows: Iterable[Any]) -> Sizes:
    """Of rows of `findings` whose labels are parsed."""
    return largest(dict.fromkeys(row["labels"], row["length"] or 0) for row in rows)


def unseen(now: Sizes, seen: Sizes) -> list[str]:
    """The labels that are new, or under which a markedly larger sighting has come."""
    return [label for label in now if label not in seen or has_grown(seen[label], now[label])]


def _dated(t: float, sessions: list[dict[str, Any]]) -> float:
    """A time in the record as seconds since 1970."""
    session = next((each for each in reversed(sessions) if each["t"] <= t), sessions[0])
    return datetime.fromisoformat(session["date"]).timestamp() + t - float(session["t"])


def _scope(review: Any, members: list[Any], sessions: list[dict[str, Any]]) -> Scope:
    """A review from before scopes were stored covers what had been recorded by its date."""
    if review["scope"]:
        return Scope(**json.loads(review["scope"]))
    date = datetime.fromisoformat(review["date"]).timestamp()
    rows = [row for row in members if row["id"] == review["finding"]]
    if rows[0] is members[0]:
        rows += [row for row in members[1:] if _dated(row["last"], sessions) < date]
    return Scope([row["id"] for row in rows], "", sizes_of(rows))


def standing(
    reviews: list[Any], members: list[Any], sessions: list[dict[str, Any]]
) -> list[Decision]:
    """The decisions on a finding that no later one has replaced, the latest first.

    There are several if findings were decided one by one and joined afterwards.
    """
    decisions: list[Decision] = []
    replaced: set[int] = set()
    for review in reversed(reviews):
        if review["action"] in STATES and review["finding"] not in replaced:
            scope = _scope(review, members, sessions)
            decisions.append(Decision(STATES[review["action"]], scope))
            replaced.update(scope.rows)
    return decisions
