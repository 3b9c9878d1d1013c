"""Each parameter's type, range, unit and help. The defaults are in config/crawler.yaml."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

import yaml

from weldcrawler.core.errors import InputError
from weldcrawler.core.resources import resource
from weldcrawler.settings.parameters import parts, services, stages
from weldcrawler.settings.schema import Schema, deep_merge, read_yaml, validate


class Parameters(Schema):
    """All parameters, by section."""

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

    @property
    def exposure(self) -> float:
        """The camera's exposure time: the longest that keeps to `camera.blur` at top speed."""
        return min(self.camera.blur / self.gate.max_speed, 0.9 / self.camera.rate)


class Parameter(NamedTuple):
    """One parameter, as a ROS node declares it and the reference lists it."""

    name: str  # section.field, as in ROS
    value: Any
    unit: str
    help: str


def list_parameters(parameters: Parameters) -> Iterator[Parameter]:
    """Yields every parameter with its value, unit and help text."""
    for section, group in parameters:
        hints = get_type_hints(type(group), include_extras=True)
        for field, value in group:
            unit, text = (note for note in hints[field].__metadata__ if isinstance(note, str))
            yield Parameter(f"{section}.{field}", value, unit, text)


def _nest_dotted_names(flat: dict[str, Any]) -> dict[str, Any]:
    """Turns {"a.b": 1} into {"a": {"b": 1}}, since ROS accepts either spelling."""
    tree: dict[str, Any] = {}
    for name, value in flat.items():
        section, dot, field = str(name).partition(".")
        tree = deep_merge(tree, {section: {field: value} if dot else value})
    return tree


def _read_parameter_file(path: Path) -> dict[str, Any]:
    """Reads parameters, with or without the two levels that ROS wraps them in."""
    values = read_yaml(path)
    for wrapper in ("/**", "ros__parameters"):
        if list(values) == [wrapper]:
            values = values[wrapper]
            if not isinstance(values, dict):
                raise InputError(path, f"{wrapper}: holds no parameters")
    return _nest_dotted_names(values)


def load_parameters(
    path: Path | None = None, changes: dict[str, Any] | None = None, base: Path | None = None
) -> Parameters:
    """Loads the defaults, overridden in turn by the files `base` and `path` and by `changes`.

    The keys of `changes` are named as in ROS: `section.field`.
    """
    values: dict[str, Any] = {}
    for file in filter(None, (resource("config/crawler.yaml"), base, path)):
        values = deep_merge(values, _read_parameter_file(file))
    source = path or "parameters"
    values = deep_merge(values, _nest_dotted_names(changes or {}))
    if isinstance(values["adhesion"], dict):
        values["adhesion"].pop("edge", None)  # in older files; any edge is now taken to be sharp
    parameters = validate(Parameters, values, source)
    follower = parameters.follower
    follower.acceleration = min(follower.acceleration, parameters.gate.acceleration)
    limit = parameters.gate.max_speed
    if follower.speed > limit:
        cause = f"follower.speed: {follower.speed} m/s is over gate.max_speed, {limit}"
        raise InputError(source, cause)
    return parameters


def write_parameters(parameters: Parameters, path: Path) -> None:
    """Writes the parameters as a ROS parameter file for every node."""
    values = {section: dict(group) for section, group in parameters}
    path.write_text(yaml.safe_dump({"/**": {"ros__parameters": values}}, sort_keys=False))
