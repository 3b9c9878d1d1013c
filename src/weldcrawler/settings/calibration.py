"""The calibration file: what `crawler calibrate` measured on one robot."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field

from weldcrawler.core.atomic import replacing
from weldcrawler.core.errors import InputError
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import Robot, load_robot
from weldcrawler.settings.schema import Schema, read_yaml, validate

VERSION = 1
Sign = Literal[-1, 1]
FocalLength = Annotated[float, Field(ge=10, le=1e5)]  # px


class CameraMounting(Schema):
    """The camera's measured pose. It replaces the fields of the same names in robot.yaml."""

    x: float
    y: float
    height: float
    pitch_deg: float
    yaw_deg: float
    roll_deg: float


class CameraCalibration(Schema):
    """The camera's intrinsics at one image size, in OpenCV's terms, and its pose."""

    size: tuple[int, int]
    focal: tuple[FocalLength, FocalLength]
    centre: tuple[float, float]
    distortion: tuple[float, float, float, float, float]
    mount: CameraMounting


class WheelDirections(Schema):
    """How each wheel is wired: 1 if positive is forward, and -1 if it is reversed."""

    motors: tuple[Sign, Sign, Sign, Sign]
    encoders: tuple[Sign, Sign, Sign, Sign] | None = None


class AdhesionCalibration(Schema):
    """The adhesion sensor's zero and span: each channel's raw reading off and on the plate."""

    kind: Literal["hx711", "hall"]
    free: list[float]  # far from any steel
    held: list[float]  # on thick, bare, flat plate
    pull: Annotated[float, Field(gt=0, le=10_000)]  # N, measured on that plate


class ImuOffset(Schema):
    """What the accelerometer reads with no force in the robot's plane, in m/s²."""

    forward: Annotated[float, Field(ge=-3, le=3)]
    left: Annotated[float, Field(ge=-3, le=3)]


class Calibration(Schema):
    """The whole file. A part that has not been calibrated is None."""

    version: int
    camera: CameraCalibration | None = None
    wheels: WheelDirections | None = None
    adhesion: AdhesionCalibration | None = None
    imu: ImuOffset | None = None


def config_folder() -> Path:
    """The folder of the user's own settings, usually ~/.config/crawler."""
    home = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(home, "crawler")


def _read_fields(path: Path) -> dict[str, Any]:
    fields = read_yaml(path)
    version = fields.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(path, f"version: {version} is newer than this crawler; upgrade it")
    return fields


def load_calibration(path: Path) -> Calibration:
    calibration = validate(Calibration, _read_fields(path), path)
    adhesion = calibration.adhesion
    if adhesion and (
        len(adhesion.free) != len(adhesion.held)
        or any(free == held for free, held in zip(adhesion.free, adhesion.held, strict=True))
    ):
        raise InputError(path, "adhesion: free and held must differ in every channel")
    return calibration


def save_calibration_section(path: Path, section: str, values: dict[str, Any]) -> None:
    """Replaces one section of the file. The others are kept, even if the power fails meanwhile."""
    fields: dict[str, Any] = _read_fields(path) if path.exists() else {"version": VERSION}
    fields[section] = values
    validate(Calibration, fields, path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_text(yaml.safe_dump(fields, sort_keys=False, default_flow_style=None))


def calibration_of(parameters: Parameters) -> Calibration:
    """The calibration that `files.calibration` names, or else an empty one."""
    file = parameters.files.calibration
    return load_calibration(Path(file)) if file else Calibration(version=VERSION)


def robot_of(parameters: Parameters) -> Robot:
    """The robot that `files.robot` describes, with the calibrated camera pose and magnet pull."""
    calibration = calibration_of(parameters)
    file = parameters.files.robot
    measured: dict[str, Any] = {}
    if calibration.camera:
        measured["camera"] = dict(calibration.camera.mount)
    if calibration.adhesion:
        measured["magnets"] = {"pull": calibration.adhesion.pull}
    return load_robot(Path(file) if file else None, measured)
