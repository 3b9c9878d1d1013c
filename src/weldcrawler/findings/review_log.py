"""All that reviewers have done to a run, in order. Nothing is ever changed in it or taken out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any, NamedTuple

from weldcrawler.inspection.imperfections import imperfection


class ReviewAction(StrEnum):
    """What a reviewer does."""

    # To a finding
    CONFIRM = auto()
    DISMISS = auto()
    REPAIRED = auto()
    COMMENT = auto()
    ADD = auto()
    RELABEL = auto()
    RESIZE = auto()
    SPLIT = auto()
    JOIN = auto()
    # To a weld
    ACCEPT = auto()
    REJECT = auto()
    # To the run
    REMOVE = auto()  # an attachment
    EDIT_JOB = auto()
    UNDO = auto()


WORDING = {
    ReviewAction.CONFIRM: "Confirmed",
    ReviewAction.DISMISS: "Dismissed",
    ReviewAction.REPAIRED: "Marked as repaired",
    ReviewAction.COMMENT: "Comment",
    ReviewAction.ADD: "Added",
    ReviewAction.RELABEL: "Relabelled as {name}",
    ReviewAction.RESIZE: "Resized",
    ReviewAction.SPLIT: "Split into {parts[0]} and {parts[1]}",
    ReviewAction.JOIN: "Joined from {parts[0]} and {parts[1]}",
    ReviewAction.ACCEPT: "Accepted",
    ReviewAction.REJECT: "Rejected",
    ReviewAction.REMOVE: "Attachment A{attachment} removed",
    ReviewAction.EDIT_JOB: "Job changed ({fields})",
    ReviewAction.UNDO: "Undone",
}


class Review(NamedTuple):
    """One action of a reviewer, as pages and reports show it."""

    action: str  # the value of a `ReviewAction`
    comment: str
    reviewer: str
    date: str
    text: str  # the action in words
    undone: bool


@dataclass(frozen=True)
class LogEntry:
    """One action of a reviewer, as the record holds it."""

    id: int
    finding: int | None
    action: ReviewAction
    comment: str
    reviewer: str
    date: str
    scope: dict[str, Any] | None = None  # a `ReviewScope` or a `WeldScope`: what it covers
    details: dict[str, Any] = field(default_factory=dict)  # record/review_tables.py lists them

    @property
    def step(self) -> int:
        """The number of the first entry of its step. A split makes two, which are undone as one."""
        return int(self.details.get("step", self.id))

    @property
    def rows(self) -> set[int]:
        """The rows of `findings` that it is about."""
        return {self.finding, *(self.scope or {}).get("rows", ())} if self.finding else set()

    @property
    def text(self) -> str:
        name = imperfection((self.scope or {}).get("label", "")).name
        fields = ", ".join(self.details.get("job_before", ())).replace("_", " ")
        return WORDING[self.action].format(name=name, fields=fields, **self.details)

    def knew_of(self, earlier: LogEntry) -> bool:
        """Whether its reviewer had been shown an earlier entry, and so meant to replace it."""
        return earlier.id <= self.details.get("seen", self.id) or earlier.reviewer == self.reviewer


class ReviewLog:
    """The entries, indexed by what they are about."""

    def __init__(self, entries: Iterable[LogEntry] = ()) -> None:
        self.entries: list[LogEntry] = []
        self._by_finding: dict[int, list[LogEntry]] = defaultdict(list)
        self._by_action: dict[ReviewAction, list[LogEntry]] = defaultdict(list)
        self._undone_steps: set[int] = set()
        self.extend(entries)

    def extend(self, entries: Iterable[LogEntry]) -> None:
        for entry in entries:
            self.entries.append(entry)
            self._by_action[entry.action].append(entry)
            if entry.finding:
                self._by_finding[entry.finding].append(entry)
            if entry.action == ReviewAction.UNDO:
                self._undone_steps.add(entry.details["undoes"])

    @property
    def last(self) -> int:
        """The number of the latest entry; 0 if there is none."""
        return self.entries[-1].id if self.entries else 0

    def stands(self, entry: LogEntry) -> bool:
        """Whether an entry has not been undone."""
        return entry.step not in self._undone_steps

    def standing(self, entries: Iterable[LogEntry]) -> list[LogEntry]:
        return [entry for entry in entries if self.stands(entry)]

    def about(self, rows: Iterable[int]) -> list[LogEntry]:
        """The entries on these rows of `findings`, oldest first."""
        found = (entry for row in rows for entry in self._by_finding.get(row, ()))
        return sorted(found, key=lambda entry: entry.id)

    def of(self, *actions: ReviewAction) -> list[LogEntry]:
        """The entries with these actions, oldest first."""
        found = (entry for action in actions for entry in self._by_action[action])
        return sorted(found, key=lambda entry: entry.id)

    def removed_attachments(self) -> set[int]:
        removals = self.standing(self.of(ReviewAction.REMOVE))
        return {entry.details["attachment"] for entry in removals}

    def shown(self, entries: Iterable[LogEntry]) -> list[Review]:
        """Entries as pages and reports show them."""
        return [
            Review(e.action, e.comment, e.reviewer, e.date, e.text, not self.stands(e))
            for e in entries
        ]
