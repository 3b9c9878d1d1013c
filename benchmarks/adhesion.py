"""Seeded Gazebo runs into dead steel, across beads, over obstacles and on tight shells.

`offline` drives by hand into dead steel with no Gazebo. A folder's finished runs are kept, so an
interrupted batch goes on where it stopped.
"""

from __future__ import annotations

import argparse
import cmath
import json
import math
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from edges import trial
from weldcrawler.core.states import Outcome
from weldcrawler.sim.run_folder import RunFolder

PAYLOAD = 1.96  # kg
HEADINGS = 90, -90, 0, 180, 45  # degrees
APPROACHES = "up", "down", "across", "grazing"
EDGE_WIDTHS = 0.01, 0.02, 0.03, 0.06, 0.15  # m


class Case(NamedTuple):
    """One run in Gazebo."""

    label: str
    world: dict[str, Any]  # the content of its world file
    options: list[str]  # of `crawler sim`


def _world(
    heading: float, length: float, *, flat: bool, back: float = 0
) -> tuple[dict[str, Any], Callable[..., list[float]]]:
    """Returns a world with a straight seam, and a function from (along, left) on it to [u, v]."""
    ahead = cmath.rect(1, math.radians(heading))
    start = 2 + 1.4j - back * ahead

    def at(along: float, left: float = 0) -> list[float]:
        place = start + ahead * complex(along, left)
        return [round(place.real, 4), round(place.imag, 4)]

    wall = {"shape": "flat", "width": 4} if flat else {"shape": "cylinder", "diameter": 4.0}
    world = {
        "wall": wall | {"height": 2.8},
        "seams": [{"height": 0.004, "points": [at(-0.05), at(length)]}],
        "start": {"u": start.real, "v": start.imag, "heading_deg": heading},
    }
    return world, at


