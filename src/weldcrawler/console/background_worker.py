"""A process of low priority for slow work, which would otherwise hold up driving and video."""

from __future__ import annotations

import asyncio
import ctypes
import multiprocessing
import os
import signal
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any, TypeVar

from weldcrawler.core.errors import InputError
from weldcrawler.stack.processes import PR_SET_PDEATHSIG

MAX_WAITING = 16

T = TypeVar("T")


def _set_up_process() -> None:
    """Lowers the worker's priority, leaves Ctrl-C to the server, and ends the worker with it."""
    os.nice(10)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


class BackgroundWorker:
    """One process, which starts when needed and ends after `idle_timeout` seconds with no work."""

    def __init__(self, idle_timeout: float) -> None:
        self._idle_timeout = idle_timeout
        self._waiting = 0
        self._pool: ProcessPoolExecutor | None = None
        self._idle_timer: asyncio.TimerHandle | None = None

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        """Calls `work` in the process, and returns its result."""
        if self._waiting >= MAX_WAITING:
            raise InputError("the record", f"{MAX_WAITING} requests are waiting for it already")
        if self._idle_timer:
            self._idle_timer.cancel()
        if not self._pool:
            self._pool = ProcessPoolExecutor(
                1, multiprocessing.get_context("spawn"), _set_up_process
            )
        loop = asyncio.get_running_loop()
        self._waiting += 1
        try:
            return await loop.run_in_executor(self._pool, work, *arguments)
        except BrokenExecutor:
            self.close()
            raise InputError("the record", "the process that read it was killed") from None
        finally:
            self._waiting -= 1
            if not self._waiting:
                self._idle_timer = loop.call_later(self._idle_timeout, self.close)

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)
            self._pool = None
