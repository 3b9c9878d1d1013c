"""Confirm, dismiss, comment on or add findings. The model's output and all reviews are kept."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from weldcrawler.cli import batch, options
from weldcrawler.core.errors import InputError

if TYPE_CHECKING:
    from weldcrawler.record.store import RunRecord


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="the run's folder")
    add("ids", type=numbers, metavar="ID", help="a finding's number, several as 3,4,9, or `new`")
    add("action", type=str.lower, choices=("confirm", "dismiss", "comment"))
    add("comment", nargs="?", default="", help="text to keep with it")
    add("--by", metavar="NAME", help="the reviewer (default: the job's inspector)")
    options.add_json(parser)
    between = options.between
    add = parser.add_argument_group("a flaw that the model missed: `new confirm` with").add_argument
    add("--label", help="such as crack or porosity")
    add("--weld", metavar="ID", help="as the report names it")
    add("--at", type=between(-1e4, 1e4), metavar="M", help="its middle's distance along that weld")
    add("--size", type=between(0.2, 500), metavar="MM", help="its greatest length")
    add("--offset", type=between(-60, 60), metavar="MM", help="to the left of the weld's middle")


def numbers(text: str) -> list[int]:
    """Parses a list such as 3,4,9. The word `new` gives none."""
    return [] if text.lower() == "new" else [int(word) for word in text.split(",")]


def _add_new(args: argparse.Namespace, store: RunRecord, reviewer: str) -> int:
    """Stores the flaw that the options describe, and returns the number of its finding."""
    from weldcrawler.findings.reviews import check_review
    from weldcrawler.record.added_findings import add_finding

    if args.action != "confirm" or None in (args.label, args.weld, args.at, args.size):
        raise InputError("new", "give `confirm`, with --label, --weld, --at and --size")
    check_review(args.action, args.comment, reviewer)
    place = store.place_on_weld(args.weld, args.at, (args.offset or 0) / 1000)
    number = add_finding(store, args.label, place, args.size / 1000)
    return next(each.id for each in store.findings() if number in (each.id, *each.joined))


def run(args: argparse.Namespace) -> int:
    from weldcrawler.record.store import RunRecord
    from weldcrawler.report.last_report import shown_sizes

    status = 0
    try:
        with RunRecord(args.run) as store:
            reviewer = store.job().inspector if args.by is None else args.by
            if args.ids and {args.label, args.weld, args.at, args.size, args.offset} != {None}:
                raise InputError("ID", "only `new` takes a label, a place or a size")
            ids = args.ids or [_add_new(args, store, reviewer)]
            findings = store.findings()
            shown = shown_sizes(store) if args.ids else {}
            for number in ids:
                try:
                    finding = store.review(
                        number, args.action, args.comment, reviewer, shown.get(number), findings
                    )
                except InputError as error:
                    status = batch.report_bad_file(args, error.source, error.cause)
                else:
                    done = {"file": str(args.run), "id": number, "action": args.action}
                    labels = ", ".join([finding.label, *finding.also])
                    text = f"finding {number} ({labels}): {args.action} is recorded"
                    options.emit(args, done | {"label": finding.label}, text)
    except InputError as error:
        return batch.report_bad_file(args, error.source, error.cause)
    return status
