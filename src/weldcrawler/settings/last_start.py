"""What the robot remembers of its last start, so that no fence or job carries over unnoticed.

A robot that is switched on takes the place where it hangs for the start. That is right if the
work area was just measured from there. If it is the same area as last time, the robot may as well
hang where the power failed, or on the next tank.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml

from weldcrawler.core.atomic import replacing
from weldcrawler.core.errors import InputError
from weldcrawler.settings.calibration import config_folder
from weldcrawler.settings.job import job_file, saved_area
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.schema import read_yaml


def _note_file() -> Path:
    return config_folder() / "last-start.yaml"


def _read() -> dict[str, Any] | None:
    """None if the note cannot be read, and so anything may be left from last time."""
    try:
        return read_yaml(_note_file()) if _note_file().exists() else {}
    except InputError:
        return None


def _write(**facts: Any) -> None:
    _note_file().parent.mkdir(parents=True, exist_ok=True)
    with replacing(_note_file()) as draft:
        draft.write_text(yaml.safe_dump((_read() or {}) | facts))


def _revision(job: Path) -> str:
    """Changes whenever the file is saved. Empty if there is no file."""
    return f"saved at {job.stat().st_mtime_ns}" if job.exists() else ""


def mark_leftovers(parameters: Parameters, job_named: bool) -> None:
    """Sets `files.old_job` and `gate.at_start`. A mock robot is always put down at its start."""
    last, site, files = _read(), parameters.site, parameters.files
    revision = _revision(job_file(files.job))
    if not job_named and (last is None or last.get("job") == revision):
        files.old_job = revision
    if site.fenced:
        reused = last is None or last.get("area") == list(site.area)
    else:
        reused = bool(files.old_job) and saved_area(files.job).bounded
    if reused and not files.mock:
        parameters.gate.at_start = False


def note_start(parameters: Parameters) -> None:
    note_job(job_file(parameters.files.job))
    if parameters.site.fenced and not parameters.files.mock:
        _write(area=list(parameters.site.area))


def note_job(job: Path) -> None:
    if revision := _revision(job):
        _write(job=revision)


def is_job_left_over(parameters: Parameters) -> bool:
    """Whether the job is from an earlier start, and has not been saved again since."""
    files = parameters.files
    return bool(files.old_job) and files.old_job == _revision(job_file(files.job))
