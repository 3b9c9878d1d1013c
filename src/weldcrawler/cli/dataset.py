"""Turn runs' reviewed findings and sound stretches into a data set for `crawler train surface`."""

from __future__ import annotations

import argparse
from pathlib import Path

from weldcrawler.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", nargs="+", type=Path, metavar="RUN", help="a run's folder")
    add("--out", type=Path, metavar="DIR", required=True, help="a new or an empty folder")
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    from weldcrawler.datasets.review_export import export_reviews
    from weldcrawler.inspection import open_inspector

    counts = export_reviews(args.runs, args.out, open_inspector("surface").classes)
    boxes = ", ".join(f"{count} {label}" for label, count in counts.boxes.items()) or "none"
    lines = [
        f"{args.out}: {counts.strips} strips, of which {counts.sound} are sound"
        f" and {counts.dismissed} show a dismissed finding",
        f"  boxes: {boxes}",
    ]
    if counts.left_out:
        lines.append(
            f"  left out: {counts.left_out} with a finding that is undecided or has no box"
        )
    options.emit(args, {"out": str(args.out), **vars(counts)}, "\n".join(lines))
    return 0
