"""Times the review workbench in Chromium, on generated runs of 120 m and of 1.2 km."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from pathlib import Path
from typing import Self
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

import numpy as np
from playwright.sync_api import Browser, Page

from browsing import DESKTOP, chromium
from report import FORK, WELD_LENGTH, long_run
from weldcrawler.record.store import RunRecord

DECISIONS = 100
KILLS = 20
# Presses a key. Gives the ms until the next finding is painted, and until the decision is stored.
DECIDE = """async (key) => {
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const progress = document.querySelector("#progress");
  const began = performance.now();
  const stored = new Promise((done) => {
    const observer = new MutationObserver(() => {
      if (progress.textContent.includes("saving")) return;
      observer.disconnect();
      done(performance.now() - began);
    });
    observer.observe(progress, { childList: true });
  });
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  await painted();
  return [performance.now() - began, await stored];
}"""


class Workbench:
    """`crawler review RUN` in a process of its own, with its token in `config`."""

    def __init__(self, run: Path, config: Path, *options: object) -> None:
        command = [sys.executable, "-m", "weldcrawler", "review", run, "--json", "--port=0"]
        self.process = subprocess.Popen(
            [*map(str, [*command, *options])],
            stdout=subprocess.PIPE,
            env=os.environ | {"XDG_CONFIG_HOME": str(config)},
            start_new_session=True,
        )
        assert self.process.stdout
        said = json.loads(self.process.stdout.readline())
        self.url: str = said["url"]
        self.token = Path(said["token_file"]).read_text().strip()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.communicate()

    def open(self, page: Page) -> None:
        """Loads the page, and waits until it shows the run."""
        page.goto(f"{self.url}#token={self.token}")
        page.wait_for_selector("#rows button", state="attached")


def measure(browser: Browser, run: Path, config: Path) -> str:
    page = browser.new_page(**DESKTOP)
    page.set_content("<p>The browser has started, and has loaded its fonts.")
    page.screenshot()
    began = time.perf_counter()
    with Workbench(run, config) as workbench:
        workbench.open(page)
        from_command = time.perf_counter() - began
        page.wait_for_selector("#strip .leaflet-tile-loaded img")
        strip = time.perf_counter() - began
        page.wait_for_selector("#verdict:not(:empty)", timeout=60_000)
        verdicts = time.perf_counter() - began
        page.goto("about:blank")
        began = time.perf_counter()
        workbench.open(page)
        page.wait_for_selector("#strip .leaflet-tile-loaded img")
        again = time.perf_counter() - began
        page.wait_for_timeout(1000 * verdicts)
        page.fill("#reviewer", "Benchmark")
        times = []
        for n in range(DECISIONS):
            times.append(page.evaluate(DECIDE, "cd"[n % 2]))
            page.wait_for_timeout(300)
        progress = page.text_content("#progress")
    page.close()
    shown, stored = ("{:.0f} / {:.0f} / {:.0f}".format(*column) for column in _spread(times))
    return (
        f"{progress}\n"
        f"  from the command: the list {from_command:.2f} s, the strip {strip:.2f} s,"
        f" verdicts {verdicts:.2f} s\n"
        f"  from the link, with the strip: {again:.2f} s\n"
        f"  a key, in ms (median / 95 % / worst): next finding {shown}; stored {stored}"
    )


def _keep_commenting(workbench: Workbench, run: Path, name: str) -> list[str]:
    """Sends comments until the server is gone, and returns those that it said were stored."""
    address = f"{workbench.url}api/runs/{quote(run.name)}/reviews"
    stored: list[str] = []
    while True:
        comment = f"{name}, {len(stored)}"
        review = {"finding": 1, "action": "comment", "comment": comment, "reviewer": name}
        headers = {"Authorization": f"Bearer {workbench.token}"}
        try:
            urlopen(Request(address, json.dumps(review).encode(), headers)).read()
        except HTTPError as error:
            if error.code not in (429, 503):
                raise
        except (OSError, HTTPException):
            return stored
        else:
            stored.append(comment)


def kill_during_saves(run: Path, config: Path) -> str:
    """Two servers save to one run without a pause, and are killed at a random moment."""
    rng = np.random.default_rng(0)
    stored: list[str] = []
    for n in range(KILLS):
        with Workbench(run, config) as one, Workbench(run, config) as other:
            with ThreadPoolExecutor() as pool:
                reviewers = [
                    pool.submit(_keep_commenting, server, run, f"{name} {n}")
                    for name, server in (("A", one), ("B", other))
                ]
                time.sleep(rng.uniform(2, 3))
                for server in (one, other):
                    os.killpg(server.process.pid, signal.SIGKILL)
            stored += [comment for each in reviewers for comment in each.result()]
    with RunRecord(run) as store:
        kept = {entry.comment for entry in store.review_log().entries}
    return f"{KILLS} kills: {len(set(stored) - kept)} of {len(stored)} stored reviews lost"


def _spread(times: list[list[float]]) -> list[list[float]]:
    return np.percentile(times, [50, 95, 100], axis=0).T.tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, nargs="*", help="copies of these are used instead")
    given = parser.parse_args().runs
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        runs = [Path(shutil.copytree(run, root / run.name)) for run in given]
        for welds in () if given else (20, 200):
            runs.append(root / f"{welds * WELD_LENGTH:.0f} m")
            child = FORK.Process(target=long_run, args=(runs[-1], welds))
            child.start()
            child.join()
        os.sync()
        with chromium() as browser:
            for run in runs:
                print(f"{run.name}: {measure(browser, run, root)}", flush=True)
        print(kill_during_saves(runs[0], root))


if __name__ == "__main__":
    main()
