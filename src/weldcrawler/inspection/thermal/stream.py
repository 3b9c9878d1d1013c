"""Cuts a thermal camera's stream into one video for each spot weld."""

from __future__ import annotations

from collections import deque

import numpy as np

from weldcrawler.core.arrays import RawImage
from weldcrawler.core.errors import InputError
from weldcrawler.inspection.thermal.pipeline import CONTOUR_DELAYS, hot_spot_level

MIN_HOT_FRAMES = 5  # frames that a hot spot must last, which a spark does not


class VideoSplitter:
    """Collects frames, and gives a video each time a weld has cooled.

    A weld begins when the hot spot passes `trigger`. `before` and `after` count the frames that
    are kept around the electrodes' lift, as in the model's own videos.
    """

    def __init__(self, trigger: float, before: int, after: int) -> None:
        self._trigger = trigger
        self._after = max(after, CONTOUR_DELAYS[-1] + 2 * MIN_HOT_FRAMES)
        self._frames: deque[tuple[float, RawImage]] = deque(maxlen=before + self._after)
        self._hot_frames = MIN_HOT_FRAMES + 1  # frames in a row; a weld must be seen to begin
        self._since_lift: int | None = None  # frames from the lift on

    def add(self, stamp: float, frame: RawImage) -> RawImage | None:
        """Takes the next frame. Gives a weld's video if this frame completes one."""
        if self._frames and self._frames[-1][1].shape != frame.shape:
            self._frames.clear()
            self._since_lift = None
        self._frames.append((stamp, frame))
        self._hot_frames = (
            self._hot_frames + 1 if hot_spot_level(frame[None])[0] > self._trigger else 0
        )
        if self._since_lift is None:
            self._since_lift = MIN_HOT_FRAMES if self._hot_frames == MIN_HOT_FRAMES else None
            return None
        self._since_lift += 1
        return self.flush() if self._since_lift >= self._after else None

    def flush(self) -> RawImage | None:
        """Gives the weld so far, if one has begun. Call it when the stream pauses."""
        since_lift = self._since_lift
        self._since_lift = None
        if since_lift is None:
            return None
        stamps, frames = zip(*self._frames, strict=True)
        self._frames.clear()
        steps = np.diff(stamps)[-since_lift:][: CONTOUR_DELAYS[-1] + MIN_HOT_FRAMES]
        if np.abs(steps - np.median(steps)).max() > 0.75 * np.median(steps):
            raise InputError("video", "frames were lost as the weld cooled")
        return np.array(frames)
