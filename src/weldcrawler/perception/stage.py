"""The stage that finds the seam in each camera frame."""

from __future__ import annotations

import zlib
from collections.abc import Iterator

from weldcrawler.core.signals import Frame, SeamMask, SeamView
from weldcrawler.perception.detector import SeamDetector


class Perception:
    """Publishes each frame's seam and mask, and notices when the camera's image has frozen."""

    def __init__(self, detector: SeamDetector) -> None:
        self._detector = detector
        self._checksum: int | None = None  # of the latest frame
        self._changed_at = 0.0
        self._mirrored = True

    def on_frame(self, frame: Frame, now: float) -> Iterator[SeamView | SeamMask]:
        # A live sensor's noise changes every frame, so one row in 16 is plenty to compare.
        checksum = zlib.crc32(frame.image[::16].tobytes())
        if checksum != self._checksum:
            self._checksum = checksum
            self._changed_at = frame.stamp
            # The network leans a little to one side. Mirroring every other frame cancels that.
            self._mirrored = not self._mirrored
        seam = self._detector(frame.image, self._mirrored)
        frozen = frame.stamp != self._changed_at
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
