"""Gazebo's Python modules, under Jetty's names or Harmonic's."""

from __future__ import annotations

import importlib
import importlib.util
import shutil
from typing import Any

_HARMONIC = {"sim": 8, "transport": 13, "msgs": 10, "math": 7}


def _name(library: str) -> str:
    numbered = f"gz.{library}{_HARMONIC[library]}"
    return numbered if importlib.util.find_spec(numbered) else f"gz.{library}"


def module(library: str) -> Any:
    return importlib.import_module(_name(library))


def message_class(kind: str) -> Any:
    file = {"CameraInfo": "camera_info", "PointCloudPacked": "pointcloud_packed"}.get(
        kind, kind.lower()
    )
    return getattr(importlib.import_module(f"{_name('msgs')}.{file}_pb2"), kind)


def is_harmonic() -> bool:
    return _name("sim") != "gz.sim"


def installed() -> bool:
    return bool(shutil.which("gz") and importlib.util.find_spec("gz")) and all(
        importlib.util.find_spec(_name(n)) for n in _HARMONIC
    )
