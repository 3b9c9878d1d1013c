"""Reads any ROS 2 bag as signals."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from weldcrawler.errors import InputError
from weldcrawler.record.bag.files import DamageError, storage_files
from weldcrawler.record.bag.storage import McapFile, SqliteFile
from weldcrawler.stack.messages import cdr, is_readable
from weldcrawler.stack.topics import TOPICS


class Bag:
    """A run's folder, a bag's folder, or one .mcap or .db3 file. It is never written to."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.damaged: list[Path] = []  # files that the last reading found cut short or damaged
        self.unreadable: Counter[str] = Counter()  # messages that it skipped, by topic and cause
        try:
            self.folder = path / "bag" if (path / "bag").is_dir() else path
            if self.folder.is_dir():
                files = storage_files(self.folder)
            else:
                path.stat()
                self.folder, files = path.parent, [path]
            self._files = [(SqliteFile if f.suffix == ".db3" else McapFile)(f) for f in files]
            self.topics = {name: kind for f in self._files for name, kind in f.topics().items()}
        except OSError as error:
            raise InputError(path, (error.strerror or "cannot be read").lower()) from None
        if not self.topics:
            raise InputError(path, "not an MCAP or sqlite3 bag, or one that holds no messages")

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
        self.damaged, self.unreadable = [], Counter()
        for file in self._files:
            try:
                for name, data, time in file.messages(names):
                    yield names[name], data, time / 10**9
            except DamageError:
                self.damaged.append(file.path)

    def signals(self, names: dict[str, str]) -> Iterator[tuple[str, Any, float]]:
        for topic, data, now in self.messages(names):
            try:
                signal = cdr.decode(topic, data)
            except ValueError as error:
                self.skip(topic, error)
            else:
                yield topic, signal, now

    def skip(self, topic: str, error: ValueError) -> None:
        if (cause := f"{topic}: {error}") in self.unreadable or len(self.unreadable) < 20:
            self.unreadable[cause] += 1


def read_signals(
    path: Path, topics: Iterable[str] | None = None
) -> Iterator[tuple[str, Any, float]]:
    """Topic, signal and time received, as far as the bag is sound. Frames come as `Jpeg`."""
    bag = Bag(path)
    wanted = filter(is_readable, TOPICS if topics is None else topics)
    return bag.signals({name: topic for topic in wanted for name in bag.named(topic)})
