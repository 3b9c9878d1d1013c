"""The camera's driver. It yields frames stamped at capture, and the camera's intrinsics."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from weldcrawler.core.arrays import ImageBGR
from weldcrawler.core.errors import InputError
from weldcrawler.core.geometry import Pose
from weldcrawler.core.signals import CameraInfo, DetailFrame, Frame, Health, MotionEstimate
from weldcrawler.hardware.board import Board
from weldcrawler.hardware.loop_rate import LoopRate
from weldcrawler.perception.camera_model import ideal_camera_info
from weldcrawler.perception.frame_picker import FramePicker
from weldcrawler.settings.calibration import calibration_of, robot_of
from weldcrawler.settings.parameters import Parameters

IDLE_PERIOD = 0.5  # s between frames that nobody needs, and between repeats of the camera info


class CameraDriver:
    """Yields every frame while the robot may move or a node subscribes, and else only a few.

    While the robot may move, some frames also come at full resolution.
    """

    def __init__(self, parameters: Parameters, board: Board) -> None:
        self._settings = parameters.camera
        self._board = board
        self._exposure = parameters.exposure
        self._picker = FramePicker()
        self._pose = Pose(0j, 0)
        calibration = calibration_of(parameters).camera
        self._calibrated = calibration is not None
        size = self._settings.width, self._settings.height
        self._camera_info = ideal_camera_info(robot_of(parameters).camera, size)
        if calibration:
            fx, fy = calibration.focal
            cx, cy = calibration.centre
            matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
            distortion = np.array(calibration.distortion)
            self._camera_info = CameraInfo(calibration.size, matrix, distortion)

    def on_motion(self, motion: MotionEstimate) -> None:
        self._pose = motion.pose

    def health(self) -> Health:
        if not self._calibrated:
            return Health("warn", "not calibrated; run `crawler calibrate camera`")
        return Health("ok", "sending")

    def readings(self, pace: LoopRate) -> Iterator[Frame | DetailFrame | CameraInfo]:
        info_sent_at = -math.inf
        with closing(self._board.open_camera(self._settings, self._exposure)) as source:
            while not pace.stopped.is_set():
                captured_at = source.grab()
                send_info = captured_at - info_sent_at > IDLE_PERIOD or pace.has_subscribers()
                if not (send_info or pace.may_move):
                    continue
                image = source.retrieve()
                stamp = time.time() - (time.monotonic() - captured_at)
                self._check_size(image)
                if send_info:
                    info_sent_at = captured_at
                    yield replace(self._camera_info, stamp=stamp)
                yield Frame(stamp, image)
                if pace.may_move and self._picker.pick(stamp, self._pose):
                    detail = source.retrieve_detail()
                    if detail is not None:
                        yield DetailFrame(stamp, detail)

    def _check_size(self, image: ImageBGR) -> None:
        height, width = image.shape[:2]
        if (width, height) != self._camera_info.size:
            wanted = "{}x{}".format(*self._camera_info.size)
            raise InputError("camera", f"it gives {width}x{height}, not {wanted}")
