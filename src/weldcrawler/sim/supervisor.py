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
from weldcrawler.sim import session
from weldcrawler.sim.endings import SimEndCause, SimEnding
from weldcrawler.sim.run_folder import RunFolder
from weldcrawler.stack import processes

DOMAINS = range(60, 100)  # tried in turn when none is asked for
DOMAIN_LOCKS: list[int] = []  # this process's locks; closing one frees its domain


def claim_domain(wanted: int | None) -> int:
    """Returns a ROS domain that no other simulation here uses, locked until this process ends."""
    for domain in DOMAINS if wanted is None else [wanted]:
        path = Path(tempfile.gettempdir(), f"crawler-domain-{domain}")
        with contextlib.suppress(FileExistsError):
            path.touch(0o444, exist_ok=False)
        lock = os.open(path, os.O_RDONLY)
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            DOMAIN_LOCKS.append(lock)
            return domain
        os.close(lock)
    raise InputError("domain", "another simulation is using it")


def supervise(run: RunFolder, domain: int, progress: Callable[[], None]) -> dict[str, Any]:
    """Runs Gazebo and the nodes until the run ends, and returns the content of result.json."""
    with processes.caught_interrupts() as interrupts:
        env = os.environ | session.environment(run, domain)
        commands = session.gazebo_commands(run)
        commands |= {node.name: node.command() for node in session.nodes(run)}
        running: dict[str, subprocess.Popen[bytes]] = {}
        try:
            for name, command in commands.items():
                with (run.logs / f"{name}.log").open("wb") as log:
                    running[name] = processes.start(
                        command, env, stdout=log, stderr=log, cwd=run.path
                    )
            while not interrupts and not run.result.exists():
                ending = _ending_by_exit(running)
                if ending:
                    return run.finish(*ending)
                progress()
                time.sleep(0.05)
            time.sleep(session.SHUTDOWN_DELAY)
            return run.finish(*SimEndCause.STOPPED.ending())  # unless it has a result already
        except OSError as error:
            return run.finish(*SimEndCause.OS_ERROR.ending(error=error))
        finally:
            _stop_all(running)


def _ending_by_exit(running: dict[str, subprocess.Popen[bytes]]) -> SimEnding | None:
    """Returns the run's ending if a process that it needs has exited."""
    for name, process in running.items():
        status = process.poll()
        if status is None or name in session.OPTIONAL_NODES:
            continue
        if name == "gazebo_gui" and status == 0:
            return SimEndCause.WINDOW_CLOSED.ending()
        return SimEndCause.PROCESS_DIED.ending(death=processes.death(name, status), name=name)
    return None


def _stop_all(running: dict[str, subprocess.Popen[bytes]]) -> None:
    for name, process in running.items():
        if name.startswith("gazebo"):  # it has nothing to save, and is slow to end
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    processes.stop(running.values())
