"""Starts a run's processes without `launch`, watches them, and leaves none behind."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from weldcrawler.errors import InputError
from weldcrawler.sim import session
from weldcrawler.sim.record import RunFolder

DOMAINS = range(60, 100)  # tried in turn when none is asked for
PR_SET_PDEATHSIG = 1


def claim_domain(wanted: int | None) -> int:
    """A ROS domain that no other simulation here uses, held until this process ends."""
    for domain in DOMAINS if wanted is None else [wanted]:
        path = Path(tempfile.gettempdir(), f"crawler-domain-{domain}")
        with contextlib.suppress(FileExistsError):
            path.touch(0o444, exist_ok=False)
        lock = os.open(path, os.O_RDONLY)
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return domain
        os.close(lock)
    raise InputError("domain", "another simulation is using it")


def _command(node: session.RosNode) -> list[str]:
    ours = node.package == "crawler"
    program = (
        [sys.executable, "-m", "weldcrawler"]
        if ours
        else ["ros2", "run", node.package, node.executable]
    )
    words = [*program, *node.arguments, "--ros-args"]
    if node.parameter_file:
        words += ["--params-file", str(node.parameter_file)]
    for name, value in node.parameters.items():
        words += ["-p", f"{name}:={json.dumps(value)}"]
    return words


def _start(command: list[str], log: Path, env: dict[str, str]) -> subprocess.Popen[bytes]:
    """In a process group of its own, and told by the kernel if we are killed."""
    prctl = ctypes.CDLL(None).prctl
    with log.open("wb") as output:
        return subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=env,
            cwd=log.parent.parent,
            start_new_session=True,
            preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, signal.SIGTERM),
        )


def _stop(processes: dict[str, subprocess.Popen[bytes]]) -> None:
    """Ask first, so that the video is closed and DDS frees its shared memory."""
    for how, patience in ((signal.SIGINT, 3.0), (signal.SIGKILL, 10.0)):
        for name, process in processes.items():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL if name.startswith("gazebo") else how)
        deadline = time.monotonic() + patience
        for process in processes.values():
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(max(deadline - time.monotonic(), 0))


def death(name: str, status: int) -> str:
    how = (
        f"was killed by {signal.Signals(-status).name}"
        if status < 0
        else f"exited with status {status}"
    )
    return f"{name} {how}"


def supervise(run: RunFolder, domain: int, progress: Callable[[], None]) -> dict[str, Any]:
    """Run to the end, and give the result."""
    interrupts: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: interrupts.append(number))
    env = os.environ | session.environment(run, domain)
    commands = session.gazebo_commands(run) | {
        node.name: _command(node) for node in session.nodes(run)
    }
    processes: dict[str, subprocess.Popen[bytes]] = {}
    try:
        for name, command in commands.items():
            processes[name] = _start(command, run.logs / f"{name}.log", env)
        while not interrupts and not run.result.exists():
            for name, process in processes.items():
                if (status := process.poll()) is not None:
                    if name == "gazebo_gui" and status == 0:
                        return run.finish("interrupted", "the window was closed")
                    return run.finish("fault", f"{death(name, status)}; see logs/{name}.log")
            progress()
            time.sleep(0.05)
        return run.finish("interrupted", "the run was stopped")
    except OSError as error:
        return run.finish("fault", str(error))
    finally:
        _stop(processes)
