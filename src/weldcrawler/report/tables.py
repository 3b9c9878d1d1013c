"""Writes a report's findings, coverage and changes as CSV."""

from __future__ import annotations

import csv
import io
from typing import Any

from weldcrawler.findings.changes import Change
from weldcrawler.findings.footage import without_lengths
from weldcrawler.findings.junctions import JSON_FIELDS as JUNCTION_COLUMNS
from weldcrawler.findings.review_log import Review
from weldcrawler.findings.run_results import InspectionStatus, RunResults
from weldcrawler.inspection.tables import escape_formula
from weldcrawler.report.content import ReportContent

FINDINGS_COLUMNS = (
    "id,weld,distance_m,offset_mm,u_from_datum_m,v_from_datum_m,u,v,method,label,also,score,"
    "length_mm,width_mm,cut,frames,attachment,state,reviews,name,iso_6520,added,seen_at,uncertain"
)
COVERAGE_COLUMNS = "method,weld,from_m,to_m,length_m,inspected,reason,from_u,from_v,to_u,to_v"
CHANGES_COLUMNS = "change,weld,distance_m,finding,label,length_mm,earlier_finding,earlier_length_mm"
NOT_INSPECTED_HEADER = "NOT INSPECTED: this table is empty because no weld was inspected"


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return escape_formula(value)
    if isinstance(value, bool):
        return str(value).lower()
    return value


def _csv(run: RunResults, columns: str, rows: list[dict[str, Any]]) -> bytes:
    """A table whose rows end with the run's source and status."""
    run_fields = {"source": run.source, "status": run.status}
    names = [*columns.split(","), *run_fields]
    if not rows and run.status == InspectionStatus.NOT_INSPECTED:
        names.append(NOT_INSPECTED_HEADER)  # no row is there to say so
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(names)
    for row in rows:
        fields = row | run_fields
        writer.writerow(_cell(fields.get(name)) for name in names)
    return text.getvalue().encode("utf-8-sig", "backslashreplace")


def _review_line(review: Review) -> str:
    action = f"{review.action} (undone)" if review.undone else review.action
    words = review.date, review.reviewer, f"{action}:", review.comment
    return " ".join(filter(None, words))


def findings_csv(run: ReportContent) -> bytes:
    """A row for each finding."""
    rows = []
    for finding in run.findings:
        row = run.finding_record(finding)
        row["also"] = " ".join(finding.also)
        row["reviews"] = "\n".join(map(_review_line, finding.reviews))
        rows.append(row)
    return _csv(run, f"{FINDINGS_COLUMNS},{JUNCTION_COLUMNS}", rows)


def coverage_csv(run: RunResults) -> bytes:
    """A row for each stretch that a method inspected or missed."""
    rows = []
    for method, coverage in run.coverage.items():
        for stretch in coverage.stretches:
            row = stretch.record()
            row["method"] = method
            row["inspected"] = not stretch.reason
            row["from_u"], row["from_v"] = row["points"][0]
            row["to_u"], row["to_v"] = row["points"][-1]
            rows.append(row if run.scaled else without_lengths(row))
    return _csv(run, COVERAGE_COLUMNS, rows)


def changes_csv(run: RunResults, changes: list[Change]) -> bytes:
    """A row for each defect of this run or of the earlier one."""
    rows = []
    for change in changes:
        now = change.now.record() if change.now else {}
        before = change.before.record() if change.before else {}
        row = now | change.record()
        row["label"] = (now or before)["label"]
        row["earlier_finding"] = before.get("id")
        row["earlier_length_mm"] = before.get("length_mm")
        rows.append(row)
    return _csv(run, CHANGES_COLUMNS, rows)
