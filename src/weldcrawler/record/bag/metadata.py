"""Writes a bag's metadata.yaml, as Jazzy's rosbag2 has it."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml
from mcap.records import Channel, Schema
from mcap.summary import Summary

from weldcrawler.core.atomic import replacing
from weldcrawler.record.bag.files import read_summary, storage_files
from weldcrawler.record.bag.listing import METADATA


def cached_summary(file: Path) -> Summary | None:
    """A finished file's summary, without its chunk indexes; None for an unfinished one.

    Each file is read once, or the recorder would stall longer with each file that it starts.
    """
    state = file.stat()
    return _read_summary(file, state.st_size, state.st_mtime_ns)


@lru_cache(1000)
def _read_summary(file: Path, size: int, modified: int) -> Summary | None:
    found = read_summary(file)
    if found:
        found.chunk_indexes.clear()
    return found


def write_metadata(folder: Path) -> None:
    """Lists the files of a bag that are finished, with their topics."""
    content = {"rosbag2_bagfile_information": _bag_information(folder)}
    text = yaml.dump(content, Dumper=yaml.CSafeDumper, sort_keys=False).encode()
    target = folder / METADATA
    if target.exists() and target.read_bytes() == text:
        return
    with replacing(target) as draft:
        draft.write_bytes(text)


def _bag_information(folder: Path) -> dict[str, Any]:
    files: list[dict[str, Any]] = []
    topics: dict[str, dict[str, Any]] = {}
    times: list[int] = []
    for file in storage_files(folder):
        found = cached_summary(file)
        if not (found and found.statistics and found.statistics.message_count):
            continue
        totals = found.statistics
        span = totals.message_start_time, totals.message_end_time
        times += span
        files.append({"path": file.name, "message_count": totals.message_count} | _time_span(*span))
        for number, channel in found.channels.items():
            if channel.topic not in topics:
                described = _topic_metadata(channel, found.schemas[channel.schema_id])
                topics[channel.topic] = {"topic_metadata": described, "message_count": 0}
            topics[channel.topic]["message_count"] += totals.channel_message_counts.get(number, 0)
    return {
        "version": 9,
        "storage_identifier": "mcap",
        **_time_span(min(times, default=0), max(times, default=0)),
        "message_count": sum(file["message_count"] for file in files),
        "topics_with_message_count": list(topics.values()),
        "compression_format": "",
        "compression_mode": "",
        "relative_file_paths": [file["path"] for file in files],
        "files": files,
        "custom_data": {},
        "ros_distro": "jazzy",
    }


def _time_span(start: int, end: int) -> dict[str, Any]:
    return {
        "starting_time": {"nanoseconds_since_epoch": start},
        "duration": {"nanoseconds": end - start},
    }


def _topic_metadata(channel: Channel, schema: Schema) -> dict[str, Any]:
    return {
        "name": channel.topic,
        "type": schema.name,
        "serialization_format": channel.message_encoding,
        "offered_qos_profiles": yaml.load(
            channel.metadata["offered_qos_profiles"], yaml.CSafeLoader
        ),
        "type_description_hash": channel.metadata["topic_type_hash"],
    }
