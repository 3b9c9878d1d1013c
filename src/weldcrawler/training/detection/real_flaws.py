"""Cuts real pores, spatter and cracks from labelled photos, to be pasted on other beads.

A cut holds the change that the flaw makes to the light, so it takes on its new steel's colour.
"""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from weldcrawler.core.arrays import FloatArray, ImageBGR
from weldcrawler.training.detection.augment import log_uniform
from weldcrawler.training.detection.surface_flaws import FlawPatch

MAX_CRACK_WIDTH = 11  # pixels; a wider dark line is not taken for the crack
MIN_CRACK_LENGTH = 50
MIN_CRACK_DARKNESS = 0.25  # the share of the light that a crack's core takes away


def is_small_and_round(box: FloatArray) -> bool:
    """Whether a box is likely to hold a single pore or ball, large enough to show its shape."""
    shorter, longer = sorted(box[2:4] - box[:2])
    return bool(shorter >= 10 and longer < min(48, 1.5 * shorter))


def spot(photo: ImageBGR, box: FloatArray, radius: float, rng: Generator) -> FlawPatch:
    """The pore or spatter ball in `box`, turned at random and scaled to `radius` pixels."""
    reach = int(1.7 * radius) + 2
    sides = box[2:4] - box[:2]
    zoom = 2.5 * radius / sides.max()
    linear = cv2.getRotationMatrix2D((0, 0), 90.0 * rng.integers(4), zoom)[:, :2]
    matrix = np.column_stack([linear, reach - linear @ (box[:2] + box[2:4] - 1) / 2])
    patch = cv2.warpAffine(photo, matrix, (2 * reach + 1,) * 2, borderMode=cv2.BORDER_REFLECT)
    grey = patch.mean(2, dtype=np.float32) + 10
    half = np.abs(linear) @ sides / 2
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    distance = np.hypot(x / half[0], y / half[1])
    change = (grey / np.median(grey[distance > 1]) - 1) * np.clip((1.2 - distance) / 0.4, 0, 1)
    return FlawPatch((1 + change)[..., None], np.zeros(1), half, np.clip(1.6 - 2 * distance, 0, 1))


def cut_crack(photo: ImageBGR, box: FloatArray) -> FloatArray | None:
    """The share of the light that the crack in `box` takes away, turned to run along the rows.

    None unless one thin dark line clearly spans the box.
    """
    left, top, right, bottom = box[:4].astype(int)
    grey = photo[top:bottom, left:right].mean(2, dtype=np.float32) + 10
    if max(grey.shape) < MIN_CRACK_LENGTH or min(grey.shape) < MAX_CRACK_WIDTH:
        return None
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (MAX_CRACK_WIDTH, MAX_CRACK_WIDTH))
    smooth = cv2.GaussianBlur(grey, (3, 3), 0.6)
    darkness = 1 - smooth / cv2.morphologyEx(smooth, cv2.MORPH_CLOSE, disc)
    dark = (darkness > max(MIN_CRACK_DARKNESS, 0.5 * np.percentile(darkness, 99))).view(np.uint8)
    count, parts = cv2.connectedComponents(cv2.dilate(dark, np.ones((3, 3))))
    if count < 2:
        return None
    line = parts == 1 + np.bincount(parts.ravel())[1:].argmax()
    points = np.argwhere(line)[:, ::-1]
    middle = points.mean(0)
    axes = np.linalg.eigh(np.cov(points.T))[1].T[::-1]
    turned = (points - middle) @ axes.T
    length, breadth = np.ptp(turned, axis=0)
    is_long = length > max(MIN_CRACK_LENGTH, 0.5 * max(grey.shape)) and breadth < 0.35 * length
    is_thin = len(points) <= MAX_CRACK_WIDTH * length
    if not (is_long and is_thin) or dark[line].sum() < 0.4 * dark.sum():
        return None
    shift = 2 - turned.min(0) - axes @ middle
    cut = darkness * cv2.blur(line.astype(np.float32), (3, 3))
    return cv2.warpAffine(cut, np.column_stack([axes, shift]), (int(length) + 4, int(breadth) + 4))


def crack(cut: FloatArray, length: float, heading: float, rng: Generator) -> FlawPatch | None:
    """A random stretch of a cut crack, about `length` pixels long. None if that is too faint."""
    span = int(min(length / log_uniform(rng, 0.4, 1.1), cut.shape[1]))
    start = rng.integers(cut.shape[1] - span + 1)
    to_ends = np.minimum(np.arange(span), np.arange(span)[::-1]) / (0.08 * span)
    stretch = cut[:, start : start + span] * to_ends.clip(0, 1).astype(np.float32)
    zoom = min(length / span, 1.5)
    stretch = cv2.resize(stretch, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    points = np.argwhere(stretch > 0.4 * stretch.max())[:, ::-1]
    if len(points) < 8:
        return None
    linear = cv2.getRotationMatrix2D((0, 0), -np.degrees(heading), 1)[:, :2] * rng.choice([-1, 1])
    turned = points @ linear.T
    middle = (turned.max(0) + turned.min(0)) / 2
    half = np.ptp(turned, axis=0) / 2 + 3.5
    reach = int(half.max()) + 2
    matrix = np.column_stack([linear, reach - middle])
    core = cv2.warpAffine(stretch / stretch.max(), matrix, (2 * reach + 1,) * 2)
    return FlawPatch(1 - core[..., None] * rng.uniform(0.6, 0.95), np.zeros(1), half, core**2)
