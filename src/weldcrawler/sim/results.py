"""What is made of a run's record once its processes have ended."""

from __future__ import annotations

import json

from weldcrawler.core.errors import InputError
from weldcrawler.record.store import RunRecord
from weldcrawler.sim.run_folder import VERSION, RunFolder


def conclude(run: RunFolder) -> str:
    """Returns the status of the run's report."""
    from weldcrawler.report import write_report

    try:
        store = RunRecord(run.path)
    except InputError:  # no run was started
        return "not inspected"
    with store:
        found = store.seam_map().content()
    if run.settings.survey:
        del found["graph"]
        scores = json.loads(run.result.read_text()).get("survey", {})
        run.survey.write_text(json.dumps({"version": VERSION, **scores, **found}) + "\n")
    return str(write_report(run.path)["status"])
