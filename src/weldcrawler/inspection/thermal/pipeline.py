"""From a video to a model's inputs: the paper's way, its raw baseline, and by contours."""

from __future__ import annotations

from collections.abc import Callable

import cv2
import numpy as np

from weldcrawler.core.arrays import Floats
from weldcrawler.core.errors import InputError

Q, LEVELS, STACK, DELTA, SIDE = 50, (50, 60, 70, 80, 90), 3, 5, 64  # the paper's
MOMENTS = 2, 8, 20, 40  # frames after the electrodes lift, at which contours are taken
SHARES = 0.3, 0.5, 0.7  # of the hot spot's rise over its surroundings
CLEAR = 12  # times the noise that the hot spot must rise by


def brightness(frames: Floats) -> Floats:
    """Of each frame's hottest fiftieth, which one bad pixel does not change."""
    flat = frames.reshape(len(frames), -1)[:, :: 1 + frames[0].size // 20_000]
    return np.partition(flat, rank := flat.shape[1] * 49 // 50, 1)[:, rank]


class Cooling:
    """One weld's video, and what every method reads from it."""

    def __init__(self, frames: Floats) -> None:
        self.frames, self.level = frames, brightness(frames)
        self.lift = start = _lift(frames, self.level)
        # The frames at MOMENTS, each averaged with its neighbours.
        self.views = np.array(
            [cv2.blur(frames[start + m - 1 : start + m + 2].mean(0), (3, 3)) for m in MOMENTS]
        )
        self.contours = [_contours(view) for view in self.views]


def _lift(frames: Floats, level: Floats) -> int:
    """The first frame in which the weld is in full view."""
    level = cv2.medianBlur(level[None].astype(np.float32), 5)[0]  # so that a spark does not count
    noise = 1.05 * np.median(np.abs(np.diff(frames[:: len(frames) // 10, :, :], axis=2)))
    peak = int(level.argmax())
    if min(level[peak] - level.min(), rise(frames[peak]).max()) <= CLEAR * noise:
        raise InputError("video", "it shows no heating")
    if level[peak] - level[: peak + 1].min() < 0.3 * (level[peak] - level.min()):
        raise InputError("video", "it does not show the electrodes lift; start it earlier")
    start = int((level > level[peak] - 0.05 * (level[peak] - level.min())).argmax())
    if len(frames) - start <= MOMENTS[-1] + 1:
        raise InputError("video", f"it must go on for {MOMENTS[-1] + 2} frames after the lift")
    return start


def normalised(frames: Floats) -> Floats:
    """To between 0 and 1 along the whole timeline."""
    return (frames - frames.min()) / np.ptp(frames)


def informative(frames: Floats) -> Floats:
    """The frames with no pixel under the Qth percentile of the video, or else the nearest to it."""
    darkest = frames.min((1, 2))
    least = np.sort(darkest)[-(STACK - 1) * DELTA - 1]
    return frames[darkest >= min(np.percentile(frames, Q), least)]


def _square(planes: Floats) -> Floats:
    return cv2.resize(planes.astype(np.float32), (SIDE, SIDE)).reshape(SIDE, SIDE, -1)


def paper_instances(video: Cooling) -> Floats:
    """Instances x 64 x 64 x 15: three frames, each thresholded at five of its own percentiles."""
    frames = informative(normalised(video.frames))
    levels = np.percentile(frames.reshape(len(frames), -1), LEVELS, 1, method="inverted_cdf").T
    masks = np.array(
        [_square(f[..., None] >= level) for f, level in zip(frames, levels, strict=True)]
    )
    count = len(masks) - (STACK - 1) * DELTA
    return np.concatenate([masks[step * DELTA :][:count] for step in range(STACK)], 3)


def raw_instances(video: Cooling) -> Floats:
    """The paper's baseline: every frame as it is."""
    return np.array([_square(frame) for frame in video.frames])


def rise(frame: Floats) -> Floats:
    return frame - np.percentile(frame, 10)


def _contours(frame: Floats) -> list[float]:
    heat = rise(frame)
    peak, described = max(float(heat.max()), 1e-9), []
    for share in SHARES:  # a soft edge, so that sizes are finer than a pixel
        m = cv2.moments(((heat / peak - share) / 0.1 + 0.5).clip(0, 1))
        spread = np.array([[m["mu20"], m["mu11"]], [m["mu11"], m["mu02"]]]) / max(m["m00"], 1e-9)
        described += (2 * np.sqrt(np.linalg.eigvalsh(spread).clip(0.01))).tolist()
    return [peak, *described]


def contour_instances(video: Cooling) -> Floats:
    """One instance: the logarithms of the peak, and of each contour's two axes, at each moment.

    Unlike the paper's masks, whose area is fixed, these keep the hot spot's size and heat.
    """
    return np.log(video.contours, dtype=np.float32).reshape(1, 1, 1, -1)


def traits(video: Cooling) -> dict[str, float]:
    """What tells one set-up from another. Each is a ratio or a logarithm."""
    first, last, heat = video.contours[0], video.contours[-1], rise(video.views[0])
    border = max(edge.max() for edge in (heat[0], heat[-1], heat[:, 0], heat[:, -1]))
    return {
        "heat": np.log(first[0]),
        "size": np.log(first[3] * first[4]) / 2,
        "roundness": np.log(first[3] / first[4]),
        "sharpness": np.log(first[5] * first[6] / first[1] / first[2]) / 2,
        "cooling": np.log(last[0] / first[0]),
        "spreading": np.log(last[3] * last[4] / first[3] / first[4]) / 2,
        "heat at the frame's edge": float(border / first[0]),
    }


METHODS: dict[str, Callable[[Cooling], Floats]] = {
    "contours": contour_instances,
    "paper": paper_instances,
    "raw": raw_instances,
}
