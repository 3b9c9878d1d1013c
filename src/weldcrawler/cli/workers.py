"""Spreads a batch over the cores, and gives its results in order."""

from __future__ import annotations

import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from weldcrawler.core.errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")
PARCEL_SECONDS, MAX_PARCEL = 0.04, 8  # quick tasks travel together, since each trip has a price
PARCELS = 3  # under way for each worker
AHEAD = PARCELS * MAX_PARCEL  # so at most this many tasks for each are drawn and unfinished

_work: Callable[[Any], Any]  # in a worker


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def unwinding_when_terminated() -> Iterator[None]:
    """SIGTERM and SIGHUP raise SystemExit, in the workers too, so that drafts are deleted."""
    numbers = [n for n in signal.Signals if n.name in ("SIGHUP", "SIGTERM")]
    numbers = [n for n in numbers if signal.getsignal(n) == signal.SIG_DFL]  # not under nohup
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    for number in numbers:
        signal.signal(number, lambda received, _frame: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _start(work: Callable[[Any], Any]) -> None:
    import multiprocessing

    import cv2

    def follow_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    global _work
    _work = work
    cv2.setNumThreads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=follow_parent, daemon=True).start()


def _do(parcel: list[Any]) -> tuple[list[Any], float]:
    start = time.perf_counter()
    try:
        results = [_work(task) for task in parcel]
    except SystemExit:  # it was terminated, and the pool would carry on
        os._exit(1)
    return results, (time.perf_counter() - start) / len(parcel)


def in_order(
    work: Callable[[Task], Result], tasks: Iterable[Task], workers: int
) -> Generator[Result, None, None]:
    """As `map`. Tasks are drawn only a little ahead, so an endless stream needs no more memory."""
    if workers == 1:
        yield from map(work, tasks)
        return
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor

    import cv2

    cv2.setNumThreads(1)  # a forked worker would crash in ending threads that it never had
    pool = ProcessPoolExecutor(workers, initializer=_start, initargs=(work,))
    pending: deque[Future[tuple[list[Result], float]]] = deque()
    tasks, size = iter(tasks), 1
    try:
        while True:
            while len(pending) < PARCELS * workers and (parcel := list(islice(tasks, size))):
                pending.append(pool.submit(_do, parcel))
            if not pending:
                return
            results, seconds = pending.popleft().result()
            size = min(int(PARCEL_SECONDS / (seconds + 1e-6)) + 1, size + 1, MAX_PARCEL)
            yield from results
    except BrokenExecutor:
        raise InputError("a worker", "it died, perhaps short of memory; try --threads 1") from None
    finally:
        pool.shutdown(cancel_futures=True)
