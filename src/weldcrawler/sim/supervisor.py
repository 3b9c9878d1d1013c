"""Starts a simulated run's processes, and watches them until it ends."""

from __future__ import annotations

import contextlib
import fcntl
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from weldcrawler.core.errors import InputError
from weldcrawler.core.states import Outcome
from weldcrawler.sim import session
from weldcrawler.sim.run_folder import RunFolder
from weldcrawler.stack import processes

DOMAINS = range(60, 100)  # tried in turn when none is asked for
CLAIMS: list[int] = []  # this process's locks; closing one frees its domain


def claim_domain(wanted: int | None) -> int:
    """A ROS domain that no other simulation here uses, held until this process ends."""
    for domain in DOMAINS if wanted is None else [wanted]:
        path = Path(tempfile.gettempdir(), f"crawler-domain-{domain}")
        with contextlib.suppress(FileExistsError):
            path.touch(0o444, exist_ok=False)
        lock = os.open(path, os.O_RDONLY)
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            CLAIMS.append(lock)
            return domain
        os.close(lock)
    raise InputError("domain", "another simulation is using it")


def supervise(run: RunFolder, domain: int, progress: Callable[[], None]) -> dict[str, Any]:
    """Run to the end, and give the result."""
    with processes.caught_interrupts() as interrupts:
        env = os.environ | session.environment(run, domain)
        commands = session.gazebo_commands(run) | {n.name: n.command() for n in session.nodes(run)}
        started: dict[str, subprocess.Popen[bytes]] = {}
        try:
            for name, command in commands.items():
                with (run.logs / f"{name}.log").open("wb") as log:
                    started[name] = processes.start(
                        command, env, stdout=log, stderr=log, cwd=run.path
                    )
            while not interrupts and not run.result.exists():
                for name, process in started.items():
                    if (status := process.poll()) is not None and name not in session.EXPENDABLE:
                        if name == "gazebo_gui" and status == 0:
                            return run.finish(Outcome.INTERRUPTED, "the window was closed")
                        cause = processes.death(name, status)
                        return run.finish(Outcome.FAULT, f"{cause}; see logs/{name}.log")
                progress()
                time.sleep(0.05)
            time.sleep(session.LAST_WORDS)
            return run.finish(Outcome.INTERRUPTED, "the run was stopped")
        except OSError as error:
            return run.finish(Outcome.FAULT, str(error))
        finally:
            for name, process in started.items():
                if name.startswith("gazebo"):  # it has nothing to save, and is slow to end
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
            processes.stop(started.values())
