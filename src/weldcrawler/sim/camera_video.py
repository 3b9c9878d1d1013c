"""The run folder's video: the camera's first minute, with the fitted line."""

from __future__ import annotations

import cv2

from weldcrawler.core.signals import Frame, SeamView
from weldcrawler.perception.overlay import overlay
from weldcrawler.sim.run_folder import RunFolder

MAX_DURATION = 60  # simulated seconds
MAX_UNPAIRED = 10  # frames, or seam views, that are kept until their partners arrive


class CameraVideo:
    """Writes camera.mp4: each camera frame, with the seam that was detected in it."""

    def __init__(self, run: RunFolder) -> None:
        camera = run.robot.camera
        codec = cv2.VideoWriter.fourcc(*"mp4v")
        self._video = cv2.VideoWriter(str(run.video), codec, camera.rate, camera.pixels)
        self._frames: dict[float, Frame] = {}
        self._views: dict[float, SeamView] = {}
        self.latest_stamp = -1.0  # the stamp of the last frame that has come with its view

    def update(self, signal: object) -> None:
        """Draws each frame once both it and its seam view are here, and ignores other signals."""
        if isinstance(signal, Frame):
            self._frames[signal.stamp] = signal
        elif isinstance(signal, SeamView):
            self._views[signal.stamp] = signal
        else:
            return
        for waiting in (self._frames, self._views):
            if len(waiting) > MAX_UNPAIRED:
                del waiting[min(waiting)]
        stamp = signal.stamp
        if stamp in self._frames and stamp in self._views and stamp > self.latest_stamp:
            self.latest_stamp = stamp
            if stamp <= MAX_DURATION:
                view = self._views[stamp]
                caption = f"{stamp:4.1f} s  confidence {view.confidence:.2f}"
                self._video.write(overlay(self._frames[stamp].image, view.centerline, caption))

    def close(self) -> None:
        self._video.release()
