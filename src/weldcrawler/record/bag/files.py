"""Names and orders the files of a bag, and reads MCAP files that may be cut short."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from mcap.reader import SeekingReader
from mcap.records import Chunk, Header, McapRecord, Message, MessageIndex
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap.summary import Summary

from weldcrawler.core.errors import InputError

VERSION = 2
LIBRARY_PREFIX = "crawler-bag/"  # each file's header has this, followed by the version
ROS2_ENDINGS = ".mcap", ".db3"
MAX_CHUNK_BYTES = 2**28  # bytes
RECOVERED_MARK = (
    "crawler-mended"  # names a metadata record in each file that its writer did not finish
)

StoredMessage = tuple[str, bytes, int]  # topic, CDR, nanoseconds when it was received


class DamageError(Exception):
    """The file is cut short or damaged here. All before it was sound."""


def uncompressed_name(file: Path) -> str:
    """A file's name before it was compressed."""
    return file.stem if file.suffix in (".zstd", ".zst") else file.name


def in_recording_order(files: Iterable[Path]) -> list[Path]:
    """Sorts files by their numbers, which recorders write with no leading zeros."""
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file.name))


def storage_files(folder: Path) -> list[Path]:
    """The MCAP and sqlite3 files that are not compressed."""
    return in_recording_order(file for file in folder.glob("[!.]*") if file.suffix in ROS2_ENDINGS)


def read_records(stream: BinaryIO) -> Iterator[McapRecord]:
    """An MCAP file's records, each chunk followed by what it holds. Raises DamageError."""
    unindexed: set[int] = set()  # channels in the last chunk
    try:
        for record in StreamReader(
            stream, emit_chunks=True, record_size_limit=MAX_CHUNK_BYTES
        ).records:
            inside = []
            if isinstance(record, Chunk):
                if record.uncompressed_size > MAX_CHUNK_BYTES:
                    raise DamageError
                inside = breakup_chunk(record, validate_crc=True)
                unindexed = {each.channel_id for each in inside if isinstance(each, Message)}
            elif isinstance(record, MessageIndex) and record.records:
                unindexed.remove(record.channel_id)  # or its chunk was skipped as unknown
            yield from (record, *inside)
    except Exception:  # mcap passes on whatever its decompressors and `struct` raise
        raise DamageError from None


def read_summary(file: Path) -> Summary | None:
    """An MCAP file's summary; None unless the file was finished."""
    with file.open("rb") as stream:
        try:
            return SeekingReader(stream, record_size_limit=MAX_CHUNK_BYTES).get_summary()
        except Exception:  # as in `records`
            return None


def is_ours(file: Path) -> bool:
    """Whether crawler wrote an MCAP file. Raises InputError if a newer crawler did."""
    with file.open("rb") as stream:
        try:
            header = next(read_records(stream))
        except DamageError:
            return False
    if not isinstance(header, Header):
        return False
    found = re.fullmatch(rf"{LIBRARY_PREFIX}(\d{{1,9}})", header.library)
    if found and int(found[1]) > VERSION:
        raise InputError(file, f"version: {found[1]} is newer than this crawler; upgrade it")
    return bool(found)
