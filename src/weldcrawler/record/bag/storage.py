"""rosbag2's two kinds of file, each read as far as it is sound."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from mcap.reader import SeekingReader
from mcap.records import Channel, Message, Schema

from weldcrawler.record.bag.files import MAX_CHUNK, DamageError, is_ours, records, summary

Stored = tuple[str, bytes, int]  # topic, CDR, nanoseconds when it was received


class McapFile:
    def __init__(self, path: Path) -> None:
        self.path, self._ours, self._summary = path, is_ours(path), summary(path)

    def topics(self) -> dict[str, str]:
        """Name: type."""
        if self._summary and self._summary.schemas and self._summary.channels:
            named = [*self._summary.schemas.values(), *self._summary.channels.values()]
        else:
            named = []
            with self.path.open("rb") as stream, suppress(DamageError):
                for record in records(stream):
                    if isinstance(record, Schema | Channel):
                        named.append(record)
        kinds = {schema.id: schema.name for schema in named if isinstance(schema, Schema)}
        return {c.topic: kinds.get(c.schema_id, "") for c in named if isinstance(c, Channel)}

    def messages(self, topics: Collection[str]) -> Iterator[Stored]:
        """Raises DamageError. Ours keep the file's order, which holds when a clock is set back."""
        chunks = self._summary.chunk_indexes if self._summary else []
        if self._ours or not 0 < max((c.uncompressed_size for c in chunks), default=0) <= MAX_CHUNK:
            return self._as_written(topics)
        return self._by_time(topics)

    def _as_written(self, topics: Collection[str]) -> Iterator[Stored]:
        wanted: dict[int, str] = {}
        with self.path.open("rb") as stream:
            for record in records(stream):
                if isinstance(record, Message):
                    if record.channel_id in wanted:
                        yield wanted[record.channel_id], record.data, record.log_time
                elif isinstance(record, Channel) and record.topic in topics:
                    wanted[record.id] = record.topic

    def _by_time(self, topics: Collection[str]) -> Iterator[Stored]:
        with self.path.open("rb") as stream:
            try:
                reader = SeekingReader(stream, validate_crcs=True, record_size_limit=MAX_CHUNK)
                for _, channel, message in reader.iter_messages(topics):
                    yield channel.topic, message.data, message.log_time
            except Exception:  # as in `records`
                raise DamageError from None


class SqliteFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def topics(self) -> dict[str, str]:
        try:
            return {str(name): str(kind) for name, kind in self._rows("name, type FROM topics")}
        except DamageError:
            return {}

    def messages(self, topics: Collection[str]) -> Iterator[Stored]:
        """Raises DamageError."""
        names = {n: name for n, name in self._rows("id, name FROM topics") if name in topics}
        with self.path.open("rb") as stream:
            header = stream.read(32)
        page, pages = int.from_bytes(header[16:18]), int.from_bytes(header[28:])
        whole = self.path.stat().st_size >= page * pages
        # The index of times may be in the part that is lost.
        rows = self._rows(
            "topic_id, CAST(data AS BLOB), CAST(timestamp AS INTEGER) FROM messages"
            f" WHERE topic_id IN ({', '.join(f'{n:d}' for n in names if isinstance(n, int))})"
            f" AND data NOT NULL AND timestamp NOT NULL ORDER BY {'timestamp, ' * whole}id"
        )
        yield from ((names[number], data, time) for number, data, time in rows)
        if not whole:
            raise DamageError

    def _rows(self, query: str) -> Iterator[tuple[Any, ...]]:
        try:
            address = f"{self.path.resolve().as_uri()}?mode=ro"
            with closing(sqlite3.connect(address, uri=True)) as database:
                database.execute("PRAGMA writable_schema = ON")  # or a short file does not open
                yield from database.execute(f"SELECT {query}")
        except (sqlite3.Error, UnicodeError):
            raise DamageError from None
