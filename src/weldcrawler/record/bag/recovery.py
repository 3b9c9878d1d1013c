"""Recovers a bag whose writer died, so that `ros2 bag` and Foxglove can open it."""

from __future__ import annotations

import fcntl
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from mcap.records import Channel, DataEnd, Header, Message, Schema
from mcap.writer import CompressionType, Writer

from weldcrawler.core.atomic import replacing
from weldcrawler.record.bag.files import (
    RECOVERED_MARK,
    DamageError,
    is_ours,
    read_records,
    storage_files,
)
from weldcrawler.record.bag.listing import read_listing
from weldcrawler.record.bag.metadata import cached_summary, write_metadata

MAX_TORN_BYTES = 2**24  # More than this past the damage is no torn write, and is left alone.


def recover(folder: Path) -> None:
    """Gives each unfinished file its index, and writes metadata.yaml. A bag in use is left alone.

    A file is copied message by message, and the copy takes its place only once it is whole.
    """
    files = [file for file in storage_files(folder) if is_ours(file)]
    for file in files:
        if cached_summary(file):
            continue
        with file.open("rb") as source:
            try:
                fcntl.flock(source, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return
            if not cached_summary(file):  # its writer may have finished it meanwhile
                _rewrite(file, source)
    listed = read_listing(folder)
    # With a file missing, the old list is the only sign of that.
    if files and (not listed or all((folder / name).exists() for name in listed.names)):
        write_metadata(folder)


def _rewrite(file: Path, source: BinaryIO) -> None:
    with suppress(DamageError), replacing(file) as draft, draft.open("wb") as target:
        writer: Any = Writer(target, compression=CompressionType.LZ4)
        sound_bytes = _copy_sound_part(source, writer)
        if source.seek(0, os.SEEK_END) - sound_bytes > MAX_TORN_BYTES:
            raise DamageError
        writer.add_metadata(RECOVERED_MARK, {})
        writer.finish()


def _copy_sound_part(source: BinaryIO, writer: Any) -> int:
    """Copies all up to the damage, and returns how many bytes of the source that is."""
    schema_ids: dict[int, int] = {}  # the copy's, by the source's
    channel_ids: dict[int, int] = {}
    sound_bytes = 0
    with suppress(DamageError):
        for record in read_records(source):
            match record:
                case Message() if record.channel_id in channel_ids:
                    writer.add_message(
                        channel_ids[record.channel_id],
                        record.log_time,
                        record.data,
                        record.publish_time,
                        record.sequence,
                    )
                case Channel() if record.schema_id in schema_ids:
                    channel_ids[record.id] = writer.register_channel(
                        record.topic,
                        record.message_encoding,
                        schema_ids[record.schema_id],
                        record.metadata,
                    )
                case Schema():
                    schema_ids[record.id] = writer.register_schema(
                        record.name, record.encoding, record.data
                    )
                case Header() if not sound_bytes:
                    writer.start(record.profile, record.library)
                case DataEnd():  # a torn summary follows
                    break
            sound_bytes = source.tell()
    return sound_bytes
