"""The record's SQLite file: its tables, and opening it.

Places are u and v in the map frame as it was known then. `t` is a stamp plus its session's
`clock`, so it never runs backwards, and `fixed` is the `t` of the map's fix that gave the place.
`looks` holds the footprints of each inspected frame, and `strips` the pictures of the weld. A row
of `indications` is a box in the strip of that `t` and number. A finding is `withdrawn` if later
views did not bear it out. `footage` has what an imported run was made from.

Format 1 has no `strips`, and its pictures are in `patches`. It is read as it is, and is upgraded
only when a run is resumed or reviewed in it. `review_tables.py` has the tables that reviews add.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from weldcrawler.core.atomic import replacing
from weldcrawler.core.errors import InputError
from weldcrawler.record.disk import sync_names

VERSION = 2
RECORD_FILE = "record.sqlite"
APPLICATION_ID = int.from_bytes(b"WeCr")  # marks an SQLite file as a run record

TABLES = """
CREATE TABLE sessions (
    id INTEGER PRIMARY KEY, date TEXT, t REAL, clock REAL, kind TEXT,
    parameters TEXT, robot TEXT, models TEXT, recall TEXT DEFAULT '{}',
    outcome TEXT DEFAULT '', reason TEXT DEFAULT ''
);
CREATE TABLE jobs (id INTEGER PRIMARY KEY, job TEXT);
CREATE TABLE poses (t REAL, fixed REAL, u REAL, v REAL, heading REAL, uncertainty REAL);
CREATE TABLE adhesion (t REAL, fixed REAL, u REAL, v REAL, pull REAL, margin REAL);
CREATE TABLE events (t REAL, kind TEXT, text TEXT);
CREATE TABLE seams (part TEXT, n INTEGER, content TEXT, PRIMARY KEY (part, n));
CREATE TABLE closures (t REAL PRIMARY KEY, since REAL, u REAL, v REAL);
CREATE TABLE pictures (id INTEGER PRIMARY KEY, jpeg BLOB);
CREATE TABLE looks (
    t REAL, fixed REAL, u REAL, v REAL, verdict TEXT, fault TEXT, flaw REAL, uncertainty REAL,
    outline BLOB, glare BLOB
);
CREATE TABLE indications (
    t REAL, label TEXT, score REAL, x1 REAL, y1 REAL, x2 REAL, y2 REAL, finding INTEGER
);
CREATE TABLE findings (
    id INTEGER PRIMARY KEY, t REAL, fixed REAL, u REAL, v REAL, method TEXT, labels TEXT,
    score REAL, merit REAL, length REAL, width REAL, span_u REAL, span_v REAL, cut INTEGER,
    uncertainty REAL, frames INTEGER, first REAL, last REAL, picture INTEGER, attachment INTEGER
);
CREATE TABLE reviews (
    id INTEGER PRIMARY KEY, finding INTEGER, action TEXT, comment TEXT, reviewer TEXT, date TEXT
);
CREATE TABLE attachments (
    id INTEGER PRIMARY KEY, t REAL, fixed REAL, u REAL, v REAL, method TEXT, file TEXT,
    sha256 TEXT, date TEXT, length REAL, model TEXT, result TEXT, picture INTEGER
);
"""
# What format 2 adds
UPGRADE = """
CREATE TABLE strips (
    t REAL, fixed REAL, u REAL, v REAL, number INTEGER, centerline BLOB, length REAL, width REAL,
    bead_width REAL, resolution REAL, picture INTEGER
);
CREATE TABLE footage (content TEXT);
ALTER TABLE indications ADD strip INTEGER;
ALTER TABLE findings ADD withdrawn INTEGER;
PRAGMA user_version = 2;
"""


@contextmanager
def as_input_error(path: Path) -> Iterator[None]:
    """Turns SQLite's errors into InputError: a damaged file or a full disk is the user's to fix."""
    try:
        yield
    except sqlite3.Error as error:
        raise InputError(path, str(error)) from None


def create(folder: Path) -> None:
    """Makes an empty record in a run's folder. The file takes its name only once it is whole."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / RECORD_FILE
    with as_input_error(path), replacing(path) as draft:
        draft.unlink(missing_ok=True)  # a power cut may have left one
        with closing(sqlite3.connect(draft)) as connection:
            connection.executescript(
                f"PRAGMA journal_mode = OFF; BEGIN; {TABLES} {UPGRADE}"
                f"PRAGMA application_id = {APPLICATION_ID}; COMMIT; PRAGMA journal_mode = WAL;"
            )
    sync_names(folder)


def upgrade(connection: sqlite3.Connection) -> None:
    """Brings a record of format 1 to this one, wholly or not at all."""
    if connection.execute("PRAGMA user_version").fetchone()[0] == 1:
        with connection:
            connection.executescript(f"BEGIN IMMEDIATE; {UPGRADE}")


def _open_checked(path: Path, options: str) -> sqlite3.Connection:
    """Raises InputError for a file that is not a run record, or that is a newer one."""
    uri = f"{path.resolve().as_uri()}?{options}"
    connection = sqlite3.connect(uri, uri=True, timeout=5, check_same_thread=False)
    try:
        (application_id,) = connection.execute("PRAGMA application_id").fetchone()
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if application_id != APPLICATION_ID:
            raise InputError(path, "not a run record")
        if version > VERSION:
            raise InputError(path, f"version: {version} is newer than this crawler; upgrade it")
    except BaseException:
        connection.close()
        raise
    return connection


def connect(folder: Path) -> sqlite3.Connection:
    """Opens a run's record.

    Each commit is on the disk before it returns, and readers never hold up the recorder.
    """
    path = folder / RECORD_FILE
    if not path.is_file():
        raise InputError(folder, f"not a run folder: it has no {RECORD_FILE}")
    with as_input_error(path):
        # Opened in the usual way, SQLite may write to the file before we have seen its version.
        with suppress(sqlite3.DatabaseError):  # it may be in the middle of a checkpoint
            _open_checked(path, "immutable=1").close()
        try:
            connection = _open_checked(path, "mode=rw")
        except sqlite3.OperationalError:
            # The log's index cannot be made on a full or read-only disk. Without a log, the file
            # itself holds everything.
            log = Path(f"{path}-wal")
            if log.exists() and log.stat().st_size:
                raise
            connection = _open_checked(path, "immutable=1")
        connection.execute("PRAGMA synchronous = FULL")
        connection.row_factory = sqlite3.Row
    return connection


def insert(connection: sqlite3.Connection, table: str, row: dict[str, Any]) -> int:
    """Inserts a row, in place of any with the same key, and returns its ID."""
    columns = ", ".join(row)
    placeholders = ", ".join("?" * len(row))
    sql = f"INSERT OR REPLACE INTO {table} ({columns}) VALUES ({placeholders})"
    return connection.execute(sql, list(row.values())).lastrowid or 0


def now_iso(precision: str = "seconds") -> str:
    """The local date and time in ISO 8601, as the record stores them."""
    return datetime.now().astimezone().isoformat(timespec=precision)
