"""How well and how fast `crawler import` places flaws from hand-held video.

./run python benchmarks/imports.py accuracy 0 10 [--beads DATA/seam-vessel]
./run python benchmarks/imports.py speed

The videos are generated: see handheld.py. With --beads, their welds are real val photos.
"""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from handheld import (
    RATE,
    Camera,
    Flaw,
    add_flaws,
    generated_wall,
    wall_of_photos,
    wandering,
    write_video,
)

LENGTH = 2.0  # m that the camera moves
MATCH_DISTANCE = 0.06  # m between a flaw and a finding of it


def run_import(video: Path, spacing: float) -> tuple[dict[str, Any], float, float]:
    """The report, and the seconds and megabytes that the command took."""
    out = video.with_suffix("")
    shutil.rmtree(out, ignore_errors=True)
    words = ["import", str(video), f"--spacing={spacing * 1000}", f"--out={out}"]
    start = time.monotonic()
    command = psutil.Popen([sys.executable, "-m", "weldcrawler", *words], stdout=subprocess.DEVNULL)
    peak = 0
    while command.poll() is None:
        peak = max(peak, command.memory_info().rss)
        time.sleep(0.05)
    seconds = time.monotonic() - start
    return json.loads((out / "report.json").read_text()), seconds, peak / 1e6


def accuracy(seed: int, photos: Path | None, folder: Path) -> dict[str, Any]:
    """One video in 720p. Seeds take turns at the camera's roll and lens; every third is tilted."""
    rng = np.random.default_rng(seed)
    surface: Any = ("bare", "rusty", "painted", "bare")[seed % 4]
    wall = wall_of_photos(LENGTH, photos, seed) if photos else generated_wall(LENGTH, surface, seed)
    flaws = [
        Flaw(distance + rng.uniform(0, 0.1), *(("porosity", 0.003), ("crack", 0.01))[n % 2])
        for n, distance in enumerate(np.arange(0.1, LENGTH, 0.25).tolist())
    ]
    tilt = 20 * (seed % 3 == 2)
    focal_length = (0.9, 0.7, 1.2)[seed // 3 % 3]
    camera = Camera((1280, 720), 0.00016, focal_length, (0, 90, 180, 20, -90)[seed % 5], tilt)
    distances = wandering(LENGTH, 0.15)
    video = folder / f"{seed}.mp4"
    if not video.exists():
        write_video(video, camera.frames(add_flaws(wall, flaws), distances, seed))
    report, *_ = run_import(video, camera.spacing)
    found = report["findings"]
    errors = []
    twice = 0
    for flaw in flaws:
        alike = [each for each in found if abs(each["length_mm"] / 1000 / flaw.size - 1) < 0.3]
        away = [each["distance_m"] - flaw.distance for each in alike if each["label"] == flaw.kind]
        near = sorted((each for each in away if abs(each) < MATCH_DISTANCE), key=abs)
        errors += [(flaw.distance, each) for each in near[:1]]
        twice += len(near) > 1
    start, end = camera.span_seen(distances, seed)
    length = sum(weld["to_m"] - weld["from_m"] for weld in report["welds"])
    return {
        "seed": seed,
        "found": f"{len(errors)} of {len(flaws)}",
        "twice": twice,
        "others": len(found) - len(errors),
        "misplaced": sum(abs(error) > max(0.01, 0.02 * at) for at, error in errors),
        "worst_mm": round(1000 * max((error for _, error in errors), key=abs, default=0), 1),
        "length_error_percent": round(100 * (length / (end - start) - 1), 1),
        "inspected": report["coverage"]["surface"]["share"],
        "lost": report["footage"][0]["uncertain"],
    }


def ffmpeg(*words: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, words)], check=True)


def speed(minutes: int, folder: Path) -> dict[str, Any]:
    """H.264 in 1080p at 30 Hz and a phone's 17 Mbit/s, moving at 0.1 m/s. Each minute is alike."""
    distances = np.arange(60 * RATE) * 0.1 / RATE
    camera = Camera((1920, 1080), 0.00012)
    minute = folder / "minute.mp4"
    if not minute.exists():
        frames = camera.frames(generated_wall(distances[-1], "bare", 1), distances, 1)
        raw = write_video(folder / "raw.mp4", frames)
        ffmpeg("-i", raw, "-c:v", "libx264", "-preset", "superfast", "-b:v", "17M", minute)
    video = folder / f"{minutes}-minutes.mp4"
    ffmpeg("-stream_loop", minutes - 1, "-i", minute, "-c", "copy", video)
    report, seconds, megabytes = run_import(video, camera.spacing)
    return {
        "minutes": minutes,
        "seconds": round(seconds, 1),
        "megabytes": round(megabytes),
        "to_m": report["welds"][0]["to_m"],
        "inspected": report["coverage"]["surface"]["share"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("accuracy", "speed"))
    parser.add_argument("first", type=int, nargs="?", default=0, help="the first seed")
    parser.add_argument("count", type=int, nargs="?", default=10)
    parser.add_argument("--beads", type=Path, help="a seam data set, whose val beads are used")
    parser.add_argument("--minutes", type=int, nargs="+", default=[1, 10], help="for speed")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="for the videos and runs")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        if args.what == "speed":
            results = (speed(minutes, folder) for minutes in args.minutes)
        else:
            results = (accuracy(args.first + n, args.beads, folder) for n in range(args.count))
        for result in results:
            print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
