"""Tells a scanner's no-data values from measured ones."""

from __future__ import annotations

import re

import cv2
import numpy as np

from weldcrawler.core.arrays import Flags, Floats

FAR = 1e12
SAMPLE, MAX_CODES, REPEATS = 20_000, 8, 4
BREAK = 4  # times the widest gap among the middle values
PATCH = 4  # pixels along the side of a square of zeros that is no chance
NEAR_ZERO = 0.15  # of the relief
APART = 0.05  # of the surface's range
# The digits of the usual codes, such as -99.9997 or the end of an integer's range in any unit.
_CODE = re.compile(r"999|3276[678]|6553[456]|214748|429496|52428")


def _is_code(value: float) -> bool:
    return value == -1 or bool(_CODE.match(f"{abs(value):.7e}".replace(".", "")))


def _sample(values: Floats) -> Floats:
    return values.flat[np.random.default_rng(0).integers(values.size, size=SAMPLE)].astype(float)


def _surface_range(values: Floats) -> tuple[float, float] | None:
    """The ends of the unbroken run of values around the middle ones, from a sample.

    Only distinct values count, so a code counts once however often it occurs.
    """
    sample = _sample(values)
    distinct = np.unique(sample[np.abs(sample) < FAR])
    trim = max(len(distinct) // 50, min(MAX_CODES, len(distinct) // 4))
    if not trim:
        return None
    gaps = np.diff(distinct)
    middle = gaps[trim:-trim]
    breaks = np.flatnonzero(gaps > min(BREAK * middle.max(), middle.sum()))
    first = breaks[breaks < trim].max(initial=-1) + 1
    last = breaks[breaks >= trim].min(initial=len(gaps))
    return float(distinct[first]), float(distinct[last])


def measured(values: Floats) -> Flags:
    """False for NaN, for vast numbers, and for a no-data code.

    A code stands apart from the surface's values. It is either one of the usual ones, or is far
    away and repeats exactly, as a measurement does not.
    """
    seen = (values > -FAR) & (values < FAR)
    if not values.size or not (ends := _surface_range(values)):
        return seen
    low, high = ends
    span = high - low
    apart = seen & ((values < low - APART * span) | (values > high + APART * span))
    outliers, counts = np.unique(values[apart], return_counts=True)
    for index in np.argsort(-counts)[:MAX_CODES]:
        value = float(outliers[index])
        far = not low - span <= value <= high + span
        if _is_code(value) or (far and counts[index] >= max(REPEATS, counts.sum() / 20)):
            seen &= values != outliers[index]
    if values.dtype.kind in "ui":
        seen &= (values != np.iinfo(values.dtype).min) & (values != np.iinfo(values.dtype).max)
    return seen


def _zero_heights(image: Floats, zero: Flags, others: Flags) -> Flags:
    """The zeros that are heights, in a map that was levelled on its plate and then rounded."""
    none = np.zeros_like(zero)
    sample = _sample(image)[_sample(others) > 0]
    if not len(sample):
        return none
    sizes = np.abs(sample)
    low = NEAR_ZERO * np.ptp(sample)
    if sizes.min() > low:
        return none
    near = np.ascontiguousarray(others & (image > -low) & (image < low))
    if (sizes < low).mean() < 0.3:  # the zeros are the only plate, if the bead runs down to them
        border = others & (cv2.dilate(zero.view(np.uint8), np.ones((3, 3))) > 0)
        return zero if near[border].sum() > border.sum() / 2 else none
    if (sizes == sizes.min()).mean() < 0.1:  # so finely rounded that few heights are lost
        return none
    square = np.ones((PATCH, PATCH), np.uint8)
    patches = cv2.dilate(cv2.erode(zero.view(np.uint8), square), square, anchor=(1, 1)) > 0
    on_plate = cv2.medianBlur((near | zero).view(np.uint8), 3) > 0
    return zero & on_plate & ~patches


def measured_pixels(image: Floats) -> Flags:
    """Like `measured`. In a depth image, zero is a no-data code too, unless it is a height."""
    zero = np.ascontiguousarray(image == 0)
    seen = np.ascontiguousarray(measured(image)) & ~zero
    return seen | _zero_heights(image, zero, seen) if zero.any() else seen
