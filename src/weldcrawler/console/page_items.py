"""A run as the items of JSON that the pages show. Lengths are the record's own, in metres."""

from __future__ import annotations

import json
from typing import Any

from weldcrawler.console.status import map_drawing, simplified
from weldcrawler.core.arrays import Polyline
from weldcrawler.core.seam_map import pairs
from weldcrawler.findings.finding import Finding
from weldcrawler.findings.footage import is_scaled
from weldcrawler.findings.weld_layout import NamedWeld, WeldLayout
from weldcrawler.inspection.imperfections import IMPERFECTIONS, imperfection
from weldcrawler.record.reviewing import ReviewSession
from weldcrawler.record.store import RunRecord
from weldcrawler.report.units import units_of


def drawn_lines(points: Polyline, layout: WeldLayout) -> list[Any]:
    """A line on the wall as the workbench's map takes it."""
    return [simplified(part) for part in layout.lines_from_datum(points)]


def finding_item(finding: Finding) -> dict[str, Any]:
    name, number = imperfection(finding.label)
    return {
        "id": finding.id,
        "weld": finding.weld,
        "distance": finding.distance,
        "offset": finding.offset,
        "place": pairs(finding.place),
        "from_datum": pairs(finding.from_datum),
        "box": [finding.box.real, finding.box.imag],
        "length": finding.length,
        "width": finding.width,
        "cut": finding.cut,
        "label": finding.label,
        "name": name,
        "iso_6520": number,
        "also": [imperfection(label).name for label in finding.also],
        "model": None if finding.added else [finding.model_label, finding.model_length],
        "resized": finding.resized,
        "score": finding.score,
        "attachment": finding.attachment,
        "picture": finding.picture,
        "seen_at": finding.seen_at,
        "uncertain": finding.uncertain,
        "joined": finding.joined,
        "largest_mm": {label: size * 1000 for label, size in finding.sizes.items()},
        "state": finding.state,
        "reopened": finding.reopened,
        "reviews": [review._asdict() for review in finding.reviews],
    }


def _weld_item(weld: NamedWeld, layout: WeldLayout) -> dict[str, Any]:
    return {
        "name": weld.name,
        "span": weld.distances[[0, -1]].tolist(),
        "lines": drawn_lines(weld.points, layout),
        "middle": pairs(weld.anchors[1]),
    }


def of_wall(store: RunRecord, layout: WeldLayout) -> dict[str, Any]:
    """The items that reviews of findings do not change."""
    units = units_of(store.job(), is_scaled(store.footage()))
    about = {
        "date": store.sessions()[0]["date"],
        "source": store.source(),
        "real": store.source().is_real,
        "datum": pairs(layout.datum),
        "units": {"distance": units.distance._asdict(), "size": units.size._asdict()},
        "labels": {label: each.name for label, each in IMPERFECTIONS.items()},
    }
    return {
        "about": about,
        "job": json.loads(store.job().as_json()),
        "welds": [_weld_item(weld, layout) for weld in layout.welds],
        "map": map_drawing(store.seam_map()),
    }


def of_reviews(session: ReviewSession, wall_version: str) -> dict[str, Any]:
    """The items, other than findings and verdicts, that a review may change."""
    attachments = [
        {
            "id": each.id,
            "weld": each.weld,
            "distance": each.distance,
            "file": each.file.rpartition("/")[2] or each.method,
            "verdict": each.result["verdict"],
        }
        for each in session.attachments
    ]
    signatures = [each.record() for each in session.store.signatures()]
    added = sum(finding.added for finding in session.findings)
    return {
        "last_review": session.log.last,
        "attachments": attachments,
        "signatures": signatures,
        # The page asks for a new overview whenever this changes.
        "overview_basis": f"{wall_version} {len(attachments)} {len(signatures)} {added}",
    }
