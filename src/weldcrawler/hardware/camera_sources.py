"""The cameras that `Board.open_camera` can open. Each is a `board.CameraSource`."""

from __future__ import annotations

import time
from collections.abc import Generator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from weldcrawler.core.arrays import ImageBGR
from weldcrawler.core.errors import InputError
from weldcrawler.core.media import read_video, resized
from weldcrawler.hardware.libraries import import_library
from weldcrawler.hardware.loop_rate import LoopRate
from weldcrawler.settings.parameters import parts

FRAME_TIMEOUT = 2.0  # s without a frame


class PiCamera:
    """A Raspberry Pi camera module, through picamera2."""

    def __init__(self, settings: parts.Camera, exposure: float) -> None:
        cameras = import_library("picamera2").Picamera2
        if not cameras.global_camera_info():
            raise InputError("camera", "none found; check its ribbon with `rpicam-hello --list`")
        period = round(1e6 / settings.rate)  # µs
        controls: dict[str, object] = {
            "FrameDurationLimits": (period, period),
            "ExposureTime": round(exposure * 1e6),
        }
        self._size = settings.width, settings.height
        self._detail_size = settings.detail_size(self._size)
        self._request: Any = None
        # picamera2's RGB888 is B, G, R in memory. The gain stays automatic.
        streams: dict[str, Any] = {
            "main": {"size": self._detail_size or self._size, "format": "RGB888"}
        }
        if self._detail_size:  # a Pi 4 gives the second stream only as YUV
            streams["lores"] = {"size": self._size, "format": "YUV420"}
            streams["colour_space"] = import_library("libcamera").ColorSpace.Smpte170m()  # OpenCV's
        try:
            camera = cameras()
        except RuntimeError as error:
            raise InputError("camera", f"{error}; is another program using it?") from None
        self._camera = camera
        if "LensPosition" in camera.camera_controls:  # in dioptres; AfMode 0 is manual
            controls |= {"AfMode": 0, "LensPosition": 1 / settings.focus}
        # Left to choose, it takes the sensor's own 640x480 mode, which crops most of the view.
        sensor = {"output_size": tuple(side // 2 for side in camera.sensor_resolution)}
        camera.configure(
            camera.create_video_configuration(
                **streams, controls=controls, queue=False, sensor=sensor
            )
        )
        camera.start()

    def grab(self) -> float:
        self._release()
        try:
            self._request = self._camera.capture_request(wait=FRAME_TIMEOUT)
        except TimeoutError:
            self._camera.cancel_all_and_flush()
            raise InputError("camera", "it has stopped sending; check its ribbon") from None
        metadata = self._request.get_metadata()
        # The stamp is the start of the readout.
        return float(metadata["SensorTimestamp"] / 1e9 - metadata["ExposureTime"] / 2e6)

    def retrieve(self) -> ImageBGR:
        if not self._detail_size:
            return np.ascontiguousarray(self._request.make_array("main"))
        image = cv2.cvtColor(self._request.make_array("lores"), cv2.COLOR_YUV2BGR_I420)
        return np.ascontiguousarray(image[:, : self._size[0]], np.uint8)  # its rows are padded

    def retrieve_detail(self) -> ImageBGR | None:
        return np.ascontiguousarray(self._request.make_array("main")) if self._detail_size else None

    def close(self) -> None:
        self._release()
        self._camera.close()

    def _release(self) -> None:
        if self._request:
            self._request.release()
        self._request = None


class UsbCamera:
    """A USB camera, through OpenCV's V4L2 backend."""

    def __init__(self, settings: parts.Camera, exposure: float) -> None:
        self._device = settings.device or "/dev/video0"
        self._exposure = exposure
        video = cv2.VideoCapture(self._device, cv2.CAP_V4L2)
        self._video = video
        if not video.isOpened():
            raise InputError(self._device, "no camera; list them with `v4l2-ctl --list-devices`")
        video.set(cv2.CAP_PROP_FRAME_WIDTH, settings.width)
        video.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.height)
        video.set(cv2.CAP_PROP_FPS, settings.rate)
        video.set(cv2.CAP_PROP_BUFFERSIZE, 2)
        video.set(cv2.CAP_PROP_AUTOFOCUS, 0)  # a lens that hunts would change the calibration
        video.set(cv2.CAP_PROP_AUTO_EXPOSURE, 1)  # V4L2's manual mode
        video.set(cv2.CAP_PROP_EXPOSURE, max(int(exposure * 1e4), 1))  # in 100 µs

    def grab(self) -> float:
        if not self._video.grab():
            raise InputError(self._device, "the camera has stopped sending; check its cable")
        now = time.monotonic()
        # The kernel's stamp of the buffer. A driver that gives none leaves it at zero.
        stamp = self._video.get(cv2.CAP_PROP_POS_MSEC) / 1000 or now
        return min(stamp, now) - self._exposure / 2

    def retrieve(self) -> ImageBGR:
        _, image = self._video.retrieve()
        if image is None:
            raise InputError(self._device, "a frame could not be decoded")
        return np.asarray(image, np.uint8)

    def retrieve_detail(self) -> None:
        """It has one stream. Strips are cut from that, so raise `camera.width` for finer ones."""

    def close(self) -> None:
        self._video.release()


class VideoFile:
    """A video file that plays in a loop, at the camera's rate and size."""

    def __init__(self, settings: parts.Camera) -> None:
        self._path = Path(settings.device)
        self._size = settings.width, settings.height
        self._detail_size = settings.detail_size(self._size)
        self._ticks = LoopRate().every(1 / settings.rate)
        self._frames = self._loop()

    def _loop(self) -> Generator[ImageBGR, None, None]:
        while True:
            yield from read_video(self._path)

    def grab(self) -> float:
        self._image = next(self._frames)
        next(self._ticks)
        return time.monotonic()

    def retrieve(self) -> ImageBGR:
        small = cv2.resize(self._image, self._size, interpolation=cv2.INTER_AREA)
        return np.asarray(small, np.uint8)

    def retrieve_detail(self) -> ImageBGR | None:
        """Only a video that is at least as wide has any detail to give."""
        size = self._detail_size
        return resized(self._image, size) if size and self._image.shape[1] >= size[0] else None

    def close(self) -> None:
        self._frames.close()
