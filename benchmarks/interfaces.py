"""Times each feature through the library, the command and ROS, on generated inputs.

Send in what it prints. Without ROS, PyTorch or a peer, it leaves out the rows that need them.
"""

from __future__ import annotations

import argparse
import importlib.util
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from weldcrawler.core.threads import ONE_BLAS_THREAD

CRAWLER = sys.executable, "-m", "weldcrawler"
CORES = sorted(os.sched_getaffinity(0))
BATCHES = {  # how many make the small input, and what they are
    "track": (100, "640x480 JPEG photos"),
    "video": (150, "640x480 MPEG-4 frames"),
    "surface": (30, "640x480 JPEG photos"),
    "xray": (20, "1200x800 PNG films"),
    "depth": (5, "60 mm scans"),
    "thermal": (20, "videos of 600 frames"),
}
FEATURES = "start", *BATCHES, "sim", "report", "peers"
WORLD = """wall: {{shape: flat, width: {width}, height: 1}}
seams: [{{width: 0.014, height: 0.003, points: [[0.3, 0.5], [{end}, 0.5]]}}]
start: {{u: 0.4, v: 0.5, heading_deg: 0}}
"""


class Cost(NamedTuple):
    """The time and memory that one command took."""

    seconds: float
    megabytes: float  # at the peak, of the largest process


def library(kind: str, folder: str, model: str | None) -> None:
    """Processes a folder with the plainest loop that a user could write."""
    import cv2

    import weldcrawler

    files = sorted(Path(folder).iterdir())
    if kind == "video":
        detector = weldcrawler.SeamDetector()
        video = cv2.VideoCapture(str(files[0]))
        while (frame := video.read()[1]) is not None:
            detector(frame)
        return
    import numpy as np

    call: Any
    if kind == "track":
        call = weldcrawler.SeamDetector()
    else:
        call = weldcrawler.open_inspector(kind, model)
    for file in files:
        call(np.load(file) if file.suffix == ".npy" else cv2.imread(str(file), cv2.IMREAD_ANYCOLOR))


def python(module: str, call: str) -> list[str]:
    """The command that makes a call in another process.

    This process stays small that way, which matters because a child's peak memory starts from it.
    """
    return [sys.executable, "-c", f"from pathlib import *; import json, {module}; {call}"]


class Bench:
    """Prints the rows of the table, making their inputs in `folder`."""

    def __init__(self, folder: Path, repeats: int, cpu: bool) -> None:
        self._folder = folder
        self._repeats = repeats
        self._cpu = cpu

    def once(self, command: Sequence[Any], cores: list[int]) -> Cost:
        """Runs a command on these cores."""
        start = time.perf_counter()
        with subprocess.Popen(
            command,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
        ) as child:
            stderr_text = "".join(child.stderr or ())
            _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"{stderr_text}this failed: {' '.join(map(str, command))}")
        seconds = usage.ru_utime + usage.ru_stime if self._cpu else time.perf_counter() - start
        return Cost(seconds, usage.ru_maxrss / 1000)

    def costs(self, command: Callable[[int], Sequence[Any]], cores: list[int]) -> list[Cost]:
        """The best cost of the small input, and that of the tenfold one."""
        return [
            min(self.once(command(scale), cores) for _ in range(self._repeats)) for scale in (1, 10)
        ]

    def start(self) -> None:
        photo = self.inputs("track") / "one1"
        print("\n| Start-up, best of 5 | s | MB |\n|---|---|---|")
        for name, words in (("--help", ["--help"]), ("track PHOTO", ["track", photo])):
            cost = min(self.once([*CRAWLER, *words], CORES) for _ in range(5))
            print(f"| `crawler {name}` | {cost.seconds:.2f} | {cost.megabytes:.0f} |")

    def inputs(self, kind: str) -> Path:
        """The folder of this kind's generated inputs, which are written on first use."""
        folder = self._folder / kind
        if not folder.exists():
            call = f"samples.write_inputs({kind!r}, {folder!r}, {BATCHES[kind][0]})"
            subprocess.run(python("samples", call), check=True)
        return folder

    def thermal_model(self) -> Path:
        call = f"weldcrawler.datasets.thermal.generated.write_example({self._folder!r} / 'w', 12)"
        subprocess.run(python("weldcrawler.datasets.thermal.generated", call), check=True)
        words = "train", "thermal", self._folder / "w", "--steps=1", "--out", self._folder / "model"
        subprocess.run([*CRAWLER, *words], check=True, stdout=subprocess.DEVNULL)
        return self._folder / "model/thermal.onnx"

    def batch(self, kind: str, model: str | None) -> None:
        """Times one kind of input through the library, the command and a ROS node."""
        folder = self.inputs(kind)
        (count, things) = BATCHES[kind]
        words = ["track"] if kind in ("track", "video") else ["inspect", kind]
        words = [*CRAWLER, *words, "--json", *(["--model", model] if model else [])]

        def loop(scale: int) -> list[str]:
            return python("interfaces", f"interfaces.library{kind, f'{folder}/{scale}', model}")

        name = f"{kind}: {count} {things}"
        plain = row(name, "library, 1 core", self.costs(loop, CORES[:1]), count)
        costs = self.costs(lambda scale: [*words, folder / str(scale)], CORES[:1])
        alone = row("", "command, 1 core", costs, count, lambda ms: f"{ms / plain:.2f}x library")
        if CORES[1:]:
            costs = self.costs(lambda scale: [*words, folder / str(scale)], CORES)
            through = f"command, {len(CORES)} cores"
            gain = "{1:.2f}x the CPU time" if self._cpu else "{0:.2f}x as fast"
            row("", through, costs, count, lambda ms: gain.format(alone / ms, ms / alone))
        if kind == "video":
            return
        if installed("rclpy", "crawler"):
            given = {"inspection.thermal_model": model} if model else {}
            call = f"through_ros.time_node{kind, folder / 'originals', count, self._cpu, given}"
            answer = subprocess.check_output(python("through_ros", f"print(json.dumps({call}))"))
            costs = [Cost(*figures) for figures in json.loads(answer)]
            row("", "running ROS node", costs, count, lambda ms: f"{ms / plain:.2f}x library")
        costs = self.costs(lambda scale: [*words, folder / f"one{scale}"], CORES)
        row(f"{kind}: one of those, and one ten times its size", "command", costs)

    def runs(self) -> None:
        """Times a loopback run along one seam, and its replay."""
        runs: dict[int, Path] = {}

        def simulate(scale: int) -> list[Any]:
            world = self._folder / f"world{scale}.yaml"
            world.write_text(WORLD.format(width=scale + 1, end=scale + 0.4))
            runs[scale] = Path(tempfile.mkdtemp(dir=self._folder), "run")
            return [*CRAWLER, "sim", "--engine=loopback", "--world", world, "--out", runs[scale]]

        def pace(ms: float) -> str:
            return f"{5000 / ms:.1f}x real time"  # a metre takes 5 s

        row("sim: 1 m of seam", "command", self.costs(simulate, CORES), 1, pace)
        costs = self.costs(lambda scale: [*CRAWLER, "replay", runs[scale]], CORES)
        row("replay: that run", "command", costs, 1, pace)

    def report(self) -> None:
        runs = {scale: self._folder / f"record{scale}" for scale in (1, 10)}
        for scale, run in runs.items():
            subprocess.run(python("report", f"report.long_run({run!r}, {2 * scale})"), check=True)
        costs = self.costs(lambda scale: [*CRAWLER, "report", runs[scale]], CORES)
        row("report: 12 m of seam, 20 findings", "command", costs, 12)

    def peers(self, data: Path | None) -> None:
        sets = {"track": "seam-vessel", "surface": "surface-defects", "xray": "xray"}
        folders = {
            kind: data / name / "images/val" if data else self.inputs(kind) / "originals"
            for kind, name in sets.items()
        }
        print(f"\nOne thread, from decoded {'real' if data else 'generated'} images.", flush=True)
        subprocess.run(python("peers", f"peers.compare({folders})"), check=True)


