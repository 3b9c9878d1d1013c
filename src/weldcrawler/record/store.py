"""Reads a run's record, also while another process is recording."""

from __future__ import annotations

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

from weldcrawler.core import atomic
from weldcrawler.core.arrays import Points
from weldcrawler.core.errors import InputError
from weldcrawler.core.seam_map import SeamMap
from weldcrawler.findings.attachment import Attachment, locate_attachments, place_on_weld
from weldcrawler.findings.finding import Finding
from weldcrawler.findings.footage import Footage, is_scaled
from weldcrawler.findings.merging import FindingMerger
from weldcrawler.findings.provenance import Source, deciding_session, source_of
from weldcrawler.findings.recorded import Row, corrected_places
from weldcrawler.findings.review_log import LogEntry, ReviewLog
from weldcrawler.findings.signature import Signature, sha256_of
from weldcrawler.findings.weld_layout import WeldLayout
from weldcrawler.record import database, review_tables
from weldcrawler.settings.job import Job, parse_job
from weldcrawler.settings.parameters.stages import Site

BATCH_SIZE = 2000  # frames' footprints that are read at a time, which bounds the memory
HASHED_AT_ONCE = 200  # rows. The hash depends on this, so it must stay.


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
            self._database.execute("BEGIN IMMEDIATE")  # so that what is read in it stays true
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

    def place_on_weld(self, weld: str, distance: float) -> complex:
        """The place on the map that `--weld` and `--at` give."""
        if not is_scaled(self.footage()):
            raise InputError("--at", "this run was imported with no scale, so it has no distances")
        return place_on_weld(self.layout(), weld, distance)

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

    def review_log(self) -> ReviewLog:
        return ReviewLog(self.reviews_after(0))

    def reviews_after(self, number: int) -> list[LogEntry]:
        """The entries of the review log that follow the one of this number."""
        present = [table for table in review_tables.SIDE_TABLES if self.has_table(table)]
        return list(map(review_tables.parse, self.rows(review_tables.query(present), number)))

    def merger(self, layout: WeldLayout, log: ReviewLog) -> FindingMerger:
        """What makes findings of the sightings. A withdrawn one stays if it has been reviewed."""
        rows = [
            row
            for row in map(dict, self.rows("SELECT * FROM findings"))
            if not row.get("withdrawn") or log.about([row["id"]])
        ]
        return FindingMerger(rows, self.places(rows), layout, self.sessions(), self.footage())

    def findings(self, layout: WeldLayout | None = None) -> list[Finding]:
        """The findings with their reviews, in the order in which they were first seen."""
        with self.snapshot():
            log = self.review_log()
            return self.merger(layout or self.layout(), log).findings(log)

    def has_boxed_findings(self) -> bool:
        """Whether the camera found any under format 1, which gave a box's size and score."""
        rows = self.rows("SELECT * FROM findings WHERE attachment IS NULL AND frames > 0")
        return any(dict(row).get("withdrawn") is None for row in rows)

    def attachments(self, layout: WeldLayout) -> list[Attachment]:
        """The results of radiographs, scans and thermal videos, also those that were removed."""
        rows = self.rows("SELECT * FROM attachments")
        return locate_attachments(rows, self.places(rows), layout)

    def picture(self, number: int | None) -> bytes | None:
        """The JPEG for a finding's or an attachment's `picture`."""
        rows = self.rows("SELECT jpeg FROM pictures WHERE id = ?", number)
        return rows[0]["jpeg"] if rows else None

    def signatures(self) -> list[Signature]:
        """All signatures, oldest first."""
        rows = self.rows("SELECT * FROM signatures") if self.has_table("signatures") else []
        return [Signature(**row) for row in rows]

    def sha256(self) -> str:
        """The hash of all that the record holds, apart from its signatures."""
        digest = hashlib.sha256()
        tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'signatures'"
        for table in sorted(name for (name,) in self.rows(tables)):
            quoted = table.replace('"', '""')
            sql = f'SELECT rowid, * FROM "{quoted}" WHERE rowid > ? LIMIT {HASHED_AT_ONCE}'
            last_id = 0
            while batch := [tuple(row) for row in self.rows(sql, last_id)]:
                digest.update(json.dumps([table, batch], default=sha256_of).encode())
                last_id = batch[-1][0]
        return digest.hexdigest()

    def wall_version(self) -> str:
        """A text that changes with the map, the job and the pictures, but not with reviews."""
        tables = "poses", "looks", "closures", "events", "jobs", "attachments"
        newest = [self.value(f"SELECT max(rowid) FROM {table}") for table in tables]
        return str([*newest, self.value("SELECT sum(length(content)) FROM seams")])

    def checkpoint(self) -> None:
        """Moves what it can from the write-ahead log into the record's own file."""
        with suppress(InputError):  # it is safe in the log
            self.rows("PRAGMA wal_checkpoint(PASSIVE)")

    def outside_changes(self) -> int:
        """A number that changes whenever another connection has written to the record."""
        return self.value("PRAGMA data_version")

    def upgrade(self) -> None:
        """Brings the record to today's format, so that it can take any review."""
        with database.as_input_error(self.folder / database.RECORD_FILE):
            database.upgrade(self._database)
            self._database.executescript(review_tables.TABLES)
