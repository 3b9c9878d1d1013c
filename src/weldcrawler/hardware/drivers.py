"""Builds a part's driver. Each is imported only by the process that runs it."""

from __future__ import annotations

import pkgutil
from typing import Any

from weldcrawler.hardware.board import Board
from weldcrawler.settings.parameters import Parameters

_DRIVER_CLASSES = {
    "camera": "camera:CameraDriver",
    "imu": "sensors:ImuDriver",
    "grip": "sensors:AdhesionSensorDriver",
    "battery": "sensors:BatteryDriver",
    "motors": "drive:MotorDriver",
    "servos": "servos:ServoDriver",
}


def needs_driver(part: str, parameters: Parameters) -> bool:
    """Whether the part needs a driver. The servos' always runs, to publish the camera's pose."""
    return part == "servos" or getattr(parameters, part).kind not in ("none", "topic")


def build_driver(part: str, parameters: Parameters, board: Board) -> Any:
    """Imports and builds the driver of the part whose parameter section has this name."""
    return pkgutil.resolve_name(f"weldcrawler.hardware.{_DRIVER_CLASSES[part]}")(parameters, board)
