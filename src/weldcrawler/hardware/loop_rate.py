"""Times a driver's loop, which slows down while the robot may not move."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

IDLE_PERIOD = 0.08  # s between readings while the robot may not move


class LoopRate:
    """The rate of one driver's loop, and the event that stops it."""

    def __init__(self, watched: Callable[[], bool] = lambda: False) -> None:
        self.may_move = True  # the gate lets the robot move
        self.has_subscribers = watched  # whether another process subscribes to the camera's topics
        self.stopped = threading.Event()

    @contextlib.contextmanager
    def stopping_after(self, seconds: float) -> Iterator[None]:
        """Stops the loop if the block takes longer than `seconds`."""
        timer = threading.Timer(seconds, self.stopped.set)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def every(self, period: float, idle_period: float = IDLE_PERIOD) -> Iterator[None]:
        """Yields at a steady rate until stopped. Time that was lost is not made up."""
        due = time.monotonic()
        while not self.stopped.is_set():
            yield
            now = time.monotonic()
            due = max(due + (period if self.may_move else max(period, idle_period)), now)
            time.sleep(due - now)
