"""Gathers rows in memory, and writes them in short transactions that leave room for reviews."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from weldcrawler.core.errors import InputError
from weldcrawler.core.seam_map import SeamMap
from weldcrawler.findings.pictures import encode_picture
from weldcrawler.localization.map_history import MapTime
from weldcrawler.record import database

MAX_WAITING = 50_000  # rows, while the disk takes none


def _parts(seams: SeamMap) -> Iterator[tuple[tuple[str, int], str]]:
    """The rows of `seams`: each item of the map as JSON, under its part's name and its number."""
    for part, content in seams.content().items():
        if part != "closures":
            for n, item in enumerate([content] if part == "graph" else content):
                yield (part, n), json.dumps(item, separators=(",", ":"))


class Journal:
    """The writer of one session's rows.

    A row is a dict. Its `picture` may be an image or a JPEG, and another value may be the row that
    it refers to. Both are replaced by ids as they are written.
    """

    def __init__(self, folder: Path, stamp: float, session: dict[str, Any]) -> None:
        self._path = folder / database.RECORD_FILE
        if not self._path.exists():
            database.create(folder)
        self._database = database.connect(folder)
        self._opened = self._path.stat()
        self._rows: dict[int, tuple[str, dict[str, Any]]] = {}
        self._map: SeamMap | None = None
        with database.as_input_error(self._path):
            database.upgrade(self._database)
            query = self._database.execute
            self._seams = {(part, n): text for part, n, text in query("SELECT * FROM seams")}
            self._closure_times = {t for (t,) in query("SELECT t FROM closures")}
            before = query("SELECT clock FROM sessions ORDER BY id DESC").fetchone()
            last = query(
                "SELECT max(t) FROM (SELECT t FROM poses UNION ALL SELECT t FROM events)"
            ).fetchone()[0]
        self.resumed = before is not None
        self.clock: float = before["clock"] if before else 0.0
        if last is not None and stamp + self.clock < last - 1:  # the clock has started again
            self.clock = last + 1 - stamp
        date = database.now_iso("milliseconds")  # which tells two runs apart, and orders them
        self._session = {"date": date, "t": stamp + self.clock, "clock": self.clock}
        self.update_session(**session)

    def located(self, time: MapTime, place: complex) -> dict[str, Any]:
        """The columns that every row with a place has."""
        t = time.stamp + self.clock
        return {"t": t, "fixed": time.corrected + self.clock, "u": place.real, "v": place.imag}

    def update_session(self, **facts: Any) -> None:
        """Set columns of this session's row."""
        self._session.update(facts)
        self.add("sessions", self._session)

    def add(self, table: str, row: dict[str, Any]) -> None:
        """Adding a row again updates it. A row that it refers to must be added first."""
        if len(self._rows) < MAX_WAITING or table == "sessions":
            self._rows[id(row)] = table, row

    def add_event(self, stamp: float, kind: str, text: str) -> None:
        self.add("events", {"t": stamp + self.clock, "kind": kind, "text": text})

    def set_map(self, seams: SeamMap) -> None:
        """Replace the stored map, and add its new loop closures."""
        self._map = seams
        for since, stamp, shift in seams.closures:
            t = stamp + self.clock
            if t not in self._closure_times:
                self._closure_times.add(t)
                moved = {"u": shift.real, "v": shift.imag}
                self.add("closures", {"t": t, "since": since + self.clock, **moved})

    def flush(self) -> None:
        """Write what has gathered. Raises InputError, and then keeps it all for the next try."""
        self._check_in_place()
        written: dict[int, dict[str, Any]] = {}
        parts = dict(_parts(self._map)) if self._map else self._seams
        with database.as_input_error(self._path), self._database:
            for key, (table, row) in self._rows.items():
                written[key] = self._write(table, row, written)
            self._write_map(parts)
        for key, (_, row) in self._rows.items():
            row.update(written[key])
        self._rows = {}
        self._seams = parts
        self._map = None

    def close(self) -> None:
        self._database.close()

    def _check_in_place(self) -> None:
        """Writes to an open file go on succeeding after it is deleted, or its disk is detached."""
        with suppress(OSError):
            if os.path.samestat(self._path.stat(), self._opened):
                return
        raise InputError(self._path, "it is no longer there")

    def _write(self, table: str, row: dict[str, Any], written: dict[int, Any]) -> dict[str, Any]:
        """Returns the ids that the row needs in order to be updated later."""
        known: dict[str, Any] = {}
        picture = row.get("picture")
        if not isinstance(picture, int | None):
            jpeg = picture if isinstance(picture, bytes) else encode_picture(picture)
            known["picture"] = database.insert(self._database, "pictures", {"jpeg": jpeg})
            replaced = f"DELETE FROM pictures WHERE id = (SELECT picture FROM {table} WHERE id = ?)"
            if "id" in row:
                self._database.execute(replaced, [row["id"]])
        links = {
            name: written.get(id(other), other)["id"]
            for name, other in row.items()
            if isinstance(other, dict)
        }
        return known | {"id": database.insert(self._database, table, row | known | links)}

    def _write_map(self, parts: dict[tuple[str, int], str]) -> None:
        """Write only what has changed, which is little of a large map."""
        gone = self._seams.keys() - parts.keys()
        execute = self._database.executemany
        changed = [(*key, text) for key, text in parts.items() if self._seams.get(key) != text]
        execute("DELETE FROM seams WHERE part = ? AND n = ?", [*gone])
        execute("INSERT OR REPLACE INTO seams VALUES (?, ?, ?)", changed)
