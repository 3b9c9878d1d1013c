"""Who is in control, and driving by hand.

The page and the robot share no clock. So each state that goes out carries the server's time, and
whatever the page asks carries back the newest time that it has `seen`. That bounds its age however
long it was held up, in the browser or on the way.
"""

from __future__ import annotations

import asyncio
import time
from dataclasses import dataclass

from weldcrawler.console.link import Link
from weldcrawler.core.geometry import Twist
from weldcrawler.settings.parameters import stages

HOLD_LIFE, ORDER_LIFE = 0.18, 1.0  # s from the time that was seen
TAKEN = "another page is in control"
LATE = "the link stalled; press again"


@dataclass(eq=False)
class Viewer:
    press: int = 0  # the page numbers its presses
    spent: int = 0  # one that has ended moves nothing, even if the finger is still down
    notice: str = ""  # to be shown


class Teleop:
    """The first page to give an order has control, until it closes, lets go or anyone stops."""

    def __init__(self, link: Link, limits: stages.Gate) -> None:
        self._link, self._limits = link, limits
        self._deadline: asyncio.TimerHandle | None = None  # while it drives
        self.operator: Viewer | None = None

    def claim(self, viewer: Viewer, seen: float, life: float = ORDER_LIFE) -> bool:
        """Whether the viewer is to be obeyed. If not, it is told why."""
        if self.operator not in (None, viewer):
            viewer.notice = TAKEN
        elif not 0 <= time.monotonic() - seen < life:
            viewer.notice = LATE
        else:
            self.operator = viewer
            return True
        return False

    def hold(self, viewer: Viewer, press: int, shares: Twist, seen: float) -> None:
        """The twist is in shares of the gate's limits."""
        viewer.press = press
        if press <= viewer.spent or not self.claim(viewer, seen, HOLD_LIFE):
            self.let_go(viewer)
            return
        if self._deadline:
            self._deadline.cancel()
        life = seen + HOLD_LIFE - time.monotonic()
        self._deadline = asyncio.get_running_loop().call_later(life, self._lapse, viewer)
        limits = self._limits
        self._link.drive(
            Twist(shares.linear * limits.max_speed, shares.turn * limits.max_turn_rate)
        )

    def let_go(self, viewer: Viewer) -> None:
        viewer.spent = max(viewer.spent, viewer.press)
        if self._deadline and viewer is self.operator:  # a zero sent otherwise would end a run
            self._deadline.cancel()
            self._deadline = None
            self._link.drive(Twist())

    def leave(self, viewer: Viewer | None) -> None:
        if viewer and viewer is self.operator:
            self.let_go(viewer)
            self.operator = None

    def _lapse(self, viewer: Viewer) -> None:
        viewer.notice = LATE
        self.let_go(viewer)
