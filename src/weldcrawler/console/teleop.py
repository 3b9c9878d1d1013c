"""Driving by hand, and which of several pages has control.

The page and the robot share no clock. So each state that goes out carries the server's time, and
whatever the page asks carries back the newest time that it has `seen`. That bounds its age however
long it was held up, in the browser or on the way.
"""

from __future__ import annotations

import asyncio
import time
from dataclasses import dataclass
from enum import StrEnum, auto

from weldcrawler.console.link import RobotLink
from weldcrawler.core.geometry import Twist
from weldcrawler.settings.parameters import stages

HOLD_TIMEOUT = 0.18  # s from the time that was seen, for which a held drive button counts
ORDER_TIMEOUT = 1.0  # s from the time that was seen, within which an order must arrive
TAKEN_NOTICE = "another page is in control"
LATE_NOTICE = "the link stalled; press again"


class Control(StrEnum):
    """Who has control, from one page's point of view."""

    FREE = auto()
    YOURS = auto()
    TAKEN = auto()


@dataclass(eq=False)
class PageSession:
    """The server's state for one open page. The page numbers its presses of the drive buttons."""

    press: int = 0  # the newest one
    spent: int = 0  # the newest that has ended; it moves nothing, even if the button is still held
    notice: str = ""  # a message that the page has yet to show


class Teleop:
    """Forwards velocity commands from the page that has control.

    The first page to give an order has control, until it closes or hands over, or anyone stops.
    """

    def __init__(self, link: RobotLink, limits: stages.Gate) -> None:
        self._link = link
        self._limits = limits
        self._deadline: asyncio.TimerHandle | None = None  # set while the operator drives
        self.operator: PageSession | None = None

    def control_for(self, page: PageSession) -> Control:
        if self.operator is None:
            return Control.FREE
        return Control.YOURS if self.operator is page else Control.TAKEN

    def claim_control(self, page: PageSession, seen: float, timeout: float = ORDER_TIMEOUT) -> bool:
        """Gives the page control if that is free and its message is fresh, or else a notice."""
        if self.operator not in (None, page):
            page.notice = TAKEN_NOTICE
        elif not 0 <= time.monotonic() - seen < timeout:
            page.notice = LATE_NOTICE
        else:
            self.operator = page
            return True
        return False

    def hold(self, page: PageSession, press: int, fractions: Twist, seen: float) -> None:
        """Drives while a button is held. `fractions` is the twist over the gate's limits."""
        page.press = press
        if press <= page.spent or not self.claim_control(page, seen, HOLD_TIMEOUT):
            self.release(page)
            return
        if self._deadline:
            self._deadline.cancel()
        remaining = seen + HOLD_TIMEOUT - time.monotonic()
        self._deadline = asyncio.get_running_loop().call_later(remaining, self._time_out, page)
        limits = self._limits
        self._link.drive(
            Twist(fractions.linear * limits.max_speed, fractions.turn * limits.max_turn_rate)
        )

    def release(self, page: PageSession) -> None:
        """Ends the page's press, and brakes if it was driving."""
        page.spent = max(page.spent, page.press)
        if self._deadline and page is self.operator:  # a zero sent otherwise would end a run
            self._deadline.cancel()
            self._deadline = None
            self._link.drive(Twist())

    def give_up_control(self, page: PageSession | None) -> None:
        """Brakes and frees the controls, if this page has them."""
        if page and page is self.operator:
            self.release(page)
            self.operator = None

    def _time_out(self, page: PageSession) -> None:
        page.notice = LATE_NOTICE
        self.release(page)
