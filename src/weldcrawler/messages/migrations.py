"""Turns the messages in bags of format version 1 into today's.

Version 1 held the seam map as JSON in a string, and the slip in a Vector3Stamped.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import cache, partial

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from weldcrawler.core.seam_map import SeamMap
from weldcrawler.core.signals import SlipEstimate
from weldcrawler.messages import cdr
from weldcrawler.messages.fields import seconds
from weldcrawler.messages.topics import TOPICS

_VECTOR = "geometry_msgs/msg/Vector3Stamped"
_SEAM_MAP = "crawler/msg/SeamMap"
_JSON_FIELD = "string content"

Migration = Callable[[bytes], bytes]  # raises ValueError for a message that makes no sense


def current_type(name: str, kind: str) -> str:
    """The type that the messages of a bag's topic have once they are migrated."""
    if kind == _VECTOR and f"/{name}".endswith("/odom/slip"):
        return TOPICS["odom/slip"].message
    return kind


def migration(name: str, kind: str, definition: str) -> Migration | None:
    """For a topic of a bag's file, with the text of its message's definition. None if current."""
    if current_type(name, kind) != kind:
        return partial(_migrate, "odom/slip", _read_slip)
    if kind == _SEAM_MAP and _JSON_FIELD in definition.splitlines():
        return partial(_migrate, "map/seams", _read_seam_map)
    return None


def _migrate(topic: str, read: Callable[[bytes], object], data: bytes) -> bytes:
    try:
        return cdr.encode(topic, read(data))
    except (AttributeError, KeyError, OverflowError, RecursionError, TypeError):
        raise ValueError("not a message of format version 1") from None


@cache
def _typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    definition = f"std_msgs/Header header\nstring run\n{_JSON_FIELD}"
    store.register(get_types_from_msg(definition, _SEAM_MAP))
    return store


def _read_slip(data: bytes) -> SlipEstimate:
    message = cdr.deserialize(data, _VECTOR, _typestore())
    vector = message.vector
    return SlipEstimate(seconds(message.header.stamp), complex(vector.x, vector.y), vector.z)


def _read_seam_map(data: bytes) -> SeamMap:
    message = cdr.deserialize(data, _SEAM_MAP, _typestore())
    return SeamMap.from_content(
        seconds(message.header.stamp), message.run, json.loads(message.content)
    )
