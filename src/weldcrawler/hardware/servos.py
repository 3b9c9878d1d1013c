"""The pan-tilt servos' driver, which also publishes the camera's transform."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Iterator

import numpy as np

from weldcrawler.core.signals import CameraMount, PanTiltState
from weldcrawler.hardware.board import Board
from weldcrawler.hardware.chips import Pca9685
from weldcrawler.hardware.loop_rate import LoopRate
from weldcrawler.perception.camera_model import camera_mount
from weldcrawler.settings.calibration import robot_of
from weldcrawler.settings.parameters import Parameters

PERIOD = 0.05  # s between steps
SETTLE_TIME = 0.15  # s after the last step, for which the servos count as moving
REPUBLISH_PERIOD = 0.5  # s at rest, armed or not, so that a late TF listener gets the transform
MAX_RATE = 1.0  # rad/s, which any hobby servo keeps up with
CENTRE_PULSE = 1500  # µs
MAX_PULSE_CHANGE = 1000  # µs to either side of the centre


class ServoDriver:
    """Moves the servos to their target, and yields their angles and the camera's pose.

    Servos give no feedback, so they are moved slowly enough to be where they were last sent. With
    no servos the angles stay zero. Each array here holds pan, then tilt.
    """

    def __init__(self, parameters: Parameters, board: Board) -> None:
        settings = parameters.servos
        self._settings = settings
        self._robot = robot_of(parameters)
        self._board = board
        self._scales = np.degrees([settings.pan_scale, settings.tilt_scale])  # µs/rad
        self._limits = np.zeros(2)
        if settings.kind != "none":
            reach = MAX_PULSE_CHANGE / np.maximum(np.abs(self._scales), 1e-9)
            self._limits = np.minimum(np.radians([settings.pan_limit, settings.tilt_limit]), reach)
        self._target = np.zeros(2)
        self._angles = np.zeros(2)

    def on_pan_tilt_command(self, target: PanTiltState) -> None:
        self._target = np.clip([target.pan, target.tilt], -self._limits, self._limits)

    def readings(self, pace: LoopRate) -> Iterator[PanTiltState | CameraMount]:
        with contextlib.ExitStack() as stack:
            chip = None
            if self._settings.kind == "pca9685":
                bus = stack.enter_context(contextlib.closing(self._board.open_i2c()))
                chip = Pca9685(bus, self._settings.address)
            moved_at = -math.inf
            published_at = -math.inf
            rates = np.zeros(2)
            for _ in pace.every(PERIOD):
                now = time.monotonic()
                remaining = self._target - self._angles
                if np.abs(remaining).max() > 1e-9:
                    moved_at = now
                    rates = np.clip(remaining / PERIOD, -MAX_RATE, MAX_RATE)
                    self._angles += rates * PERIOD
                elif rates.any() and now - moved_at > SETTLE_TIME:
                    rates = np.zeros(2)
                elif now - published_at < REPUBLISH_PERIOD:
                    continue
                if chip:
                    for channel, width in enumerate(CENTRE_PULSE + self._scales * self._angles):
                        chip.set_pulse_width(channel, width)
                published_at = now
                pan, tilt = self._angles.tolist()
                state = PanTiltState(time.time(), pan, tilt, tuple(rates))
                yield state
                yield camera_mount(self._robot, state)
