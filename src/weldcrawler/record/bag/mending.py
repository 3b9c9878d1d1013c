"""Finishes what a writer left: each MCAP file's index, and rosbag2's metadata.yaml."""

from __future__ import annotations

import fcntl
import os
from collections import Counter
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any, BinaryIO

import yaml
from mcap import records as mcap
from mcap.data_stream import RecordBuilder
from mcap.summary import Summary
from mcap.writer import MCAP0_MAGIC

from weldcrawler.core.atomic import replacing
from weldcrawler.record.bag.files import (
    MENDED,
    DamageError,
    is_ours,
    records,
    storage_files,
    summary,
)
from weldcrawler.record.bag.listing import METADATA, read_listed

MAX_TAIL = 2**24  # bytes. More than this past the damage is no torn write, and is left alone.


def mend(folder: Path) -> None:
    """Make a bag whose writer died fit for `ros2 bag`. One that is in use is left alone."""
    for file in (files := [file for file in storage_files(folder) if is_ours(file)]):
        if not _outline(file):
            with file.open("r+b") as stream:
                try:
                    fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    return
                _finish(stream)
    listed = read_listed(folder)
    # With a file missing, the old list is the only sign of that.
    if files and all((folder / name).exists() for name in (listed.names if listed else ())):
        write_metadata(folder)


def _outline(file: Path) -> Summary | None:
    """Its summary, read once: the recorder must not stall longer with each file that it starts."""
    state = file.stat()
    return _read_outline(file, state.st_size, state.st_mtime_ns)


@lru_cache(1000)
def _read_outline(file: Path, size: int, changed: int) -> Summary | None:
    if index := summary(file):
        index.chunk_indexes.clear()
    return index


def _finish(stream: BinaryIO) -> None:
    """In place, since the disk may be full: cut the torn chunk off, and add the summary."""
    names: list[mcap.Schema | mcap.Channel] = []
    chunks: list[mcap.ChunkIndex] = []
    counts: Counter[int] = Counter()
    at = end = 0  # of the last record, and of the last chunk that is whole with its indexes
    with suppress(DamageError):
        for record in takewhile(lambda r: not isinstance(r, mcap.DataEnd), records(stream)):
            size = stream.tell() - at
            if isinstance(record, mcap.Header):
                end = size
            elif isinstance(record, mcap.Chunk):
                chunk, named, counted = _chunk_index(record, at, size), [], Counter[int]()
            elif isinstance(record, mcap.Schema | mcap.Channel):
                named.append(record)
            elif isinstance(record, mcap.Message):
                counted[record.channel_id] += 1
            elif isinstance(record, mcap.MessageIndex):
                chunk.message_index_offsets[record.channel_id] = at
                chunk.message_index_length += size
                if len(chunk.message_index_offsets) == len(counted):
                    chunks.append(chunk)
                    names, counts, end = names + named, counts + counted, at + size
            at += size
    if stream.seek(0, os.SEEK_END) - end <= MAX_TAIL:
        stream.truncate(stream.seek(end))
        stream.write(_ending(end, names, chunks, counts))


def _chunk_index(chunk: mcap.Chunk, offset: int, length: int) -> mcap.ChunkIndex:
    return mcap.ChunkIndex(
        chunk_length=length,
        chunk_start_offset=offset,
        compression=chunk.compression,
        compressed_size=len(chunk.data),
        uncompressed_size=chunk.uncompressed_size,
        message_start_time=chunk.message_start_time,
        message_end_time=chunk.message_end_time,
        message_index_length=0,
        message_index_offsets={},
    )


def _ending(
    offset: int,
    names: list[mcap.Schema | mcap.Channel],
    chunks: list[mcap.ChunkIndex],
    counts: Counter[int],
) -> bytes:
    schemas = [name for name in names if isinstance(name, mcap.Schema)]
    channels = [name for name in names if isinstance(name, mcap.Channel)]
    statistics = mcap.Statistics(
        attachment_count=0,
        metadata_count=1,
        schema_count=len(schemas),
        channel_count=len(channels),
        chunk_count=len(chunks),
        message_count=counts.total(),
        channel_message_counts=counts,
        message_start_time=min((chunk.message_start_time for chunk in chunks), default=0),
        message_end_time=max((chunk.message_end_time for chunk in chunks), default=0),
    )
    out: Any = RecordBuilder()
    mcap.Metadata(MENDED, {}).write(out)
    mark = mcap.MetadataIndex(offset, out.count, MENDED)
    mcap.DataEnd(0).write(out)
    footer = mcap.Footer(summary_start=offset + out.count, summary_offset_start=0, summary_crc=0)
    for record in (*schemas, *channels, statistics, *chunks, mark, footer):
        record.write(out)
    return out.end() + MCAP0_MAGIC


def write_metadata(folder: Path) -> None:
    """As Jazzy's rosbag2 has it, for the files that are finished."""
    files: list[dict[str, Any]] = []
    topics: dict[str, dict[str, Any]] = {}
    spans = []
    for file in storage_files(folder):
        if not (index := _outline(file)) or not (totals := index.statistics):
            continue
        if not totals.message_count:
            continue
        spans += [span := (totals.message_start_time, totals.message_end_time)]
        files.append({"path": file.name, "message_count": totals.message_count} | _times(*span))
        for number, channel in index.channels.items():
            if channel.topic not in topics:
                described = _topic(channel, index.schemas[channel.schema_id])
                topics[channel.topic] = {"topic_metadata": described, "message_count": 0}
            topics[channel.topic]["message_count"] += totals.channel_message_counts.get(number, 0)
    ends = [end for span in spans for end in span] or [0]
    information = {
        "version": 9,
        "storage_identifier": "mcap",
        **_times(min(ends), max(ends)),
        "message_count": sum(file["message_count"] for file in files),
        "topics_with_message_count": list(topics.values()),
        "compression_format": "",
        "compression_mode": "",
        "relative_file_paths": [file["path"] for file in files],
        "files": files,
        "custom_data": {},
        "ros_distro": "jazzy",
    }
    content = {"rosbag2_bagfile_information": information}
    text = yaml.dump(content, Dumper=yaml.CSafeDumper, sort_keys=False).encode()
    if (target := folder / METADATA).exists() and target.read_bytes() == text:
        return
    with replacing(target) as draft:
        draft.write_bytes(text)


def _times(start: int, end: int) -> dict[str, Any]:
    return {
        "starting_time": {"nanoseconds_since_epoch": start},
        "duration": {"nanoseconds": end - start},
    }


def _topic(channel: mcap.Channel, schema: mcap.Schema) -> dict[str, Any]:
    return {
        "name": channel.topic,
        "type": schema.name,
        "serialization_format": channel.message_encoding,
        "offered_qos_profiles": yaml.load(
            channel.metadata["offered_qos_profiles"], yaml.CSafeLoader
        ),
        "type_description_hash": channel.metadata["topic_type_hash"],
    }
