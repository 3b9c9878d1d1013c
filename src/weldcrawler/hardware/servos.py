"""The pan-tilt, and the camera's place in TF. Servos give no feedback, so they are moved slowly."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Iterator

import numpy as np

from weldcrawler.core.signals import CameraMount, PanTiltState
from weldcrawler.hardware.board import Board
from weldcrawler.hardware.chips import Pca9685
from weldcrawler.hardware.pace import Pace
from weldcrawler.perception.camera_model import camera_mount
from weldcrawler.settings.calibration import robot_of
from weldcrawler.settings.parameters import Parameters

PERIOD, SETTLING, REFRESH = 0.05, 0.15, 0.5  # s
RATE = 1.0  # rad/s, which any hobby servo keeps up with
CENTRE, TRAVEL = 1500, 1000  # µs


class ServoDriver:
    """With no servos it still says where the camera is."""

    def __init__(self, parameters: Parameters, board: Board) -> None:
        self._settings = settings = parameters.servos
        self._robot, self._board = robot_of(parameters), board
        self._scales = np.degrees([settings.pan_scale, settings.tilt_scale])  # µs/rad
        limits = np.radians([settings.pan_limit, settings.tilt_limit]) * (settings.kind != "none")
        self._limits = np.minimum(limits, TRAVEL / np.maximum(np.abs(self._scales), 1e-9))
        self._target, self._angles = np.zeros(2), np.zeros(2)

    def on_aim(self, aim: PanTiltState) -> None:
        self._target = np.clip([aim.pan, aim.tilt], -self._limits, self._limits)

    def readings(self, pace: Pace) -> Iterator[PanTiltState | CameraMount]:
        with contextlib.ExitStack() as stack:
            chip = None
            if self._settings.kind == "pca9685":
                bus = stack.enter_context(contextlib.closing(self._board.bus()))
                chip = Pca9685(bus, self._settings.address)
            moved = told = -math.inf
            rates = np.zeros(2)
            for _ in pace.every(PERIOD):
                now, step = time.monotonic(), self._target - self._angles
                if np.abs(step).max() > 1e-9:
                    moved, rates = now, np.clip(step / PERIOD, -RATE, RATE)
                    self._angles += rates * PERIOD
                elif rates.any() and now - moved > SETTLING:
                    rates = np.zeros(2)
                elif now - told < REFRESH:
                    continue
                if chip:
                    for channel, pulse in enumerate(CENTRE + self._scales * self._angles):
                        chip.pulse(channel, pulse)
                told, (pan, tilt) = now, self._angles.tolist()
                yield (aim := PanTiltState(time.time(), pan, tilt, tuple(rates)))
                yield camera_mount(self._robot, aim)
