"""Measures the accelerometer's offset, which would otherwise turn the heading and the fence."""

from __future__ import annotations

import time
from contextlib import closing
from typing import Any

import numpy as np

from weldcrawler.bringup.prompts import Ask
from weldcrawler.core.errors import InputError
from weldcrawler.hardware.board import Board
from weldcrawler.hardware.chips import Mpu6050
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import GRAVITY

READINGS = 60  # in each position
MAX_NOISE = 0.2  # m/s²; with more, the robot is moving
MAX_IN_PLANE_FORCE = 0.25 * GRAVITY  # with more, the surface is not level
INSTRUCTIONS = "Stand the robot on a table, and let go.", "Turn it half way round on the same spot."


def calibrate_imu(parameters: Parameters, board: Board, ask: Ask) -> dict[str, Any]:
    """Returns the calibration file's `imu` section.

    The robot is measured facing both ways, so that the table's own slope cancels.
    """
    settings = parameters.imu
    if settings.kind != "mpu6050":
        raise InputError("imu.kind", f"there is nothing to calibrate for {settings.kind}")
    means = []
    with closing(board.open_i2c()) as bus:
        chip = Mpu6050(bus, settings.address, settings.yaw_deg)
        for instruction in INSTRUCTIONS:
            ask(instruction, ())
            forces = []
            for _ in range(READINGS):
                forces.append(chip.read().force)
                time.sleep(0.005)
            if np.std(forces) > MAX_NOISE or abs(np.mean(forces)) > MAX_IN_PLANE_FORCE:
                raise InputError("imu", "the robot must stand still on a level surface")
            means.append(np.mean(forces))
    offset = complex(np.mean(means))
    return {"forward": round(offset.real, 4), "left": round(offset.imag, 4)}
