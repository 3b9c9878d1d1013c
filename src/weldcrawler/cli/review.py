"""Confirm, dismiss or comment on findings. The model's output and earlier reviews are kept."""

from __future__ import annotations

import argparse
from pathlib import Path

from weldcrawler.cli import batch, options
from weldcrawler.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="the run's folder")
    add("ids", type=numbers, metavar="ID", help="a finding's number, or several as 3,4,9")
    add("action", type=str.lower, choices=("confirm", "dismiss", "comment"))
    add("comment", nargs="?", default="", help="text to keep with it")
    add("--by", metavar="NAME", help="the reviewer (default: the job's inspector)")
    options.add_json(parser)


def numbers(text: str) -> list[int]:
    """Parses a list such as 3,4,9."""
    return [int(word) for word in text.split(",")]


def run(args: argparse.Namespace) -> int:
    from weldcrawler.record.store import RunRecord
    from weldcrawler.report.last_report import shown_sizes

    status = 0
    try:
        with RunRecord(args.run) as store:
            reviewer = store.job().inspector if args.by is None else args.by
            findings = store.findings()
            shown = shown_sizes(store)
            for number in args.ids:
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
