"""Tracking error by Gazebo's ground truth, over seeded worlds. Odd seeds carry photo strips."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib.pyplot as plt

from weldcrawler.sim import scoring
from weldcrawler.sim.run_folder import RunFolder
from weldcrawler.sim.truth import GroundTruth
from worlds import photo_strips, write_world

MAX_ERROR_MM = {"generated seams": 3, "real photo strips": 5}  # for even and odd seeds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds seam-vessel")
    parser.add_argument("--first", type=int, default=0, help="seed")
    parser.add_argument("--worlds", type=int, default=20)
    parser.add_argument("--out", type=Path, default=Path("runs/tracking"))
    args = parser.parse_args()
    strips = photo_strips(args.data)

    def run(seed: int) -> tuple[int, str, RunFolder]:
        world = args.out / f"{seed}.yaml"
        folder = args.out / str(seed)
        strip = strips[seed // 2 * 7 % len(strips)] if seed % 2 else None
        label = write_world(seed, strip, world)
        command = ["sim", "--world", world, "--seed", str(seed), "--out", folder]
        subprocess.run([sys.executable, "-m", "weldcrawler", *command], capture_output=True)
        return seed, label, RunFolder(folder)

    args.out.mkdir(parents=True)
    figure, plots = plt.subplots(1, 2, figsize=(10, 3.2), sharey=True, layout="constrained")
    print(
        "| Seed | Bead | World | Outcome | m/s | RMS mm | Worst mm |\n|---|---|---|---|---|---|---|"
    )
    with ThreadPoolExecutor(2) as pool:
        for seed, label, folder in pool.map(run, range(args.first, args.first + args.worlds)):
            result = json.loads(folder.result.read_text())
            bead = "photo" if seed % 2 else "generated"
            cells = [seed, bead, label, result["outcome"], result["mean_speed_m_s"]]
            cells += result["lateral_error_mm"].values()
            print("|", " | ".join(map(str, cells)), "|", flush=True)
            truth = GroundTruth.from_rows(folder.read_truth())
            travel, error = scoring.tracking_errors(folder.world, truth)
            plots[seed % 2].plot(travel, error * 1000, linewidth=0.9)
    for plot, (title, limit) in zip(plots, MAX_ERROR_MM.items(), strict=True):
        plot.axhline(limit, color="grey", linestyle="--")
        plot.set(title=f"Gazebo, {title}", xlabel="travel (m)")
    plots[0].set(ylabel="distance from the seam (mm)", ylim=(0, None))
    figure.savefig(args.out / "errors.png", dpi=90)


if __name__ == "__main__":
    main()
