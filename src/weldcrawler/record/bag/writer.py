"""Writes signals to a bag, and loses at most half a second when the power goes."""

from __future__ import annotations

import fcntl
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from mcap.writer import CompressionType, Writer

from weldcrawler.core.signals import MotionEstimate
from weldcrawler.messages import cdr
from weldcrawler.messages.fields import nanoseconds
from weldcrawler.messages.topics import TOPICS
from weldcrawler.record.bag.budget import Budget
from weldcrawler.record.bag.files import LIBRARY, VERSION, storage_files
from weldcrawler.record.bag.mending import mend, write_metadata

FRAMES = "camera/image_raw/compressed"
FLUSH = 0.5  # s
FILE_SIZE = 50e6  # bytes. It bounds the index in memory, and what mending and resuming read.
# Each of these messages replaces the one before, and they grow with the run.
SNAPSHOTS, SNAPSHOT_RATE = ("map/seams", "seam/path"), 20e3  # bytes a second
PERIODS = {"seam/path": 0.45, "/tf": 0.09}  # s, for what is only there to look at
UNSTORED = "seam/mask"  # a replay draws it again


@cache
def _described(topic: str) -> tuple[bytes, dict[str, str]]:
    """The schema's text, and the channel's metadata as rosbag2 reads it."""
    kind, latched = TOPICS[topic].message, TOPICS[topic].delivery == "latched"
    offer = {
        "history": "keep_last",
        "depth": 10,
        "reliability": "reliable",
        "durability": "transient_local" if latched else "volatile",
        "liveliness": "automatic",
        "avoid_ros_namespace_conventions": False,
    } | {n: {"sec": 0, "nsec": 0} for n in ("deadline", "lifespan", "liveliness_lease_duration")}
    return cdr.typestore().generate_msgdef(kind, ros_version=2)[0].encode(), {
        "offered_qos_profiles": yaml.dump([offer], Dumper=yaml.CSafeDumper),
        "topic_type_hash": cdr.typestore().hash_rihs01(kind),
    }


class _File:
    def __init__(self, folder: Path) -> None:
        numbers = (file.stem.removeprefix("bag_") for file in storage_files(folder))
        last = max((int(number) for number in numbers if number.isdecimal()), default=-1)
        self.stream = (folder / f"bag_{last + 1}.mcap").open("xb")
        fcntl.flock(self.stream, fcntl.LOCK_EX)  # keeps `mend` away
        self.mcap: Any = Writer(self.stream, compression=CompressionType.LZ4)
        self.mcap.start("ros2", f"{LIBRARY}{VERSION}")
        self.sync()
        for changed in (folder, folder.parent):  # or a power cut could take the file's name
            descriptor = os.open(changed, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, int] = {}

    def add(self, topic: str, data: bytes, now: float) -> None:
        if topic not in self._channels:
            kind, (schema, metadata) = TOPICS[topic].message, _described(topic)
            if kind not in self._schemas:
                self._schemas[kind] = self.mcap.register_schema(kind, "ros2msg", schema)
            name = "/" + topic.lstrip("/")
            channel = self.mcap.register_channel(name, "cdr", self._schemas[kind], metadata)
            self._channels[topic] = channel
        received = nanoseconds(now)
        self.mcap.add_message(self._channels[topic], received, data, received)

    def sync(self) -> None:
        self.mcap.flush()
        os.fdatasync(self.stream.fileno())
        self.synced = time.monotonic()

    def close(self) -> None:
        self.mcap.finish()
        self.sync()
        self.stream.close()


class BagWriter:
    """Adds to the bag in `folder`, or starts one. After one OSError every call raises it."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        mend(folder)
        self._folder, self._budget = folder, Budget()
        self._file = _File(folder)
        self._failure: OSError | None = None
        self._flushed, self._now = -math.inf, 0.0
        self._size = self._owed = 0  # bytes in the file, and of frames that are still in memory
        self._due: dict[str, float] = {}  # when each snapshot may be stored again
        self._waiting: dict[str, Any] = {}  # the newest that was not

    def write(self, topic: str, signal: Any, now: float) -> None:
        """A `Frame` on camera/image_raw is stored as JPEG too, on the compressed topic."""
        if topic.startswith("camera/image_raw"):
            self._budget.spend(0, now)
            if jpeg := self._budget.fit(signal):
                self._add(FRAMES, cdr.encode(FRAMES, jpeg), now)
        elif (topic == "/tf" and not isinstance(signal, MotionEstimate)) or self._is_due(
            topic, signal, now
        ):  # the others come too seldom to thin
            self._add(topic, cdr.encode(topic, signal), now)

    def write_raw(self, topic: str, data: bytes, now: float) -> None:
        """Takes a message as ROS serialises it."""
        if topic.startswith("camera/image_raw"):
            with suppress(ValueError):  # a frame that nothing could read
                self.write(topic, cdr.decode(topic, data), now)
        elif topic == "/tf" or self._is_due(topic, data, now):
            self._add(topic, data, now)

    def flush(self) -> None:
        """Put everything on the disk. Writing does so twice a second by itself."""
        self._flush(sync=True)

    def _flush(self, sync: bool) -> None:
        with self._disk():
            (self._file.sync if sync else self._file.mcap.flush)()
            size, self._flushed = self._file.stream.tell(), self._now
            self._budget.spend(size - self._size - self._owed, self._now)
            self._size, self._owed = size, 0
            if size > FILE_SIZE:
                self._file.close()
                write_metadata(self._folder)
                self._file, self._size = _File(self._folder), 0

    def close(self) -> None:
        """After a failure this mends what it can, and raises nothing."""
        if self._failure:
            with suppress(OSError):
                mend(self._folder)
        elif not self._file.stream.closed:
            with self._disk():
                for topic, last in self._waiting.items():
                    data = last if isinstance(last, bytes) else cdr.encode(topic, last)
                    self._file.add(topic, data, self._now)
                self._file.close()
                write_metadata(self._folder)

    def _is_due(self, topic: str, content: Any, now: float) -> bool:
        if topic == UNSTORED:
            return False
        if now < self._due.get(topic, now):
            self._waiting[topic] = content
            return False
        self._waiting.pop(topic, None)
        if topic in PERIODS:
            self._due[topic] = now + PERIODS[topic]
        return True

    def _add(self, topic: str, data: bytes, now: float) -> None:
        with self._disk():
            self._file.add(topic, data, now)
        if now < self._now - FLUSH:  # the clock was set back
            self._due.clear()
        self._now = now
        if topic in SNAPSHOTS:
            self._due[topic] = max(self._due.get(topic, now), now + len(data) / SNAPSHOT_RATE)
        elif topic == FRAMES:
            self._budget.spend(len(data), now)
            self._owed += len(data)
        if abs(now - self._flushed) >= FLUSH:  # a fast simulation need not wait for the disk
            self._flush(sync=time.monotonic() - self._file.synced > FLUSH / 2)

    @contextmanager
    def _disk(self) -> Iterator[None]:
        if self._failure:
            raise self._failure
        try:
            yield
        except OSError as error:  # part of a chunk may be written, so nothing can follow it
            self._failure = error
            with suppress(OSError):
                self._file.stream.close()
            raise
