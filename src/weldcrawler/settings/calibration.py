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
from weldcrawler.settings.schema import Model, read_yaml, validate

VERSION = 1
Sign = Literal[-1, 1]
Focal = Annotated[float, Field(ge=10, le=1e5)]


class Mounting(Model):
    """As the fields of the same names in robot.yaml."""

    x: float
    y: float
    height: float
    pitch_deg: float
    yaw_deg: float
    roll_deg: float


class Optics(Model):
    size: tuple[int, int]
    focal: tuple[Focal, Focal]
    centre: tuple[float, float]
    distortion: tuple[float, float, float, float, float]
    mount: Mounting


class Directions(Model):
    """For each wheel, 1 if it is wired so that positive is forward."""

    motors: tuple[Sign, Sign, Sign, Sign]
    encoders: tuple[Sign, Sign, Sign, Sign] | None = None


class Span(Model):
    """The adhesion sensor's raw readings, one for each channel."""

    kind: Literal["hx711", "hall"]
    free: list[float]  # far from any steel
    held: list[float]  # on thick, bare, flat plate
    pull: Annotated[float, Field(gt=0, le=10_000)]  # there, in newtons


class Offset(Model):
    """What the accelerometer reads with no force in the robot's plane, in m/s²."""

    forward: Annotated[float, Field(ge=-3, le=3)]
    left: Annotated[float, Field(ge=-3, le=3)]


class Calibration(Model):
    version: int
    camera: Optics | None = None
    wheels: Directions | None = None
    adhesion: Span | None = None
    imu: Offset | None = None


def config_folder() -> Path:
    home = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(home, "crawler")


def _fields(path: Path) -> dict[str, Any]:
    fields = read_yaml(path)
    if isinstance(version := fields.get("version"), int) and version > VERSION:
        raise InputError(path, f"version: {version} is newer than this crawler; upgrade it")
    return fields


def load_calibration(path: Path) -> Calibration:
    calibration = validate(Calibration, _fields(path), path)
    if (span := calibration.adhesion) and (
        len(span.free) != len(span.held)
        or any(a == b for a, b in zip(span.free, span.held, strict=True))
    ):
        raise InputError(path, "adhesion: free and held must differ in every channel")
    return calibration


def store(path: Path, section: str, values: dict[str, Any]) -> None:
    """Replace one section, and keep the others even if the power fails meanwhile."""
    fields = (_fields(path) if path.exists() else {"version": VERSION}) | {section: values}
    validate(Calibration, fields, path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_text(yaml.safe_dump(fields, sort_keys=False, default_flow_style=None))


def calibration_of(parameters: Parameters) -> Calibration:
    file = parameters.files.calibration
    return load_calibration(Path(file)) if file else Calibration(version=VERSION)


def robot_of(parameters: Parameters) -> Robot:
    """The robot as described, and as measured where it was."""
    calibration, file = calibration_of(parameters), parameters.files.robot
    measured: dict[str, Any] = {}
    if calibration.camera:
        measured["camera"] = dict(calibration.camera.mount)
    if calibration.adhesion:
        measured["magnets"] = {"pull": calibration.adhesion.pull}
    return load_robot(Path(file) if file else None, measured)
