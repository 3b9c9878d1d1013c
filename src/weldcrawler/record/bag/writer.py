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
from weldcrawler.messages.topics import JPEG_FRAMES, TOPICS
from weldcrawler.record.bag.budget import FrameBudget
from weldcrawler.record.bag.files import LIBRARY_PREFIX, VERSION, storage_files
from weldcrawler.record.bag.metadata import write_metadata
from weldcrawler.record.bag.recovery import recover
from weldcrawler.record.disk import sync_names

FLUSH_PERIOD = 0.5  # s
MAX_FILE_SIZE = 50e6  # bytes. It bounds the index in memory, and what recovery and resuming read.
# Each message on these topics replaces the one before, and they grow with the run.
SNAPSHOT_TOPICS = "map/seams", "seam/path"
SNAPSHOT_RATE = 20e3  # bytes a second, for each
MIN_PERIODS = {"seam/path": 0.45, "/tf": 0.09}  # s, for what is only there to look at
UNSTORED_TOPIC = "seam/mask"  # a replay draws it again


@cache
def _schema_and_metadata(topic: str) -> tuple[bytes, dict[str, str]]:
    """A topic's message definition, and its channel's metadata as rosbag2 reads it."""
    kind = TOPICS[topic].message
    latched = TOPICS[topic].delivery == "latched"
    qos = {
        "history": "keep_last",
        "depth": 10,
        "reliability": "reliable",
        "durability": "transient_local" if latched else "volatile",
        "liveliness": "automatic",
        "avoid_ros_namespace_conventions": False,
        "deadline": {"sec": 0, "nsec": 0},
        "lifespan": {"sec": 0, "nsec": 0},
        "liveliness_lease_duration": {"sec": 0, "nsec": 0},
    }
    definition, _ = cdr.typestore().generate_msgdef(kind, ros_version=2)
    metadata = {
        "offered_qos_profiles": yaml.dump([qos], Dumper=yaml.CSafeDumper),
        "topic_type_hash": cdr.typestore().hash_rihs01(kind),
    }
    return definition.encode(), metadata


class _OpenFile:
    """The MCAP file that is being written. It takes the next number in its folder."""

    def __init__(self, folder: Path) -> None:
        numbers = (file.stem.removeprefix("bag_") for file in storage_files(folder))
        last = max((int(number) for number in numbers if number.isdecimal()), default=-1)
        self.stream = (folder / f"bag_{last + 1}.mcap").open("xb")
        fcntl.flock(self.stream, fcntl.LOCK_EX)  # keeps `recover` away
        self.mcap: Any = Writer(self.stream, compression=CompressionType.LZ4)
        self.mcap.start("ros2", f"{LIBRARY_PREFIX}{VERSION}")
        self.sync()
        sync_names(folder)
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, int] = {}

    def add(self, topic: str, data: bytes, now: float) -> None:
        if topic not in self._channels:
            self._channels[topic] = self._register(topic)
        received = nanoseconds(now)
        self.mcap.add_message(self._channels[topic], received, data, received)

    def _register(self, topic: str) -> int:
        kind = TOPICS[topic].message
        schema, metadata = _schema_and_metadata(topic)
        if kind not in self._schemas:
            self._schemas[kind] = self.mcap.register_schema(kind, "ros2msg", schema)
        name = "/" + topic.lstrip("/")
        return self.mcap.register_channel(name, "cdr", self._schemas[kind], metadata)

    def sync(self) -> None:
        self.mcap.flush()
        os.fdatasync(self.stream.fileno())
        self.synced_at = time.monotonic()

    def close(self) -> None:
        self.mcap.finish()
        self.sync()
        self.stream.close()


