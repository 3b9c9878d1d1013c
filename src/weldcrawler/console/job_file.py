"""The job file, as the page edits it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from typing import Any

import yaml

from weldcrawler.core.area import Area
from weldcrawler.core.atomic import replacing
from weldcrawler.core.errors import InputError
from weldcrawler.settings.job import Job, job_file, load_job, parse_job
from weldcrawler.settings.last_start import is_job_left_over, remember_job
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.schema import MAX_MB


def _revision(job: Job) -> str:
    return hashlib.sha256(job.as_json().encode()).hexdigest()


class JobFile:
    """Reads and saves the job, so that two editors cannot overwrite each other."""

    def __init__(self, parameters: Parameters, on_saved: Callable[[Area], None]) -> None:
        """`on_saved` is called with the work area of each job that is saved."""
        self._parameters = parameters
        self._on_saved = on_saved
        self.path = job_file(parameters.files.job)

    def read(self) -> dict[str, Any]:
        """Returns the job, and the `revision` to pass to `save` with an edit of it."""
        job = load_job(self.path) if self.path.exists() else Job()
        return {
            "job": json.loads(job.as_json()),
            "revision": _revision(job),
            "left_over": is_job_left_over(self._parameters),
        }

    def save(self, fields: dict[str, Any], revision: str) -> None:
        """Saves a job, unless the file cannot be read or has changed since that revision."""
        job = parse_job(fields, "job")
        area = self._parameters.site.area & job.area
        if area.empty:
            raise InputError("job", "work_area: it is outside the robot's own")
        if job.edges() and not area.bounded:
            raise InputError("job", "work_area: the robot has none of its own, so give all edges")
        if self.read()["revision"] not in (revision, _revision(job)):  # the second tap on Save
            raise InputError("job", "somebody else has changed it; reload the page")
        content = yaml.dump(
            json.loads(job.as_json()),
            Dumper=yaml.CSafeDumper,
            encoding="utf-8",
            allow_unicode=True,
            sort_keys=False,
            default_flow_style=None,
        )
        if len(content) > MAX_MB * 1e6:
            raise InputError("job", f"larger than the limit of {MAX_MB} MB")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(self.path) as draft:
            draft.write_bytes(content)
        self._on_saved(job.area)
        remember_job(self.path)