def row(
    name: str,
    through: str,
    costs: list[Cost],
    count: int = 0,
    remark: Callable[[float], str] = lambda _ms: "",
) -> float:
    """Prints a row. Gives the ms that each further input takes, which leaves out the start-up."""
    small, large = costs
    each = 1000 * (large.seconds - small.seconds) / (9 * max(count, 1))
    seconds = f"{small.seconds:.2f} | {large.seconds:.2f} | {large.seconds / small.seconds:.1f}x"
    memory = f"{small.megabytes:.0f}, {large.megabytes:.0f}"
    marginal = f"{each:.2f} | {remark(each)}" if count else " | "
    print(f"| {name} | {through} | {seconds} | {memory} | {marginal} |", flush=True)
    return each


def installed(*modules: str) -> bool:
    return all(map(importlib.util.find_spec, modules))


def machine() -> str:
    """Describes the processor and the libraries' versions."""
    names = re.findall(r"^(?:model name|Model)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    call = "import numpy as n, onnxruntime as o; print(*(m.__version__ for m in (n, cv2, o)))"
    versions = subprocess.check_output(python("weldcrawler, cv2", call), text=True).split()
    return (
        f"{names[-1] if names else platform.machine()}, {len(CORES)} cores, {memory:.0f} GB, "
        f"load {os.getloadavg()[0]:.1f}. Python {platform.python_version()}, "
        "NumPy {}, OpenCV {}, ONNX Runtime {}.".format(*versions)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=FEATURES, default=FEATURES)
    add("--repeats", type=int, default=1, help="take the best of this many runs")
    add("--cpu", action="store_true", help="CPU time, for a machine that is busy")
    add("--thermal-model", metavar="FILE", help="default: one is trained, if PyTorch is there")
    add("--peers", metavar="DIR", help="the folder that ultralytics was installed into")
    add("--data", type=Path, metavar="DIR", help="race the peers on the real data sets in here")
    args = parser.parse_args()
    paths = str(Path(__file__).resolve().parent), os.environ.get("PYTHONPATH"), args.peers
    os.environ.update(ONE_BLAS_THREAD, PYTHONPATH=os.pathsep.join(filter(None, paths)))
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), args.repeats, args.cpu)
        if "start" in args.only:
            bench.start()
        print("\n| Input | Through | s | s, tenfold | Growth | MB, both | ms for each | |")
        print("|---" * 8 + "|", flush=True)
        for kind in (kind for kind in BATCHES if kind in args.only):
            if kind != "thermal":
                bench.batch(kind, None)
            elif args.thermal_model or installed("torch"):
                bench.batch(kind, str(args.thermal_model or bench.thermal_model()))
        if "sim" in args.only:
            bench.runs()
        if "report" in args.only:
            bench.report()
        if "peers" in args.only and installed("torch"):
            bench.peers(args.data)


if __name__ == "__main__":
    main()
