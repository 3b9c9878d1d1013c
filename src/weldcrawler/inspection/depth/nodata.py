"""Tells a scanner's no-data values from measured ones."""

from __future__ import annotations

import re

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, Mask, RawImage

MAX_MAGNITUDE = 1e12  # of a measured value
SAMPLE_SIZE = 20_000  # values from which the surface's range is found
MAX_CODES = 8  # different no-data values in one scan
MIN_REPEATS = 4  # of a value that is no usual code, for it to count as one
BREAK_RATIO = 4  # times the widest gap among the middle values, for a gap that ends the surface
MIN_HOLE_SIDE = 4  # pixels along the side of a square of zeros that is no chance
NEAR_ZERO = 0.15  # of the relief
MIN_CODE_DISTANCE = 0.05  # from the surface's values, as a share of their range
# The digits of the usual codes, such as -99.9997 or the end of an integer's range in any unit.
_CODE = re.compile(r"999|3276[678]|6553[456]|214748|429496|52428")


def _is_code(value: float) -> bool:
    return value == -1 or bool(_CODE.match(f"{abs(value):.7e}".replace(".", "")))


def _sample(values: RawImage | Mask) -> FloatArray:
    return values.flat[np.random.default_rng(0).integers(values.size, size=SAMPLE_SIZE)].astype(
        float
    )


def _surface_range(values: RawImage) -> tuple[float, float] | None:
    """The ends of the unbroken run of values around the middle ones, from a sample.

    Only distinct values count, so a code counts once however often it occurs.
    """
    sample = _sample(values)
    distinct = np.unique(sample[np.abs(sample) < MAX_MAGNITUDE])
    trim = max(len(distinct) // 50, min(MAX_CODES, len(distinct) // 4))
    if not trim:
        return None
    gaps = np.diff(distinct)
    middle = gaps[trim:-trim]
    breaks = np.flatnonzero(gaps > min(BREAK_RATIO * middle.max(), middle.sum()))
    first = breaks[breaks < trim].max(initial=-1) + 1
    last = breaks[breaks >= trim].min(initial=len(gaps))
    return float(distinct[first]), float(distinct[last])


def is_measured(values: RawImage) -> Mask:
    """Tells which values are measurements, and not NaN, a vast number or a no-data code.

    A code stands apart from the surface's values. It is either one of the usual ones, or is far
    away and repeats exactly, as a measurement does not.
    """
    seen = (values > -MAX_MAGNITUDE) & (values < MAX_MAGNITUDE)
    ends = _surface_range(values) if values.size else None
    if not ends:
        return seen
    low, high = ends
    span = high - low
    apart = seen & (
        (values < low - MIN_CODE_DISTANCE * span) | (values > high + MIN_CODE_DISTANCE * span)
    )
    outliers, counts = np.unique(values[apart], return_counts=True)
    for index in np.argsort(-counts)[:MAX_CODES]:
        value = float(outliers[index])
        far = not low - span <= value <= high + span
        if _is_code(value) or (far and counts[index] >= max(MIN_REPEATS, counts.sum() / 20)):
            seen &= values != outliers[index]
    if values.dtype.kind in "ui":
        limits = np.iinfo(values.dtype.name)
        seen &= (values != limits.min) & (values != limits.max)
    return seen


def _zero_heights(image: RawImage, zero: Mask, others: Mask) -> Mask:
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
    square = np.ones((MIN_HOLE_SIDE, MIN_HOLE_SIDE), np.uint8)
    patches = cv2.dilate(cv2.erode(zero.view(np.uint8), square), square, anchor=(1, 1)) > 0
    on_plate = cv2.medianBlur((near | zero).view(np.uint8), 3) > 0
    return zero & on_plate & ~patches


def measured_pixels(image: RawImage) -> Mask:
    """Tells which pixels of a depth image are measured. Zero is no data, unless it is a height."""
    zero = np.ascontiguousarray(image == 0)
    seen = np.ascontiguousarray(is_measured(image)) & ~zero
    return seen | _zero_heights(image, zero, seen) if zero.any() else seen
