"""What the page's server needs of the robot."""

from __future__ import annotations

from typing import Any, Protocol

from weldcrawler.core.area import Area
from weldcrawler.core.geometry import Twist
from weldcrawler.core.signals import PanTiltState, Reply


class Link(Protocol):
    """Called in the server's thread, so nothing here may block."""

    def listen(self, state: bool, video: bool) -> None:
        """What the open pages need from now on. It is handed to `Console.take`."""

    def drive(self, twist: Twist) -> None: ...

    def aim(self, aim: PanTiltState) -> None: ...

    def fence(self, area: Area) -> None:
        """Tell the gate the saved job's area. Any thread may call this."""

    async def call(self, service: str, data: bool | None = None) -> Reply: ...

    async def start(self, action: str, **goal: Any) -> Reply: ...

    async def cancel(self) -> Reply:
        """End the run, whoever started it."""
