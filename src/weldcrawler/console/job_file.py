"""The job file, as the page edits it."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any

import yaml

from weldcrawler.calibration import config_folder
from weldcrawler.errors import InputError
from weldcrawler.job import Job, load_job, parse_job
from weldcrawler.parameters import Parameters
from weldcrawler.record.database import replacing
from weldcrawler.schema import MAX_MB


class JobFile:
    def __init__(self, parameters: Parameters) -> None:
        self._site = parameters.site
        self.path = Path(parameters.files.job or config_folder() / "job.yaml").absolute()

    def for_goal(self) -> str:
        return str(self.path) if self.path.exists() else ""

    def read(self) -> dict[str, Any]:
        """The job, and a `revision` by which a save shows what it was based on."""
        text = (load_job(self.path) if self.path.exists() else Job()).as_json()
        return {"job": json.loads(text), "revision": hashlib.sha256(text.encode()).hexdigest()}

    def save(self, fields: dict[str, Any], revision: str) -> None:
        """Never over a file that cannot be read, or that was changed meanwhile."""
        job = parse_job(fields, "job")
        if self._site.fenced and not self._site.narrowed(job.edges()).fenced:
            raise InputError("job", "work_area: it is outside the robot's own")
        if revision != self.read()["revision"]:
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
        with replacing(self.path.resolve()) as file:
            file.write(content)
