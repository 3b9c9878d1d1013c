"""Reads any ROS 2 or ROS 1 bag as signals."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from weldcrawler.core.errors import InputError
from weldcrawler.messages import cdr, is_readable
from weldcrawler.messages.migrations import Migration, current_type, migration
from weldcrawler.messages.topics import ROBOT_TOPICS, TOPICS
from weldcrawler.record.bag import listing
from weldcrawler.record.bag.compression import Unpacker, unpacked_message
from weldcrawler.record.bag.files import DamageError, uncompressed_name
from weldcrawler.record.bag.ros1 import Ros1File
from weldcrawler.record.bag.storage import McapFile, SqliteFile

MAX_CAUSES = 20  # of unreadable messages, that are told apart


def _migrations(storage: McapFile | SqliteFile | Ros1File) -> dict[str, Migration]:
    """For those of a file's topics that are in an earlier format. We never wrote ROS 1 bags."""
    if isinstance(storage, Ros1File):
        return {}
    definitions = storage.definitions()
    return {
        name: found
        for name, kind in storage.topics().items()
        if (found := migration(name, kind, definitions.get(kind, "")))
    }


class Bag:
    """A run's folder, a bag's folder, or one file of a bag. It is never written to."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.damaged: list[Path] = []  # files that the last reading found cut short or damaged
        self.unreadable: Counter[str] = Counter()  # messages that it skipped, by topic and cause
        self.topics: dict[str, str] = {}  # name: type
        self._unpacker: Unpacker | None = None
        try:
            path.stat()
            self.folder = path / "bag" if (path / "bag").is_dir() else path
            if not self.folder.is_dir():
                self.folder = path.parent
            whole_folder = path.is_dir() or path.name == listing.METADATA
            self._files = listing.bag_files(self.folder) if whole_folder else [path]
            counts = []
            for storage in map(self._open, self._files):
                for name, kind in storage.topics().items():
                    self.topics[name] = current_type(name, kind)
                counts.append(storage.count())
        except OSError as error:
            raise InputError(path, (error.strerror or "cannot be read").lower()) from None
        if not self.topics:
            raise InputError(path, "not a bag, or one that is truncated before its first message")
        total = None if None in counts else sum(filter(None, counts))
        self._lost = listing.losses(self.folder, self._files, total) if whole_folder else []

    def losses(self) -> list[str]:
        """A sentence for each part of the recording that the last reading found to be missing."""
        return [*(f"{file.name} is truncated or damaged" for file in self.damaged), *self._lost]

    def _open(self, file: Path) -> McapFile | SqliteFile | Ros1File:
        if uncompressed_name(file) != file.name:
            self._unpacker = self._unpacker or Unpacker()
            file = self._unpacker.unpacked(file)
        if file.name.endswith(listing.ROS1_ENDINGS):
            return Ros1File(file)
        return SqliteFile(file) if file.suffix == ".db3" else McapFile(file)

    def named(self, topic: str) -> list[str]:
        """The bag's names for one of our topics: its own, or else that in any namespace."""
        name = "/" + topic.lstrip("/")
        typed = self.typed(topic)
        return [name] if name in typed else [n for n in typed if f"/{n}".endswith(name)]

    def typed(self, topic: str) -> list[str]:
        """The bag's topics that have the type of one of ours."""
        return sorted(name for name, kind in self.topics.items() if kind == TOPICS[topic].message)

    def messages(self, names: dict[str, str]) -> Iterator[tuple[str, bytes, float]]:
        """Topic, CDR and time received. `names` gives our topic for each of the bag's to read."""
        self.damaged = []
        self.unreadable = Counter()
        for file in self._files:
            try:
                storage = self._open(file)
                migrations = _migrations(storage)
                for name, packed, time in storage.messages(names):
                    try:
                        data = unpacked_message(packed)
                        if name in migrations:
                            data = migrations[name](data)
                        yield names[name], data, time / 10**9
                    except ValueError as error:
                        self.skip(names[name], error)
                if self._unpacker and file in self._unpacker.damaged:
                    raise DamageError
            except DamageError:
                self.damaged.append(file)

    def signals(self, names: dict[str, str]) -> Iterator[tuple[str, Any, float]]:
        for topic, data, now in self.messages(names):
            try:
                signal = cdr.decode(topic, data)
            except ValueError as error:
                self.skip(topic, error)
            else:
                yield topic, signal, now

    def skip(self, topic: str, error: ValueError) -> None:
        """Count a message that could not be read."""
        cause = f"{topic}: {error}"
        if cause in self.unreadable or len(self.unreadable) < MAX_CAUSES:
            self.unreadable[cause] += 1


def read_signals(
    path: Path, topics: Iterable[str] | None = None
) -> Iterator[tuple[str, Any, float]]:
    """Topic, signal and time received, as far as the bag is sound. Frames come as `Jpeg`."""
    bag = Bag(path)
    wanted = filter(is_readable, ROBOT_TOPICS if topics is None else topics)
    return bag.signals({name: topic for topic in wanted for name in bag.named(topic)})
