"""Signals to ROS messages and back, for any library's message classes."""

from __future__ import annotations

from typing import Any

from weldcrawler.messages.readers import READERS
from weldcrawler.messages.topics import TOPICS
from weldcrawler.messages.writers import WRITERS, Blank


def seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec / 1e9)


def _signal(topic: str) -> type:
    kind = TOPICS[topic].signal
    return kind[0] if isinstance(kind, tuple) else kind


def is_readable(topic: str) -> bool:
    """The others are published for viewers only."""
    return topic != "/tf" and _signal(topic) in READERS


def read(topic: str, message: Any) -> Any:
    """Raises ValueError for a message that makes no sense."""
    try:
        return READERS[_signal(topic)](message, seconds(message.header.stamp))
    except (OverflowError, RecursionError):
        raise ValueError("a number is too large, or JSON is nested too deeply") from None


def write(topic: str, signal: Any, blank: Blank) -> Any:
    kind = TOPICS[topic].message
    WRITERS[type(signal), kind.rpartition("/")[2]](signal, message := blank(kind), blank)
    return message
