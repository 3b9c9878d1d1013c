"""Runs a driver in a thread of its node, and reopens it when its hardware comes back."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import closing
from typing import Any

from rclpy.node import Node

from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import Health
from weldcrawler.hardware.loop_rate import LoopRate
from weldcrawler.ros.common import exit_on_error

RETRY = 1.0  # s


class DriverThread(threading.Thread):
    """Delivers the driver's readings. `watched` says whether anyone is looking at them."""

    def __init__(
        self,
        node: Node,
        name: str,
        driver: Any,
        deliver: Callable[[Any], None],
        watched: Callable[[], bool],
    ) -> None:
        super().__init__(name=name, daemon=True)
        self._node = node
        self._driver = driver
        self._deliver = deliver
        self._failure = ""
        self.pace = LoopRate(watched)
        self.pace.may_move = False

    def health(self) -> Health:
        if self._failure:
            return Health("error", self._failure)
        return self._driver.health() if hasattr(self._driver, "health") else Health("ok", "working")

    def stop(self) -> None:
        self.pace.stopped.set()
        self.join(RETRY)

    def run(self) -> None:
        with exit_on_error(self._node):
            self._keep_reading()

    def _keep_reading(self) -> None:
        while not self.pace.stopped.is_set():
            try:
                self._read()
            except (InputError, OSError) as error:
                if self._failure != str(error):
                    self._failure = str(error)
                    self._node.get_logger().error(self._failure)
                self.pace.stopped.wait(RETRY)

    def _read(self) -> None:
        with closing(self._driver.readings(self.pace)) as readings:
            for signal in readings:
                if self._failure:
                    self._failure = ""
                    self._node.get_logger().info(f"the {self.name} is back")
                self._deliver(signal)
