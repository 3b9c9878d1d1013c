"""Measures what the adhesion sensor reads with no pull, and with a known one."""

from __future__ import annotations

from contextlib import closing
from typing import Any

import numpy as np

from weldcrawler.bringup.prompts import Ask
from weldcrawler.core.errors import InputError
from weldcrawler.hardware.adhesion_sensors import open_adhesion_sensor
from weldcrawler.hardware.board import Board
from weldcrawler.settings.calibration import robot_of
from weldcrawler.settings.parameters import Parameters

READINGS = 30  # in each position
MIN_SIGNAL_TO_NOISE = 40
INSTRUCTIONS = (
    "Put the robot on wood, half a metre from any steel.",
    "Put the robot on flat, bare plate at least 10 mm thick, and let go.",
)


def calibrate_adhesion(
    parameters: Parameters, board: Board, pull: float, ask: Ask
) -> dict[str, Any]:
    """Returns the calibration file's `adhesion` section. `pull` is in newtons, on the plate."""
    settings = parameters.grip
    modules = len(robot_of(parameters).magnets.modules)
    if settings.kind not in ("hx711", "hall"):
        raise InputError("grip.kind", f"there is nothing to calibrate for {settings.kind}")
    levels = []
    noise = 0.0
    with closing(open_adhesion_sensor(settings, board, modules)) as sensor:
        for instruction in INSTRUCTIONS:
            ask(instruction, ())
            readings = [sensor.read() for _ in range(READINGS)]
            raw = np.array([reading for reading in readings if reading], float)
            if len(raw) < READINGS / 2:
                raise InputError(settings.kind, "most of its readings are cut short or saturated")
            levels.append(np.median(raw, 0))
            # 1.5 median absolute deviations are one standard deviation, whatever the outliers.
            noise = max(noise, 1.5 * np.median(np.abs(raw - levels[-1])), 1)
    free, held = levels
    if np.abs(held - free).min() < MIN_SIGNAL_TO_NOISE * noise:
        raise InputError(settings.kind, "it reads nearly the same on and off the plate")
    return {"kind": settings.kind, "free": free.tolist(), "held": held.tolist(), "pull": pull}
