"""Each parameter's type, range, unit and help. The defaults are in config/crawler.yaml."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

import yaml

from weldcrawler.core.errors import InputError
from weldcrawler.core.resources import resource
from weldcrawler.settings.parameters import parts, services, stages
from weldcrawler.settings.schema import Model, overlaid, read_yaml, validate


class Parameters(Model):
    files: stages.Files
    site: stages.Site
    perception: stages.Perception
    odometry: stages.Odometry
    follower: stages.Follower
    adhesion: stages.Adhesion
    gate: stages.Gate
    inspection: stages.Inspection
    survey: stages.Survey
    record: services.Record
    console: services.Console
    motors: parts.Motors
    encoders: parts.Encoders
    camera: parts.Camera
    servos: parts.Servos
    imu: parts.Imu
    battery: parts.Battery
    grip: parts.Grip


class Parameter(NamedTuple):
    name: str  # section.field, as in ROS
    value: Any
    unit: str
    help: str


def listed(parameters: Parameters) -> Iterator[Parameter]:
    for section, group in parameters:
        hints = get_type_hints(type(group), include_extras=True)
        for field, value in group:
            unit, text = (note for note in hints[field].__metadata__ if isinstance(note, str))
            yield Parameter(f"{section}.{field}", value, unit, text)


def nested(flat: dict[str, Any]) -> dict[str, Any]:
    """{"a.b": 1} as {"a": {"b": 1}}: ROS accepts either spelling."""
    tree: dict[str, Any] = {}
    for name, value in flat.items():
        section, dot, field = str(name).partition(".")
        tree = overlaid(tree, {section: {field: value} if dot else value})
    return tree


def _read(path: Path) -> dict[str, Any]:
    values: Any = read_yaml(path)
    for wrapper in ("/**", "ros__parameters"):
        if list(values) == [wrapper] and not isinstance(values := values[wrapper], dict):
            raise InputError(path, f"{wrapper}: holds no parameters")
    return nested(values)


def load_parameters(
    path: Path | None = None, changes: dict[str, Any] | None = None, base: Path | None = None
) -> Parameters:
    """The defaults, under the values in `base` and `path`, under `changes` named as in ROS."""
    values: dict[str, Any] = {}
    for file in filter(None, (resource("config/crawler.yaml"), base, path)):
        values = overlaid(values, _read(file))
    source = path or "parameters"
    values = overlaid(values, nested(changes or {}))
    if isinstance(values["adhesion"], dict):
        values["adhesion"].pop("edge", None)  # in older files; any edge is now taken to be sharp
    parameters = validate(Parameters, values, source)
    follower = parameters.follower
    follower.acceleration = min(follower.acceleration, parameters.gate.acceleration)
    if (speed := parameters.follower.speed) > (limit := parameters.gate.max_speed):
        raise InputError(source, f"follower.speed: {speed} m/s is over gate.max_speed, {limit}")
    return parameters


def write_parameters(parameters: Parameters, path: Path) -> None:
    """As a ROS parameter file."""
    values = {section: dict(group) for section, group in parameters}
    path.write_text(yaml.safe_dump({"/**": {"ros__parameters": values}}, sort_keys=False))
