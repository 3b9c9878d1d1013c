"""Signals to ROS messages and back, for any library's message classes."""

from __future__ import annotations

from typing import Any

from weldcrawler.messages.fields import Blank
from weldcrawler.messages.fields import seconds as seconds
from weldcrawler.messages.readers import READERS
from weldcrawler.messages.topics import TOPICS
from weldcrawler.messages.writers import WRITERS


def _signal_class(topic: str) -> type:
    kind = TOPICS[topic].signal
    return kind[0] if isinstance(kind, tuple) else kind


def is_readable(topic: str) -> bool:
    """Whether a topic's messages can be read as signals. The others are only for viewers."""
    return topic != "/tf" and _signal_class(topic) in READERS


def read(topic: str, message: Any) -> Any:
    """The signal in a message. Raises ValueError for a message that makes no sense."""
    try:
        return READERS[_signal_class(topic)](message, seconds(message.header.stamp))
    except (OverflowError, RecursionError):
        raise ValueError("a number is too large, or JSON is nested too deeply") from None


def write(topic: str, signal: Any, blank: Blank) -> Any:
    """The message for a signal."""
    kind = TOPICS[topic].message
    message = blank(kind)
    WRITERS[type(signal), kind.rpartition("/")[2]](signal, message, blank)
    return message
