"""Writes a simulated run's report and survey.json, once its processes have ended."""

from __future__ import annotations

import json

from weldcrawler.core.errors import InputError
from weldcrawler.record.store import RunRecord
from weldcrawler.sim.run_folder import FORMAT_VERSION, RunFolder


def write_run_report(run: RunFolder) -> str:
    """Writes the report, and survey.json for a survey. Returns the report's status."""
    from weldcrawler.report import write_report

    try:
        record = RunRecord(run.path)
    except InputError:  # no run was started
        return "not inspected"
    with record:
        seam_map = record.seam_map().content()
    if run.settings.survey:
        del seam_map["graph"]
        scores = json.loads(run.result.read_text()).get("survey", {})
        survey = {"version": FORMAT_VERSION, **scores, **seam_map}
        run.survey.write_text(json.dumps(survey) + "\n")
    return str(write_report(run.path)["status"])
