"""All that a report says of one run, and its form as JSON."""

from __future__ import annotations

import json
from typing import Any, Literal

import numpy as np

from weldcrawler.core.polylines import distances
from weldcrawler.core.seam_map import pairs
from weldcrawler.findings.neighbours import least
from weldcrawler.inspection import KINDS
from weldcrawler.inspection.interface import OWN_LIMITS
from weldcrawler.record.attachments import attachments
from weldcrawler.record.store import RunRecord
from weldcrawler.report.breaks import breaks_and_open_ends
from weldcrawler.report.coverage import attached_coverage, surface_coverage
from weldcrawler.report.work_area import WorkArea

Status = Literal["not inspected", "draft", "reviewed"]

VERSION = 1
GRIP_STEP = 0.05  # m of the way, in each of which the weakest reading is given


class Content:
    def __init__(self, store: RunRecord) -> None:
        self.store, self.sessions, self.job = store, store.sessions(), store.job()
        self.layout = layout = store.layout()
        order = {weld.name: n for n, weld in enumerate(layout.welds)}
        self.findings = sorted(
            store.findings(layout), key=lambda f: (order.get(f.weld, len(order)), f.distance or 0)
        )
        self.attachments = attachments(store, layout)
        self.frames: int = store.rows("SELECT count(*) FROM looks")[0][0]
        self.source = store.source()
        self.ending = store.deciding_session()
        self.work_area = WorkArea.of(layout.site.narrowed(self.job.edges()))
        self.breaks, self.open_ends = breaks_and_open_ends(store.seam_map(), layout)
        self.coverage = {"surface": surface_coverage(store, layout, self.breaks)}
        self.methods = ["surface"] if self.frames else []  # those that ran
        unmapped = [stretch for stretch in self.coverage["surface"].stretches if not stretch.weld]
        for method in KINDS[1:]:
            if own := [each for each in self.attachments if each.method == method]:
                self.coverage[method] = attached_coverage(own, layout, unmapped)
                self.methods.append(method)
        self.unreviewed = sum(finding.state == "unreviewed" for finding in self.findings)
        self.adhesion = self._adhesion()
        start = self.sessions[0]["t"]
        self.events = [
            {"seconds": round(t - start, 2), "kind": kind, "text": text}
            for t, kind, text in store.rows("SELECT * FROM events ORDER BY rowid")
        ]

    @property
    def status(self) -> Status:
        if not any(each.covered for each in self.coverage.values()):
            return "not inspected"
        return "draft" if self.unreviewed else "reviewed"

    @property
    def own_limits(self) -> bool:
        """Whether any scan was judged by the user's own limits, and not by ISO 5817's."""
        standards = (each.result.get("standard", {}) for each in self.attachments)
        return any(standard.get("limits") == OWN_LIMITS for standard in standards)

    def _adhesion(self) -> list[dict[str, float]]:
        if not (rows := self.store.rows("SELECT * FROM adhesion")):
            return []
        places = self.store.places(rows)
        steps = self.layout.site.nearest(np.diff(places))
        driven = distances(np.r_[0, steps.cumsum()])
        margins = np.array([row["margin"] for row in rows], float)
        return [
            {"driven_m": round(driven[n], 3), "margin": round(margins[n], 3)}
            | {"pull_n": round(rows[n]["pull"], 1), "place": pairs(places[n])}
            for n in least((driven / GRIP_STEP).astype(int), margins)
            if np.isfinite(margins[n])
        ]

    def summary(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            "run": str(self.store.folder),
            "source": self.source,
            "status": self.status,
            "date": self.sessions[0]["date"],
            "outcome": self.ending["outcome"],
            "reason": self.ending["reason"],
            "methods": self.methods,
            "unreviewed": self.unreviewed,
            "work_area": self.work_area.record() if self.work_area else None,
            "breaks": [each.record() for each in self.breaks],
            "open_ends": [each.record() for each in self.open_ends],
        }

    def record(self) -> dict[str, Any]:
        welds = [
            {"weld": weld.name, "closed": weld.closed}
            | dict(zip(("from_m", "to_m"), weld.distances[[0, -1]].round(4).tolist(), strict=True))
            | {"points": pairs(weld.points)}
            for weld in self.layout.welds
        ]
        return self.summary() | {
            "job": json.loads(self.job.as_json()),
            "datum": pairs(self.layout.datum),
            "welds": welds,
            "findings": [finding.record() for finding in self.findings],
            "coverage": {method: each.record() for method, each in self.coverage.items()},
            "attachments": [each.record() for each in self.attachments],
            "adhesion": self.adhesion,
            "events": self.events,
            "sessions": self.sessions,
        }
