"""Surveys of a large wall with weak patches and broken seams, and a fault every half minute.

./run python benchmarks/soak.py [--engine loopback] [--minutes 100]

In Gazebo the faults are pauses and frozen nodes. The loopback engine cannot fall, so its least
adhesion margin is given; its faults are of the sensors, and e-stops that are resumed from.
"""

from __future__ import annotations

import argparse
import contextlib
import itertools
import json
import random
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import yaml

from weldcrawler.core.arrays import ImageBGR
from weldcrawler.core.errors import InputError
from weldcrawler.core.geometry import Pose
from weldcrawler.core.resources import resource
from weldcrawler.findings.finding import Finding
from weldcrawler.mission.goal import Goal
from weldcrawler.record.checkpoint import load_checkpoint
from weldcrawler.record.store import RunRecord
from weldcrawler.settings.parameters import load_parameters
from weldcrawler.sim.loopback.engine import Loopback
from weldcrawler.sim.loopback.slow_inspector import INSPECTION_TIME
from weldcrawler.sim.run_folder import RunFolder
from weldcrawler.sim.world import World

PERIOD = 30.0  # simulated seconds between faults
WARM_UP = 0.05  # of the soak, before memory counts
COURSES = 5
PLATES = 5
DIAMETER = 4.0


def wall() -> dict[str, Any]:
    pitch = np.pi * DIAMETER / PLATES
    seams: list[dict[str, Any]] = [
        {"points": [[0, v], [6, v], [12, v]], "closed": True} for v in range(1, COURSES)
    ]
    for course, plate in itertools.product(range(COURSES), range(PLATES)):
        u = round(pitch * (plate + 0.25 + course % 2 / 2), 3)
        pore = {"s": 0.55, "kind": "porosity", "size": 0.004}
        seams.append({"points": [[u, course], [u, course + 1]], "defects": [pore]})
    seams[1]["gaps"] = [[3.6, 3.78]]
    return {
        "wall": {"shape": "cylinder", "diameter": DIAMETER, "height": COURSES},
        "seams": seams,
        "weak_patches": [{"u": 5.0, "v": 1.0, "radius": 0.1, "strength": 0.0}],
        "conditions": {"slip": 0.002, "lighting": 0.2, "noise": 3},
        "start": {"u": 0.63, "v": 0.3, "heading_deg": 90},
    }


class Watcher:
    """Notes each finding as soon as the record has it, and the memory in use."""

    def __init__(self) -> None:
        self.noted: dict[Path, dict[int, Finding]] = {}
        self.megabytes: list[float] = []
        self.faults: Counter[str] = Counter()
        self.outcomes: Counter[str] = Counter()

    def look(self, folder: Path, processes: list[psutil.Process]) -> None:
        self.noted.setdefault(folder, {}).update(_findings(folder))
        self.megabytes.append(sum(p.memory_info().rss for p in processes) / 1e6)

    def figures(self) -> dict[str, Any]:
        counted = self.megabytes[round(WARM_UP * len(self.megabytes)) :]
        tenths = np.array_split(counted, min(len(counted), 10))
        first = np.median(tenths[0])
        last = np.median(tenths[-1])
        return {
            "outcomes": self.outcomes,
            "faults": self.faults,
            "findings": sum(map(len, self.noted.values())),
            "lost": sum(_lost(noted, _findings(folder)) for folder, noted in self.noted.items()),
            "megabytes": [round(float(np.median(tenth))) for tenth in tenths],
            "growth": round(float(last / first - 1), 4),
        }


def _findings(folder: Path) -> dict[int, Finding]:
    with contextlib.suppress(InputError), RunRecord(folder) as store:
        return {finding.id: finding for finding in store.findings()}
    return {}


def _lost(noted: dict[int, Finding], kept: dict[int, Finding]) -> int:
    """One that was joined to another at its place is not lost."""
    site = load_parameters(changes={"site.diameter": DIAMETER}).site
    return sum(
        all(
            abs(site.wrap_offset(f.place - gone.place)) > 0.03 + (f.length or 0) / 2
            for f in kept.values()
        )
        for gone in (noted[number] for number in noted.keys() - kept.keys())
    )


class Faulty(Loopback):
    fault = ""
    frozen = None
    least_margin = np.inf

    def pull(self) -> float:
        pull = super().pull()
        if (adhesion := self.runner.latest.get("adhesion")) and adhesion.valid:
            self.least_margin = min(self.least_margin, pull / adhesion.needed)
        return np.nan if self.fault == "load cell" else pull

    def picture(self, stamp: float, pose: Pose) -> ImageBGR | None:
        if self.fault != "frozen camera":
            self.frozen = super().picture(stamp, pose)
        return None if self.fault == "no camera" else self.frozen


