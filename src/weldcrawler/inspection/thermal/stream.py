"""Cuts a camera's endless stream into one video for each weld."""

from __future__ import annotations

from collections import deque

import numpy as np

from weldcrawler.core.arrays import Floats
from weldcrawler.core.errors import InputError
from weldcrawler.inspection.thermal.pipeline import MOMENTS, brightness

SPARK = 5  # frames that the hot spot must last


class VideoSplitter:
    """Keeps as many frames before and after the lift as the model's own videos had."""

    def __init__(self, trigger: float, before: int, after: int) -> None:
        self._trigger, self._after = trigger, max(after, MOMENTS[-1] + 2 * SPARK)
        self._frames: deque[tuple[float, Floats]] = deque(maxlen=before + self._after)
        self._hot = SPARK + 1  # frames in a row; a weld must be seen to begin
        self._since: int | None = None  # frames from the lift on

    def add(self, stamp: float, frame: Floats) -> Floats | None:
        if self._frames and self._frames[-1][1].shape != frame.shape:
            self._frames.clear()
            self._since = None
        self._frames.append((stamp, frame))
        self._hot = self._hot + 1 if brightness(frame[None])[0] > self._trigger else 0
        if self._since is None:
            self._since = SPARK if self._hot == SPARK else None
            return None
        self._since += 1
        return self.flush() if self._since >= self._after else None

    def flush(self) -> Floats | None:
        """The weld so far, if one has begun. Call it when the stream pauses."""
        since, self._since = self._since, None
        if since is None:
            return None
        stamps, frames = zip(*self._frames, strict=True)
        self._frames.clear()
        steps = np.diff(stamps)[-since:][: MOMENTS[-1] + SPARK]
        if np.abs(steps - np.median(steps)).max() > 0.75 * np.median(steps):
            raise InputError("video", "frames were lost as the weld cooled")
        return np.array(frames)
