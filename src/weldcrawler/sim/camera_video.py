"""The run folder's video: the camera's first minute, with the fitted line."""

from __future__ import annotations

import cv2

from weldcrawler.core.signals import Frame, SeamView
from weldcrawler.perception.overlay import overlay
from weldcrawler.sim.run_folder import RunFolder

SECONDS = 60


class CameraVideo:
    def __init__(self, run: RunFolder) -> None:
        camera, fourcc = run.robot.camera, cv2.VideoWriter.fourcc(*"mp4v")
        self._video = cv2.VideoWriter(str(run.video), fourcc, camera.rate, camera.pixels)
        self._frames: dict[float, Frame] = {}
        self._views: dict[float, SeamView] = {}
        self.latest = -1.0  # the stamp of the last frame that has come with its view

    def see(self, signal: object) -> None:
        """Draws each frame once both it and its view are here, and ignores other signals."""
        if isinstance(signal, Frame):
            self._frames[signal.stamp] = signal
        elif isinstance(signal, SeamView):
            self._views[signal.stamp] = signal
        else:
            return
        for waiting in (self._frames, self._views):
            if len(waiting) > 10:
                del waiting[min(waiting)]
        stamp = signal.stamp
        if stamp in self._frames and stamp in self._views and stamp > self.latest:
            self.latest, view = stamp, self._views[stamp]
            if stamp <= SECONDS:
                caption = f"{stamp:4.1f} s  confidence {view.confidence:.2f}"
                self._video.write(overlay(self._frames[stamp].image, view.centerline, caption))

    def close(self) -> None:
        self._video.release()
