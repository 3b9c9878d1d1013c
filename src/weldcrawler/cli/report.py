"""Write a run's inspection report: one HTML file, CSV and JSON, and a PDF if asked for."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from weldcrawler.cli import batch, options
from weldcrawler.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="the run's folder")
    since = parser.add_mutually_exclusive_group().add_argument
    text = "show what is new, grown or gone (default: as in the last report)"
    since("--since", type=Path, metavar="EARLIER_RUN", help=text)
    since("--no-since", action="store_true", help="drop the last report's comparison")
    add("--job", type=Path, metavar="FILE", help="first change the fields that this job file gives")
    add("--out", type=Path, metavar="DIR", help="where to write (default: the run's folder)")
    add("--pdf", action="store_true", help="write report.pdf too")
    add("--inches", action="store_true", help="use inches on the page (default: the job's units)")
    options.add_json(parser)


def _amend_job(run: Path, file: Path) -> None:
    """Changes the fields of the run's job that a file gives, apart from the work area."""
    from weldcrawler.record.reviewing import ReviewSession
    from weldcrawler.record.store import RunRecord
    from weldcrawler.settings.job import parse_job
    from weldcrawler.settings.schema import read_yaml

    fields = read_yaml(file, literal=True)
    given = parse_job(fields, file)
    with RunRecord(run) as store:
        editor = options.reviewer(given.inspector or store.job().inspector)
        ReviewSession(store).submit(action="edit_job", job=fields, reviewer=editor)


def describe(summary: dict[str, Any]) -> str:
    """A report's summary in a few lines."""
    from weldcrawler.findings.provenance import Source
    from weldcrawler.findings.run_results import InspectionStatus

    headline = "{report}: {status}".format(**summary)
    if summary["findings"] or summary["status"] != InspectionStatus.NOT_INSPECTED:
        headline += "; findings: {findings}, to review: {unreviewed}".format(**summary)
    lines = [headline]
    if summary["pdf"]:
        lines.append("  as PDF: {pdf}".format(**summary))
    rejected = ", ".join(summary["result"]["rejected_welds"])
    lines.append(f"  result: {summary['result']['verdict']}{rejected and '; rejected: '}{rejected}")
    if not Source(summary["source"]).is_real:
        lines.append("  a {source} run: no real weld was inspected".format(**summary))
    for method, figures in summary["coverage"].items():
        text = "  {}: {covered_m:.2f} of the {total_m:.2f} m of mapped seam inspected ({share:.1%})"
        if figures["total_m"] is None:
            text = "  {}: {share:.1%} inspected; for lengths, give --spacing or --bead-width"
        lines.append(text.format(method, **figures))
    for each in summary["footage"]:
        lines += [f"  {note}" for note in each["notes"]]
        if each["uncertain"]:
            lines.append(
                "  {weld}: the camera's place was lost, so later distances are uncertain".format(
                    **each
                )
            )
    if summary["work_area"]:
        lines.append("  work area: {description}".format(**summary["work_area"]))
    for each in summary["breaks"]:
        lines.append("  a break in {weld} from {from_m:.3f} to {to_m:.3f} m".format(**each))
    for each in summary["open_ends"]:
        text = "  {weld} stops on open plate at {distance_m:.3f} m: its end, or a break"
        lines.append(text.format(**each))
    unmapped = summary["coverage"]["surface"]["unmapped"]
    if unmapped:
        lines.append(f"  places where seam goes on unmapped and not inspected: {unmapped}")
    if summary["changes"]:
        counts = (f"{count} {kind}" for kind, count in summary["changes"].items())
        lines.append(f"  since: {', '.join(counts)}")
    lines += [f"  the job's {name!r} names no weld of its own" for name in summary["unused_names"]]
    return "\n".join(lines)


def run(args: argparse.Namespace) -> int:
    from weldcrawler.report import write_report

    try:
        if args.job:
            _amend_job(args.run, args.job)
        keep_since = not args.no_since
        summary = write_report(args.run, args.since, args.out, keep_since, args.pdf, args.inches)
    except InputError as error:
        return batch.report_bad_file(args, error.source, error.cause)
    options.emit(args, {"file": str(args.run), **summary}, describe(summary))
    return 0
