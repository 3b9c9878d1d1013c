"""Sign a run's report. The signed revision is kept, and any later change begins a new one."""

from __future__ import annotations

import argparse
from pathlib import Path

from weldcrawler.cli import batch, options
from weldcrawler.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN", help="the run's folder")
    add("--by", required=True, metavar="NAME", help="who signs")
    add("--qualification", metavar="TEXT", help="theirs (default: the job's, for its inspector)")
    add("--pdf", action="store_true", help="keep the signed report as PDF too")
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    from weldcrawler.report.signing import revision_folder, sign_report

    try:
        signature = sign_report(args.run, args.by, args.qualification, args.pdf)
    except InputError as error:
        return batch.report_bad_file(args, error.source, error.cause)
    kept = revision_folder(args.run, signature.revision)
    who = ", ".join(filter(None, (signature.name, signature.qualification)))
    text = f"{kept}: revision {signature.revision} is signed by {who}\n  SHA-256 {signature.sha256}"
    options.emit(args, {"file": str(args.run), "folder": str(kept), **signature.record()}, text)
    return 0
