"""The gate's local socket: its address, and the client that `crawler stop` and its like use.

It is an abstract Unix socket, so it has no file that could be deleted or closed to another user,
and a container that shares the computer's network shares it too. A request is one word on a line,
and the answer is one JSON object. This module imports little, because `stop` must start quickly.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import socket
import time
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

Request = Literal["stop", "status", "arm", "reset"]
Source = Literal["robot", "mock", "simulation"]

TIMEOUT = 2.0  # s that a client waits for an answer
MAX_NAMESPACE = 64  # characters; a whole address must fit into 107
MAX_ANSWER = 65536  # bytes
_ADDRESS = re.compile(
    r" @crawler-gate:(robot|mock|simulation):(\d{1,3}):(/[\w/~]*):([0-9a-f]{8})$",
    re.MULTILINE | re.ASCII,
)


def _shortened(namespace: str) -> str:
    """With one leading slash. A very long name ends in its checksum instead."""
    name = "/" + namespace.strip("/")
    if len(name) <= MAX_NAMESPACE:
        return name
    return f"{name[: MAX_NAMESPACE - 9]}~{zlib.crc32(os.fsencode(name)):08x}"


class GateAddress(NamedTuple):
    source: Source
    domain: int
    namespace: str
    token: str  # random, so that no other program can hold the address first

    @classmethod
    def new(cls, source: Source, domain: int, namespace: str) -> GateAddress:
        return cls(source, domain, _shortened(namespace), os.urandom(4).hex())

    @property
    def path(self) -> str:
        return f"\0crawler-gate:{self.source}:{self.domain}:{self.namespace}:{self.token}"

    def matches(self, domain: int | None, namespace: str | None) -> bool:
        """None matches any."""
        if domain is not None and domain != self.domain:
            return False
        return namespace is None or _shortened(namespace) == self.namespace

    def __str__(self) -> str:
        namespace = "" if self.namespace == "/" else f" {self.namespace}"
        return f"{self.source}{namespace} in domain {self.domain}"


def running_gates() -> list[GateAddress]:
    """Every gate on this computer, from the kernel's list of sockets. None is contacted."""
    found = set(_ADDRESS.findall(Path("/proc/net/unix").read_text("latin-1")))
    return sorted(
        GateAddress(source, int(domain), namespace, token)
        for source, domain, namespace, token in found
    )


def ask(gates: Sequence[GateAddress], request: Request) -> dict[GateAddress, dict[str, Any] | None]:
    """Each gate's answer, or None where none came in time.

    The request goes to every gate before any answer is awaited, so a frozen one delays no other.
    """
    deadline = time.monotonic() + TIMEOUT
    with contextlib.ExitStack() as stack:
        connections = {gate: stack.enter_context(socket.socket(socket.AF_UNIX)) for gate in gates}
        busy = list(gates)
        while busy and time.monotonic() < deadline:
            busy = [gate for gate in busy if not _try_to_send(connections[gate], gate, request)]
            if busy:
                time.sleep(0.001)
        return {gate: _read_answer(connections[gate], deadline) for gate in gates}


def _try_to_send(connection: socket.socket, gate: GateAddress, request: Request) -> bool:
    """False if the gate's queue is full, so that another try is worthwhile."""
    connection.setblocking(False)
    try:
        connection.connect(gate.path)
        connection.sendall(f"{request}\n".encode())
    except OSError as error:  # any other error shows as a missing answer
        return not isinstance(error, BlockingIOError)
    return True


def _read_answer(connection: socket.socket, deadline: float) -> dict[str, Any] | None:
    connection.settimeout(max(deadline - time.monotonic(), 0))
    try:
        answer = json.loads(connection.recv(MAX_ANSWER))  # which the gate sends in one piece
    except (OSError, ValueError):
        return None
    return answer if isinstance(answer, dict) and "success" in answer else None
