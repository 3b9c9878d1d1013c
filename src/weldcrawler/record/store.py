"""Reads a run's record and adds reviews to it, also while another process is recording."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

from weldcrawler.core import atomic
from weldcrawler.core.arrays import Points
from weldcrawler.core.errors import InputError
from weldcrawler.core.seam_map import SeamMap
from weldcrawler.findings.attachment import Attachment, locate_attachments, place_on_weld
from weldcrawler.findings.finding import Finding, check_unchanged, find_by_number
from weldcrawler.findings.footage import Footage, is_scaled
from weldcrawler.findings.merging import merge_findings
from weldcrawler.findings.provenance import Source, deciding_session, source_of
from weldcrawler.findings.recorded import Row, corrected_places
from weldcrawler.findings.reviews import STATE_AFTER, check_review
from weldcrawler.findings.weld_layout import WeldLayout
from weldcrawler.record import database
from weldcrawler.settings.job import Job, parse_job
from weldcrawler.settings.parameters.stages import Site

BATCH_SIZE = 2000  # frames' footprints that are read at a time, which bounds the memory


class RunRecord:
    """The record in a run's folder.

    Every method raises InputError for a record that cannot be read or written. Any thread may use
    it, but only one at a time.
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
        """The rows that a query gives."""
        with database.as_input_error(self.folder / database.RECORD_FILE):
            return self._database.execute(sql, values).fetchall()

    def value(self, sql: str) -> Any:
        """The result of a query that gives one value."""
        ((value,),) = self.rows(sql)
        return value

    def has_table(self, name: str) -> bool:
        return bool(self.rows("SELECT 1 FROM sqlite_master WHERE name = ?", name))

    def final_time(self) -> dict[str, float]:
        """`t` and `fixed` for a place on the final map, which no loop closure comes after."""
        times = "SELECT t FROM poses UNION ALL SELECT t FROM closures"
        return dict.fromkeys(
            ("t", "fixed"), self.value(f"SELECT coalesce(max(t), 0) FROM ({times})")
        )

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Makes all that is read within the block come from one moment of the run."""
        self.rows("SAVEPOINT snapshot")
        try:
            yield
        finally:
            if self._database.in_transaction:
                self.rows("RELEASE snapshot")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Gives the connection to write to. All is committed at the block's end, or nothing."""
        with database.as_input_error(self.folder / database.RECORD_FILE), self._database:
            yield self._database

    def copy_to(self, folder: Path) -> None:
        """Copies the record alone, without the bag and the attached files."""
        folder.mkdir(parents=True, exist_ok=True)
        file = folder / database.RECORD_FILE
        with (
            database.as_input_error(file),
            atomic.replacing(file) as draft,
            closing(sqlite3.connect(draft)) as copy,
        ):
            self._database.backup(copy)

    def places(self, rows: Sequence[Row]) -> Points:
        """Where rows with `t`, `fixed`, `u` and `v` lie on the map, after all its corrections."""
        return corrected_places(rows, self.rows("SELECT * FROM closures"))

    def poses(self) -> list[Row]:
        """The robot's poses, in the order of recording."""
        return self.rows("SELECT * FROM poses")

    def frame_count(self) -> int:
        """The number of frames that the surface inspector processed."""
        return self.value("SELECT count(DISTINCT t) FROM looks")

    def footprint_batches(self) -> Iterator[list[Row]]:
        """The footprints of those frames, a batch at a time."""
        sql = f"SELECT rowid, * FROM looks WHERE rowid > ? LIMIT {BATCH_SIZE}"
        last_id = 0
        while batch := self.rows(sql, last_id):
            yield batch
            last_id = batch[-1]["rowid"]

    def run_events(self) -> list[Row]:
        """The events that give the run's phase, in the order of recording."""
        return self.rows("SELECT * FROM events WHERE kind = 'run' ORDER BY rowid")

    def sessions(self) -> list[dict[str, Any]]:
        """The run's start and each resumption, with the models and config that they used."""
        rows = self.rows("SELECT * FROM sessions")
        if not rows:
            raise InputError(self.folder, "the run ended before anything was recorded")
        json_columns = "parameters", "robot", "models", "recall"
        return [dict(row) | {name: json.loads(row[name]) for name in json_columns} for row in rows]

    def source(self) -> Source:
        """Whether a robot, a simulation or mock parts made the run."""
        return source_of(self.sessions())

    def deciding_session(self) -> dict[str, Any]:
        """The session whose `outcome` and `reason` are those of the run."""
        return deciding_session(self.sessions(), self.run_events())

    def job(self) -> Job:
        """The job as it was last set."""
        rows = self.rows("SELECT job FROM jobs ORDER BY id DESC LIMIT 1")
        return parse_job(json.loads(rows[0]["job"]) if rows else {}, self.folder)

    def set_job(self, job: Job) -> None:
        """Makes this the run's job. The earlier ones stay in the record."""
        with self.transaction() as connection:
            database.insert(connection, "jobs", {"job": job.as_json()})

    def seam_map(self) -> SeamMap:
        """The latest map. It lists no loop closures, since its places have had them all."""
        content = SeamMap(0, "").content()
        for part, item in self.rows("SELECT part, content FROM seams ORDER BY part, n"):
            if part == "graph":
                content[part] = json.loads(item)
            else:
                content[part].append(json.loads(item))
        return SeamMap.from_content(0, str(self.folder), content)

    def footage(self) -> list[Footage]:
        """What an imported run was made from. Any other has none."""
        rows = self.rows("SELECT content FROM footage") if self.has_table("footage") else []
        return [Footage(**json.loads(content)) for (content,) in rows]

    def place_on_weld(self, weld: str, distance: float, offset: float = 0) -> complex:
        """The place on the map that `--weld` and `--at` give."""
        if not is_scaled(self.footage()):
            raise InputError("--at", "this run was imported with no scale, so it has no distances")
        return place_on_weld(self.layout(), weld, distance, offset)

    def add_footage(self, footage: Sequence[Footage]) -> None:
        with self.transaction() as connection:
            for each in footage:
                database.insert(connection, "footage", {"content": json.dumps(asdict(each))})

    def layout(self) -> WeldLayout:
        """The datum, and the welds with their names."""
        site = Site(**self.sessions()[0]["parameters"]["site"])
        seams = self.seam_map()
        first_pose = self.places(self.rows("SELECT * FROM poses LIMIT 1"))
        start = [*seams.starts, *first_pose, site.start][0]  # the first of them that is known
        return WeldLayout(seams.welds, site, self.job(), complex(start))

    def findings(self, layout: WeldLayout | None = None) -> list[Finding]:
        """The findings with their reviews, in the order in which they were first seen."""
        with self.snapshot():
            reviews = self._reviews()
            reviewed = {review["finding"] for review in reviews}
            rows = [
                row
                for row in self.rows("SELECT * FROM findings")
                if row["id"] in reviewed or not dict(row).get("withdrawn")
            ]
            layout = layout or self.layout()
            findings = merge_findings(rows, self.places(rows), reviews, layout, self.sessions())
            footage = self.footage()
        return [finding.in_footage(footage) for finding in findings] if footage else findings

    def has_boxed_findings(self) -> bool:
        """Whether the camera found any under format 1, which gave a box's size and score."""
        rows = self.rows("SELECT * FROM findings WHERE attachment IS NULL AND frames > 0")
        return any(dict(row).get("withdrawn") is None for row in rows)

    def attachments(self, layout: WeldLayout) -> list[Attachment]:
        """The results of radiographs, scans and thermal videos."""
        rows = self.rows("SELECT * FROM attachments")
        return locate_attachments(rows, self.places(rows), layout)

    def _reviews(self) -> list[Row]:
        if self.has_table("review_scopes"):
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
        check_review(action, comment, reviewer)
        found = find_by_number(findings or self.findings(), finding, self.folder)
        if seen_mm is not None and action in STATE_AFTER:
            check_unchanged(found, seen_mm, self.folder)
        review = {
            "finding": finding,
            "date": database.now_iso(),
            "action": action,
            "comment": comment,
            "reviewer": reviewer,
        }
        scope = json.dumps(found.scope._asdict())
        with self.transaction() as connection:
            number = database.insert(connection, "reviews", review)
            connection.execute(database.SCOPES_TABLE)
            database.insert(connection, "review_scopes", {"review": number, "scope": scope})
        return found
