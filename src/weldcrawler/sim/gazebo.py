"""Imports Gazebo's Python modules, whose names differ between Jetty and Harmonic."""

from __future__ import annotations

import importlib
import importlib.util
import shutil
from typing import Any

_HARMONIC_VERSIONS = {"sim": 8, "transport": 13, "msgs": 10, "math": 7}
_PROTO_FILES = {"CameraInfo": "camera_info", "PointCloudPacked": "pointcloud_packed"}


def _module_name(library: str) -> str:
    harmonic_name = f"gz.{library}{_HARMONIC_VERSIONS[library]}"
    return harmonic_name if importlib.util.find_spec(harmonic_name) else f"gz.{library}"


def module(library: str) -> Any:
    """Imports one of Gazebo's libraries, such as "sim" or "transport"."""
    return importlib.import_module(_module_name(library))


def message_class(kind: str) -> Any:
    """Returns the class of a Gazebo message, such as "Twist"."""
    file = _PROTO_FILES.get(kind, kind.lower())
    return getattr(importlib.import_module(f"{_module_name('msgs')}.{file}_pb2"), kind)


def is_harmonic() -> bool:
    return _module_name("sim") != "gz.sim"


def installed() -> bool:
    """Returns whether the `gz` command and all of the Python modules are there."""
    if not (shutil.which("gz") and importlib.util.find_spec("gz")):
        return False
    return all(importlib.util.find_spec(_module_name(name)) for name in _HARMONIC_VERSIONS)
