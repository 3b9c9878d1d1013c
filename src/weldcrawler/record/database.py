"""The record's SQLite file: its tables, and opening it.

Places are u and v in the map frame as it was known then. `t` is a stamp plus its session's
`clock`, so it never runs backwards, and `fixed` is the `t` of the map's fix that gave the place.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO

from weldcrawler.core import atomic
from weldcrawler.core.errors import InputError

VERSION = 1
NAME = "record.sqlite"
MARK = int.from_bytes(b"WeCr")  # SQLite's application_id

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
CREATE TABLE patches (
    t REAL, fixed REAL, u REAL, v REAL, heading REAL, outline BLOB, picture INTEGER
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
# Made by the first review. A record without it is of the same version, and is read as well.
SCOPES = "CREATE TABLE IF NOT EXISTS review_scopes (review INTEGER PRIMARY KEY, scope TEXT)"


@contextmanager
def guarded(path: Path) -> Iterator[None]:
    """A damaged file or a full disk is the user's to fix."""
    try:
        yield
    except sqlite3.Error as error:
        raise InputError(path, str(error)) from None


def create(folder: Path) -> None:
    """The file takes its name only once it is whole."""
    folder.mkdir(parents=True, exist_ok=True)
    (draft := folder / f"{NAME}.part").unlink(missing_ok=True)
    with guarded(draft), closing(sqlite3.connect(draft)) as database:
        database.executescript(
            f"PRAGMA journal_mode = OFF; BEGIN; {TABLES} PRAGMA user_version = {VERSION};"
            f"PRAGMA application_id = {MARK}; COMMIT; PRAGMA journal_mode = WAL;"
        )
    draft.replace(folder / NAME)
    for changed in (folder, folder.parent):
        descriptor = os.open(changed, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)


def _open(path: Path, options: str) -> sqlite3.Connection:
    uri = f"{path.resolve().as_uri()}?{options}"
    database = sqlite3.connect(uri, uri=True, timeout=5, check_same_thread=False)
    try:
        mark, version = (
            database.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "user_version")
        )
        if mark != MARK:
            raise InputError(path, "not a run record")
        if version > VERSION:
            raise InputError(path, f"version: {version} is newer than this crawler; upgrade it")
    except BaseException:
        database.close()
        raise
    return database


def connect(folder: Path) -> sqlite3.Connection:
    """Each commit is on the disk before it returns, and readers never hold up the recorder."""
    if not (path := folder / NAME).is_file():
        raise InputError(folder, f"not a run folder: it has no {NAME}")
    with guarded(path):
        # Opened in the usual way, SQLite may write to the file before we have seen its version.
        with suppress(sqlite3.DatabaseError):  # it may be in the middle of a checkpoint
            _open(path, "immutable=1").close()
        try:
            database = _open(path, "mode=rw")
        except sqlite3.OperationalError:
            # The log's index cannot be made on a full or read-only disk. Without a log, the file
            # itself holds everything.
            if (log := Path(f"{path}-wal")).exists() and log.stat().st_size:
                raise
            database = _open(path, "immutable=1")
        database.execute("PRAGMA synchronous = FULL")
        database.row_factory = sqlite3.Row
    return database


def insert(database: sqlite3.Connection, table: str, row: dict[str, Any]) -> int:
    """Returns the row's ID. A row with the same key is replaced."""
    names, marks = ", ".join(row), ", ".join("?" * len(row))
    sql = f"INSERT OR REPLACE INTO {table} ({names}) VALUES ({marks})"
    return database.execute(sql, [*row.values()]).lastrowid or 0


def today(precision: str = "seconds") -> str:
    return datetime.now().astimezone().isoformat(timespec=precision)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Opens the draft of `atomic.replacing`. A failure to write raises InputError for `path`."""
    try:
        with atomic.replacing(path) as draft, draft.open("wb") as file:
            yield file
    except OSError as error:
        raise InputError(path, (error.strerror or "cannot be written").lower()) from None
