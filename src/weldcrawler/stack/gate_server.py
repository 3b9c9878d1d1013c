"""Serves the gate's local socket from a thread that never waits for any one client."""

from __future__ import annotations

import contextlib
import json
import select
import socket
import struct
import threading
import time
from collections.abc import Callable
from typing import Any, cast, get_args

from weldcrawler.stack.gate_socket import GateAddress, Request

MAX_CLIENTS = 64  # that have connected and not yet asked; the oldest makes room for a new one
BACKLOG = 16  # connections, so that a request never queues behind many others
MAX_REQUEST = 64  # bytes
PAUSE = 0.002  # s after each round, so that a flood of requests cannot crowd out the gate


def _user_of(client: socket.socket) -> int:
    """Its user ID, which the kernel vouches for."""
    credentials = struct.Struct("iII")  # process, user, group
    packed = client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, credentials.size)
    return int(credentials.unpack(packed)[1])


class GateServer:
    """Listens at once, and answers from `start` until `close`.

    `answer` takes a request, and the ID of the user who made it.
    """

    def __init__(
        self, address: GateAddress, answer: Callable[[Request, int], dict[str, Any]]
    ) -> None:
        self._answer = answer
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(address.path)
        self._listener.listen(BACKLOG)
        self._listener.setblocking(False)
        self._clients: dict[socket.socket, bytes] = {}  # what each has sent so far, oldest first
        self._closed = False
        self._thread = threading.Thread(target=self._serve, name="gate socket", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        self._listener.shutdown(socket.SHUT_RDWR)  # which wakes the thread
        self._thread.join()
        for connection in (self._listener, *self._clients):
            connection.close()

    def _serve(self) -> None:
        while not self._closed:
            poll = select.poll()
            for connection in (self._listener, *self._clients):
                poll.register(connection, select.POLLIN)
            events = dict(poll.poll())
            for client in list(self._clients):
                if client.fileno() in events:
                    self._read(client, gone=bool(events[client.fileno()] & select.POLLHUP))
            if self._listener.fileno() in events:
                self._accept()
            time.sleep(PAUSE)

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            client, _ = self._listener.accept()
            client.setblocking(False)
            self._clients[client] = b""
        if len(self._clients) > MAX_CLIENTS:
            self._drop(next(iter(self._clients)))

    def _read(self, client: socket.socket, gone: bool) -> None:
        with contextlib.suppress(OSError):
            received = client.recv(MAX_REQUEST)
            line = self._clients[client] = self._clients[client] + received
            if received and b"\n" not in line and len(line) < MAX_REQUEST:
                return
            request = line.decode(errors="replace").strip()
            # A client that gave up waiting has reported a failure. Only a stop may still happen.
            if request in get_args(Request) and (request == "stop" or not gone):
                answer = json.dumps(self._answer(cast(Request, request), _user_of(client)))
                client.send(f"{answer}\n".encode(), socket.MSG_NOSIGNAL)
        self._drop(client)

    def _drop(self, client: socket.socket) -> None:
        del self._clients[client]
        client.close()
