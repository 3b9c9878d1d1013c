"""Replay's speed and memory, and the bag's size and what its thinning does to a replay.

With CRAWLER_DATA set, the size is also measured on real photos.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml

from weldcrawler.core.arrays import ImageBGR
from weldcrawler.core.jpeg import from_jpeg, to_jpeg
from weldcrawler.core.media import files_in, read_image
from weldcrawler.core.signals import Frame
from weldcrawler.messages.topics import JPEG_FRAMES
from weldcrawler.perception.detector import SeamDetector
from weldcrawler.perception.stage import Perception
from weldcrawler.record.bag import Bag, BagWriter, read_signals
from weldcrawler.replay.measures import MEASURES

SIZE = 640, 480


def crawler(*words: object) -> tuple[dict[str, Any], float, Any]:
    """What it prints, its seconds from start to end, and what it used."""
    command = [sys.executable, "-m", "weldcrawler", *map(str, words), "--json"]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        printed = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return json.loads(printed), time.perf_counter() - began, usage


def record(folder: Path, metres: float, rate: int, noise: float) -> Path:
    """A loopback run along a level seam that winds a little."""
    along = np.arange(0, metres + 0.1, 0.05)
    points = np.column_stack([0.3 + along, 1 + 0.05 * np.sin(along * 3)]).tolist()
    world = {
        "wall": {"shape": "flat", "width": metres + 1, "height": 2, "thickness": 0.01},
        "surface": "rusty",
        "seams": [{"id": "H1", "points": points}],
        "conditions": {"noise": noise},
        "start": {"u": 0.4, "v": 1.01, "heading_deg": 5},
    }
    folder.mkdir()
    (folder / "world.yaml").write_text(yaml.safe_dump(world))
    (folder / "robot.yaml").write_text(f"camera: {{pixels: {[*SIZE]}, rate: {rate}}}")
    files = (f"--{name}={folder / name}.yaml" for name in ("world", "robot"))
    result = crawler("sim", "--engine=loopback", *files, f"--out={folder / 'run'}")[0]
    assert result["distance_m"] > 0.9 * metres, result
    return folder / "run"


def replay(name: str, run: Path) -> None:
    result, seconds, usage = crawler("replay", run)
    duration = result["duration_s"]
    compared = result["compared"]
    print(
        f"{name}: {duration:.0f} s, {result['frames']} of {_frames_seen(run)} frames in the bag; "
        f"{duration / seconds:.1f}x real time with start-up, "
        f"{duration / (usage.ru_utime + usage.ru_stime):.1f}x by CPU time, "
        f"{usage.ru_maxrss / 1e3:.0f} MB; {result['stretches']} stretches differ, at most by "
        f"{compared['seam']['largest']:.1f} px and {compared['steering']['largest']:.3f} m/s"
    )


def _frames_seen(run: Path) -> int:
    return sum(1 for _ in read_signals(run, ["seam/centerline"]))


def size(name: str, images: list[ImageBGR], run: Path, folder: Path) -> None:
    """A 30 Hz run's bag over and over for a minute, with each image for a second in turn."""
    bag = Bag(run)
    messages = [*bag.messages({topic: topic.lstrip("/") for topic in bag.topics} | {"/tf": "/tf"})]
    others = [(topic, data, now) for topic, data, now in messages if topic != JPEG_FRAMES]
    start = others[0][2]
    lap = others[-1][2] - others[0][2]
    jpegs = [to_jpeg(Frame(0, image)) for image in images]
    events: list[Any] = [(n / 30, JPEG_FRAMES, jpegs[n // 30 % len(jpegs)]) for n in range(60 * 30)]
    for offset in np.arange(0, 60, lap):
        events += [(now - start + offset, topic, data) for topic, data, now in others]
    writer = BagWriter(folder)
    began = time.process_time()
    for now, topic, content in sorted((e for e in events if e[0] < 60), key=lambda e: e[0]):
        if topic == JPEG_FRAMES:
            writer.write(topic, replace(content, stamp=now), now)
        else:
            writer.write_raw(topic, content, now)
    writer.close()
    share = (time.process_time() - began) / 60
    stored = [jpeg for _, jpeg, _ in read_signals(folder, [JPEG_FRAMES])]
    total = sum(file.stat().st_size for file in folder.iterdir())
    print(
        f"{name}: {np.mean([len(jpeg.data) for jpeg in jpegs]) / 1e3:.0f} kB a frame come in; "
        f"{len(stored) / 60:.1f} a second of {np.mean([len(j.data) for j in stored]) / 1e3:.0f} kB "
        f"are kept; {total * 100 / 1e9:.2f} GB in 100 minutes; {share:.1%} of a core"
    )
    detector = SeamDetector(precision="int8")
    gaps = []
    for second, jpeg in {int(jpeg.stamp): jpeg for jpeg in stored}.items():
        frames = Frame(0, images[second % len(images)]), from_jpeg(jpeg)
        live, kept = (next(Perception(detector).on_frame(frame, 0)) for frame in frames)
        if getattr(live, "found", False) and (gap := MEASURES["seam/centerline"].gap(kept, [live])):
            gaps.append(gap.size)
    if gaps:
        over = sum(gap > MEASURES["seam/centerline"].tolerance for gap in gaps)
        moved = f"the seam moves by a median of {np.median(gaps):.2f} px"
        print(f"  {moved}, and differs in {over} of {len(gaps)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--metres", type=float, default=12.0, help="of the long run")
    metres = parser.parse_args().metres
    rng = np.random.default_rng(0)
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        replay("15 Hz, a tenth as long", record(folder / "short", metres / 10, 15, 1.5))
        replay("15 Hz", record(folder / "long", metres, 15, 1.5))
        replay("30 Hz, noisy", noisy := record(folder / "noisy", 2, 30, 12))
        size("noise", [rng.integers(0, 256, (*SIZE[::-1], 3), np.uint8)], noisy, folder / "noise")
        if data := os.environ.get("CRAWLER_DATA"):
            files = files_in(Path(data, "seam-vessel/images"))
            photos = [cv2.resize(read_image(f), SIZE) for f in files[:: len(files) // 60][:60]]
            size("real photos", photos, noisy, folder / "photos")
            grain = rng.normal(0, 4, photos[0].shape)
            grainy = [(photo + grain).clip(0, 255).astype(np.uint8) for photo in photos]
            size("real photos with sensor noise", grainy, noisy, folder / "grainy")


if __name__ == "__main__":
    main()
