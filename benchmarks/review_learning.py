"""What a review of one wall's findings teaches the model about a second wall of the same kind.

./run python benchmarks/review_learning.py DATA/seam-vessel --keep DIR

Both walls are loopback runs over real beads, of different photos. Dots and dashes of blue ink are
drawn on those, which the model has never seen and takes for flaws. The review is by ground truth: a
planted flaw is confirmed or added, and every other finding is dismissed.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import yaml

from detection import RunScore, score, simulate, summary
from flawed_walls import real_beads, with_real_bead
from weldcrawler.core import media
from weldcrawler.record.reviewing import ReviewSession
from weldcrawler.record.store import RunRecord
from weldcrawler.sim.run_folder import RunFolder

VISIBLE_MM = 1.0  # from which a reviewer adds a flaw that was missed


def crawler(*words: object) -> None:
    subprocess.run([sys.executable, "-m", "weldcrawler", *map(str, words)], check=True)


def add_marker(photo: Path, seed: int) -> None:
    """Draws a dot and a dash on a straightened bead, at about 0.2 mm a pixel."""
    rng = np.random.default_rng(seed)
    image = media.read_image(photo)
    zoom = 280 / len(image)
    image = np.asarray(cv2.resize(image, None, fx=zoom, fy=zoom), np.uint8)
    for length in (0, rng.uniform(20, 45)):
        start = complex(rng.uniform(0.15, 0.75) * image.shape[1], rng.uniform(120, 160))
        end = start + length * np.exp(1j * rng.normal(0, 0.3))
        ends = [(round(point.real), round(point.imag)) for point in (start, end)]
        ink = (rng.uniform(0.7, 1.2) * np.array([85, 25, 10])).tolist()
        cv2.line(image, ends[0], ends[1], ink, 4 if length else 10, cv2.LINE_AA)
    media.write_image(photo, image)


def survey(beads: list[Path], first_seed: int, folder: Path, *options: str) -> list[RunFolder]:
    """One run over each bead."""
    return [
        simulate(
            with_real_bead(seed, bead), seed, folder / str(seed), "--engine=loopback", *options
        )
        for seed, bead in enumerate(beads, first_seed)
    ]


def review(run: RunFolder, found: RunScore) -> None:
    with RunRecord(run.path) as record:
        session = ReviewSession(record)
        submit = partial(session.submit, reviewer="ground truth")
        for flaw in found.flaws:
            if flaw.finding:
                submit(action="confirm", finding=flaw.finding["id"])
        for finding in found.false:
            submit(action="dismiss", finding=finding["id"])
        welds = session.layout.welds
    for flaw in found.flaws:
        is_on_weld = welds and flaw.distance_m < welds[0].distances[-1]
        if not flaw.finding and flaw.size_mm >= VISIBLE_MM and is_on_weld:
            where = f"--weld={welds[0].name}", f"--at={flaw.distance_m}"
            what = f"--label={flaw.kind}", f"--size={flaw.size_mm}"
            crawler("review", run.path, "new", "confirm", *where, *what)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("beads", type=Path, help="a seam data set, whose val beads are used")
    parser.add_argument("--keep", type=Path, metavar="DIR", required=True)
    parser.add_argument("--runs", type=int, default=6, help="on each wall")
    parser.add_argument("--minutes", type=float, default=10)
    args = parser.parse_args()
    folder = args.keep.absolute()
    beads = real_beads(args.beads, folder / "beads")
    for seed, bead in enumerate(beads):
        add_marker(bead, seed)
    second_beads = beads[1::2][: args.runs]
    first = survey(beads[::2][: args.runs], 2000, folder / "first")
    print("first wall:", json.dumps(summary([*map(score, first)])), flush=True)
    before = survey(second_beads, 3000, folder / "before")
    print("second wall, before:", json.dumps(summary([*map(score, before)])), flush=True)

    for run in first:
        review(run, score(run))
    crawler("dataset", *(run.path for run in first), "--out", folder / "reviewed")
    model = folder / "model"
    crawler("train", "surface", folder / "reviewed", "--minutes", args.minutes, "--out", model)
    parameters = folder / "parameters.yaml"
    parameters.write_text(yaml.safe_dump({"inspection.surface_model": str(model / "surface.onnx")}))
    after = survey(second_beads, 3000, folder / "after", f"--params={parameters}")
    print("second wall, after:", json.dumps(summary([*map(score, after)])))


if __name__ == "__main__":
    main()
