"""Inspect a radiograph, scan or thermal video, and keep it in a run at a place on a weld."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from weldcrawler.cli import batch, measuring, options
from weldcrawler.core.errors import InputError
from weldcrawler.inspection import KINDS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    between = options.between
    add("run", type=Path, metavar="RUN", help="the run's folder")
    add("file", type=Path, metavar="FILE")
    add("--kind", required=True, choices=KINDS[1:])
    add("--weld", required=True, metavar="ID", help="as the report names it")
    text = "the distance of its middle along that weld"
    add("--at", required=True, type=between(-1e4, 1e4), metavar="M", help=text)
    text = "how much weld it shows, for the coverage (default: what a scan measures, else none)"
    add("--length", type=between(0.001, 2), metavar="M", help=text)
    add("--spacing", "--pixel-size", type=between(1e-4, 100), metavar="MM", help="of a pixel")
    options.add_model(parser)
    options.add_json(parser)
    measuring.add_inspect_options(parser)


def _attach(args: argparse.Namespace) -> None:
    from weldcrawler.core.resources import resource
    from weldcrawler.findings.attachment import inspect_capture
    from weldcrawler.record.attachments import add_attachment
    from weldcrawler.record.store import RunRecord

    with RunRecord(args.run) as store:
        place = store.place_on_weld(args.weld, args.at)
        job = store.job()
        if args.file.is_dir():
            raise InputError(args.file, "only a file can be attached, not a folder")
        stated: dict[str, Any] = {"level": job.level, "thickness": job.thickness_mm}
        from_job = {name: value for name, value in stated.items() if value and args.kind == "depth"}
        inspector = options.open_model(args, args.kind, **from_job | measuring.chosen_options(args))
        capture = inspector.read(args.file)
        if args.spacing:
            capture = replace(capture, spacing=(args.spacing, args.spacing))
        model = args.model or resource(f"models/{args.kind}.onnx")
        inspected = inspect_capture(inspector, capture, args.length)
        number = add_attachment(store, args.file, inspected, model, place)
    report = inspected.report
    where = f"A{number}, on {args.weld} at {args.at:.3f} m"
    text = f"{args.file}: {where}: {report.verdict} ({report.reason})"
    options.emit(args, {"file": str(args.file), "attachment": number, **report.record()}, text)


def run(args: argparse.Namespace) -> int:
    try:
        _attach(args)
    except InputError as error:
        return batch.report_bad_file(args, error.source, error.cause)
    return 0
