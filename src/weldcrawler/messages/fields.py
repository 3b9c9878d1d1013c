"""What the readers and writers of all messages share: stamps, headers and checks of numbers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from weldcrawler.core.arrays import FloatArray

Blank = Callable[[str], Any]  # makes an empty message of a named type

LARGEST = 1e6  # of pixels, metres or metres a second


def seconds(stamp: Any) -> float:
    """A builtin_interfaces/Time as seconds."""
    return float(stamp.sec + stamp.nanosec / 1e9)


def nanoseconds(stamp: float) -> int:
    """Seconds as nanoseconds. The whole seconds are kept apart, so that no precision is lost."""
    whole, part = divmod(stamp, 1)
    return int(whole) * 10**9 + round(part * 1e9)


def set_header(message: Any, stamp: float, frame: str) -> None:
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(nanoseconds(stamp), 10**9)
    message.header.frame_id = frame


def finite(field: ArrayLike, name: str) -> FloatArray:
    """A field's numbers. Raises ValueError if one is NaN or absurdly large."""
    numbers = np.asarray(field)
    if not (np.abs(numbers) < LARGEST).all():
        raise ValueError(f"{name} holds a number past {LARGEST:g}, or something that is none")
    return numbers.astype(float)
