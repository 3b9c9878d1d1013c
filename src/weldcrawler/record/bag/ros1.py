"""ROS 1 bags, read as if they held ROS 2's messages."""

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
from weldcrawler.record.bag.files import MAX_CHUNK, DamageError, Stored

MAGIC = b"#ROSBAG V2.0\n"


def to_cdr(data: bytes, kind: str) -> bytes:
    """Empty if ROS 2's message of that name has other fields, so that it is skipped and counted."""
    try:
        return bytes(cdr.typestore().ros1_to_cdr(data, kind))
    except SerdeError:
        return b""


class Ros1File:
    def __init__(self, path: Path) -> None:
        self.path = path

    def topics(self) -> dict[str, str]:
        with suppress(Exception), Reader(self.path) as reader:  # its errors share no base
            return {link.topic: link.msgtype for link in reader.connections}
        found = {}
        with suppress(DamageError):
            for topic, kind, _, _ in self._as_written():
                found[topic] = kind
        return found

    def count(self) -> int | None:
        return None

    def messages(self, topics: Collection[str]) -> Iterator[Stored]:
        """Raises DamageError."""
        reader = Reader(self.path)
        try:
            reader.open()
        except Exception:  # the index is at the end, so a bag that was cut has none
            for topic, kind, data, time in self._as_written():
                if topic in topics:
                    yield topic, to_cdr(data, kind), time
            raise DamageError from None
        try:
            if links := [link for link in reader.connections if link.topic in topics]:
                for link, time, data in reader.messages(links):
                    yield link.topic, to_cdr(data, link.msgtype), time
        except Exception:
            raise DamageError from None
        finally:
            reader.close()

    def _as_written(self) -> Iterator[tuple[str, str, bytes, int]]:
        """Topic, type, message and time, without the index. Raises DamageError."""
        links: dict[int, tuple[str, str]] = {}
        with self.path.open("rb") as stream:
            if stream.read(len(MAGIC)) != MAGIC:
                raise DamageError
            try:
                for header, data in _records(stream, os.fstat(stream.fileno()).st_size):
                    if header.get_uint8("op") == RecordType.CONNECTION:
                        fields = Header.read(io.BytesIO(len(data).to_bytes(4, "little") + data))
                        kind = normalize_msgtype(fields.get_string("type"))
                        links[header.get_uint32("conn")] = header.get_string("topic"), kind
                    elif header.get_uint8("op") == RecordType.MSGDATA:
                        yield *links[header.get_uint32("conn")], data, header.get_time("time")
            except Exception:
                raise DamageError from None


def _records(stream: BinaryIO, end: int) -> Iterator[tuple[Header, bytes]]:
    """Each chunk is replaced by what it holds. A plain one is read even if it is cut."""
    while stream.tell() < end:
        header = Header.read(stream)
        size = read_uint32(stream)
        if size > MAX_CHUNK:
            raise DamageError
        if header.get_uint8("op") != RecordType.CHUNK:
            yield header, read_bytes(stream, size)
        elif (compression := header.get_string("compression")) != "none":
            content = decompressors[compression](read_bytes(stream, size))
            yield from _records(io.BytesIO(content), len(content))
