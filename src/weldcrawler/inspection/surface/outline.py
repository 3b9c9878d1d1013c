"""Measures a flaw by its own outline, since a detector's box is never quite its size."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR, ImageGrey, Mask
from weldcrawler.inspection.class_names import normalised_class_name

SLACK = 2  # pixels by which a flaw may reach past its box
SURROUND = 4  # pixels beyond that, which show the steel that it lies on
MIN_CONTRAST = 8  # grey levels
FLARE = 10  # grey levels that are added before a ratio is taken
CORE_SHARE = 0.7  # of the flaw's contrast, from which a pixel is of its core
MIN_PART = 0.2  # of the area of a flaw's largest part, for another to belong to it
MAX_CRACK_WIDTH = 11  # pixels, of a line that is followed past its box
DARK_FLAWS = "porosity", "crack"


class Outline(NamedTuple):
    """A flaw's extent, in pixels."""

    box: FloatArray  # x1, y1, x2, y2
    length: float  # its greatest
    width: float  # at right angles to that


def _of_box(box: FloatArray) -> Outline:
    shorter, longer = sorted((box[2:] - box[:2]).tolist())
    return Outline(box, longer, shorter)


def _of_pixels(flaw: Mask) -> Outline:
    points = np.asarray(cv2.findNonZero(flaw.view(np.uint8))).reshape(-1, 2)
    hull = cv2.convexHull(points).reshape(-1, 2) @ np.array([1, 1j])
    spans = (hull[:, None] - hull).ravel()
    longest = spans[np.abs(spans).argmax()]
    width = np.ptp((hull * np.exp(-1j * np.angle(longest))).imag)
    box = np.r_[points.min(0), points.max(0) + 1].astype(float)
    # Those distances are between pixels' centres, which lie a little inside the outline.
    return Outline(box, float(abs(longest)) + 0.5, float(width) + 0.5)


def _within_box(grey: ImageGrey, box: FloatArray, is_dark: bool) -> Mask | None:
    """The flaw's pixels: where its contrast is over half. None if it is too faint."""
    size = grey.shape[::-1]
    low = np.floor(box[:2] - SLACK - SURROUND).clip(0, size).astype(int)
    high = np.ceil(box[2:] + SLACK + SURROUND).clip(0, size).astype(int)
    window = slice(low[1], high[1]), slice(low[0], high[0])
    x, y = (np.arange(low[n], high[n]) + 0.5 for n in (0, 1))
    near = np.outer(
        (y > box[1] - SLACK) & (y < box[3] + SLACK), (x > box[0] - SLACK) & (x < box[2] + SLACK)
    )
    if near.all() or not near.any():
        return None
    levels = grey[window].astype(np.float32) + FLARE
    steel = np.median(levels[~near])
    signed = np.array([steel - levels, np.log(steel / levels)])
    contrast, log_ratio = (signed if is_dark else np.abs(signed)) * near
    peak = float(np.percentile(contrast[near], 98))
    if peak < MIN_CONTRAST:
        return None
    # Only what lies beside its core counts, so rust and shadows that touch it do not. Those are far
    # less dark than a hole by ratio, even where they are nearly as dark by difference.
    strength = log_ratio if is_dark else contrast
    core = (strength > CORE_SHARE * np.percentile(strength[near], 98)).view(np.uint8)
    mask = (contrast > peak / 2) & cv2.dilate(core, np.ones((5, 5), np.uint8))
    _, parts, statistics, _ = cv2.connectedComponentsWithStats(mask)
    areas = statistics[1:, cv2.CC_STAT_AREA]
    flaw = np.zeros(grey.shape, bool)
    flaw[window] = np.isin(parts, 1 + np.flatnonzero(areas >= MIN_PART * areas.max()))
    return flaw


def _followed(grey: ImageGrey, crack: Mask) -> Mask:
    """A crack with all that continues it as a thin line of about the same darkness."""
    square = np.ones((MAX_CRACK_WIDTH, MAX_CRACK_WIDTH), np.uint8)
    shade = cv2.divide(grey, cv2.morphologyEx(grey, cv2.MORPH_CLOSE, square), scale=255)
    darkness = 255 - np.percentile(shade[crack], 25)
    if darkness < MIN_CONTRAST:
        return crack
    as_dark = grey <= np.percentile(grey[crack], 75) + FLARE
    _, lines = cv2.connectedComponents((as_dark & (shade < 255 - darkness / 2)).view(np.uint8))
    touched = np.zeros(lines.max() + 1, bool)
    touched[lines[crack]] = True
    touched[0] = False
    return crack | touched[lines]


def for_measuring(picture: ImageBGR) -> ImageGrey:
    """A picture in grey, with a little less noise."""
    return cv2.GaussianBlur(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), (3, 3), 0.5)


def measure_outline(grey: ImageGrey, box: FloatArray, label: str, follow: bool = True) -> Outline:
    """Traces the flaw in `box` of a picture `for_measuring`. One that is too faint keeps its box.

    With `follow`, a crack is traced past its box, which often holds only a part of a long one.
    """
    name = normalised_class_name(label)
    flaw = _within_box(grey, box, name in DARK_FLAWS)
    if flaw is None:
        return _of_box(box)
    return _of_pixels(_followed(grey, flaw) if follow and name == "crack" else flaw)
