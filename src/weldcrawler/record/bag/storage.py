"""rosbag2's two kinds of file, each read as far as it is sound."""

from __future__ import annotations

import sqlite3
import struct
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from mcap.reader import SeekingReader
from mcap.records import Channel, Message, Schema
from rosbags.typesys.msg import normalize_msgtype

from weldcrawler.record.bag.files import (
    MAX_CHUNK_BYTES,
    RECOVERED_MARK,
    DamageError,
    StoredMessage,
    is_ours,
    read_records,
    read_summary,
)
from weldcrawler.record.bag.ros1 import to_cdr


def _type_name(schema: Schema | None) -> str:
    return normalize_msgtype(schema.name or "?") if schema else ""


class McapFile:
    """One MCAP file of a bag."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._ours = is_ours(path)
        self._summary = read_summary(path)

    @cached_property
    def _channels(self) -> list[tuple[Channel, Schema | None]]:
        if self._summary and self._summary.schemas and self._summary.channels:
            named = [*self._summary.schemas.values(), *self._summary.channels.values()]
        else:
            named = []
            with self.path.open("rb") as stream, suppress(DamageError):
                for record in read_records(stream):
                    if isinstance(record, Schema | Channel):
                        named.append(record)
        schemas = {each.id: each for each in named if isinstance(each, Schema)}
        return [(each, schemas.get(each.schema_id)) for each in named if isinstance(each, Channel)]

    def topics(self) -> dict[str, str]:
        """Each topic's message type."""
        return {channel.topic: _type_name(schema) for channel, schema in self._channels}

    def definitions(self) -> dict[str, str]:
        """The text that defines each message type."""
        schemas = (schema for _, schema in self._channels if schema)
        return {_type_name(schema): schema.data.decode(errors="replace") for schema in schemas}

    def count(self) -> int | None:
        """The number of its messages, if the file says."""
        statistics = self._summary.statistics if self._summary else None
        return statistics.message_count if statistics else None

    def messages(self, topics: Collection[str]) -> Iterator[StoredMessage]:
        """Raises DamageError. Ours keep the file's order, which holds when a clock is set back."""
        chunks = self._summary.chunk_indexes if self._summary else []
        indexed = (
            0 < max((chunk.uncompressed_size for chunk in chunks), default=0) <= MAX_CHUNK_BYTES
        )
        read = self._by_time if indexed and not self._ours else self._as_written
        ros1 = {
            channel.topic: _type_name(schema)
            for channel, schema in self._channels
            if channel.message_encoding == "ros1"
        }
        for topic, data, time in read(topics):
            yield topic, to_cdr(data, ros1[topic]) if topic in ros1 else data, time
        if self._summary and any(
            mark.name == RECOVERED_MARK for mark in self._summary.metadata_indexes
        ):
            raise DamageError

    def _as_written(self, topics: Collection[str]) -> Iterator[StoredMessage]:
        wanted: dict[int, str] = {}
        with self.path.open("rb") as stream:
            for record in read_records(stream):
                if isinstance(record, Message):
                    if record.channel_id in wanted:
                        yield wanted[record.channel_id], record.data, record.log_time
                elif isinstance(record, Channel) and record.topic in topics:
                    wanted[record.id] = record.topic

    def _by_time(self, topics: Collection[str]) -> Iterator[StoredMessage]:
        with self.path.open("rb") as stream:
            try:
                reader = SeekingReader(
                    stream, validate_crcs=True, record_size_limit=MAX_CHUNK_BYTES
                )
                for _, channel, message in reader.iter_messages(topics):
                    yield channel.topic, message.data, message.log_time
            except Exception:  # as in `records`
                raise DamageError from None


class SqliteFile:
    """One SQLite file of a bag."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def topics(self) -> dict[str, str]:
        try:
            return {str(name): str(kind) for name, kind in self._rows("name, type FROM topics")}
        except DamageError:
            return {}

    def definitions(self) -> dict[str, str]:
        """The text that defines each message type. ROS stores it from Iron on."""
        try:
            rows = self._rows("topic_type, encoded_message_definition FROM message_definitions")
            return {str(kind): str(text) for kind, text in rows}
        except DamageError:
            return {}

    def count(self) -> int | None:
        """The number of its messages, if the file is whole."""
        with suppress(DamageError):
            if self._is_whole():
                return int(next(self._rows("count(*) FROM messages"))[0])
        return None

    def _is_whole(self) -> bool:
        """It has all the pages that its header counts, and no failed copy left the last blank."""
        with self.path.open("rb") as stream:
            header = stream.read(40).ljust(40)
            page, pages, _, free = struct.unpack(">16xH10xIII", header)
            page = 2**16 if page == 1 else page
            stream.seek(page * max(pages - 1, 0))
            last = stream.read(page)
        return len(last) == page and (any(last) or free > 0 or self._is_consistent())

    def _is_consistent(self) -> bool:
        """It reads the whole file. The end of a black frame is a blank page too."""
        with suppress(DamageError):
            return next(self._rows("* FROM pragma_quick_check(1)")) == ("ok",)
        return False

    def messages(self, topics: Collection[str]) -> Iterator[StoredMessage]:
        """Raises DamageError."""
        names = {n: name for n, name in self._rows("id, name FROM topics") if name in topics}
        whole = self._is_whole()
        # The index of times may be in the part that is lost.
        order = "timestamp, id" if whole else "id"
        rows = self._rows(
            "topic_id, CAST(data AS BLOB), CAST(timestamp AS INTEGER) FROM messages"
            f" WHERE topic_id IN ({', '.join(f'{n:d}' for n in names if isinstance(n, int))})"
            f" AND data NOT NULL AND timestamp NOT NULL ORDER BY {order}"
        )
        yield from ((names[number], data, time) for number, data, time in rows)
        if not whole:
            raise DamageError

    def _rows(self, query: str) -> Iterator[tuple[Any, ...]]:
        try:
            # A recorder that died may have left its last messages in a log beside the file.
            logged = Path(f"{self.path}-wal").exists()
            address = f"{self.path.resolve().as_uri()}?{'mode=ro' if logged else 'immutable=1'}"
            with closing(sqlite3.connect(address, uri=True)) as database:
                database.execute("PRAGMA writable_schema = ON")  # or a short file does not open
                yield from database.execute(f"SELECT {query}")
        except (sqlite3.Error, UnicodeError):
            raise DamageError from None
