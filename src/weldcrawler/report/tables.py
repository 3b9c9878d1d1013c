"""The findings and the coverage as CSV."""

from __future__ import annotations

import csv
import io
from typing import Any

from weldcrawler.inspection.tables import as_text
from weldcrawler.report.changes import Change
from weldcrawler.report.content import Content

FINDINGS = (
    "id,weld,distance_m,offset_mm,u_from_datum_m,v_from_datum_m,u,v,method,label,also,score,"
    "length_mm,width_mm,cut,frames,attachment,state,reviews"
)
COVERAGE = "method,weld,from_m,to_m,length_m,inspected,reason,from_u,from_v,to_u,to_v"
CHANGES = "change,weld,distance_m,finding,label,length_mm,earlier_finding,earlier_length_mm"
NOT_INSPECTED = "NOT INSPECTED: this table is empty because no weld was inspected"


def _table(content: Content, columns: str, rows: list[dict[str, Any]]) -> bytes:
    """Each row ends with the run's source and status. With no row, the header has to say it."""
    run = {"source": content.source, "status": content.status}
    names = [*columns.split(","), *run]
    if not rows and content.status == "not inspected":
        names.append(NOT_INSPECTED)

    def cell(value: Any) -> Any:
        return (
            as_text(value)
            if isinstance(value, str)
            else str(value).lower()
            if isinstance(value, bool)
            else value
        )

    writer = csv.writer(text := io.StringIO())
    writer.writerow(names)
    for row in rows:
        fields = row | run
        writer.writerow(cell(fields.get(name)) for name in names)
    return text.getvalue().encode("utf-8-sig", "backslashreplace")


def findings_csv(content: Content) -> bytes:
    rows = []
    for finding in content.findings:
        said = (
            " ".join(filter(None, (each.date, each.reviewer, f"{each.action}:", each.comment)))
            for each in finding.reviews
        )
        rows.append(finding.record() | {"also": " ".join(finding.also), "reviews": "\n".join(said)})
    return _table(content, FINDINGS, rows)


def coverage_csv(content: Content) -> bytes:
    rows = []
    for method, coverage in content.coverage.items():
        for stretch in coverage.stretches:
            row: dict[str, Any] = stretch.record()
            row |= {"method": method, "inspected": not stretch.reason}
            ends = *row["points"][0], *row["points"][-1]
            rows.append(row | dict(zip(COVERAGE.split(",")[-4:], ends, strict=True)))
    return _table(content, COVERAGE, rows)


def changes_csv(content: Content, changes: list[Change]) -> bytes:
    rows = []
    for change in changes:
        now, before = (each.record() if each else {} for each in (change.now, change.before))
        earlier = {
            "earlier_finding": before.get("id"),
            "earlier_length_mm": before.get("length_mm"),
        }
        rows.append(now | change.record() | earlier | {"label": (now or before)["label"]})
    return _table(content, CHANGES, rows)
