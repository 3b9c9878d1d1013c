"""Records reviewers' decisions and edits beside the model's output, which is never changed."""

from __future__ import annotations

import json
import sqlite3
from dataclasses import replace
from typing import Any, NamedTuple

from weldcrawler.core.errors import InputError
from weldcrawler.findings import editing
from weldcrawler.findings.attachment import Attachment, not_removed, place_on_weld
from weldcrawler.findings.finding import Finding, check_unchanged, find_by_number
from weldcrawler.findings.review_log import LogEntry, ReviewAction
from weldcrawler.findings.review_request import ReviewRequest, parse_request
from weldcrawler.findings.reviews import STATE_AFTER, ReviewScope
from weldcrawler.findings.run_results import CAMERA_METHOD
from weldcrawler.findings.verdicts import WeldScope, why_not_acceptable
from weldcrawler.record import database, review_tables
from weldcrawler.record.store import RunRecord
from weldcrawler.settings.job import parse_job

ADDS_ROWS = ReviewAction.ADD, ReviewAction.SPLIT  # to `findings`, which must then be read again


class _Draft(NamedTuple):
    """The part of a log entry that depends on its action."""

    finding: int | None = None
    scope: ReviewScope | WeldScope | None = None
    details: dict[str, Any] | None = None


class ReviewSession:
    """A run that is open for review. Others may record or review it at the same time.

    `findings`, `layout` and `log` are as of the last `refresh` or `submit`.
    """

    def __init__(self, store: RunRecord) -> None:
        self.store = store
        self._upgraded = False
        self._read()

    def refresh(self) -> None:
        """Catches up with what others have written."""
        if self.store.outside_changes() != self._outside_changes:
            self._read()

    @property
    def attachments(self) -> list[Attachment]:
        """Those that have not been removed."""
        return not_removed(self._attachments, self.log)

    def submit(self, /, **fields: Any) -> LogEntry | None:
        """Records a `ReviewRequest`, and returns its entry once that is on the disk.

        Raises InputError if it is refused, and then stores nothing. One whose `key` is stored
        already gives that entry, and an edit of the job that changes nothing gives None.
        """
        request = parse_request(fields)
        if not self._upgraded:
            self.store.upgrade()
            self._upgraded = True
        self.refresh()  # the slow part comes before the lock, which holds up the recorder
        with self.store.transaction() as connection:
            if self.store.reviews_after(self.log.last):
                self._read()
            sent = self.store.rows("SELECT review FROM review_details WHERE key = ?", request.key)
            if sent:
                return next(entry for entry in self.log.entries if entry.id == sent[0]["review"])
            self._write(request, connection)
            entries = self.store.reviews_after(self.log.last)
        self.store.checkpoint()  # so that a copy of that file alone has the decision
        self.log.extend(entries)
        if entries and (request.action in ADDS_ROWS or "job_before" in entries[0].details):
            self._read()
        else:
            self.findings = self._merger.findings(self.log)
        return entries[0] if entries else None

    def _read(self) -> None:
        with self.store.snapshot():
            self._outside_changes = self.store.outside_changes()
            self.layout = self.store.layout()
            self.log = self.store.review_log()
            self._merger = self.store.merger(self.layout, self.log)
            self._attachments = self.store.attachments(self.layout)
            self._time = self.store.final_time()
        self.findings = self._merger.findings(self.log)

    def _write(self, request: ReviewRequest, connection: sqlite3.Connection) -> None:
        first = LogEntry(
            id=self.log.last + 1,
            finding=None,
            action=request.action,
            comment=request.comment,
            reviewer=request.reviewer,
            date=database.now_iso(),
            details={} if request.seen is None else {"seen": request.seen},
        )
        for n, draft in enumerate(self._drafts(request, first, connection)):
            details = dict(draft.details or {}, step=first.id, **first.details)
            scope = draft.scope._asdict() if draft.scope else None
            entry = replace(
                first, id=first.id + n, finding=draft.finding, scope=scope, details=details
            )
            review_tables.insert(connection, entry, None if n else request.key)

    def _drafts(
        self, request: ReviewRequest, entry: LogEntry, connection: sqlite3.Connection
    ) -> list[_Draft]:
        match request.action:
            case ReviewAction.ADD:
                outline = self._outline(request, request.weld)
                return [self._add(connection, request.label, outline)]
            case ReviewAction.ACCEPT | ReviewAction.REJECT:
                return [self._judge_weld(request.weld, entry)]
            case ReviewAction.REMOVE:
                return [self._remove(request.attachment)]
            case ReviewAction.EDIT_JOB:
                before = self._edit_job(connection, request.job)
                return [_Draft(details={"job_before": before})] if before else []
            case ReviewAction.UNDO:
                return [self._undo(connection, request.reviewer)]
            case _:
                return self._review_finding(request, connection)

    def _find(self, number: int | None) -> Finding:
        return find_by_number(self.findings, number or 0, self.store.folder)

    def _review_finding(
        self, request: ReviewRequest, connection: sqlite3.Connection
    ) -> list[_Draft]:
        finding = self._find(request.finding)
        if request.seen_mm is not None and request.action in STATE_AFTER:
            check_unchanged(finding, request.seen_mm, self.store.folder)
        match request.action:
            case ReviewAction.RELABEL:
                return [_Draft(finding.id, finding.scope._replace(label=request.label))]
            case ReviewAction.RESIZE:
                outline = self._outline(request, finding.weld, finding.place)
                return [_Draft(finding.id, editing.outlined(finding, outline, self.layout))]
            case ReviewAction.SPLIT:
                first, second = editing.split(finding, request.share, self.layout)
                new = self._add(connection, finding.label, second, finding)
                details = {"parts": [finding.id, new.finding]}
                kept = _Draft(finding.id, editing.outlined(finding, first, self.layout), details)
                return [kept, new._replace(details=details)]
            case ReviewAction.JOIN:
                other = self._find(request.other)
                parts = sorted([finding.id, other.id])
                scope = editing.joined(finding, other, self.layout)
                return [_Draft(parts[0], scope, {"parts": parts})]
            case _:
                return [_Draft(finding.id, finding.scope)]

    def _outline(
        self, request: ReviewRequest, weld: str, place: complex | None = None
    ) -> editing.Outline:
        """The request's box on the map. One with no distance is at `place`."""
        box = request.box
        if box and box.distance is not None:
            place = place_on_weld(self.layout, weld, box.distance, box.offset)
        if not box or place is None:
            raise InputError("box", "give the flaw's place and size")
        length = box.length or max(box.along, box.across)
        return editing.Outline(place, complex(box.along, box.across), length)

    def _add(
        self,
        connection: sqlite3.Connection,
        label: str,
        outline: editing.Outline,
        part_of: Finding | None = None,
    ) -> _Draft:
        """Stores a reviewer's own finding, which has no frames."""
        row = {
            **self._time,
            "u": outline.place.real,
            "v": outline.place.imag,
            "method": part_of.method if part_of else CAMERA_METHOD,
            "labels": json.dumps({label: 1.0}),
            "score": 1.0,
            "merit": 0,
            "length": outline.length,
            "width": min(outline.box.real, outline.box.imag),
            "cut": False,
            "uncertainty": 0,
            "frames": 0,
            "first": self._time["t"],
            "last": self._time["t"],
        }
        if part_of and part_of.attachment:
            row |= {"attachment": part_of.attachment, "picture": part_of.picture}
        number = database.insert(connection, "findings", row)
        extent = outline.extent_from(number, outline.place, self.layout)
        return _Draft(number, ReviewScope([number], label, {label: outline.length}, extent))

    def _judge_weld(self, name: str, decision: LogEntry) -> _Draft:
        weld = self.layout.named(name)
        findings = [each for each in self.findings if each.weld == weld.name]
        if decision.action == ReviewAction.ACCEPT:
            if obstacle := why_not_acceptable(findings):
                raise InputError(weld.name, f"it cannot be accepted: {obstacle}")
            rows = [row for finding in findings for row in finding.scope.rows]
            for entry in self.log.standing(self.log.about(rows)):
                if not decision.knew_of(entry):
                    cause = f"{entry.reviewer} has just reviewed finding {entry.finding}"
                    raise InputError(weld.name, f"{cause}; look at that, and accept it again")
        return _Draft(scope=WeldScope.of(weld, findings, self._time))

    def _remove(self, attachment: int | None) -> _Draft:
        if attachment not in [each.id for each in self.attachments]:
            raise InputError(self.store.folder, f"there is no attachment A{attachment}")
        return _Draft(details={"attachment": attachment})

    def _edit_job(self, connection: sqlite3.Connection, fields: dict[str, Any]) -> dict[str, Any]:
        """Changes fields of the job, and returns those that differed, as they were.

        The work area stays the one that the robot kept to.
        """
        before = json.loads(self.store.job().as_json())
        job = parse_job(before | fields | {"work_area": before["work_area"]}, "job").as_json()
        changed = [name for name, value in json.loads(job).items() if value != before[name]]
        if changed:
            database.insert(connection, "jobs", {"job": job})
        return {name: before[name] for name in changed}

    def _undo(self, connection: sqlite3.Connection, reviewer: str) -> _Draft:
        """Takes back a reviewer's latest step, unless somebody else has built on it."""
        standing = [e for e in self.log.standing(self.log.entries) if e.action != ReviewAction.UNDO]
        own = [entry for entry in standing if entry.reviewer == reviewer]
        if not own:
            raise InputError("undo", f"{reviewer} has nothing to undo")
        step = [entry for entry in own if entry.step == own[-1].step]
        rows = {row for entry in step for row in entry.rows}
        job_before = step[0].details.get("job_before", {})
        for later in standing[standing.index(step[-1]) + 1 :]:
            same_finding = rows & later.rows and later.action != ReviewAction.COMMENT
            if same_finding or job_before.keys() & later.details.get("job_before", {}).keys():
                cause = f"{later.reviewer} has reviewed the same thing since; decide again instead"
                raise InputError("undo", cause)
        details: dict[str, Any] = {"undoes": step[0].step}
        if job_before:
            details["job_before"] = self._edit_job(connection, job_before)
        return _Draft(details=details)