class BagWriter:
    """Adds to the bag in `folder`, or starts one. After one OSError every call raises it."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        recover(folder)
        self._folder = folder
        self._budget = FrameBudget()
        self._file = _OpenFile(folder)
        self._failure: OSError | None = None
        self._now = 0.0
        self._flushed_at = -math.inf
        self._flushed_bytes = 0  # in the open file
        self._unflushed_frame_bytes = 0  # which the budget has been charged for already
        self._due_at: dict[str, float] = {}  # when each thinned topic may be stored again
        self._held_back: dict[str, Any] = {}  # the newest message of each, if it was not stored

    def write(self, topic: str, signal: Any, now: float) -> None:
        """Stores a signal. A `Frame` on camera/image_raw goes on the compressed topic, as JPEG."""
        if topic.startswith("camera/image_raw"):
            self._budget.spend(0, now)
            jpeg = self._budget.fit(signal)
            if jpeg:
                self._add(JPEG_FRAMES, cdr.encode(JPEG_FRAMES, jpeg), now)
            return
        too_rare_to_thin = topic == "/tf" and not isinstance(signal, MotionEstimate)
        if too_rare_to_thin or self._admit(topic, signal, now):
            self._add(topic, cdr.encode(topic, signal), now)

    def write_raw(self, topic: str, data: bytes, now: float) -> None:
        """Stores a message as ROS serialises it."""
        if topic.startswith("camera/image_raw"):
            with suppress(ValueError):  # a frame that nothing could read
                self.write(topic, cdr.decode(topic, data), now)
        elif topic == "/tf" or self._admit(topic, data, now):
            self._add(topic, data, now)

    def flush(self) -> None:
        """Puts everything on the disk. Writing does so twice a second by itself."""
        self._flush(sync=True)

    def _flush(self, sync: bool) -> None:
        with self._latching_errors():
            if sync:
                self._file.sync()
            else:
                self._file.mcap.flush()
            size = self._file.stream.tell()
            uncharged = size - self._flushed_bytes - self._unflushed_frame_bytes
            self._budget.spend(uncharged, self._now)
            self._flushed_at = self._now
            self._flushed_bytes = size
            self._unflushed_frame_bytes = 0
            if size > MAX_FILE_SIZE:
                self._file.close()
                write_metadata(self._folder)
                self._file = _OpenFile(self._folder)
                self._flushed_bytes = 0

    def close(self) -> None:
        """Finishes the bag. After a failure this recovers what it can, and raises nothing."""
        if self._failure:
            with suppress(OSError):
                recover(self._folder)
        elif not self._file.stream.closed:
            with self._latching_errors():
                for topic, last in self._held_back.items():
                    data = last if isinstance(last, bytes) else cdr.encode(topic, last)
                    self._file.add(topic, data, self._now)
                self._file.close()
                write_metadata(self._folder)

    def _admit(self, topic: str, content: Any, now: float) -> bool:
        """Whether to store a message now. One that comes too soon is held back for the end."""
        if topic == UNSTORED_TOPIC:
            return False
        if now < self._due_at.get(topic, now):
            self._held_back[topic] = content
            return False
        self._held_back.pop(topic, None)
        if topic in MIN_PERIODS:
            self._due_at[topic] = now + MIN_PERIODS[topic]
        return True

    def _add(self, topic: str, data: bytes, now: float) -> None:
        with self._latching_errors():
            self._file.add(topic, data, now)
        if now < self._now - FLUSH_PERIOD:  # the clock was set back
            self._due_at.clear()
        self._now = now
        if topic in SNAPSHOT_TOPICS:
            self._due_at[topic] = max(self._due_at.get(topic, now), now + len(data) / SNAPSHOT_RATE)
        elif topic == JPEG_FRAMES:
            self._budget.spend(len(data), now)
            self._unflushed_frame_bytes += len(data)
        if abs(now - self._flushed_at) >= FLUSH_PERIOD:
            # A simulation that runs fast need not wait for the disk each time.
            self._flush(sync=time.monotonic() - self._file.synced_at > FLUSH_PERIOD / 2)

    @contextmanager
    def _latching_errors(self) -> Iterator[None]:
        """Keeps the first OSError: part of a chunk may be written, so nothing can follow it."""
        if self._failure:
            raise self._failure
        try:
            yield
        except OSError as error:
            self._failure = error
            with suppress(OSError):
                self._file.stream.close()
            raise
