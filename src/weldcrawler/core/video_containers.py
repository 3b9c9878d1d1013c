"""Tells from a video file's structure whether it is whole.

OpenCV's frame count cannot: it includes the frames that a trim hides, and for a variable frame
rate it is an estimate.
"""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

MATROSKA_MAGIC = b"\x1a\x45\xdf\xa3"
MATROSKA_SEGMENT = 0x18538067
MATROSKA_CLUSTER = 0x1F43B675
MP4_FIRST_BOXES = b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip"
MP4_NEEDED_BOXES = b"moov", b"moof", b"mdat"  # phones append data of their own, in any form
MP4_PARENT_BOXES = b"mdia", b"minf", b"stbl", b"edts"
MP4_TABLES = b"hdlr", b"mdhd", b"stts", b"elst"


class ContainerSummary(NamedTuple):
    """What a video file's structure says about its content."""

    truncated: bool  # its structure breaks off, at the end or before
    frames: int  # about how many a player shows, or 0 if the file does not say


class _Box(NamedTuple):
    """One element of an MP4 file."""

    kind: bytes
    start: int  # of its content
    end: int


def read_summary(path: Path, counted: int, read: int) -> ContainerSummary:
    """Reads the structure of an MP4, Matroska or AVI file.

    `counted` is OpenCV's frame count, and `read` how many frames could be decoded.
    """
    with path.open("rb") as file:
        head = file.read(12)
        size = os.fstat(file.fileno()).st_size
        try:
            if head.startswith(MATROSKA_MAGIC):
                return ContainerSummary(_matroska_is_truncated(file, size), 0)
            if head[4:8] in MP4_FIRST_BOXES:
                return _mp4_summary(file, size, counted)
            if head.startswith(b"RIFF"):  # small cameras get the sizes wrong in a whole file
                return ContainerSummary(read != counted and _avi_is_truncated(file, size), 0)
        except (IndexError, KeyError, ValueError, ZeroDivisionError, struct.error):
            pass
    return ContainerSummary(False, counted)


def _avi_is_truncated(file: BinaryIO, size: int) -> bool:
    """Whether a chunk breaks off. A long file has several parts, and a piped one no sizes."""
    offset = end = 0
    while offset < size:
        file.seek(offset)
        kind, length = struct.unpack("<4sI", file.read(8).ljust(8, b"\0"))
        if kind == b"RIFF":
            end = size if length in (0, 2**32 - 1) else offset + 8 + length
        elif offset >= end:
            break
        if kind in (b"RIFF", b"LIST"):
            offset += 12
        elif not kind.strip().isalnum() or offset + 8 + length > size:
            return True
        else:
            offset += 8 + length + length % 2
    return end > size


def _variable_integer(file: BinaryIO) -> tuple[int, int]:
    """Reads a Matroska number. Gives it with its length marker, and the marker alone."""
    first = file.read(1)
    length = 9 - int.from_bytes(first).bit_length()
    rest = file.read(length - 1)
    if length > 8 or len(rest) < length - 1:
        raise EOFError
    return int.from_bytes(first + rest), 1 << 7 * length


def _matroska_is_truncated(file: BinaryIO, size: int) -> bool:
    """Whether an element breaks off. Those of unknown size, from live recording, are entered."""
    offset = file.seek(0)
    end = size
    while offset < end:
        try:
            kind, _ = _variable_integer(file)
            length, marker = _variable_integer(file)
        except EOFError:
            return True
        offset = file.tell()
        if length == 2 * marker - 1:
            continue
        if offset + length - marker > size:
            return True
        if kind == MATROSKA_SEGMENT:
            end = offset + length - marker
        elif kind != MATROSKA_CLUSTER:
            offset = file.seek(offset + length - marker)
    return False


def _boxes(file: BinaryIO, offset: int, end: int) -> Iterator[_Box]:
    while offset + 8 <= end:
        file.seek(offset)
        length, kind = struct.unpack(">I4s", file.read(8))
        if length == 1:
            length = int.from_bytes(file.read(8))
        start = file.tell()
        offset = max(offset + length, start) if length else end
        yield _Box(kind, start, offset)


def _content(file: BinaryIO, box: _Box) -> bytes:
    file.seek(box.start)
    return file.read(box.end - box.start)


def _tables(file: BinaryIO, track: _Box) -> dict[bytes, bytes]:
    """The content of each of a track's MP4_TABLES."""
    tables: dict[bytes, bytes] = {}
    parents = [track]
    for parent in parents:
        for box in _boxes(file, parent.start, parent.end):
            if box.end > parent.end:
                raise ValueError
            if box.kind in MP4_PARENT_BOXES:
                parents.append(box)
            elif box.kind in MP4_TABLES:
                tables.setdefault(box.kind, _content(file, box))
    return tables


def _time_scale(header: bytes) -> int:
    return int(struct.unpack_from(">I", header, 20 if header[0] else 12)[0])


def _mp4_summary(file: BinaryIO, size: int, counted: int) -> ContainerSummary:
    top = list(_boxes(file, 0, size))
    if any(box.end > size and box.kind in MP4_NEEDED_BOXES for box in top):
        return ContainerSummary(True, 0)
    if any(box.kind == b"moof" for box in top):  # in fragments, with no count of them all
        return ContainerSummary(top[-1].kind in (b"moof", bytes(4)), 0)
    movie = {box.kind: box for box in top}[b"moov"]
    parts = list(_boxes(file, movie.start, movie.end))
    if parts[-1].end > movie.end:
        raise ValueError
    scale = _time_scale(_content(file, {box.kind: box for box in parts}[b"mvhd"]))
    for track in (_tables(file, box) for box in parts if box.kind == b"trak"):
        if track[b"hdlr"][8:12] == b"vide" and b"elst" in track:
            return ContainerSummary(False, _frames_in_edits(track, scale))
    return ContainerSummary(False, counted)


def _frames_in_edits(track: dict[bytes, bytes], movie_scale: int) -> int:
    """Counts the frames that a track's edit list shows.

    A trim without re-encoding keeps frames before its start, and lists the part to show.
    """
    counts, durations = np.frombuffer(track[b"stts"], ">u4", offset=8).reshape(-1, 2).T
    times = np.r_[0, np.cumsum(counts * durations.astype(float))]
    frames = np.r_[0, np.cumsum(counts)]
    edits = track[b"elst"]
    shown = 0.0
    for duration, start, _ in struct.iter_unpack(">QqI" if edits[0] else ">IiI", edits[8:]):
        if start >= 0:  # or it is a pause
            end = start + duration * _time_scale(track[b"mdhd"]) / movie_scale
            shown += np.ptp(np.interp([start, end], times, frames))
    return round(shown)
