"""Reads a run's record and adds reviews to it, also while another process is recording."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np

from weldcrawler.core import atomic
from weldcrawler.core.arrays import Floats
from weldcrawler.core.errors import InputError
from weldcrawler.core.seam_map import SeamMap
from weldcrawler.findings.finding import Finding, gather
from weldcrawler.findings.reviews import STATES, Sizes, unseen
from weldcrawler.findings.weld_layout import WeldLayout
from weldcrawler.record import database
from weldcrawler.record.provenance import Source, deciding_session, source_of
from weldcrawler.settings.job import Job, parse_job
from weldcrawler.settings.parameters.stages import Site

ACTIONS = "confirm", "dismiss", "comment"
MAX_COMMENT, MAX_NAME = 2000, 200  # characters


class RunRecord:
    """Every method raises InputError for a record that cannot be read or written.

    Any thread may use it, but only one at a time.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._database = database.connect(folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def rows(self, sql: str, *values: Any) -> list[Any]:
        with database.guarded(self.folder / database.NAME):
            return self._database.execute(sql, values).fetchall()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """All that is read meanwhile is from one moment of the run."""
        self.rows("SAVEPOINT snapshot")
        try:
            yield
        finally:
            if self._database.in_transaction:
                self.rows("RELEASE snapshot")

    @contextmanager
    def transaction(self) -> Iterator[Any]:
        with database.guarded(self.folder / database.NAME), self._database:
            yield self._database

    def copy_to(self, folder: Path) -> None:
        """Copies the record alone, without the bag and the attached files."""
        folder.mkdir(parents=True, exist_ok=True)
        file = folder / database.NAME
        with (
            database.guarded(file),
            atomic.replacing(file) as draft,
            closing(sqlite3.connect(draft)) as copy,
        ):
            self._database.backup(copy)

    def places(self, rows: list[Any]) -> Floats:
        """Of rows with `t`, `fixed`, `u` and `v`, on the map as it has been corrected since."""
        t, fixed, u, v = (np.array([r[n] for r in rows], float) for n in ("t", "fixed", "u", "v"))
        places, order = u + 1j * v, t.argsort()
        t, fixed = t[order], fixed[order]
        stale = np.minimum.accumulate(fixed[::-1])[::-1]
        for stamp, since, *shift in self.rows("SELECT t, since, u, v FROM closures"):
            span = slice(t.searchsorted(since), stale.searchsorted(stamp))
            share = ((t[span] - since) / max(stamp - since, 1e-9)).clip(0, 1)
            places[order[span]] += complex(*shift) * share * (fixed[span] < stamp)
        return places

    def sessions(self) -> list[dict[str, Any]]:
        """One for the run's start and one for each resume, with the models and config used."""
        if not (rows := self.rows("SELECT * FROM sessions")):
            raise InputError(self.folder, "the run ended before anything was recorded")
        nested = "parameters", "robot", "models", "recall"
        return [dict(row) | {name: json.loads(row[name]) for name in nested} for row in rows]

    def source(self) -> Source:
        """Whether a robot, a simulation or mock parts made the run."""
        return source_of(self.sessions())

    def deciding_session(self) -> dict[str, Any]:
        """The session whose `outcome` and `reason` are those of the run."""
        return deciding_session(self.sessions(), self.rows("SELECT * FROM events WHERE kind='run'"))

    def job(self) -> Job:
        rows = self.rows("SELECT job FROM jobs ORDER BY id DESC LIMIT 1")
        return parse_job(json.loads(rows[0]["job"]) if rows else {}, self.folder)

    def set_job(self, job: Job) -> None:
        """The earlier ones stay in the record."""
        with self.transaction() as writing:
            database.insert(writing, "jobs", {"job": job.as_json()})

    def seam_map(self) -> SeamMap:
        """The latest. Its closures are left out, since it has them in it already."""
        content = SeamMap(0, "").content()
        for part, item in self.rows("SELECT part, content FROM seams ORDER BY part, n"):
            if part == "graph":
                content[part] = json.loads(item)
            else:
                content[part].append(json.loads(item))
        return SeamMap.of(0, str(self.folder), content)

    def layout(self) -> WeldLayout:
        """The datum, and the welds with their names."""
        site = Site(**self.sessions()[0]["parameters"]["site"])
        seams, first = self.seam_map(), self.places(self.rows("SELECT * FROM poses LIMIT 1"))
        start = next(iter([*seams.starts, *first]), complex(site.start_u, site.start_v))
        return WeldLayout(seams.welds, site, self.job(), complex(start))

    def findings(self, layout: WeldLayout | None = None) -> list[Finding]:
        """In the order in which they were first seen."""
        with self.snapshot():
            rows = self.rows("SELECT * FROM findings")
            layout = layout or self.layout()
            return gather(rows, self.places(rows), self._reviews(), layout, self.sessions())

    def _reviews(self) -> list[Any]:
        if self.rows("SELECT 1 FROM sqlite_master WHERE name = 'review_scopes'"):
            return self.rows("SELECT * FROM reviews LEFT JOIN review_scopes ON review = id")
        return self.rows("SELECT *, NULL AS scope FROM reviews")

    def picture(self, number: int | None) -> bytes | None:
        """The JPEG for a finding's or an attachment's `picture`."""
        rows = self.rows("SELECT jpeg FROM pictures WHERE id = ?", number)
        return rows[0]["jpeg"] if rows else None

    def review(
        self,
        finding: int,
        action: str,
        comment: str = "",
        reviewer: str = "",
        seen_mm: dict[str, float] | None = None,
        findings: list[Finding] | None = None,
    ) -> Finding:
        """Adds a review beside the model's output and earlier reviews, and returns its finding.

        `seen_mm` is the finding's `largest_mm` as the reviewer was shown it. A decision is refused
        if the finding has changed since. `findings` saves reading them again for each review.
        """
        if action not in ACTIONS:
            raise InputError("action", f"must be one of {', '.join(ACTIONS)}")
        if action == "comment" and not comment.strip():
            raise InputError("comment", "it is empty")
        for name, text, limit in (("comment", comment, MAX_COMMENT), ("name", reviewer, MAX_NAME)):
            if len(text) > limit:
                raise InputError(name, f"longer than the limit of {limit} characters")
            if text.encode(errors="replace").decode() != text:
                raise InputError(name, "not valid Unicode")
        found = self._numbered(finding, findings or self.findings())
        if seen_mm is not None and action in STATES:
            self._check_seen(found, {label: mm / 1000 for label, mm in seen_mm.items()})
        review = {"action": action, "comment": comment, "reviewer": reviewer}
        with self.transaction() as writing:
            row = {"finding": finding, "date": database.today(), **review}
            number = database.insert(writing, "reviews", row)
            writing.execute(database.SCOPES)
            scope = json.dumps(found.scope._asdict())
            database.insert(writing, "review_scopes", {"review": number, "scope": scope})
        return found

    def _numbered(self, number: int, findings: list[Finding]) -> Finding:
        for finding in findings:
            if finding.id == number:
                return finding
            if number in finding.joined:
                cause = f"finding {number} was joined into finding {finding.id}"
                raise InputError(self.folder, f"{cause}; look at that one, and review it")
        raise InputError(self.folder, f"there is no finding {number}")

    def _check_seen(self, finding: Finding, seen: Sizes) -> None:
        if labels := unseen(finding.sizes, seen):
            news = ", ".join(f"{label} of {finding.sizes[label] * 1000:.1f} mm" for label in labels)
            cause = f"finding {finding.id} has changed since it was shown, and now holds {news}"
            raise InputError(self.folder, f"{cause}; look at it on the page or in a new report")
