"""Inspect photos (surface), radiographs (xray), scans (depth) or spot welds (thermal)."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from weldcrawler.cli import batch, inspect_text, measuring, options, workers
from weldcrawler.core.atomic import replacing
from weldcrawler.core.errors import InputError
from weldcrawler.inspection import DETECTORS, KINDS

if TYPE_CHECKING:
    from weldcrawler.inspection.interface import Inspector
    from weldcrawler.inspection.tables import Entry


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("kind", choices=KINDS)
    add("paths", nargs="+", type=Path, metavar="PATH", help="a file or a folder")
    add(
        "--min-score",
        type=options.between(0, 1),
        metavar="S",
        help="list everything from this score up (default: the model's threshold for each class)",
    )
    add(
        "--spacing",
        "--pixel-size",
        type=options.between(1e-4, 100),
        metavar="MM",
        help="the size of a pixel, for sizes in mm (default: what a DICOM file states)",
    )
    add("--overlays", type=Path, metavar="DIR", help="draw the result as DIR/<stem>.jpg")
    add("--csv", type=Path, metavar="FILE", help="write a row for each indication")
    add("--coco", type=Path, metavar="FILE", help="write the indications as a COCO data set")
    options.add_model(parser, options.ALL_CORES)
    options.add_json(parser)
    measuring.add_inspect_options(parser)


def _inspect(
    inspector: Inspector, args: argparse.Namespace, targets: batch.OutputNames, file: Path
) -> Entry:
    """Inspects one file, and draws its overlay if one is wanted."""
    from weldcrawler.core.media import write_image
    from weldcrawler.inspection.tables import Entry

    try:
        if file.is_dir() and (file.suffix or not inspector.reads(file)):
            raise InputError(file, f"the folder holds no {' '.join(sorted(inspector.suffixes))}")
        capture = inspector.read(file)
        if args.spacing:
            capture = replace(capture, spacing=(args.spacing, args.spacing))
        report = inspector(capture)
        if args.overlays:
            target = targets.name(file, args.overlays, ".jpg")
            write_image(target, inspector.annotate(capture, report))
    except InputError as error:
        return Entry.unread(file, error.cause)
    return Entry(file, report, capture.pixels.shape[:2])


def _printed(args: argparse.Namespace, entries: Iterable[Entry], total: int) -> Iterator[Entry]:
    """Prints each result as it comes, above a progress bar on a terminal, and passes it on."""
    from tqdm import tqdm

    hidden = total == 1 or not sys.stderr.isatty()
    for entry in tqdm(entries, total=total, unit="file", leave=False, disable=hidden):
        with nullcontext() if hidden else tqdm.external_write_mode():
            if entry.size is None:
                batch.report_bad_file(args, entry.file, entry.report.reason)
            else:
                record = {"file": str(entry.file), **entry.report.record()}
                options.emit(args, record, inspect_text.describe(entry.file, entry.report))
        yield entry


def run(args: argparse.Namespace) -> int:
    from weldcrawler.inspection import inspector_class, tables

    inspector_options = measuring.chosen_options(args)
    if args.kind in DETECTORS:
        inspector_options["min_score"] = args.min_score
    outputs = [args.overlays] if args.overlays else []
    files = batch.files(args.paths, outputs, inspector_class(args.kind).reads)
    worker_count = min(args.threads or workers.cores(), len(files))
    inspector = options.open_model(args, args.kind, worker_count, **inspector_options)
    exports = [path for path in (args.csv, args.coco) if path]
    if len({path.resolve() for path in exports}) < len(exports):
        raise InputError(args.csv, "--csv and --coco need a file each")
    for path in exports:
        tables.check_target(path)
    work = partial(_inspect, inspector, args, batch.OutputNames(files if outputs else []))
    entries = []
    verdicts = Counter[str]()
    status = 0
    with workers.exit_on_termination():
        with closing(workers.in_order(work, files, worker_count)) as results:
            for entry in _printed(args, results, len(files)):
                verdicts[entry.report.verdict] += 1
                if entry.size is None:
                    status = 2
                if exports:
                    entries.append(entry)
        with ExitStack() as drafts:  # neither export is replaced until both are written
            if args.csv:
                tables.write_csv(drafts.enter_context(replacing(args.csv)), entries)
            if args.coco:
                draft = drafts.enter_context(replacing(args.coco))
                tables.write_coco(draft, entries, inspector.classes)
    if len(files) > 1 and not args.json:
        counts = ", ".join(f"{number} {verdict}" for verdict, number in verdicts.most_common())
        print(f"{len(files)} files: {counts}", file=sys.stderr)
    return status
