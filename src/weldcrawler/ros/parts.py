"""Runs a driver in a thread of its node, and reopens it when its hardware comes back."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import closing
from typing import Any

from rclpy.node import Node

from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import Health
from weldcrawler.hardware.pace import Pace
from weldcrawler.ros.common import exit_on_error

RETRY = 1.0  # s


class PartThread(threading.Thread):
    def __init__(
        self,
        node: Node,
        name: str,
        driver: Any,
        deliver: Callable[[Any], None],
        watched: Callable[[], bool],
    ) -> None:
        super().__init__(name=name, daemon=True)
        self._node, self._driver, self._deliver = node, driver, deliver
        self._trouble = ""
        self.pace = Pace(watched)
        self.pace.live = False

    def health(self) -> Health:
        if self._trouble:
            return Health("error", self._trouble)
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
                if self._trouble != (trouble := str(error)):
                    self._node.get_logger().error(trouble)
                self._trouble = trouble
                self.pace.stopped.wait(RETRY)

    def _read(self) -> None:
        with closing(self._driver.readings(self.pace)) as readings:
            for signal in readings:
                if self._trouble:
                    self._trouble = ""
                    self._node.get_logger().info(f"the {self.name} is back")
                self._deliver(signal)
