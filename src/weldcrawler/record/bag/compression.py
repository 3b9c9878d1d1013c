"""Undoes `ros2 bag record --compression-mode`, which packs each file or each message with zstd."""

from __future__ import annotations

import shutil
import tempfile
import weakref
from pathlib import Path

import zstandard

from weldcrawler.record.bag.files import MAX_CHUNK_BYTES, uncompressed_name

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # CDR starts with a zero


def unpacked_message(data: bytes) -> bytes:
    """A message as it was before any compression. Raises ValueError if it is damaged."""
    if not data.startswith(ZSTD_MAGIC):
        return data
    try:
        if zstandard.frame_content_size(data) <= MAX_CHUNK_BYTES:
            return zstandard.decompress(data, MAX_CHUNK_BYTES)
    except zstandard.ZstdError:
        pass
    raise ValueError("a compressed message is damaged or too large")


class Unpacker:
    """Keeps one unpacked file at a time in a temporary folder, until it is itself dropped."""

    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="crawler-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self._source: Path | None = None
        self.damaged: set[Path] = set()

    def unpacked(self, file: Path) -> Path:
        """Unpacks as much of a file as can be, and returns the result's path.

        Only the content shows whether the file was cut. rosbag2 leaves out zstd's end mark if the
        size is a multiple of its buffer's.
        """
        target = self._folder / uncompressed_name(file)
        if file != self._source:
            for earlier in self._folder.iterdir():
                earlier.unlink()
            with file.open("rb") as packed, target.open("wb") as plain:
                try:
                    zstandard.ZstdDecompressor().copy_stream(packed, plain)
                except zstandard.ZstdError:
                    self.damaged.add(file)
            self._source = file
        return target
