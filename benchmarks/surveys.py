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
from weldcrawler.core import polylines
from weldcrawler.core.arrays import Mask, Points
from weldcrawler.core.geometry import Pose
from weldcrawler.core.states import Verdict
from weldcrawler.perception.camera_model import ideal_camera_info
from weldcrawler.perception.projection import WallProjector
from weldcrawler.record.bag import read_signals
from weldcrawler.sim import survey_scoring
from weldcrawler.sim.run_folder import RunFolder
from weldcrawler.sim.truth import GroundTruth

MATCH_DISTANCE = 0.03  # m between what a report says and the true place that it means


def truly_inspected(run: RunFolder, places: Points) -> Mask:
    """Returns which places lay in a frame that the inspector judged, by the robot's true pose."""
    wall = run.world.wall
    truth = GroundTruth.from_rows(run.read_truth())
    robot = run.robot.with_camera_pitched(run.world.conditions.pitch_error_deg)
    project = WallProjector(robot, wall.diameter or 0)
    camera_info = ideal_camera_info(robot.camera, robot.camera.pixels)
    corners = np.array([[0.0, 1], [1, 1], [1, 0], [0, 0]]) * camera_info.size - 0.5
    seen = np.zeros(len(places), bool)
    for _, result, _ in read_signals(run.path / "bag", ["indications"]):
        if result.verdict != Verdict.NOT_ASSESSED:
            pose = truth.pose_at(result.stamp)
            outline = project(corners, camera_info, Pose(0j, pose.heading))
            seen |= inside_outline(outline, wall.shortest_offset(places - pose.place))
    return seen


def inside_outline(outline: Points, places: Points) -> Mask:
    """Returns which places are inside a convex outline that runs anticlockwise."""
    sides = np.roll(outline, -1) - outline
    left_of_sides = ((places[:, None] - outline) / sides).imag > 0
    return np.asarray(left_of_sides.all(1))


def coverage(run: RunFolder, report: dict[str, Any]) -> dict[str, float]:
    """Returns the shares of seam truly inspected and claimed, and the length wrongly claimed."""
    places = survey_scoring.reachable(run.world, run.parameters.site).places
    seen = truly_inspected(run, places)
    claimed = np.zeros(len(places), bool)
    for stretch in report["coverage"]["surface"]["covered"]:
        points = np.array(stretch["points"]) @ (1, 1j)
        along = polylines.arc_lengths(points)
        for place in np.interp(np.arange(0, along[-1], 0.004), along, points):
            gaps = np.abs(run.world.wall.shortest_offset(places - place))
            claimed[gaps.argmin()] |= gaps.min() < MATCH_DISTANCE
    return {
        "inspected": round(seen.mean(), 3),
        "claimed": round(claimed.mean(), 3),
        "overclaimed_mm": (claimed & ~seen).sum() * survey_scoring.SAMPLE_SPACING * 1000,
    }


def findings(run: RunFolder, report: dict[str, Any]) -> dict[str, Any]:
    """Matches the report's findings to the planted defects, and gives each one's position error."""
    wall = run.world.wall
    datum = run.world.start.pose.place
    found = report["findings"]
    places = np.array([complex(finding["u"], finding["v"]) for finding in found], complex)
    errors = []
    planted = twice = matched = 0
    for seam in run.world.seams:
        (_, first_v), (_, second_v), *_ = seam.points
        is_horizontal = first_v == second_v
        for defect in seam.defects:
            true_place = complex(seam.at(wall, np.array(defect.s)))
            if run.parameters.site.distance_inside(true_place) >= 0:
                planted += 1
            same_kind = [defect.kind in (finding["label"], *finding["also"]) for finding in found]
            near = np.abs(wall.shortest_offset(places - true_place)) < MATCH_DISTANCE
            matches = np.flatnonzero(near & np.array(same_kind, bool))
            matched += len(matches)
            if len(matches) > 1:
                twice += 1
            if len(matches):
                reported = found[matches[0]]["distance_m"]
                offset = true_place - datum
                true_distance = offset.real if is_horizontal else offset.imag
                error = wall.shortest_offset(complex(reported - true_distance)).real
                errors.append((round(reported, 2), round(error * 1000, 1)))
    wrong = sum(abs(error) > max(10, 10 * abs(distance)) for distance, error in errors)
    counts = {"planted": planted, "twice": twice, "false": len(found) - matched}
    return counts | {"out_of_tolerance": wrong, "m_and_error_mm": errors}


def disturb_inspector(command: psutil.Popen, run: RunFolder, how: str) -> None:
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
    """Returns all the figures of a finished survey."""
    result = json.loads(run.result.read_text())
    report = json.loads((run.path / "report.json").read_text())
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
            world = Path(scratch, "world.yaml")
            world.write_text(yaml.safe_dump(plated_wall(seed)))
            run = RunFolder(Path(args.keep or scratch, f"{args.engine}-{seed}"))
            words = f"sim --survey --engine {args.engine} --seed {seed} --timeout 900".split()
            words += [f"--world={world}", f"--out={run.path}"]
            command = psutil.Popen(
                [sys.executable, "-m", "weldcrawler", *words],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            if args.inspector:
                disturb_inspector(command, run, args.inspector)
            command.wait()
            print(json.dumps({"seed": seed, **score(run)}, default=float), flush=True)


if __name__ == "__main__":
    main()
