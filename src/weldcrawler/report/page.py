"""Renders the report as one HTML file, piece by piece so that its pictures never pile up."""

from __future__ import annotations

import base64
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from weldcrawler.core.states import Verdict
from weldcrawler.findings.changes import Change, ChangeKind
from weldcrawler.findings.provenance import Source
from weldcrawler.findings.reviews import ReviewState
from weldcrawler.findings.run_results import CAMERA_METHOD, InspectionStatus
from weldcrawler.inspection import KINDS
from weldcrawler.inspection.imperfections import imperfection
from weldcrawler.record import database
from weldcrawler.report.closeups import SIDE, Closeups
from weldcrawler.report.conclusion import ItemVerdict, conclude
from weldcrawler.report.content import ReportContent
from weldcrawler.report.drawing import WallMap, adhesion_chart, row_ticks
from weldcrawler.report.strips import WeldPictures
from weldcrawler.report.units import Units, fixed, units_of

MAX_EVENTS = 150
MAX_LARGE_CLOSEUPS = 200  # findings. With more, each close-up has half as many pixels a side.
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


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _some_names(names: list[str], max_characters: int) -> str:
    """As many of the names as fit in so many characters, and always the first."""
    ends = accumulate(len(name) + 2 for name in names)
    count = max(sum(end <= max_characters for end in ends), 1)
    more = f" and {len(names) - count} more" if names[count:] else ""
    return ", ".join(names[:count]) + more


def _by_weld(things: Iterable[Any]) -> dict[str, list[Any]]:
    groups = defaultdict(list)
    for thing in things:
        groups[thing.weld].append(thing)
    return groups


def _templates(units: Units) -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        data_uri=_data_uri,
        fixed=fixed,
        distance=units.distance.text,
        distance_number=units.distance.number,
        size=units.size.text,
        size_number=units.size.number,
        flaw=lambda label: imperfection(label).name,
        iso_6520=lambda label: imperfection(label).number,
        sentence=_sentence,
        counted=_counted,
        some_names=_some_names,
        words=lambda label: label.replace("_", " "),
        date=lambda text: f"{datetime.fromisoformat(text):%Y-%m-%d %H:%M %z}",
    )
    templates.globals.update(
        ChangeKind=ChangeKind,
        ItemVerdict=ItemVerdict,
        State=ReviewState,
        Status=InspectionStatus,
        Verdict=Verdict,
        complex=complex,
        row_ticks=row_ticks,
        units=units,
        methods={kind: METHOD_NAMES[kind] for kind in KINDS},
    )
    return templates


def render_page(
    content: ReportContent,
    earlier: ReportContent | None,
    changes: list[Change],
    inches: bool = False,
) -> Iterator[str]:
    """The pieces of report.html, in order. With `inches`, they replace the job's units."""
    units = units_of(content.job, content.scaled, inches)
    surface = content.coverage[CAMERA_METHOD]
    layout = content.layout
    lines = [stretch.points for stretch in surface.stretches]
    places = [each.place for each in content.findings] + [each.place for each in changes]
    stop_margin = content.sessions[-1]["parameters"]["adhesion"]["stop_margin"]
    adhesion = content.adhesion
    change_counts = Counter(change.kind for change in changes)
    side = SIDE if len(content.findings) <= MAX_LARGE_CLOSEUPS else SIDE // 2
    template = _templates(units).get_template("report.html")
    return template.generate(
        run=content,
        job=content.job,
        inspected=content.status != InspectionStatus.NOT_INSPECTED,
        result=conclude(content, content.ending["outcome"]),
        status=content.status,
        revision=content.revision,
        signatures=[each for each in content.signatures if each.revision == content.revision],
        watermark=WATERMARKS.get(content.source),
        layout=layout,
        surface=surface,
        figures=surface.figures(),
        earlier=earlier,
        changes=changes,
        change_of={change.now.id: change for change in changes if change.now},
        change_counts={kind: change_counts[kind] for kind in ChangeKind if kind in change_counts},
        states=Counter(finding.state for finding in content.findings),
        findings=_by_weld(content.findings),
        stretches=_by_weld(surface.stretches),
        wall=WallMap(layout, lines, places, units.distance),
        strips=WeldPictures(content.store, layout),
        closeups=Closeups(content.store, layout, units, side),
        earlier_closeups=Closeups(earlier.store, earlier.layout, units, side) if earlier else None,
        chart=adhesion_chart(adhesion, stop_margin, units.distance) if adhesion else None,
        stop_margin=stop_margin,
        max_events=MAX_EVENTS,
        max_named=MAX_NAMED_BREAKS,
        today=database.now_iso(),
    )
