"""Measures the record under kill -9 and on a full disk, and a long run's report. All generated."""

from __future__ import annotations

import argparse
import multiprocessing
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from drives import Defect, Drive, line
from weldcrawler.core.errors import InputError
from weldcrawler.core.seam_map import Weld
from weldcrawler.record import database
from weldcrawler.record.bag import read_signals
from weldcrawler.record.checkpoint import load_checkpoint
from weldcrawler.record.store import RunRecord
from weldcrawler.report import write_report

FORK = multiprocessing.get_context("fork")
WELD_LENGTH = 6.0  # m, of each weld of the long run
COURSES = 10  # welds above each other
PORES = [Defect(0.3 + 0.57 * n + 1j) for n in range(10)]
PLACED_TABLES = "poses", "adhesion", "looks", "strips", "findings"


def _keep_driving(folder: Path, clock: Any, limit: int = 0) -> None:
    """Drives until it is killed, or until the recorder fails on files of at most `limit` bytes."""
    if limit:
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    drive = Drive(folder, [line(1j, 100 + 1j)], PORES)
    drive.period = 0.1
    for step in range(5000):
        start = 0.04 * step + 1j
        drive.go(start, start + 0.02)
        clock.value = drive.now - 1
        if drive.state.trouble:
            drive.end("fault")
            return
    sys.exit(1)


def _start_driver(folder: Path, limit: int = 0) -> tuple[Any, Any]:
    """A process that drives on, and the seconds that it has driven."""
    cv2.setNumThreads(0)  # a child would wait for ever on a lock that a pool's thread held
    clock = FORK.Value("d", 0, lock=False)
    child = FORK.Process(target=_keep_driving, args=(folder, clock, limit), daemon=True)
    child.start()
    return child, clock


def _seconds_lost(folder: Path, seconds: float) -> float:
    """How much less than `seconds` the tables, or the bag, hold. They must be sound."""
    try:
        with RunRecord(folder) as store:
            assert store.value("PRAGMA integrity_check") == "ok"
            kept = [store.value(f"SELECT max(t) FROM {table}") for table in ("poses", "looks")]
            assert all(store.picture(finding.picture) for finding in store.findings())
        load_checkpoint(folder)
        kept.append(max(stamp for _, _, stamp in read_signals(folder / "bag", ["odom"])))
    except (InputError, ValueError):  # only right if it was stopped as it began
        return seconds
    return seconds + 1 - min(each or 1 for each in kept)


def killed(folder: Path, after: float) -> float:
    """Seconds of the run that are lost to a kill -9, `after` real seconds."""
    child, clock = _start_driver(folder)
    time.sleep(after)
    child.kill()
    child.join()
    return _seconds_lost(folder, clock.value)


def filled(folder: Path, limit: int) -> float:
    """Seconds of the run that are lost when no file can grow past `limit` bytes."""
    child, clock = _start_driver(folder, limit)
    child.join()
    assert child.exitcode == 0, "the recorder raised, or reported no error"
    return _seconds_lost(folder, clock.value)


def long_run(folder: Path, welds: int) -> None:
    """Records one weld at 10 frames a second, and a part of it twice. The others are copies."""
    rng = np.random.default_rng(0)
    points = np.linspace(1j, WELD_LENGTH + 1j, 300)
    shifts = [complex(n // COURSES * 7 + rng.random(), n % COURSES) for n in range(welds)]
    shifts[0] = 0j
    lines = [Weld(points + shift) for shift in shifts]
    drive = Drive(folder, lines, PORES, {"item": "Generated wall"})
    drive.period = 0.1
    drive.go(-0.15 + 1j, WELD_LENGTH - 0.2 + 1j).go(
        WELD_LENGTH + 0.15 + 1j, 0.75 * WELD_LENGTH + 1j
    ).end()
    with RunRecord(folder) as store, store.transaction() as copying:
        counts = {
            table: store.value(f"SELECT max(rowid) FROM {table}")
            for table in (*PLACED_TABLES, "pictures")
        }
        originals = {table: store.rows(f"SELECT * FROM {table}") for table in counts}
        for n, shift in enumerate(shifts[1:], 1):
            steps = dict.fromkeys(("t", "fixed", "first", "last"), drive.now * n)
            steps |= {"u": shift.real, "v": shift.imag, "picture": counts["pictures"] * n}
            for table, rows in originals.items():
                steps["id"] = counts[table] * n
                for row in map(dict, rows):
                    row |= {name: row[name] + steps[name] for name in row.keys() & steps.keys()}
                    if "jpeg" in row:  # or the browser would take the copies for one picture
                        row["jpeg"] += n.to_bytes(2)
                    database.insert(copying, table, row)


def time_report(folder: Path, pdf: bool = False) -> str:
    """Runs `crawler report`, and describes its result, time and memory."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "weldcrawler", "report", str(folder), *["--pdf"] * pdf]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        _, status, usage = os.wait4(child.pid, 0)
        said = child.communicate()[0].partition(": ")[2]
    assert status == 0
    seconds = time.perf_counter() - start
    file = folder / ("report.pdf" if pdf else "report.html")
    cpu = usage.ru_utime + usage.ru_stime
    memory = usage.ru_maxrss / 1e3
    return (
        f"{' '.join(said.split())}\n  built in {seconds:.1f} s ({cpu:.1f} s of CPU) and"
        f" {memory:.0f} MB; {file.name} has {file.stat().st_size / 1e6:.1f} MB"
    )


def time_page(page: Path) -> float:
    """Seconds until a browser has loaded the page to its end and painted it."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.set_content("<p>The browser has started, and has loaded its fonts.")
        tab.screenshot()
        start = time.perf_counter()
        tab.goto(page.as_uri(), wait_until="load", timeout=120_000)
        tab.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        return time.perf_counter() - start


def print_losses(root: Path) -> None:
    write_report(Drive(root / "warm", [line(1j, 1 + 1j)]).go(1j, 0.2 + 1j).end())
    rng = random.Random(0)
    losses = [killed(root / f"killed{n}", rng.uniform(0, 0.5)) for n in range(50)]
    print(f"kill -9 at 50 moments: at most {max(losses):.2f} s of the run lost")
    losses = [filled(root / f"full{n}", rng.randrange(200_000, 1_500_000)) for n in range(5)]
    print(f"full at 5 sizes: an error reported each time, at most {max(losses):.2f} s lost")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("faults", "report"))
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the runs here")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = args.keep or Path(scratch)
        if args.only != "report":
            print_losses(root)
        for welds in (20, 200) if args.only != "faults" else ():
            folder = root / f"long{welds}"
            child = FORK.Process(target=long_run, args=(folder, welds))
            child.start()
            child.join()
            print(f"{welds * WELD_LENGTH:.0f} m: {time_report(folder)}")
            print(f"  opens in {time_page(folder.absolute() / 'report.html'):.2f} s")
            print(f"With --pdf: {time_report(folder, pdf=True)}", flush=True)


if __name__ == "__main__":
    main()
