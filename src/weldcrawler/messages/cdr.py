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
    """A function that makes an empty message of this type."""
    build: Any = typestore().types[kind]
    if kind == "geometry_msgs/msg/Quaternion":  # rosbags keeps no defaults, and this one has one
        return partial(build, 0.0, 0.0, 0.0, 1.0)
    defaults = [_default(*description) for _, description in _fields(kind)]
    if all(node == Nodetype.BASE for _, (node, _) in _fields(kind)):
        return partial(build, *[default() for default in defaults])
    return lambda: build(*[default() for default in defaults])


@cache
def _compound_fields(kind: str) -> list[tuple[str, str | None]]:
    """The fields that list numbers, each with their type, and those that hold such fields."""
    found: list[tuple[str, str | None]] = []
    for name, (node, detail) in _fields(kind):
        is_list = node in _LISTS
        item_node, item = detail[0] if is_list else (node, detail)
        if item_node == Nodetype.NAME and _compound_fields(item):
            found.append((name, None))
        elif is_list and item_node == Nodetype.BASE and item[0] != "string":
            found.append((name, item[0]))
    return found


def _convert_arrays(message: Any) -> None:
    """rclpy takes numbers as any sequence, and rosbags only as NumPy's."""
    for name, number in _compound_fields(message.__msgtype__):
        value = getattr(message, name)
        if number:
            setattr(message, name, np.ascontiguousarray(value, number))
        else:
            for item in value if isinstance(value, list) else [value]:
                _convert_arrays(item)


def encode(topic: str, signal: Any) -> bytes:
    message = messages.write(topic, signal, lambda kind: _maker(kind)())
    _convert_arrays(message)
    return bytes(typestore().serialize_cdr(message, TOPICS[topic].message))


def decode(topic: str, data: bytes) -> Any:
    """The signal. Raises ValueError for bytes that are not a sensible message of this topic."""
    return messages.read(topic, deserialize(data, TOPICS[topic].message, typestore()))


def deserialize(data: bytes, kind: str, store: Typestore) -> Any:
    """The message. rosbags' own function refuses the spare bytes that rclpy leaves at the end."""
    definition = store.get_msgdef(kind)
    parsers = {b"\0\0": definition.deserialize_cdr_be, b"\0\1": definition.deserialize_cdr_le}
    try:
        return parsers[data[:2]](memoryview(data)[4:], 0, definition.cls, store)[0]
    except (KeyError, SerdeError, ValueError, struct.error):
        raise ValueError(f"not a {kind}") from None
