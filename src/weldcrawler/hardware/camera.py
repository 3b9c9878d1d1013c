"""The camera's driver: frames stamped at capture, and the lens that took them."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import CameraInfo, Frame, Health
from weldcrawler.hardware.board import Board
from weldcrawler.hardware.pace import Pace
from weldcrawler.perception.camera_model import ideal_lens
from weldcrawler.settings.calibration import calibration_of, robot_of
from weldcrawler.settings.parameters import Parameters

IDLE_PERIOD = 0.5  # s between frames that nobody needs, and between repeats of the lens


def exposure(parameters: Parameters) -> float:
    return min(parameters.camera.blur / parameters.gate.max_speed, 0.9 / parameters.camera.rate)


class CameraDriver:
    def __init__(self, parameters: Parameters, board: Board) -> None:
        self._settings, self._board = parameters.camera, board
        self._exposure, self._optics = exposure(parameters), calibration_of(parameters).camera
        size = self._settings.width, self._settings.height
        self._lens = ideal_lens(robot_of(parameters).camera, size)
        if optics := self._optics:
            (fx, fy), (cx, cy) = optics.focal, optics.centre
            matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
            self._lens = CameraInfo(optics.size, matrix, np.array(optics.distortion))

    def health(self) -> Health:
        if not self._optics:
            return Health("warn", "not calibrated; run `crawler calibrate camera`")
        return Health("ok", "sending")

    def readings(self, pace: Pace) -> Iterator[Frame | CameraInfo]:
        told = -math.inf
        with closing(self._board.camera(self._settings, self._exposure)) as source:
            while not pace.stopped.is_set():
                captured = source.grab()
                due, watched = captured - told > IDLE_PERIOD, pace.watched()
                if not (due or watched or pace.live):
                    continue
                image, stamp = source.retrieve(), time.time() - (time.monotonic() - captured)
                if (size := image.shape[1::-1]) != self._lens.size:
                    wanted = "{}x{}".format(*self._lens.size)
                    raise InputError("camera", f"it gives {size[0]}x{size[1]}, not {wanted}")
                if due or watched:
                    told = captured
                    yield replace(self._lens, stamp=stamp)
                yield Frame(stamp, image)
