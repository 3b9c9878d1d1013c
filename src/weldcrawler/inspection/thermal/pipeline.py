"""Turns a thermal video into a model's inputs: by contours, as in the paper, or as raw frames."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from weldcrawler.core.arrays import FloatArray
from weldcrawler.core.errors import InputError

# The paper's parameters
FRAME_PERCENTILE = 50  # its Q: a frame with a darker pixel is left out
MASK_PERCENTILES = 50, 60, 70, 80, 90
STACKED_FRAMES = 3  # in one instance
STACK_STEP = 5  # frames between those
INPUT_SIDE = 64  # pixels

CONTOUR_DELAYS = 2, 8, 20, 40  # frames after the electrodes lift, at which contours are taken
CONTOUR_LEVELS = 0.3, 0.5, 0.7  # of the hot spot's rise over its surroundings
MIN_SIGNAL_TO_NOISE = 12  # of the hot spot's rise


Pixel = TypeVar("Pixel", bound=np.generic)


def hot_spot_level(frames: NDArray[Pixel]) -> NDArray[Pixel]:
    """The 98th percentile of each frame, which one bad pixel does not change."""
    flat = frames.reshape(len(frames), -1)[:, :: 1 + frames[0].size // 20_000]
    rank = flat.shape[1] * 49 // 50
    return np.partition(flat, rank, 1)[:, rank]


class CoolingVideo:
    """The video of one spot weld as it cools, and what every method reads from it."""

    def __init__(self, frames: FloatArray) -> None:
        self.frames = frames
        self.level = hot_spot_level(frames)
        self.lift = _find_lift(frames, self.level)  # the frame at which the electrodes are clear
        # The frames at CONTOUR_DELAYS, each averaged with its neighbours.
        middles = [self.lift + delay for delay in CONTOUR_DELAYS]
        self.snapshots = np.array(
            [cv2.blur(frames[n - 1 : n + 2].mean(0), (3, 3)) for n in middles]
        )
        self.contours = [_contours(snapshot) for snapshot in self.snapshots]


def _find_lift(frames: FloatArray, level: FloatArray) -> int:
    """The first frame in which the weld is in full view."""
    level = cv2.medianBlur(level[None].astype(np.float32), 5)[0]  # so that a spark does not count
    noise = 1.05 * np.median(np.abs(np.diff(frames[:: len(frames) // 10, :, :], axis=2)))
    peak = int(level.argmax())
    if (
        min(level[peak] - level.min(), above_background(frames[peak]).max())
        <= MIN_SIGNAL_TO_NOISE * noise
    ):
        raise InputError("video", "it shows no heating")
    if level[peak] - level[: peak + 1].min() < 0.3 * (level[peak] - level.min()):
        raise InputError("video", "it does not show the electrodes lift; start it earlier")
    start = int((level > level[peak] - 0.05 * (level[peak] - level.min())).argmax())
    if len(frames) - start <= CONTOUR_DELAYS[-1] + 1:
        raise InputError(
            "video", f"it must go on for {CONTOUR_DELAYS[-1] + 2} frames after the lift"
        )
    return start


def normalised(frames: FloatArray) -> FloatArray:
    """Scales the whole video to between 0 and 1."""
    return (frames - frames.min()) / np.ptp(frames)


def informative(frames: FloatArray) -> FloatArray:
    """The frames with no pixel under the video's FRAME_PERCENTILE, or else the nearest to that."""
    darkest = frames.min((1, 2))
    least = np.sort(darkest)[-(STACKED_FRAMES - 1) * STACK_STEP - 1]
    return frames[darkest >= min(np.percentile(frames, FRAME_PERCENTILE), least)]


def _to_input_size(planes: FloatArray) -> FloatArray:
    return cv2.resize(planes.astype(np.float32), (INPUT_SIDE, INPUT_SIDE)).reshape(
        INPUT_SIDE, INPUT_SIDE, -1
    )


def paper_instances(video: CoolingVideo) -> FloatArray:
    """The paper's inputs, N x 64 x 64 x 15: three frames, each cut at five of its percentiles."""
    frames = informative(normalised(video.frames))
    levels = np.percentile(
        frames.reshape(len(frames), -1), MASK_PERCENTILES, 1, method="inverted_cdf"
    ).T
    masks = np.array(
        [_to_input_size(f[..., None] >= level) for f, level in zip(frames, levels, strict=True)]
    )
    count = len(masks) - (STACKED_FRAMES - 1) * STACK_STEP
    return np.concatenate([masks[step * STACK_STEP :][:count] for step in range(STACKED_FRAMES)], 3)


def raw_instances(video: CoolingVideo) -> FloatArray:
    """The inputs of the paper's baseline: every frame as it is."""
    return np.array([_to_input_size(frame) for frame in video.frames])


def above_background(frame: FloatArray) -> FloatArray:
    """Each pixel's rise over the frame's cold surroundings."""
    return frame - np.percentile(frame, 10)


def _contours(frame: FloatArray) -> list[float]:
    """The hot spot's peak, then the minor and major axis of its contour at each level."""
    heat = above_background(frame)
    peak = max(float(heat.max()), 1e-9)
    features = []
    for share in CONTOUR_LEVELS:  # a soft edge, so that sizes are finer than a pixel
        moments = cv2.moments(((heat / peak - share) / 0.1 + 0.5).clip(0, 1))
        spread = np.array(
            [[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]
        ) / max(moments["m00"], 1e-9)
        features += (2 * np.sqrt(np.linalg.eigvalsh(spread).clip(0.01))).tolist()
    return [peak, *features]


def contour_instances(video: CoolingVideo) -> FloatArray:
    """One input: the logarithms of the peak and of each contour's two axes, in each snapshot.

    Unlike the paper's masks, whose area is fixed, these keep the hot spot's size and heat.
    """
    return np.log(video.contours, dtype=np.float32).reshape(1, 1, 1, -1)


def setup_traits(video: CoolingVideo) -> dict[str, float]:
    """The features that tell one camera, material and stack from another: ratios or logarithms."""
    peak, outer_minor, outer_major, minor, major, inner_minor, inner_major = video.contours[0]
    last_peak, _, _, last_minor, last_major, _, _ = video.contours[-1]
    heat = above_background(video.snapshots[0])
    border = max(edge.max() for edge in (heat[0], heat[-1], heat[:, 0], heat[:, -1]))
    return {
        "heat": np.log(peak),
        "size": np.log(minor * major) / 2,
        "roundness": np.log(minor / major),
        "sharpness": np.log(inner_minor * inner_major / outer_minor / outer_major) / 2,
        "cooling": np.log(last_peak / peak),
        "spreading": np.log(last_minor * last_major / minor / major) / 2,
        "heat at the frame's edge": float(border / peak),
    }


METHODS: dict[str, Callable[[CoolingVideo], FloatArray]] = {
    "contours": contour_instances,
    "paper": paper_instances,
    "raw": raw_instances,
}
