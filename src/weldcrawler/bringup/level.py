"""Finds the accelerometer's offset, which would otherwise turn the heading and the fence."""

from __future__ import annotations

import time
from contextlib import closing
from typing import Any

import numpy as np

from weldcrawler.bringup.wheels import Ask
from weldcrawler.core.errors import InputError
from weldcrawler.hardware.board import Board
from weldcrawler.hardware.chips import Mpu6050
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import GRAVITY

READINGS, STILL, LEVEL = 60, 0.2, 0.25 * GRAVITY
PLACES = "Stand the robot on a table, and let go.", "Turn it half way round on the same spot."


def find_offset(parameters: Parameters, board: Board, ask: Ask) -> dict[str, Any]:
    """The table's own slope cancels between the two readings."""
    settings, means = parameters.imu, []
    if settings.kind != "mpu6050":
        raise InputError("imu.kind", f"there is nothing to calibrate for {settings.kind}")
    with closing(bus := board.bus()):
        chip = Mpu6050(bus, settings.address, settings.yaw_deg)
        for place in PLACES:
            ask(place, ())
            forces = []
            for _ in range(READINGS):
                forces.append(chip.read()[1])
                time.sleep(0.005)
            if np.std(forces) > STILL or abs(np.mean(forces)) > LEVEL:
                raise InputError("imu", "the robot must stand still on a level surface")
            means.append(np.mean(forces))
    offset = complex(np.mean(means))
    return {"forward": round(offset.real, 4), "left": round(offset.imag, 4)}