def dead_steel(seed: int) -> Case:
    """Drives the payload into dead steel. Each 20 seeds pair every approach with every edge."""
    rng = np.random.default_rng(seed)
    approach = APPROACHES[seed % 4]
    edge = EDGE_WIDTHS[seed % 5]
    headings = {"up": [90], "down": [-90], "across": [0, 180], "grazing": [90, 0, -90, 180]}
    heading = headings[approach][seed // 4 % len(headings[approach])]
    if approach == "grazing":
        radius = 20.0
        angle = rng.uniform(10, 25)
        to_rim = (0.08 + edge) / math.sin(math.radians(angle)) + 0.2
    else:
        radius = rng.uniform(0.3, 1)
        angle = rng.uniform(65, 90)
        to_rim = 0.3 + edge
    # The seam meets the rim of the dead steel at this angle. A shell would wrap a large patch.
    flat = approach == "grazing" or seed // 20 % 2 == 1
    world, at = _world(heading, to_rim + 0.5, flat=flat, back=to_rim / 2)
    centre = to_rim + cmath.rect(radius, rng.choice([-1, 1]) * math.radians(90 - angle))
    u, v = at(centre.real, centre.imag)
    world["weak_patches"] = [{"u": u, "v": v, "radius": radius, "strength": 0.0, "edge": edge}]
    label = f"{approach}, facing {heading}°, edge {edge} m at {angle:.0f}°"
    return Case(label, world, [f"--payload={PAYLOAD}"])


def sound_steel(seed: int) -> Case:
    """Crosses two 4 mm beads on sound steel. Odd seeds carry the payload."""
    rng = np.random.default_rng(seed)
    heading = HEADINGS[seed % 5]
    payload = PAYLOAD if seed % 2 else 0.0
    world, at = _world(heading, 0.8, flat=seed % 4 >= 2)
    first = rng.uniform(0.25, 0.3)
    for along, slant in ((first, 0), (first + rng.uniform(0.14, 0.3), rng.uniform(-0.2, 0.2))):
        points = [at(along - slant, -0.3), at(along + slant, 0.3)]
        world["seams"].append({"height": 0.004, "points": points})
    return Case(f"{heading}°, {payload} kg", world, [f"--payload={payload}"])


def obstacles(heights: list[float]) -> Iterator[Case]:
    """Crosses a bar of each height in mm, at three headings, with and without the payload."""
    for height in heights:
        for heading in HEADINGS[:3]:
            for payload in (0, PAYLOAD):
                world, at = _world(heading, 0.7, flat=True)
                bar = {
                    "height": height / 1000,
                    "width": 0.024,
                    "points": [at(0.3, -0.3), at(0.3, 0.3)],
                }
                world["seams"].append(bar)
                label = f"{height:g} mm, {heading}°, {payload} kg"
                yield Case(label, world, [f"--payload={payload}"])


def shell(diameter: float, heading: float) -> Case:
    """Crosses a 4 mm bead on a shell. The bead meets both wheels of an axle at once."""
    world, at = _world(heading, 0.55, flat=False)
    world["wall"]["diameter"] = diameter
    world["seams"].append({"height": 0.004, "points": [at(0.25, -0.3), at(0.25, 0.3)]})
    return Case(f"{diameter:g} m, {heading}°", world, [f"--payload={PAYLOAD}"])


def _cases(args: argparse.Namespace) -> list[Case]:
    seeds = range(args.first, args.first + args.runs)
    if args.what == "obstacles":
        return list(obstacles(args.heights))
    if args.what == "shells":
        return [shell(diameter, h) for diameter in args.diameters for h in (90, 0, 45, 60)]
    if args.what == "unmonitored":
        cases = map(dead_steel, seeds)
        return [case._replace(options=[*case.options, "--no-monitor"]) for case in cases]
    return list(map(sound_steel if args.what == "sound" else dead_steel, seeds))


def _offline(seeds: range) -> None:
    trials = sorted(map(trial, seeds), key=lambda one: one.least_margin)
    for one in trials[:5]:
        print(f"true margin {one.least_margin:.2f}: {one.label}")
    fell = sum(one.least_margin < 1 for one in trials)
    print(f"{len(trials)} runs: {sum(one.stopped for one in trials)} were stopped, {fell} fell")


def _result(out: Path, seed: int, world: dict[str, Any], options: list[str]) -> dict[str, Any]:
    """Returns a case's result. It is run only if the folder holds no finished run of it."""
    run = RunFolder(out / str(seed))
    if (
        not run.result.exists()
        or json.loads(run.result.read_text())["outcome"] == Outcome.INTERRUPTED
    ):
        if run.world_file.exists():
            shutil.rmtree(run.path)
        file = out / f"{seed}.yaml"
        file.write_text(yaml.safe_dump(world))
        command = ["sim", f"--world={file}", f"--seed={seed}", f"--out={run.path}", "--timeout=40"]
        subprocess.run(
            [sys.executable, "-m", "weldcrawler", *command, *options], stdout=subprocess.DEVNULL
        )
    result: dict[str, Any] = json.loads(run.result.read_text())
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("what", choices=("weak", "unmonitored", "sound", "obstacles", "shells", "offline"))
    add("--first", type=int, default=0, help="seed")
    add("--runs", type=int, default=30)
    add("--heights", type=float, nargs="+", default=[11], help="of obstacles, in mm")
    add("--diameters", type=float, nargs="+", default=[1.5], help="of shells, in m")
    add("--out", type=Path, help="default: runs/adhesion/WHAT")
    args = parser.parse_args()
    if args.what == "offline":
        _offline(range(args.first, args.first + args.runs))
        return
    out = args.out or Path("runs/adhesion", args.what)
    out.mkdir(parents=True, exist_ok=True)
    outcomes: Counter[str] = Counter()
    for number, (label, world, options) in enumerate(_cases(args), args.first):
        result = _result(out, number, world, options)
        outcomes[result["outcome"]] += 1
        ending = f"{result['outcome']}: {result['reason']}"
        print(f"{number} ({label}) {ending}; {result['mean_speed_m_s']:.3f} m/s", flush=True)
    print(dict(outcomes))


if __name__ == "__main__":
    main()
