"""Renders the report as one HTML file, piece by piece so that its pictures never pile up."""

from __future__ import annotations

import base64
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from weldcrawler.findings.changes import Change, ChangeKind
from weldcrawler.findings.footage import NOMINAL_BEAD_WIDTH
from weldcrawler.findings.provenance import Source
from weldcrawler.findings.run_results import CAMERA_METHOD, InspectionStatus
from weldcrawler.inspection import KINDS
from weldcrawler.inspection.imperfections import imperfection
from weldcrawler.record import database
from weldcrawler.report.content import ReportContent
from weldcrawler.report.drawing import WallMap, adhesion_chart
from weldcrawler.report.strips import WeldPictures

MAX_EVENTS = 150
MAX_NAMED_BREAKS = 4  # on the first page, and as many open ends
METHOD_NAMES = {
    "surface": "Camera",
    "xray": "Radiography",
    "depth": "3D scan",
    "thermal": "Thermography",
}


class Watermark(NamedTuple):
    """The mark on a run that no robot made on a real wall."""

    label: str
    meaning: str


WATERMARKS = {
    Source.SIMULATION: Watermark(
        "SIMULATED RUN", "A simulator drew this wall. No real weld was inspected."
    ),
    Source.MOCK: Watermark(
        "MOCK RUN", "Mock parts stood in for the robot's. No real weld was inspected."
    ),
}


def _data_uri(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def _fixed(value: float, digits: int = 3) -> str:
    """A number with so many decimals and a true minus sign, which zero never has."""
    return f"{round(value, digits):z.{digits}f}".replace("-", "\N{MINUS SIGN}")


def _bead_widths(metres: float, digits: int = 3) -> str:
    """A distance in a run with no scale, to about the precision that `_fixed` gives metres."""
    return _fixed(metres / NOMINAL_BEAD_WIDTH, digits - 2)


def _by_weld(things: Iterable[Any]) -> dict[str, list[Any]]:
    groups = defaultdict(list)
    for thing in things:
        groups[thing.weld].append(thing)
    return groups


def _templates(scaled: bool) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        data_uri=_data_uri,
        fixed=_fixed,
        distance=_fixed if scaled else _bead_widths,
        imperfection=imperfection,
        words=lambda label: label.replace("_", " "),
        date=lambda text: f"{datetime.fromisoformat(text):%Y-%m-%d %H:%M %z}",
    )
    templates.globals.update(ChangeKind=ChangeKind, Status=InspectionStatus, complex=complex)
    templates.globals["unit"] = "m" if scaled else "bw"
    return templates


def render_page(
    content: ReportContent, earlier: ReportContent | None, changes: list[Change]
) -> Iterator[str]:
    """The pieces of report.html, in order."""
    surface = content.coverage[CAMERA_METHOD]
    layout = content.layout
    lines = [stretch.points for stretch in surface.stretches]
    places = [each.place for each in content.findings] + [each.place for each in changes]
    stop_margin = content.sessions[-1]["parameters"]["adhesion"]["stop_margin"]
    change_counts = Counter(change.kind for change in changes)
    template = _templates(content.scaled).get_template("report.html")
    return template.generate(
        run=content,
        job=content.job,
        watermark=WATERMARKS.get(content.source),
        layout=layout,
        surface=surface,
        earlier=earlier,
        changes=changes,
        change_of={change.now.id: change for change in changes if change.now},
        change_counts={kind: change_counts[kind] for kind in ChangeKind if kind in change_counts},
        states=Counter(finding.state for finding in content.findings),
        methods={kind: METHOD_NAMES[kind] for kind in KINDS},
        findings=_by_weld(content.findings),
        stretches=_by_weld(surface.stretches),
        wall=WallMap(layout, lines, places),
        strips=WeldPictures(content.store, layout),
        chart=adhesion_chart(content.adhesion, stop_margin) if content.adhesion else None,
        stop_margin=stop_margin,
        max_events=MAX_EVENTS,
        max_named=MAX_NAMED_BREAKS,
        today=database.now_iso(),
    )
