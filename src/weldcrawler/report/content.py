"""All that a report says of one run, and its form as JSON."""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from weldcrawler.core.polylines import arc_lengths
from weldcrawler.core.seam_map import pairs
from weldcrawler.findings.finding import Finding
from weldcrawler.findings.footage import Footage, without_lengths
from weldcrawler.findings.junctions import junction_fields, locate_from_junctions
from weldcrawler.findings.neighbours import argmin_by_group
from weldcrawler.findings.recorded import column
from weldcrawler.findings.run_results import RunResults
from weldcrawler.findings.weld_layout import NamedWeld
from weldcrawler.inspection.interface import OWN_LIMITS
from weldcrawler.record.store import RunRecord
from weldcrawler.report.conclusion import conclude
from weldcrawler.report.work_area import WorkArea

VERSION = 1
ADHESION_STEP = 0.05  # m of driving, in each of which the weakest reading is given


def _weld_record(weld: NamedWeld) -> dict[str, Any]:
    start, end = weld.distances[[0, -1]].round(4).tolist()
    return {
        "weld": weld.name,
        "closed": weld.closed,
        "from_m": start,
        "to_m": end,
        "points": pairs(weld.points),
    }


class ReportContent(RunResults):
    """A run's results, together with its work area, its ending, its adhesion and its events."""

    store: RunRecord

    def __init__(self, store: RunRecord) -> None:
        super().__init__(store)
        self.ending = store.deciding_session()
        self.work_area = WorkArea.of(self.layout.site.narrowed(self.job.edges()))
        self.junctions = locate_from_junctions(self.findings, store.seam_map(), self.layout)
        self.adhesion = self._adhesion()
        start = self.sessions[0]["t"]
        self.events = [
            {"seconds": round(t - start, 2), "kind": kind, "text": text}
            for t, kind, text in store.rows("SELECT * FROM events ORDER BY rowid")
        ]

    @property
    def own_limits(self) -> bool:
        """Whether any scan was judged by the user's own limits, and not by ISO 5817's."""
        standards = (each.result.get("standard", {}) for each in self.attachments)
        return any(standard.get("limits") == OWN_LIMITS for standard in standards)

    def _adhesion(self) -> list[dict[str, Any]]:
        """The weakest reading of each step of the way, as JSON."""
        rows = self.store.rows("SELECT * FROM adhesion")
        if not rows:
            return []
        places = self.store.places(rows)
        steps = self.layout.site.wrap_offset(np.diff(places))
        driven = arc_lengths(np.r_[0, steps.cumsum()])
        margins = column(rows, "margin")
        return [
            {
                "driven_m": round(driven[n], 3),
                "margin": round(margins[n], 3),
                "pull_n": round(rows[n]["pull"], 1),
                "place": pairs(places[n]),
            }
            for n in argmin_by_group((driven / ADHESION_STEP).astype(int), margins)
            if np.isfinite(margins[n])
        ]

    def summary(self) -> dict[str, Any]:
        """The fields that report.json and `crawler report --json` both begin with."""
        return {
            "version": VERSION,
            "run": str(self.store.folder),
            "source": self.source.value,
            "status": self.status.value,
            "result": self.shown(conclude(self, self.ending["outcome"]).record()),
            "revision": self.revision,
            "signatures": [each.record() for each in self.signatures],
            "date": self.sessions[0]["date"],
            "outcome": self.ending["outcome"],
            "reason": self.ending["reason"],
            "methods": self.methods,
            "unreviewed": self.unreviewed,
            "work_area": self.work_area.record() if self.work_area else None,
            "breaks": [each.record() for each in self.breaks],
            "open_ends": [each.record() for each in self.open_ends],
            "footage": self.shown([self._footage_record(each) for each in self.footage]),
        }

    def shown(self, content: Any) -> Any:
        """JSON content, with no lengths if the run has no scale."""
        return content if self.scaled else without_lengths(content)

    def weld_at(self, place: complex) -> str:
        """The name of the imported weld on whose line a place is."""
        return min(self.layout.welds, key=lambda weld: abs((weld.points[0] - place).imag)).name

    def _footage_record(self, footage: Footage) -> dict[str, Any]:
        return {
            "file": footage.file,
            "sha256": footage.sha256,
            "weld": "" if footage.v is None else self.weld_at(1j * footage.v),
            "scale": footage.scale,
            "notes": footage.notes,
            "uncertain": footage.certain_to is not None,
            "certain_to_m": footage.certain_to and round(footage.certain_to, 4),
        }

    def finding_record(self, finding: Finding) -> dict[str, Any]:
        """A finding as JSON, with its place from the nearest junction."""
        return finding.record() | junction_fields(self.junctions.get(finding.id))

    def record(self) -> dict[str, Any]:
        """The content of report.json, apart from any comparison with an earlier run."""
        measured = {
            "datum": pairs(self.layout.datum),
            "welds": [
                _weld_record(weld) | self.verdicts[weld.name].record() for weld in self.layout.welds
            ],
            "findings": list(map(self.finding_record, self.findings)),
            "coverage": {method: each.record() for method, each in self.coverage.items()},
        }
        return self.summary() | {
            "job": json.loads(self.job.as_json()),
            **self.shown(measured),
            "attachments": [each.record() for each in self.attachments],
            "other_reviews": [review._asdict() for review in self.other_reviews],
            "adhesion": self.adhesion,
            "events": self.events,
            "sessions": self.sessions,
        }
