"""Weld strips to their message and back."""

from __future__ import annotations

import array
from typing import Any

import numpy as np

from weldcrawler.core.arrays import Polyline
from weldcrawler.core.frame_faults import FrameFault
from weldcrawler.core.weld_strip import WeldStrip, WeldStrips
from weldcrawler.messages.fields import Blank, finite, set_header
from weldcrawler.settings.robot import BASE_FRAME

LENGTHS = "length", "width", "bead_width", "resolution"
MAX_LENGTH = 1.0  # m, of any of those
VIEW_POINTS = 8


def _as_floats(places: Polyline) -> array.array[float]:
    return array.array("f", places.astype(np.complex64).tobytes())


def _as_places(field: Any, name: str) -> Polyline:
    return finite(field, name).reshape(-1, 2) @ np.array([1, 1j])


def write_strips(strips: WeldStrips, out: Any, blank: Blank) -> None:
    set_header(out, strips.stamp, BASE_FRAME)
    out.view = _as_floats(strips.view)
    out.fault = strips.fault.name.lower() if strips.fault else ""
    for strip in strips.strips:
        one = blank("crawler/msg/WeldStrip")
        one.jpeg = array.array("B", strip.jpeg)
        one.centerline = _as_floats(strip.centerline)
        for name in LENGTHS:
            setattr(one, name, float(getattr(strip, name)))
        out.strips.append(one)


def _read_strip(message: Any) -> WeldStrip:
    centerline = _as_places(message.centerline, "centerline")
    lengths = [float(getattr(message, name)) for name in LENGTHS]
    if len(centerline) < 2 or not np.gradient(centerline).all():
        raise ValueError("a strip's centerline needs two or more distinct points")
    if not all(0 < length <= MAX_LENGTH for length in lengths):
        raise ValueError(f"a strip's lengths must be over 0 and up to {MAX_LENGTH:g} m")
    return WeldStrip(bytes(message.jpeg), centerline, *lengths)


def read_strips(message: Any, stamp: float) -> WeldStrips:
    view = _as_places(message.view, "view")
    if len(view) != VIEW_POINTS:
        raise ValueError(f"view needs {VIEW_POINTS} points")
    fault = FrameFault.__members__.get(message.fault.upper())
    if message.fault and not fault:
        raise ValueError(f"{message.fault!r} is no fault of a frame")
    return WeldStrips(stamp, view, [*map(_read_strip, message.strips)], fault)
