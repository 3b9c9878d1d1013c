"""Estimates the lens's focal length from the hand's small turns, which no file states reliably.

With the right focal length there is a plane on which a keyframe's neighbours all keep angles true.
A camera that faces the steel, or that never turns, fits any focal length, and gets a phone's.
"""

from __future__ import annotations

import numpy as np

from weldcrawler.core.arrays import FloatArray
from weldcrawler.footage.keyframes import Track, neighbours

# In lengths of the frame's longer side
USUAL = 0.8  # of a phone's main camera
CANDIDATES = USUAL * 1.03 ** np.arange(-20, 31)
CLEARLY_BETTER = 0.97  # of the misfit with the usual one
NEIGHBOURS = 2  # each way
MIN_KEYFRAMES = 8
MAX_KEYFRAMES = 100
ITERATIONS = 8
NUDGE = 1e-5  # of a plane's slope, for its derivative


def _distortions(motions: FloatArray, slopes: FloatArray) -> FloatArray:
    """How far each motion shears and stretches a plane with these two slopes to the camera."""
    normal = np.concatenate([slopes, np.ones_like(slopes[..., :1])], -1)
    normal /= np.linalg.norm(normal, axis=-1, keepdims=True)
    one = np.cross(normal, (0, 1, 0))
    moved = np.einsum("fknij,fkj->fkni", motions, one + 1j * np.cross(normal, one))
    distortion = (moved**2).sum(-1) / (np.abs(moved) ** 2).sum(-1)
    return np.concatenate([distortion.real, distortion.imag], -1)


def _misfits(homographies: FloatArray) -> FloatArray:
    """For each candidate, the distortion that is left with the best plane for each keyframe."""
    lenses = np.column_stack([CANDIDATES, CANDIDATES, np.ones_like(CANDIDATES)])
    motions = np.einsum("fi,knij,fj->fknij", 1 / lenses, homographies, lenses)
    slopes = np.zeros((*motions.shape[:2], 2))
    for _ in range(ITERATIONS):  # of Gauss-Newton
        left = _distortions(motions, slopes)
        nudged = [_distortions(motions, slopes + step) for step in NUDGE * np.eye(2)]
        jacobian = (np.stack(nudged, -1) - left[..., None]) / NUDGE
        slopes = (slopes - (np.linalg.pinv(jacobian) @ left[..., None])[..., 0]).clip(-2, 2)
    return np.linalg.norm(_distortions(motions, slopes), axis=-1).sum(1)


def focal_length(tracks: list[Track]) -> float:
    """The focal length of the camera that took these tracks."""
    keyframes = [keyframe for track in tracks for keyframe in track.keyframes]
    groups = [[each for _, each in neighbours(keyframe, NEIGHBOURS)] for keyframe in keyframes]
    whole = [group for group in groups if len(group) == 2 * NEIGHBOURS]
    if len(whole) < MIN_KEYFRAMES:
        return USUAL
    misfits = _misfits(np.array(whole[:: len(whole) // MAX_KEYFRAMES + 1]))
    best = misfits.argmin()
    is_minimum = 0 < best < len(CANDIDATES) - 1
    is_clear = misfits[best] < CLEARLY_BETTER * np.interp(USUAL, CANDIDATES, misfits)
    return float(CANDIDATES[best]) if is_minimum and is_clear else USUAL
