"""The report as one HTML file, written piece by piece so that its pictures never pile up."""

from __future__ import annotations

import base64
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import jinja2

from weldcrawler.inspection import KINDS
from weldcrawler.record import database
from weldcrawler.report import drawing, strips
from weldcrawler.report.changes import ORDER, Change
from weldcrawler.report.content import Content

MOST_EVENTS = 150
MOST_NAMED = 4  # breaks, and open ends, on the first page
METHODS = {
    "surface": "Camera",
    "xray": "Radiography",
    "depth": "3D scan",
    "thermal": "Thermography",
}
SOURCES = {  # the mark on a run that no robot made on a real wall, and what it means
    "simulation": ("SIMULATED RUN", "A simulator drew this wall. No real weld was inspected."),
    "mock": ("MOCK RUN", "Mock parts stood in for the robot's. No real weld was inspected."),
}


def _inline(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def _fixed(value: float, digits: int = 3) -> str:
    return f"{round(value, digits) + 0.0:.{digits}f}".replace("-", "\N{MINUS SIGN}")


def _by_weld(things: Iterable[Any]) -> dict[str, list[Any]]:
    groups = defaultdict(list)
    for thing in things:
        groups[thing.weld].append(thing)
    return groups


def page(content: Content, earlier: Content | None, changes: list[Change]) -> Iterator[str]:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        inline=_inline,
        fixed=_fixed,
        words=lambda label: label.replace("_", " "),
        date=lambda text: f"{datetime.fromisoformat(text):%Y-%m-%d %H:%M %z}",
    )
    surface, layout = content.coverage["surface"], content.layout
    lines = [stretch.points for stretch in surface.stretches]
    places = [each.place for each in content.findings] + [each.place for each in changes]
    stop_margin = content.sessions[-1]["parameters"]["adhesion"]["stop_margin"]
    return templates.get_template("report.html").generate(
        run=content,
        job=content.job,
        mark=SOURCES.get(content.source),
        layout=layout,
        surface=surface,
        earlier=earlier,
        changes=changes,
        changed={change.now.id: change for change in changes if change.now},
        tally={kind: n for kind in ORDER if (n := sum(c.kind == kind for c in changes))},
        states=Counter(finding.state for finding in content.findings),
        methods={kind: METHODS[kind] for kind in KINDS},
        findings=_by_weld(content.findings),
        stretches=_by_weld(surface.stretches),
        wall=drawing.WallMap(layout, lines, places),
        strips=strips.Strips(content.store, layout),
        strip_width=strips.WIDTH,
        chart=content.adhesion and drawing.adhesion_chart(content, stop_margin),
        stop_margin=stop_margin,
        most_events=MOST_EVENTS,
        most_named=MOST_NAMED,
        complex=complex,
        today=database.today(),
    )
