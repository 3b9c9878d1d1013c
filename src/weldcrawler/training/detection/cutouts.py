"""Real cracks, cut from labelled photos so that they can be laid on other beads."""

from __future__ import annotations

import cv2
import numpy as np

from weldcrawler.arrays import Floats, Image
from weldcrawler.training.detection.blemishes import Blemish
from weldcrawler.training.detection.flaws import Random, between

WIDEST = 11  # pixels: a dark line that is wider than this is not taken for the crack
SHORTEST = 50
DARK = 0.25  # the share of the light that a crack's core takes away, at least


def cut_crack(photo: Image, box: Floats) -> Floats | None:
    """The share of the light that the crack in `box` takes away, turned to run along the rows.

    None unless one thin dark line clearly spans the box.
    """
    left, top, right, bottom = box[:4].astype(int)
    grey = photo[top:bottom, left:right].mean(2, dtype=np.float32) + 10
    if max(grey.shape) < SHORTEST or min(grey.shape) < WIDEST:
        return None
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (WIDEST, WIDEST))
    smooth = cv2.GaussianBlur(grey, (3, 3), 0.6)
    darkness = 1 - smooth / cv2.morphologyEx(smooth, cv2.MORPH_CLOSE, disc)
    dark = (darkness > max(DARK, 0.5 * np.percentile(darkness, 99))).view(np.uint8)
    count, parts = cv2.connectedComponents(cv2.dilate(dark, np.ones((3, 3))))
    if count < 2:
        return None
    line = parts == 1 + np.bincount(parts.ravel())[1:].argmax()
    points = np.argwhere(line)[:, ::-1]
    middle = points.mean(0)
    axes = np.linalg.eigh(np.cov(points.T))[1].T[::-1]
    length, breadth = np.ptp((points - middle) @ axes.T, axis=0)
    spans = length > max(SHORTEST, 0.5 * max(grey.shape)) and breadth < 0.35 * length
    if not spans or len(points) > WIDEST * length or dark[line].sum() < 0.4 * dark.sum():
        return None
    shift = 2 - ((points - middle) @ axes.T).min(0) - axes @ middle
    cut = darkness * cv2.blur(line.astype(np.float32), (3, 3))
    return cv2.warpAffine(cut, np.column_stack([axes, shift]), (int(length) + 4, int(breadth) + 4))


def laid_crack(cut: Floats, length: float, heading: float, random: Random) -> Blemish | None:
    """A stretch of a cut crack, `length` pixels long."""
    span = int(min(length / between(random, 0.4, 1.1), cut.shape[1]))
    start = random.integers(cut.shape[1] - span + 1)
    ends = np.minimum(np.arange(span), np.arange(span)[::-1]) / (0.08 * span)
    stretch = cut[:, start : start + span] * ends.clip(0, 1).astype(np.float32)
    zoom = min(length / span, 1.5)
    stretch = cv2.resize(stretch, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    points = np.argwhere(stretch > 0.4 * stretch.max())[:, ::-1]
    if len(points) < 8:
        return None
    linear = cv2.getRotationMatrix2D((0, 0), -np.degrees(heading), 1)[:, :2] * random.choice(
        [-1, 1]
    )
    turned = points @ linear.T
    middle, half = (turned.max(0) + turned.min(0)) / 2, np.ptp(turned, axis=0) / 2 + 3.5
    reach = int(half.max()) + 2
    matrix = np.column_stack([linear, reach - middle])
    core = cv2.warpAffine(stretch / stretch.max(), matrix, (2 * reach + 1,) * 2)
    return Blemish(1 - core[..., None] * random.uniform(0.65, 0.95), np.zeros(1), half, core**2)
