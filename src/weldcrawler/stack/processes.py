"""Starts nodes without `launch`, and leaves none behind."""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from weldcrawler.core.threads import ONE_BLAS_THREAD
from weldcrawler.stack import transport

PR_SET_PDEATHSIG = 1
LOCKSTEP_VARIABLE = "CRAWLER_LOCKSTEP"  # set for the nodes of a simulation that waits for them


class RosNode(NamedTuple):
    """A node to start, either by `launch` or as a plain process."""

    name: str
    package: str
    executable: str
    arguments: list[str]
    parameters: dict[str, Any]
    parameter_file: Path | None = None

    @classmethod
    def ours(cls, name: str, parameter_file: Path | None = None, **parameters: Any) -> RosNode:
        return cls(name, "crawler", "crawler", ["node", name], parameters, parameter_file)

    def command(self, namespace: str = "") -> list[str]:
        program = ["ros2", "run", self.package, self.executable]
        if self.package == "crawler":
            program = [sys.executable, "-m", "weldcrawler"]
        words = [*program, *self.arguments, "--ros-args"]
        if namespace:
            words += ["-r", f"__ns:=/{namespace.strip('/')}"]
        if self.parameter_file:
            words += ["--params-file", str(self.parameter_file)]
        for name, value in self.parameters.items():
            words += ["-p", f"{name}:={json.dumps(value)}"]
        return words


def is_installed(package: str) -> bool:
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    return any(
        Path(p, "share/ament_index/resource_index/packages", package).exists() for p in prefixes
    )


def node_environment(network: bool = False) -> dict[str, str]:
    """A node's environment variables. Unless `network`, DDS listens on loopback alone.

    ROS's own LOCALHOST range is not enough: it still answers a computer that names this one as a
    static peer.
    """
    profile = transport.profile(transport.frame_transport(), network)
    shared = {**ONE_BLAS_THREAD, transport.PROFILE_VARIABLE: profile}
    if network:
        return shared | {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}
    return shared | {
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",  # which leaves it to the profile
        "ROS_DISCOVERY_SERVER": "",
        "ROS_STATIC_PEERS": "",
    }


def start(command: list[str], env: dict[str, str], **options: Any) -> subprocess.Popen[bytes]:
    """Start a process in its own group. The kernel ends it if this process is killed."""
    prctl = ctypes.CDLL(None).prctl
    return subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        env=env,
        process_group=0,  # not a session, whose share of the processor would ignore niceness
        preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, signal.SIGTERM),
        **options,
    )


def stop(processes: Iterable[subprocess.Popen[bytes]]) -> None:
    """Interrupt the processes before killing them, so that they close files and shared memory."""
    processes = list(processes)
    for how, timeout in ((signal.SIGINT, 3.0), (signal.SIGKILL, 10.0)):
        for process in processes:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, how)
        deadline = time.monotonic() + timeout
        for process in processes:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(max(deadline - time.monotonic(), 0))


@contextlib.contextmanager
def caught_interrupts() -> Iterator[list[int]]:
    """A list that fills with the signals that ask this process to end."""
    interrupts: list[int] = []
    before = {
        number: signal.signal(number, lambda number, _: interrupts.append(number))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    }
    try:
        yield interrupts
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def death(name: str, status: int) -> str:
    """A sentence that says how a process ended."""
    if status < 0:
        return f"{name} was killed by {signal.Signals(-status).name}"
    return f"{name} exited with status {status}"
