"""Finds what the adhesion sensor reads with no pull, and with a known one."""

from __future__ import annotations

from contextlib import closing
from typing import Any

import numpy as np

from weldcrawler.bringup.wheels import Ask
from weldcrawler.core.errors import InputError
from weldcrawler.hardware.board import Board
from weldcrawler.hardware.grip import open_grip
from weldcrawler.settings.calibration import robot_of
from weldcrawler.settings.parameters import Parameters

READINGS = 30
CLEAR = 40  # times the noise that the two must be apart
PLACES = (
    "Put the robot on wood, half a metre from any steel.",
    "Put the robot on flat, bare plate at least 10 mm thick, and let go.",
)


def find_span(parameters: Parameters, board: Board, pull: float, ask: Ask) -> dict[str, Any]:
    settings, modules = parameters.grip, len(robot_of(parameters).magnets.modules)
    if settings.kind not in ("hx711", "hall"):
        raise InputError("grip.kind", f"there is nothing to calibrate for {settings.kind}")
    levels, noise = [], 0.0
    with closing(open_grip(settings, board, modules)) as sensor:
        for place in PLACES:
            ask(place, ())
            raw = np.array([r for _ in range(READINGS) if (r := sensor.read())], float)
            if len(raw) < READINGS / 2:
                raise InputError(settings.kind, "most of its readings are cut short or saturated")
            levels.append(np.median(raw, 0))
            noise = max(noise, 1.5 * np.median(np.abs(raw - levels[-1])), 1)
    free, held = levels
    if np.abs(held - free).min() < CLEAR * noise:
        raise InputError(settings.kind, "it reads nearly the same on and off the plate")
    return {"kind": settings.kind, "free": free.tolist(), "held": held.tolist(), "pull": pull}
