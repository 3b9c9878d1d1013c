"""What the workbench shows that is slow to work out: coverage, status and last time's decisions."""

from __future__ import annotations

from typing import Any

from weldcrawler.console.page_items import drawn_lines, finding_item
from weldcrawler.core.seam_map import pairs
from weldcrawler.findings.changes import Change, compare_runs
from weldcrawler.findings.map_alignment import carry_welds, map_shift
from weldcrawler.findings.run_results import CAMERA_METHOD, RunResults


def _change_item(change: Change, run: RunResults) -> dict[str, Any]:
    return {
        "kind": change.kind,
        "finding": change.now and change.now.id,
        "proposal": change.proposal,
        "earlier": change.before and finding_item(change.before),
        "weld": change.weld,
        "distance": change.distance,
        "from_datum": pairs(run.layout.from_datum(change.place)),
    }


def _comparison(run: RunResults, earlier: RunResults) -> dict[str, Any]:
    names = carry_welds(earlier, run, map_shift(earlier, run))
    return {
        "date": earlier.sessions[0]["date"],
        "changes": [_change_item(change, run) for change in compare_runs(earlier, run)],
        "verdicts": {name: earlier.verdicts[old].record() for name, old in names.items()},
    }


def overview_of(run: RunResults, earlier: RunResults | None) -> dict[str, Any]:
    """The overview as JSON. Its `status` holds for as long as `last_review` is the last."""
    missed = [
        {
            "weld": stretch.weld,
            "span": [stretch.start, stretch.end],
            "reason": stretch.reason,
            "lines": drawn_lines(stretch.points, run.layout),
        }
        for stretch in run.coverage[CAMERA_METHOD].missed
    ]
    return {
        "status": run.status,
        "last_review": run.log.last,
        "missed": missed,
        "earlier": earlier and _comparison(run, earlier),
    }
