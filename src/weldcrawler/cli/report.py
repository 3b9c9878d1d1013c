"""Write a run's inspection report: one HTML file, and CSV and JSON."""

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
    options.add_json(parser)


def _amend(run: Path, file: Path) -> None:
    """The work area stays the one that the robot kept to."""
    from weldcrawler.record.store import RunRecord
    from weldcrawler.settings.job import parse_job
    from weldcrawler.settings.schema import read_yaml

    edited = parse_job(fields := read_yaml(file, literal=True), file)
    with RunRecord(run) as store:
        job = store.job()
        changes = {name: getattr(edited, name) for name in fields.keys() - {"work_area"}}
        if (amended := type(job)(**dict(job) | changes)) != job:
            store.set_job(amended)


def _describe(summary: dict[str, Any]) -> str:
    headline = "{report}: {status}".format(**summary)
    if summary["findings"] or summary["status"] != "not inspected":
        headline += "; findings: {findings}, to review: {unreviewed}".format(**summary)
    lines = [headline]
    if summary["source"] != "robot":
        lines.append("  a {source} run: no real weld was inspected".format(**summary))
    for method, figures in summary["coverage"].items():
        text = "  {}: {covered_m:.2f} of the {total_m:.2f} m of mapped seam inspected ({share:.1%})"
        lines.append(text.format(method, **figures))
    if area := summary["work_area"]:
        lines.append(f"  work area: {area['description']}")
    for each in summary["breaks"]:
        lines.append("  a break in {weld} from {from_m:.3f} to {to_m:.3f} m".format(**each))
    for each in summary["open_ends"]:
        text = "  {weld} stops on open plate at {distance_m:.3f} m: its end, or a break"
        lines.append(text.format(**each))
    if unmapped := summary["coverage"]["surface"]["unmapped"]:
        lines.append(f"  places where seam goes on unmapped and not inspected: {unmapped}")
    if changes := summary["changes"]:
        lines.append("  since: " + ", ".join(f"{n} {kind}" for kind, n in changes.items()))
    lines += [f"  the job's {name!r} names no weld of its own" for name in summary["unused_names"]]
    return "\n".join(lines)


def run(args: argparse.Namespace) -> int:
    from weldcrawler.report import write_report

    try:
        if args.job:
            _amend(args.run, args.job)
        summary = write_report(args.run, args.since, args.out, not args.no_since)
    except InputError as error:
        return batch.refuse(args, error.source, error.cause)
    options.emit(args, {"file": str(args.run), **summary}, _describe(summary))
    return 0