def in_loopback(folder: Path, seconds: float, watcher: Watcher) -> dict[str, Any]:
    world = World(**wall())
    rng = random.Random(0)
    changes = {f"site.{name}": value for name, value in world.safe_site_parameters().items()}
    parameters = load_parameters(
        None, changes | {"record.folder": str(folder)}, resource("config/sim.yaml")
    )
    engine = Faulty(world, parameters, background=["recorder", "surface"])
    runner = engine.runner
    inspector = runner.stages["surface"]

    def wait(seconds: float) -> None:
        for _ in range(round(seconds * 50)):
            engine.step()

    def call(service: str, *arguments: bool) -> None:
        runner.call(service, *arguments, now=engine.now)

    wait(2)
    goal = Goal()
    run = folder
    while engine.now < seconds:
        call("reset")
        call("arm", True)
        if not (reply := runner.start("survey", goal, engine.now)).success:
            raise SystemExit(reply.message)
        run = folder / reply.message
        while not runner.progress.outcome and engine.now < seconds:
            wait(PERIOD)
            watcher.look(run, [psutil.Process()])
            faults = "no camera", "frozen camera", "load cell", "slow inspector", "pause", "estop"
            engine.fault = fault = rng.choice(faults)
            watcher.faults[fault] += 1
            inspector.inspection_time = 2.0 if fault == "slow inspector" else INSPECTION_TIME
            call("estop") if fault == "estop" else call("pause", fault == "pause")
            wait(rng.uniform(0.3, 3))
            engine.fault = ""
            inspector.inspection_time = INSPECTION_TIME
            call("pause", False)
        watcher.outcomes[outcome := runner.progress.outcome or "cut short"] += 1
        print(f"{engine.now:.0f} s: {outcome}: {runner.progress.reason}", flush=True)
        wait(2)
        saved = load_checkpoint(run)
        resumed = Goal(job=saved.job, resume=str(run), saved=saved)
        goal = Goal() if outcome == "completed" else resumed
    engine.close()
    return {"least_margin": round(float(engine.least_margin), 2)}


def _simulated(run: RunFolder) -> float:
    return float(truth[-1, 0]) if len(truth := run.read_truth()) else 0.0


def _surveys(folder: Path, seconds: float) -> Iterator[tuple[RunFolder, psutil.Popen, int]]:
    from mocked import CRAWLER

    (world := folder / "world.yaml").write_text(yaml.safe_dump(wall()))
    for seed in itertools.count():
        run = RunFolder(folder / str(seed))
        domain = 101
        words = f"sim --survey --seed {seed} --domain {domain} --timeout {seconds}".split()
        command = [*CRAWLER, *words, f"--world={world}", f"--out={run.path}"]
        yield run, psutil.Popen(command, stderr=subprocess.DEVNULL), domain
        if (seconds := seconds - _simulated(run)) < PERIOD:
            return


def in_gazebo(folder: Path, seconds: float, watcher: Watcher) -> dict[str, Any]:
    from mocked import Operator

    rng = random.Random(0)
    for run, command, domain in _surveys(folder, seconds):
        operator = Operator(domain)
        due = PERIOD
        while command.poll() is None:
            time.sleep(2)
            if (now := _simulated(run)) < due or run.result.exists():
                continue
            due = now + PERIOD
            nodes = {c.cmdline()[4]: c for c in command.children() if "node" in c.cmdline()}
            watcher.look(run.path, [*nodes.values()])
            fault = rng.choice(("pause", "recorder", "surface", "pilot", "gate", "adhesion"))
            watcher.faults[fault] += 1
            with contextlib.suppress(TimeoutError, psutil.Error):
                for on in (True, False):
                    if fault == "pause":
                        operator.call("pause", on)
                    else:
                        nodes[fault].send_signal(signal.SIGSTOP if on else signal.SIGCONT)
                    time.sleep(rng.uniform(0.3, 3) * on)
        operator.close()
        watcher.outcomes[json.loads(run.result.read_text())["outcome"]] += 1
    return {}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", choices=("gazebo", "loopback"), default="gazebo")
    parser.add_argument("--minutes", type=float, default=100)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="for the run folders")
    args = parser.parse_args()
    watcher = Watcher()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(args.keep or scratch)).mkdir(exist_ok=True)
        soak = in_gazebo if args.engine == "gazebo" else in_loopback
        print(json.dumps(soak(folder, args.minutes * 60, watcher) | watcher.figures()))


if __name__ == "__main__":
    main()
