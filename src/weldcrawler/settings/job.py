"""The job file: what is inspected, by whom and to what standard. Places are on the map, in m."""

from __future__ import annotations

import copy
import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from weldcrawler.core.area import Area
from weldcrawler.core.errors import InputError
from weldcrawler.settings.calibration import config_folder
from weldcrawler.settings.schema import Schema, read_yaml, validate

VERSION = 1
MAX_WELDS = 2000
UNIT_SPELLINGS = {  # in lower case; each may also end in s
    **dict.fromkeys(("", "metric", "si", "m", "mm", "metre", "meter"), "metric"),
    **dict.fromkeys(("millimetre", "millimeter"), "metric"),
    **dict.fromkeys(("inches", "inch", "in", '"', "imperial", "us"), "inches"),
}

Text = Annotated[str, Field(max_length=200)]
Metres = Annotated[float, Field(ge=-1e4, le=1e4)]


class JobPoint(Schema):
    """A point on the wall."""

    u: Metres
    v: Metres


class WeldName(JobPoint):
    """A name for the weld that passes nearest to a point."""

    name: Text


class JobArea(Schema):
    """The job's work area as (lowest, highest) on each axis. None keeps the robot's own edges."""

    u: tuple[Metres, Metres] | None = None
    v: tuple[Metres, Metres] | None = None


class Job(Schema):
    """The fields of a job file."""

    version: int = VERSION
    item: Text = ""
    client: Text = ""
    inspector: Text = ""
    qualification: Text = ""  # the inspector's
    material: Text = ""
    welding_process: Text = ""
    procedure: Text = ""  # of the inspection
    acceptance_rules: Text = ""  # that the inspector judges by
    equipment: Text = ""
    light_level: Text = ""
    level: Literal["", "B", "C", "D"] = ""
    thickness_mm: Annotated[float | None, Field(ge=1, le=200)] = None
    units: Literal["metric", "inches"] = "metric"  # of the report and the workbench
    work_area: JobArea = JobArea()
    datum: JobPoint | None = None  # the start, unless given
    welds: list[WeldName] = Field(default_factory=list)

    def as_json(self) -> str:
        return json.dumps(self, default=dict)

    @property
    def area(self) -> Area:
        return Area(**self.edges())

    def with_area(self, area: Area) -> Job:
        """A copy of the job whose work area is `area`, which must be bounded."""
        job = copy.deepcopy(self)
        job.work_area = JobArea(u=(area.u_min, area.u_max), v=(area.v_min, area.v_max))
        return job

    def edges(self) -> dict[str, float]:
        """The work area's edges that are given, named as the `site` parameters are: `u_min` etc."""
        return {
            f"{axis}_{side}": edge
            for axis, edges in self.work_area
            for side, edge in zip(("min", "max"), edges or (), strict=False)
        }


def parse_job(fields: dict[str, Any], source: str | Path) -> Job:
    """Validates a job's fields. The InputError for a bad one names `source` and the field."""
    fields = {name: value for name, value in fields.items() if value is not None}
    version = str(fields.get("version"))
    if version.isdecimal() and float(version) > VERSION:
        raise InputError(source, f"version: {version} is newer than this crawler; upgrade it")
    fields["level"] = str(fields.get("level", "")).strip().upper()
    units = str(fields.get("units", "")).strip().lower().removesuffix(".")
    fields["units"] = UNIT_SPELLINGS.get(units, UNIT_SPELLINGS.get(units.removesuffix("s"), units))
    job = validate(Job, fields, source)
    if len(job.welds) > MAX_WELDS:
        raise InputError(source, f"welds: more than the limit of {MAX_WELDS}")
    for axis, edges in job.work_area:
        if edges and edges[0] >= edges[1]:
            raise InputError(source, f"work_area.{axis}: the first value must be the smaller")
    return job


def load_job(path: Path) -> Job:
    return parse_job(read_yaml(path, literal=True), path)


def job_file(file: str) -> Path:
    """The job file's path: `file` if one is named, else the one that the operator's page saves."""
    return Path(file or config_folder() / "job.yaml").absolute()


def current_job(file: str) -> Job:
    """Loads the job from `job_file`. It is empty if no file is named and none has been saved."""
    path = job_file(file)
    return load_job(path) if file or path.exists() else Job()


def saved_area(file: str) -> Area:
    """The current job's work area, which is unbounded if the job cannot be read.

    An unreadable job stops runs, but must not keep the operator from recovering the robot.
    """
    with suppress(InputError):
        return current_job(file).area
    return Area()
