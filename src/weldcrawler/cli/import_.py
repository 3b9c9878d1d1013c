"""Make a run and its report from a video or photos taken along a weld."""

from __future__ import annotations

import argparse
from pathlib import Path

from weldcrawler.cli import batch, options, report
from weldcrawler.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    text = "a video, or a folder of photos or videos; each clip becomes a weld"
    add("sources", type=Path, nargs="+", metavar="VIDEO|FOLDER", help=text)
    add("--out", type=Path, required=True, metavar="RUN", help="the run's folder")
    add("--job", type=Path, metavar="FILE", help="the item, inspector and procedure")
    text = "the weld's name, once for each clip; a new name adds a weld to an imported run"
    add("--weld", action="append", default=[], metavar="NAME", help=text)
    scale = parser.add_mutually_exclusive_group().add_argument
    text = "a pixel's size in the middle of the first frame"
    scale("--spacing", type=options.between(0.005, 5), metavar="MM", help=text)
    text = "the bead's width; with neither, the report gives no lengths"
    scale("--bead-width", type=options.between(2, 60), metavar="MM", help=text)
    add("--model", type=Path, metavar="FILE", help="a surface model from `crawler train`")
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    from weldcrawler.footage.importing import import_footage
    from weldcrawler.footage.weld_path import Scale
    from weldcrawler.report import write_report
    from weldcrawler.settings.job import load_job

    scale = Scale(*(mm and mm / 1000 for mm in (args.spacing, args.bead_width)))
    try:
        job = load_job(args.job) if args.job else None
        errors = import_footage(args.sources, args.out, scale, args.weld, job, args.model)
        summary = write_report(args.out)
    except InputError as error:
        return batch.report_bad_file(args, error.source, error.cause)
    options.emit(args, {"file": str(args.out), **summary}, report.describe(summary))
    return max((batch.report_bad_file(args, each.source, each.cause) for each in errors), default=0)
