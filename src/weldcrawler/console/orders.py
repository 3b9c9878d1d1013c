"""The orders that the page's buttons send, and the service or action that each one calls."""

from __future__ import annotations

import math
from enum import StrEnum, auto
from typing import Annotated

from pydantic import Field

from weldcrawler.console.link import RobotLink
from weldcrawler.console.runs import RunFolders
from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import PanTiltState, Reply
from weldcrawler.settings.schema import Schema

Fraction = Annotated[float, Field(ge=-1, le=1)]
Degrees = Annotated[float, Field(ge=-180, le=180)]


class Order(StrEnum):
    """What a button asks for. The values are the page's `data-order` attributes."""

    STOP = auto()
    LEAVE = auto()  # give up control, so that another page can take it
    ARM = auto()
    DISARM = auto()
    RESET = auto()
    RECOVER = auto()
    SET_START = auto()
    FOLLOW = auto()
    SURVEY = auto()
    RESUME = auto()  # an unfinished survey
    PAUSE = auto()
    GO_ON = auto()  # after a pause
    RETURN = auto()
    END = auto()
    AIM = auto()


# The service that an order calls, and its SetBool data; None for a Trigger.
SERVICES: dict[Order, tuple[str, bool | None]] = {
    Order.ARM: ("arm", True),
    Order.DISARM: ("arm", False),
    Order.RESET: ("reset", None),
    Order.RECOVER: ("recover", True),
    Order.SET_START: ("set_start", None),
    Order.PAUSE: ("pause", True),
    Order.GO_ON: ("pause", False),
    Order.RETURN: ("return_to_start", None),
}


class PageMessage(Schema):
    """What the page sends in answer to each state, and whenever its controls change."""

    seen: float  # the server's time in the newest state that the page has received
    press: Annotated[int, Field(ge=0, le=2**53)] = 0  # numbers the held drive press; 0 for none
    forward: Fraction = 0  # of the gate's limits, while that press lasts
    left: Fraction = 0
    turn: Fraction = 0
    order: Order | None = None
    run: Annotated[str, Field(max_length=255)] = ""  # the survey to resume
    lifted: bool = False  # the robot was lifted off since that survey
    pan: Degrees = 0
    tilt: Degrees = 0


async def execute_order(message: PageMessage, link: RobotLink, runs: RunFolders) -> Reply:
    """Passes an order on to the robot. `Sockets` handles STOP and LEAVE itself."""
    try:
        match message.order:
            case Order.AIM:
                link.set_pan_tilt(
                    PanTiltState(0, math.radians(message.pan), math.radians(message.tilt))
                )
                return Reply(True)
            case Order.FOLLOW:
                return await link.start("follow_seam")
            case Order.SURVEY:
                return await link.start("survey")
            case Order.RESUME:
                folder = str(runs.folder(message.run))
                return await link.start("survey", resume=folder, lifted=message.lifted)
            case Order.END:
                return await link.cancel()
            case order:
                assert order
                return await link.call(*SERVICES[order])
    except InputError as error:
        return Reply(False, str(error))
