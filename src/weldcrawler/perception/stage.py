"""The stage that turns camera frames into views of the seam."""

from __future__ import annotations

import zlib
from collections.abc import Iterator

from weldcrawler.core.signals import Frame, SeamMask, SeamView
from weldcrawler.perception.detector import SeamDetector


class Perception:
    def __init__(self, detector: SeamDetector) -> None:
        self._detector = detector
        self._picture: int | None = None  # a checksum
        self._first_shown, self._mirrored = 0.0, True

    def on_frame(self, frame: Frame, now: float) -> Iterator[SeamView | SeamMask]:
        # A live sensor's noise changes every frame, so one row in 16 is plenty to compare.
        picture = zlib.crc32(frame.image[::16].tobytes())
        if picture != self._picture:
            self._picture, self._first_shown = picture, frame.stamp
            # The network leans a little to one side. Mirroring every other frame cancels that.
            self._mirrored = not self._mirrored
        seam = self._detector(frame.image, self._mirrored)
        frozen = frame.stamp != self._first_shown
        yield SeamView(
            frame.stamp,
            seam.size,
            seam.found,
            seam.confidence,
            frozen,
            seam.centerline,
            seam.chords,
        )
        yield SeamMask(frame.stamp, seam.size, seam.mask)
