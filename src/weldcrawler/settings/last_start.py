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


def _state_file() -> Path:
    return config_folder() / "last-start.yaml"


def _read_state() -> dict[str, Any] | None:
    """What the last start stored. None if it is unreadable: anything may then be left over."""
    try:
        return read_yaml(_state_file()) if _state_file().exists() else {}
    except InputError:
        return None


def _update_state(**changes: Any) -> None:
    _state_file().parent.mkdir(parents=True, exist_ok=True)
    with replacing(_state_file()) as draft:
        draft.write_text(yaml.safe_dump((_read_state() or {}) | changes))


def _job_revision(job: Path) -> str:
    """A text that changes whenever the job file is saved, and is empty if there is no file."""
    return f"saved at {job.stat().st_mtime_ns}" if job.exists() else ""


def mark_leftovers(parameters: Parameters, job_named: bool) -> None:
    """Marks a job or a work area that is unchanged since the last start.

    Such a job sets `files.old_job`. Such an area clears `gate.at_start`, except on a mock
    robot, which is always put down at its start.
    """
    last = _read_state()
    site = parameters.site
    files = parameters.files
    revision = _job_revision(job_file(files.job))
    if not job_named and (last is None or last.get("job") == revision):
        files.old_job = revision
    if site.fenced:
        area_reused = last is None or last.get("area") == list(site.area)
    else:
        area_reused = bool(files.old_job) and saved_area(files.job).bounded
    if area_reused and not files.mock:
        parameters.gate.at_start = False


def remember_start(parameters: Parameters) -> None:
    """Stores this start's job and work area, for `mark_leftovers` at the next one."""
    remember_job(job_file(parameters.files.job))
    if parameters.site.fenced and not parameters.files.mock:
        _update_state(area=list(parameters.site.area))


def remember_job(job: Path) -> None:
    """Stores the job file's revision as one that has been used."""
    revision = _job_revision(job)
    if revision:
        _update_state(job=revision)


def is_job_left_over(parameters: Parameters) -> bool:
    """Whether the job is from an earlier start, and has not been saved again since."""
    files = parameters.files
    return bool(files.old_job) and files.old_job == _job_revision(job_file(files.job))
