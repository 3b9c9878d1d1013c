"""Traces every bead in a frame on the wall, where `SeamDetector` fits only the main one."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from weldcrawler.core.arrays import ImageBGR, Mask, Polyline
from weldcrawler.perception.camera_view import MAX_RANGE, CameraView
from weldcrawler.perception.centerline import fit_centerline
from weldcrawler.perception.chords import Chords, find_cap_chords, join_passes
from weldcrawler.perception.detector import SeamDetector

MAX_BEADS = 3
UNIT = 0.0015  # m: about a pixel of the seam network's output, which is what the fit expects
MIN_LENGTH = 0.015  # m
MIN_LOGIT = 1.5  # of the network's, on average along a bead


class Bead(NamedTuple):
    """A bead on the wall, in the robot's frame."""

    centerline: Polyline
    width: float


def _selected(chords: Chords, keep: Mask) -> Chords:
    return Chords._make(field[keep] for field in chords)


def _chords_on_wall(detector: SeamDetector, image: ImageBGR, view: CameraView) -> Chords:
    """The chords across the frame's beads, in multiples of UNIT."""
    logits = detector(image).logits
    chords = find_cap_chords(join_passes(logits), logits)
    scale = np.divide(view.camera_info.size, logits.shape[::-1])
    ends = chords.middle + np.array([[-0.5], [0.5]]) * chords.across * chords.width
    pixels = (np.stack([ends.real, ends.imag], -1) + 0.5) * scale - 0.5
    one, other = view.on_wall(pixels).reshape(2, -1) / UNIT
    width = np.abs(other - one).clip(1e-6)
    on_wall = Chords((one + other) / 2, (other - one) / width, width, chords.peak)
    return _selected(on_wall, np.abs(on_wall.middle) < MAX_RANGE / UNIT)


def trace_beads(detector: SeamDetector, image: ImageBGR, view: CameraView) -> list[Bead]:
    """Fits the most prominent bead, then another to the chords that are left, and so on."""
    chords = _chords_on_wall(detector, image, view)
    beads: list[Bead] = []
    for _ in range(MAX_BEADS):
        fit = fit_centerline(chords)
        if fit is None:
            break
        if fit.length * UNIT >= MIN_LENGTH and fit.logit >= MIN_LOGIT:
            beads.append(Bead(fit.points * UNIT, fit.width * UNIT))
        distances = np.abs(chords.middle[:, None] - fit.points).min(1)
        reach = fit.width / 2 + abs(fit.points[1] - fit.points[0])
        chords = _selected(chords, distances > reach)
    return beads
