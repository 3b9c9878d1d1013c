"""Run perception and control over a bag, and show where they differ from what was recorded."""

from __future__ import annotations

import argparse
import sys
from dataclasses import fields
from pathlib import Path

from weldcrawler.cli import batch, options
from weldcrawler.core.errors import InputError


def topic(text: str) -> tuple[str, str]:
    ours, equals, theirs = text.partition("=")
    if not (ours and equals and theirs):
        raise argparse.ArgumentTypeError(f"{text} is not OURS=THEIRS, as camera/image_raw=/cam/rgb")
    return ours.strip("/"), theirs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bags", nargs="+", type=Path, metavar="BAG", help="a run folder, a bag, or one file of it")
    options.add_model(parser, "how many frames to work on at once (default: a core each, up to 4)")
    add("--params", type=Path, metavar="FILE", help="changes to the run's parameters")
    add("--surface", action="store_true", help="run the surface inspector too")
    add("--surface-model", type=Path, metavar="FILE", help="and with this model")
    add(
        "--topic",
        type=topic,
        action="append",
        default=[],
        dest="topics",
        metavar="OURS=THEIRS",
        help="the bag's name for a topic, where its type leaves a choice",
    )
    add(
        "--out",
        type=Path,
        metavar="DIR",
        help="for each frame's seam, and each difference's picture",
    )
    add("--check", action="store_true", help="exit with 1 if anything differs")
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    from weldcrawler.replay.session import Replay
    from weldcrawler.replay.settings import Options
    from weldcrawler.replay.summary import describe

    args.topics = dict(args.topics)
    status = 0
    chosen = Options(**{field.name: getattr(args, field.name) for field in fields(Options)})
    for number, bag in enumerate(args.bags, 1):
        out = args.out / str(number) if args.out and len(args.bags) > 1 else args.out
        try:
            with Replay(bag, chosen, out) as replay:
                for _ in replay.steps():
                    pass
        except InputError as error:
            status = batch.report_bad_file(
                args, bag, error.cause if error.source == str(bag) else str(error)
            )
            continue
        result = replay.result()
        options.emit(args, result, describe(result))
        for note in result["notes"]:
            print(f"crawler: {bag}: {note}", file=sys.stderr)
        status = max(status, int(result["truncated"] or (args.check and result["stretches"] > 0)))
    return status
