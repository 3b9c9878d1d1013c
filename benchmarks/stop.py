"""Measures the time from `crawler stop` in a new shell until the mock motors are shorted.

Each robot is named by its domain and namespace, so no other is touched. Run it as root to include
a shell of another user, who must be able to read this checkout. Where Linux allows it, everything
runs with a /dev/shm of its own.
"""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from mocked import AREA, Mocked
from weldcrawler.core.resources import resource

NOBODY = 65534  # the id of the user and group without privileges
DDS_NOTICE_TIME = 7  # s in which Fast DDS finds that its files are gone


def shell(robot: Mocked, command: str, **options: Any) -> subprocess.CompletedProcess[str]:
    """Runs a `crawler` command with the system's Python, and none of the robot's environment."""
    named = f"--domain {robot.domain} --namespace {robot.node.get_namespace()}"
    return subprocess.run(
        f"crawler {command} {named}",
        shell=True,
        env={"PATH": f"{resource('scripts')}:/usr/local/bin:{os.defpath}"},
        cwd="/",
        capture_output=True,
        text=True,
        **options,
    )


def with_private_shared_memory(command: list[str]) -> list[str]:
    """The command, with an empty /dev/shm of its own unless namespaces are refused."""
    as_root = ["--map-root-user"] if os.getuid() else []
    mount = 'mount -t tmpfs tmpfs /dev/shm && exec "$@"'
    prefix = ["unshare", "--mount", *as_root, "sh", "-c", mount, "sh"]
    refused = subprocess.run([*prefix, "true"], capture_output=True).returncode
    return command if refused else [*prefix, *command]


def remove_shared_memory(robot: Mocked) -> None:
    """Deletes this robot's DDS files, and no others, as systemd's RemoveIPC would at a logout."""
    for node in robot.nodes().values():
        for descriptor in Path(f"/proc/{node.pid}/fd").iterdir():
            lock = os.path.realpath(descriptor)
            found = re.fullmatch(r"(/dev/shm/fastrtps_\w+)_[es]l", lock)
            if found:
                Path(lock).unlink(missing_ok=True)
                Path(found[1]).unlink(missing_ok=True)


def measure(robot: Mocked, label: str, count: int, **options: Any) -> None:
    delays = []
    for _ in range(count):
        for command in ("reset", "arm"):
            shell(robot, command, check=True)
        robot.until(lambda: robot.gate.mode == "armed")
        run = robot.follow()
        robot.until(lambda run=run: robot.speed() > 5 or run.done())  # type: ignore[misc]
        if run.done():
            print(f"left out, since the run ended first: {run.result().result.reason}")
            continue
        typed = time.monotonic()
        shell(robot, "stop", check=True, **options)
        delays.append(robot.until(lambda: robot.bench.shorted) - typed)
    median, worst = np.percentile(delays, [50, 100]) * 1000
    print(f"{label}: median {median:.0f} ms, worst {worst:.0f} ms of {len(delays)}", flush=True)


def measure_each_set_up(count: int, other_user: bool) -> None:
    with Mocked(AREA, namespace=f"stop{os.getpid()}") as robot:
        robot.until(lambda: shell(robot, "status").returncode == 0)
        measure(robot, "the same user", count)
        if other_user:
            measure(robot, "another user", count, user=NOBODY, group=NOBODY, extra_groups=[])
        remove_shared_memory(robot)
        time.sleep(DDS_NOTICE_TIME)
        measure(robot, "after the shared memory was deleted", count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=30, help="stops in each set-up")
    parser.add_argument("--started-by", type=int, help=argparse.SUPPRESS)  # a user, when rerun
    args = parser.parse_args()
    if args.started_by is None:
        again = [sys.executable, *sys.argv, f"--started-by={os.getuid()}"]
        command = with_private_shared_memory(again)
        os.execvp(command[0], command)
    measure_each_set_up(args.count, other_user=args.started_by == 0)


if __name__ == "__main__":
    main()
