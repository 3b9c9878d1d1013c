"""Keeps a bag within its data rate, whatever the camera sees, by thinning and recoding frames."""

from __future__ import annotations

from weldcrawler.core.jpeg import JPEG_QUALITY, from_jpeg, to_jpeg
from weldcrawler.core.signals import Frame, Jpeg

MAX_RATE = 780e3  # bytes a second: 4.7 GB in 100 minutes
MAX_CREDIT = 2e6  # bytes that may be saved up
THINNED_PERIOD = 0.06  # s. Frames this far apart are all kept, which leaves at least 15 a second.
QUALITIES = (JPEG_QUALITY, 80, 70, 60, 50, 40, 30, 20, 10, 5)
RETRY_FRAMES = 15  # after which the next better quality is tried again


class FrameBudget:
    """A token bucket of bytes. As it empties, frames are first thinned and then recoded."""

    def __init__(self) -> None:
        self._credit = MAX_CREDIT
        self._now = 0.0
        self._last_stamp = -THINNED_PERIOD  # of the last frame that was kept
        self._quality_index = 0
        self._recoded_frames = 0

    def spend(self, size: int, now: float) -> None:
        """Adds the credit for the time that has passed, and takes off `size` bytes."""
        self._credit = min(self._credit + MAX_RATE * max(now - self._now, 0), MAX_CREDIT) - size
        self._now = now

    def fit(self, frame: Frame | Jpeg) -> Jpeg | None:
        """The JPEG to store for a frame, or None to drop it."""
        ample = self._credit > MAX_CREDIT / 2
        too_soon = 0 <= frame.stamp - self._last_stamp < THINNED_PERIOD
        if self._credit < 0 or (too_soon and not ample):
            return None
        self._last_stamp = frame.stamp
        if ample:
            return frame if isinstance(frame, Jpeg) else to_jpeg(frame)
        # The less is saved up, the smaller a frame must be, so the credit settles.
        return self._recoded(frame, MAX_RATE * THINNED_PERIOD * self._credit / (MAX_CREDIT / 4))

    def _recoded(self, frame: Frame | Jpeg, max_size: float) -> Jpeg | None:
        """The frame within `max_size` bytes, or else at the lowest quality."""
        if isinstance(frame, Jpeg):
            if len(frame.data) <= max_size:
                return frame
            try:
                frame = from_jpeg(frame)
            except ValueError:
                return None
        self._recoded_frames += 1
        if self._recoded_frames % RETRY_FRAMES == 0:
            self._quality_index = max(self._quality_index - 1, 0)
        for index in range(self._quality_index, len(QUALITIES)):
            self._quality_index = index
            jpeg = to_jpeg(frame, QUALITIES[index])
            if len(jpeg.data) <= max_size:
                break
        return jpeg
