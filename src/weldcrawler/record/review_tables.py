"""How the record stores reviews and signatures.

A row of `reviews` may have a row in `review_scopes`, with what it covers, and one in
`review_details`. The latter's `key` is the name that a page gave the request, so that one which is
sent again is stored once. Its `details` may hold:

- `seen`: the last entry that the reviewer had been shown;
- `step`: the first entry of the same step, and `undoes`: the step that an undo takes back;
- `parts`: the two findings of a split or a join;
- `attachment`: the one that was removed;
- `job_before`: the fields of the job that were changed, as they were.
"""

from __future__ import annotations

import json
import sqlite3
from dataclasses import asdict

from weldcrawler.findings.review_log import LogEntry, ReviewAction
from weldcrawler.record import database

# These are made when they are first needed. A record without them is read as well.
TABLES = """
CREATE TABLE IF NOT EXISTS review_scopes (review INTEGER PRIMARY KEY, scope TEXT);
CREATE TABLE IF NOT EXISTS review_details (
    review INTEGER PRIMARY KEY, key TEXT UNIQUE, details TEXT
);
CREATE TABLE IF NOT EXISTS signatures (
    revision INTEGER, name TEXT, qualification TEXT, date TEXT, sha256 TEXT, last_review INTEGER
);
"""
SIDE_TABLES = "review_scopes", "review_details"


def query(side_tables: list[str]) -> str:
    """The SQL for the entries after a given one, in a record that has these side tables."""
    joins = " ".join(f"LEFT JOIN {table} ON {table}.review = id" for table in side_tables)
    return f"SELECT * FROM reviews {joins} WHERE id > ? ORDER BY id"


def parse(row: sqlite3.Row) -> LogEntry:
    """The entry in a row that `query` gave."""
    fields = dict(row)
    return LogEntry(
        id=row["id"],
        finding=row["finding"],
        action=ReviewAction(row["action"]),
        comment=row["comment"],
        reviewer=row["reviewer"],
        date=row["date"],
        scope=json.loads(fields.get("scope") or "null"),
        details=json.loads(fields.get("details") or "{}"),
    )


def insert(connection: sqlite3.Connection, entry: LogEntry, key: str | None) -> None:
    """Appends an entry to the log."""
    row = asdict(entry)
    scope = {"review": entry.id, "scope": json.dumps(row.pop("scope"))}
    details = {"review": entry.id, "key": key, "details": json.dumps(row.pop("details"))}
    database.insert(connection, "reviews", row)
    database.insert(connection, "review_scopes", scope)
    database.insert(connection, "review_details", details)
