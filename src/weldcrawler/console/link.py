"""The interface through which the page's server reaches the robot."""

from __future__ import annotations

from typing import Any, Protocol

from weldcrawler.core.area import Area
from weldcrawler.core.geometry import Twist
from weldcrawler.core.signals import PanTiltState, Reply


class RobotLink(Protocol):
    """The robot's topics, services and actions. The server's thread calls it, so nothing blocks."""

    def set_subscriptions(self, state: bool, video: bool) -> None:
        """Subscribes to what the open pages need. Each signal is to be passed to the `Console`."""

    def drive(self, twist: Twist) -> None:
        """Publishes a manual velocity command."""

    def set_pan_tilt(self, aim: PanTiltState) -> None:
        """Publishes a target for the camera's pan and tilt."""

    def set_job_area(self, area: Area) -> None:
        """Publishes the saved job's work area to the gate. Any thread may call this."""

    async def call(self, service: str, data: bool | None = None) -> Reply:
        """Calls a SetBool service with `data`, or a Trigger service if that is None."""

    async def start(self, action: str, **goal: Any) -> Reply:
        """Sends a goal to an action, and returns whether it was accepted."""

    async def cancel(self) -> Reply:
        """Ends the run, whoever started it."""
