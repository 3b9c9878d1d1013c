"""Reads ROS 1 bags as if they held ROS 2's messages."""

from __future__ import annotations

import io
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from rosbags.rosbag1 import Reader
from rosbags.rosbag1.reader import Header, RecordType, decompressors, read_bytes, read_uint32
from rosbags.serde import SerdeError
from rosbags.typesys.msg import normalize_msgtype

from weldcrawler.messages import cdr
from weldcrawler.record.bag.files import MAX_CHUNK_BYTES, DamageError, StoredMessage

MAGIC = b"#ROSBAG V2.0\n"


def to_cdr(data: bytes, kind: str) -> bytes:
    """A ROS 1 message in ROS 2's encoding.

    It is empty if ROS 2's message of that name has other fields, so that it is skipped and counted.
    """
    try:
        return bytes(cdr.typestore().ros1_to_cdr(data, kind))
    except SerdeError:
        return b""


class Ros1File:
    """One ROS 1 bag."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def topics(self) -> dict[str, str]:
        """Each topic's message type."""
        with suppress(Exception), Reader(self.path) as reader:  # its errors share no base
            return {each.topic: each.msgtype for each in reader.connections}
        found = {}
        with suppress(DamageError):
            for topic, kind, _, _ in self._as_written():
                found[topic] = kind
        return found

    def count(self) -> int | None:
        """None: ROS 1 has no metadata.yaml to check a number of messages against."""
        return None

    def messages(self, topics: Collection[str]) -> Iterator[StoredMessage]:
        """The messages on these topics. Raises DamageError after the last sound one."""
        reader = Reader(self.path)
        try:
            reader.open()
        except Exception:  # the index is at the end, so a bag that was cut has none
            for topic, kind, data, time in self._as_written():
                if topic in topics:
                    yield topic, to_cdr(data, kind), time
            raise DamageError from None
        try:
            wanted = [each for each in reader.connections if each.topic in topics]
            if wanted:  # given none, the reader gives all
                for connection, time, data in reader.messages(wanted):
                    yield connection.topic, to_cdr(data, connection.msgtype), time
        except Exception:
            raise DamageError from None
        finally:
            reader.close()

    def _as_written(self) -> Iterator[tuple[str, str, bytes, int]]:
        """Each message's topic, type, data and time, read with no index. Raises DamageError."""
        connections: dict[int, tuple[str, str]] = {}  # the topic and type of each
        with self.path.open("rb") as stream:
            if stream.read(len(MAGIC)) != MAGIC:
                raise DamageError
            try:
                for header, data in _records(stream, os.fstat(stream.fileno()).st_size):
                    if header.get_uint8("op") == RecordType.CONNECTION:
                        fields = Header.read(io.BytesIO(len(data).to_bytes(4, "little") + data))
                        kind = normalize_msgtype(fields.get_string("type"))
                        connections[header.get_uint32("conn")] = header.get_string("topic"), kind
                    elif header.get_uint8("op") == RecordType.MSGDATA:
                        topic, kind = connections[header.get_uint32("conn")]
                        yield topic, kind, data, header.get_time("time")
            except Exception:
                raise DamageError from None


def _records(stream: BinaryIO, end: int) -> Iterator[tuple[Header, bytes]]:
    """A bag's records, with each chunk replaced by its own. A plain chunk is read even if cut."""
    while stream.tell() < end:
        header = Header.read(stream)
        size = read_uint32(stream)
        if size > MAX_CHUNK_BYTES:
            raise DamageError
        if header.get_uint8("op") != RecordType.CHUNK:
            yield header, read_bytes(stream, size)
            continue
        compression = header.get_string("compression")
        if compression != "none":
            content = decompressors[compression](read_bytes(stream, size))
            yield from _records(io.BytesIO(content), len(content))
