"""Signals to the bytes that ROS sends and stores, and back, with no ROS installed."""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from weldcrawler import messages
from weldcrawler.core.resources import resource
from weldcrawler.messages.topics import TOPICS

_ZEROS = {"string": str, "bool": bool, "float32": float, "float64": float}
_LISTS = (Nodetype.ARRAY, Nodetype.SEQUENCE)


@cache
def typestore() -> Typestore:
    """Jazzy's messages and ours."""
    store = get_typestore(Stores.ROS2_JAZZY)
    ours: dict[str, Any] = {}
    for file in sorted(resource("interfaces/msg").glob("*.msg")):
        ours |= get_types_from_msg(file.read_text("utf-8"), f"crawler/msg/{file.stem}")
    store.register(ours)
    return store


def _fields(kind: str) -> Any:
    return typestore().fielddefs[kind][1]


def _default(node: Nodetype, detail: Any) -> Callable[[], Any]:
    if node == Nodetype.NAME:
        return _maker(detail)
    if node == Nodetype.BASE:
        return _ZEROS.get(detail[0], int)
    return partial(np.zeros, detail[1], detail[0][1][0]) if node == Nodetype.ARRAY else list


@cache
def _maker(kind: str) -> Callable[[], Any]:
    build: Any = typestore().types[kind]
    if kind == "geometry_msgs/msg/Quaternion":  # rosbags keeps no defaults, and this one has one
        return partial(build, 0.0, 0.0, 0.0, 1.0)
    defaults = [_default(*description) for _, description in _fields(kind)]
    if all(node == Nodetype.BASE for _, (node, _) in _fields(kind)):
        return partial(build, *[default() for default in defaults])
    return lambda: build(*[default() for default in defaults])


@cache
def _lists(kind: str) -> list[tuple[str, str | None]]:
    """The fields that list numbers, with their type, or messages."""
    lists = [(name, detail[0]) for name, (node, detail) in _fields(kind) if node in _LISTS]
    typed = [(name, None if node == Nodetype.NAME else of[0]) for name, (node, of) in lists]
    return [(name, number) for name, number in typed if number != "string"]


def _pack(message: Any) -> Any:
    """rclpy takes numbers as any sequence, and rosbags only as NumPy's."""
    for name, number in _lists(message.__msgtype__):
        if number:
            setattr(message, name, np.ascontiguousarray(getattr(message, name), number))
        else:
            for item in getattr(message, name):
                _pack(item)
    return message


def encode(topic: str, signal: Any) -> bytes:
    message = messages.write(topic, signal, lambda kind: _maker(kind)())
    return bytes(typestore().serialize_cdr(_pack(message), TOPICS[topic].message))


def decode(topic: str, data: bytes) -> Any:
    """Raises ValueError for bytes that are not such a message, or one that makes no sense."""
    # `deserialize_cdr` would refuse the spare bytes that rclpy leaves at the end of a message.
    kind = typestore().get_msgdef(TOPICS[topic].message)
    parse = {b"\0\0": kind.deserialize_cdr_be, b"\0\1": kind.deserialize_cdr_le}
    try:
        message = parse[data[:2]](memoryview(data)[4:], 0, kind.cls, typestore())[0]
    except (KeyError, SerdeError, ValueError, struct.error):
        raise ValueError(f"not a {TOPICS[topic].message}") from None
    return messages.read(topic, message)
