"""Surveys of seeded walls, and their reports, against ground truth.

./run python benchmarks/surveys.py [--engine loopback] [--inspector throttled|killed] SEED...
"""

from __future__ import annotations

import argparse
import contextlib
import json
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import yaml

from plates import plated_wall
from weldcrawler.control.path import WallChords
from weldcrawler.core import polylines
from weldcrawler.core.arrays import Flags, Floats
from weldcrawler.core.geometry import Pose
from weldcrawler.perception.camera_model import ideal_lens
from weldcrawler.perception.projection import WallProjector
from weldcrawler.record.bag import read_signals
from weldcrawler.sim import survey_scoring
from weldcrawler.sim.run_folder import RunFolder

SAME = 0.03  # m between a finding and the defect that it is


def truly_inspected(run: RunFolder, places: Floats) -> Flags:
    """Which places lay in a frame that the inspector judged, by the robot's true pose."""
    world, truth = run.world, run.read_truth()
    robot = run.robot.pitched(world.conditions.pitch_error_deg)
    project = WallProjector(robot, world.wall.diameter or 0)
    lens = ideal_lens(robot.camera, robot.camera.pixels)
    corners = np.array([[0.0, 1], [1, 1], [1, 0], [0, 0]]) * lens.size - 0.5
    track, headings = truth[:, 1] + 1j * truth[:, 2], np.unwrap(np.radians(truth[:, 3]))
    seen = np.zeros(len(places), bool)
    for _, result, _ in read_signals(run.path / "bag", ["indications"]):
        if result.verdict != "not assessed":
            place, heading = (np.interp(result.stamp, truth[:, 0], x) for x in (track, headings))
            view = WallChords(*[places] * 3, project(corners, lens, Pose(0j, heading)))  # type: ignore[call-arg]
            seen |= view.covers(world.wall.nearest(places - place))
    return seen


def coverage(run: RunFolder, report: dict[str, Any]) -> dict[str, float]:
    """Shares of the reachable seam, and the millimetres that were claimed and not inspected."""
    places = survey_scoring.reachable(run.world, run.parameters.site).places
    seen, claimed = truly_inspected(run, places), np.zeros(len(places), bool)
    for stretch in report["coverage"]["surface"]["covered"]:
        points = np.array(stretch["points"]) @ (1, 1j)
        along = polylines.distances(points)
        for place in np.interp(np.arange(0, along[-1], 0.004), along, points):
            gaps = np.abs(run.world.wall.nearest(places - place))
            claimed[gaps.argmin()] |= gaps.min() < SAME
    return {
        "inspected": round(seen.mean(), 3),
        "claimed": round(claimed.mean(), 3),
        "overclaimed_mm": (claimed & ~seen).sum() * survey_scoring.SPACING * 1000,
    }


def findings(run: RunFolder, report: dict[str, Any]) -> dict[str, Any]:
    """For each planted defect that was found: its distance from the datum, and the error in it."""
    world, wall = run.world, run.world.wall
    datum, found = complex(world.start.u, world.start.v), report["findings"]
    places = np.array([complex(finding["u"], finding["v"]) for finding in found], complex)
    errors, planted, twice, matched = [], 0, 0, 0
    for seam in world.seams:
        level = seam.points[0][1] == seam.points[1][1]
        for defect in seam.defects:
            true = complex(seam.at(wall, np.array(defect.s)))
            planted += bool(run.parameters.site.margin(true) >= 0)
            alike = [defect.kind in (finding["label"], *finding["also"]) for finding in found]
            near = np.flatnonzero(
                (np.abs(wall.nearest(places - true)) < SAME) & np.array(alike, bool)
            )
            twice, matched = twice + (len(near) > 1), matched + len(near)
            if len(near):
                said = found[near[0]]["distance_m"]
                offset = (true - datum).real if level else (true - datum).imag
                error = wall.nearest(complex(said - offset)).real
                errors.append((round(said, 2), round(error * 1000, 1)))
    wrong = sum(abs(error) > max(10, 10 * abs(distance)) for distance, error in errors)
    counts = {"planted": planted, "twice": twice, "false": len(found) - matched}
    return counts | {"out_of_tolerance": wrong, "m_and_error_mm": errors}


def harass(command: psutil.Popen, run: RunFolder, how: str) -> None:
    """Lets the inspector run for a fifth of the time, or kills it 40 simulated seconds in."""
    while command.poll() is None:
        time.sleep(0.2)
        with contextlib.suppress(psutil.Error, StopIteration, IndexError):
            node = next(child for child in command.children() if "surface" in child.cmdline())
            if how == "throttled" and run.started.exists():
                node.send_signal(signal.SIGSTOP)
                time.sleep(0.8)
                node.send_signal(signal.SIGCONT)
            elif how == "killed" and run.read_truth()[-1, 0] > 40:
                node.kill()


def score(run: RunFolder) -> dict[str, Any]:
    result, report = (
        json.loads((run.path / f"{n}.json").read_text()) for n in ("result", "report")
    )
    figures = {"outcome": result["outcome"], "surface": run.world.surface, **result["survey"]}
    return figures | coverage(run, report) | findings(run, report)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=int, nargs="+")
    parser.add_argument("--engine", default="gazebo")
    parser.add_argument("--inspector", choices=("throttled", "killed"), help="in Gazebo")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="for the run folders")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for seed in args.seeds:
            (world := Path(scratch, "world.yaml")).write_text(yaml.safe_dump(plated_wall(seed)))
            run = RunFolder(Path(args.keep or scratch, f"{args.engine}-{seed}"))
            words = f"sim --survey --engine {args.engine} --seed {seed} --timeout 900".split()
            command = psutil.Popen(
                [
                    sys.executable,
                    "-m",
                    "weldcrawler",
                    *words,
                    f"--world={world}",
                    f"--out={run.path}",
                ],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            if args.inspector:
                harass(command, run, args.inspector)
            command.wait()
            print(json.dumps({"seed": seed, **score(run)}, default=float), flush=True)


if __name__ == "__main__":
    main()
