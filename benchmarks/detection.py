"""The robot's probability of detection against flaw size, and its false calls a metre.

./run python benchmarks/detection.py 1000 20 [--engine loopback] [--beads DATA/seam-vessel]

Each seed is one run along 1.6 m of weld with 12 flaws, scratches and chalk. The simulator draws the
flaws, with code that training never uses.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml
from scipy import stats

from flawed_walls import STATED_SIZES, flawed_wall, real_beads, with_real_bead
from pod import CONFIDENCE, draw_curves, fit_pod
from weldcrawler.sim.run_folder import RunFolder

MATCH_DISTANCE = 0.015  # m from a flaw, within which a finding has found it


class Flaw(NamedTuple):
    """A planted flaw, and what the report made of it."""

    kind: str
    size_mm: float
    finding: dict[str, Any] | None
    distance_m: float  # the true one, from the datum

    @property
    def is_sized(self) -> bool:
        assert self.finding
        return bool(abs(self.finding["length_mm"] - self.size_mm) <= max(0.5, 0.2 * self.size_mm))

    @property
    def is_placed(self) -> bool:
        assert self.finding
        error = abs((self.finding["distance_m"] or np.inf) - self.distance_m)
        return bool(error <= max(0.01, 0.01 * abs(self.distance_m)))


class RunScore(NamedTuple):
    flaws: list[Flaw]
    false: list[dict[str, Any]]  # findings of no flaw, and second ones of a flaw
    metres: float  # inspected


def simulate(world: dict[str, Any], seed: int, out: Path, *options: str) -> RunFolder:
    """Follows the world's weld with the inspector on. A run that is there already is kept."""
    if not (out / "report.json").exists():
        out.parent.mkdir(parents=True, exist_ok=True)
        file = out.with_suffix(".yaml")
        file.write_text(yaml.safe_dump(world))
        words = ["sim", "--inspect=surface", f"--seed={seed}", f"--world={file}", f"--out={out}"]
        command = [sys.executable, "-m", "weldcrawler", *words, *options]
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=False)
    return RunFolder(out)


def score(run: RunFolder) -> RunScore:
    """Matches the report's findings to the planted flaws. A flaw never reached is a miss."""
    report = json.loads((run.path / "report.json").read_text())
    world = run.world
    (seam,) = world.seams
    first, last = seam.at(world.wall, np.array([0, 1.0]))
    unmatched = [*report["findings"]]
    flaws = []
    for defect in seam.defects:
        place = complex(seam.at(world.wall, np.array(defect.s)))
        away = {each["id"]: abs(complex(each["u"], each["v"]) - place) for each in unmatched}
        near = [each for each in unmatched if away[each["id"]] <= MATCH_DISTANCE]
        finding = min(near, key=lambda each: away[each["id"]], default=None)
        unmatched = [each for each in unmatched if each is not finding]
        distance = ((place - world.start.pose.place) / (last - first)).real
        flaws.append(Flaw(defect.kind, defect.size * 1000, finding, distance))
    return RunScore(flaws, unmatched, report["coverage"]["surface"]["covered_m"])


def summary(scores: list[RunScore]) -> dict[str, Any]:
    flaws = [flaw for each in scores for flaw in each.flaws]
    found = [flaw for flaw in flaws if flaw.finding]
    false = [finding["label"] for each in scores for finding in each.false]
    metres = sum(each.metres for each in scores)
    figures: dict[str, Any] = {
        "metres": round(metres, 1),
        "false": {label: false.count(label) for label in sorted({*false})},
        "false_a_metre": round(len(false) / max(metres, 1e-9), 3),
        "found": len(found),
        "named_right": sum(flaw.finding["label"] == flaw.kind for flaw in found if flaw.finding),
        "sized_right": sum(flaw.is_sized for flaw in found),
        "placed_right": sum(flaw.is_placed for flaw in found),
    }
    for kind, size in STATED_SIZES.items():
        stated = [flaw for flaw in flaws if (flaw.kind, flaw.size_mm) == (kind, size * 1000)]
        hits = sum(bool(flaw.finding) for flaw in stated)
        interval = stats.binomtest(hits, len(stated), alternative="greater")
        lower = round(interval.proportion_ci(CONFIDENCE).low, 3)
        figures[f"{kind} of {size * 1000:g} mm"] = f"{hits} of {len(stated)}; at least {lower}"
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int)
    parser.add_argument("--engine", default="gazebo")
    parser.add_argument("--beads", type=Path, help="a seam data set, whose val beads are used")
    parser.add_argument("--params", type=Path, help="such as another inspection.surface_model")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="for the run folders")
    parser.add_argument("--plot", type=Path, default=Path("pod.png"))
    args = parser.parse_args()
    options = [f"--engine={args.engine}", *([f"--params={args.params}"] if args.params else [])]
    scores = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.keep or Path(scratch)).absolute()
        beads = real_beads(args.beads, folder / "beads") if args.beads else []
        for seed in range(args.first, args.first + args.count):
            world = with_real_bead(seed, beads[seed % len(beads)]) if beads else flawed_wall(seed)
            scores.append(score(simulate(world, seed, folder / f"{args.engine}-{seed}", *options)))
            print(seed, world["surface"], json.dumps(summary(scores[-1:])), flush=True)
    flaws = [flaw for each in scores for flaw in each.flaws]
    curves = {
        kind: fit_pod(
            np.array([flaw.size_mm for flaw in flaws if flaw.kind == kind]),
            np.array([bool(flaw.finding) for flaw in flaws if flaw.kind == kind]),
        )
        for kind in STATED_SIZES
    }
    figures = summary(scores) | {f"{kind} a90/95": curve.a90_95 for kind, curve in curves.items()}
    print(json.dumps(figures, indent=1))
    title = f"Simulation ({args.engine}): {figures['false_a_metre']} false calls a metre"
    draw_curves(curves, f"{title}, over {figures['metres']} m", args.plot)


if __name__ == "__main__":
    main()
