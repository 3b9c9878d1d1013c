"""Builds a part's driver. Each is imported only by the process that runs it."""

from __future__ import annotations

import pkgutil
from typing import Any

from weldcrawler.hardware.board import Board
from weldcrawler.settings.parameters import Parameters

_CLASSES = {
    "camera": "camera:CameraDriver",
    "imu": "sensors:ImuDriver",
    "grip": "sensors:GripDriver",
    "battery": "sensors:BatteryDriver",
    "motors": "drive:MotorDriver",
    "servos": "servos:ServoDriver",
}


def is_driven(part: str, parameters: Parameters) -> bool:
    """Whether a driver of ours runs for it."""
    return part == "servos" or getattr(parameters, part).kind not in ("none", "topic")


def build_driver(part: str, parameters: Parameters, board: Board) -> Any:
    return pkgutil.resolve_name(f"weldcrawler.hardware.{_CLASSES[part]}")(parameters, board)
