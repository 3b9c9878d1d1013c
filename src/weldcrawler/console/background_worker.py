"""A process for slow work, which would otherwise hold up the server, and so driving and video."""

from __future__ import annotations

import asyncio
import importlib
import multiprocessing
import os
import signal
import threading
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from multiprocessing import forkserver
from typing import Any

from weldcrawler.core.errors import InputError

MAX_WAITING = 64
TASKS = "weldcrawler.console.run_tasks"  # only workers import it, so that the server stays small


class WorkerError(InputError):
    """The work was not done, for a reason that may pass."""


def _call(task: str, *arguments: Any) -> Any:
    return getattr(importlib.import_module(TASKS), task)(*arguments)


def _end_with_server() -> None:
    server = multiprocessing.parent_process()
    assert server
    server.join()
    os._exit(1)


def _set_up_process(niceness: int) -> None:
    """Sets the worker's priority, leaves Ctrl-C to the server, and ends the worker with it."""
    os.nice(niceness)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_server, daemon=True).start()


def preload_tasks() -> None:
    """Starts a process that imports the tasks, from which `forked` workers then start at once."""
    forkserver.set_forkserver_preload([TASKS])
    forkserver.ensure_running()


class BackgroundWorker:
    """One process, which starts when needed and ends after `idle_timeout` seconds with no work."""

    def __init__(self, idle_timeout: float, forked: bool = False, niceness: int = 10) -> None:
        self._niceness = niceness
        self._context = multiprocessing.get_context("forkserver" if forked else "spawn")
        self._idle_timeout = idle_timeout
        self._waiting = 0
        self._pool: ProcessPoolExecutor | None = None
        self._idle_timer: asyncio.TimerHandle | None = None

    async def run(self, task: str, *arguments: Any) -> Any:
        """Calls the function of this name in `run_tasks.py`, and returns its result."""
        if self._waiting >= MAX_WAITING:
            raise WorkerError("the record", f"{MAX_WAITING} requests are waiting for it already")
        loop = asyncio.get_running_loop()
        self._waiting += 1
        try:
            return await asyncio.wrap_future(self.prepare(task, *arguments))
        except BrokenExecutor:
            self.close()
            raise WorkerError("the record", "the process that read it was killed") from None
        finally:
            self._waiting -= 1
            if not self._waiting:
                self._idle_timer = loop.call_later(self._idle_timeout, self.close)

    def prepare(self, task: str, *arguments: Any) -> Future[Any]:
        """Starts a task, and the process if there is none, without waiting for either."""
        if self._idle_timer:
            self._idle_timer.cancel()
        if not self._pool:
            self._pool = ProcessPoolExecutor(1, self._context, _set_up_process, (self._niceness,))
        return self._pool.submit(_call, task, *arguments)

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)
            self._pool = None
