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
# Quick tasks go to a worker in chunks, since each trip between processes has a price.
CHUNK_SECONDS = 0.04  # of work in one chunk
MAX_CHUNK = 8  # tasks
CHUNKS_PER_WORKER = 3  # that are under way
AHEAD = CHUNKS_PER_WORKER * MAX_CHUNK  # unfinished tasks for each worker, at most

_work: Callable[[Any], Any]  # in a worker


def cores() -> int:
    """The number of cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def exit_on_termination() -> Iterator[None]:
    """Makes SIGTERM and SIGHUP raise SystemExit, in workers too, so that drafts are deleted."""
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


def _start_worker(work: Callable[[Any], Any]) -> None:
    """Sets up a worker process, which exits when its parent does."""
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


def _run_chunk(chunk: list[Any]) -> tuple[list[Any], float]:
    """Does a chunk in a worker. Gives the results, and the mean time of a task in seconds."""
    start = time.perf_counter()
    try:
        results = [_work(task) for task in chunk]
    except SystemExit:  # it was terminated, and the pool would carry on
        os._exit(1)
    return results, (time.perf_counter() - start) / len(chunk)


def in_order(
    work: Callable[[Task], Result], tasks: Iterable[Task], workers: int
) -> Generator[Result, None, None]:
    """Works like `map`, in parallel. Tasks are drawn only a little ahead, to bound memory."""
    if workers == 1:
        yield from map(work, tasks)
        return
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor

    import cv2

    cv2.setNumThreads(1)  # a forked worker would crash in ending threads that it never had
    pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(work,))
    pending: deque[Future[tuple[list[Result], float]]] = deque()
    tasks = iter(tasks)
    size = 1
    try:
        while True:
            while len(pending) < CHUNKS_PER_WORKER * workers and (
                chunk := list(islice(tasks, size))
            ):
                pending.append(pool.submit(_run_chunk, chunk))
            if not pending:
                return
            results, seconds = pending.popleft().result()
            size = min(int(CHUNK_SECONDS / (seconds + 1e-6)) + 1, size + 1, MAX_CHUNK)
            yield from results
    except BrokenExecutor:
        raise InputError("a worker", "it died, perhaps short of memory; try --threads 1") from None
    finally:
        pool.shutdown(cancel_futures=True)
