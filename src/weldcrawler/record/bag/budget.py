"""Keeps a bag under its size, whatever the camera sees."""

from __future__ import annotations

from weldcrawler.core.jpeg import JPEG_QUALITY, from_jpeg, to_jpeg
from weldcrawler.core.signals import Frame, Jpeg

RATE = 780e3  # bytes a second: 4.7 GB in 100 minutes
BURST = 2e6  # bytes that may be saved up
SPACING = 0.06  # s. Frames this far apart are all kept, which leaves at least 15 a second.
QUALITIES = (JPEG_QUALITY, 80, 70, 60, 50, 40, 30, 20, 10, 5)
RETRY = 15  # frames after which the next better quality is tried again


class Budget:
    """Frames pass untouched while there is room. Then they are thinned, and then coarsened."""

    def __init__(self) -> None:
        self._credit, self._now = BURST, 0.0
        self._kept = -SPACING  # the last frame's stamp
        self._level = self._frames = 0

    def spend(self, size: int, now: float) -> None:
        self._credit = min(self._credit + RATE * max(now - self._now, 0), BURST) - size
        self._now = now

    def fit(self, frame: Frame | Jpeg) -> Jpeg | None:
        """What to store of a frame, if anything."""
        ample = self._credit > BURST / 2
        if self._credit < 0 or (not ample and 0 <= frame.stamp - self._kept < SPACING):
            return None
        self._kept = frame.stamp
        if ample:
            return frame if isinstance(frame, Jpeg) else to_jpeg(frame)
        # The less is saved up, the smaller a frame must be, so the savings settle.
        return self._squeezed(frame, RATE * SPACING * self._credit / (BURST / 4))

    def _squeezed(self, frame: Frame | Jpeg, limit: float) -> Jpeg | None:
        if isinstance(frame, Jpeg):
            if len(frame.data) <= limit:
                return frame
            try:
                frame = from_jpeg(frame)
            except ValueError:
                return None
        self._frames += 1
        better = self._frames % RETRY == 0
        for level in range(max(self._level - better, 0), len(QUALITIES)):
            self._level, jpeg = level, to_jpeg(frame, QUALITIES[level])
            if len(jpeg.data) <= limit:
                break
        return jpeg
