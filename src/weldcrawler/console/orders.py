"""What the page's buttons do."""

from __future__ import annotations

import math
from typing import Annotated, Literal

from pydantic import Field

from weldcrawler.console.link import Link
from weldcrawler.console.runs import Runs
from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import PanTiltState, Reply
from weldcrawler.settings.schema import Model

Share = Annotated[float, Field(ge=-1, le=1)]
Degrees = Annotated[float, Field(ge=-180, le=180)]
Name = Literal[
    "stop", "leave", "arm", "disarm", "reset", "recover", "set_start", "follow", "survey", "resume",
    "pause", "go_on", "return", "end", "aim",
]  # fmt: skip

SERVICES: dict[Name, tuple[str, bool | None]] = {
    "arm": ("arm", True),
    "disarm": ("arm", False),
    "reset": ("reset", None),
    "recover": ("recover", True),
    "set_start": ("set_start", None),
    "pause": ("pause", True),
    "go_on": ("pause", False),
    "return": ("return_to_start", None),
}


class Message(Model):
    """From the page: its answer to each state, and each change of its controls."""

    seen: float
    press: Annotated[int, Field(ge=0, le=2**53)] = 0  # 0 while nothing is held
    forward: Share = 0  # of the gate's limits, while that press lasts
    left: Share = 0
    turn: Share = 0
    order: Name | None = None
    run: Annotated[str, Field(max_length=255)] = ""  # to resume
    lifted: bool = False
    pan: Degrees = 0
    tilt: Degrees = 0


async def carry_out(message: Message, link: Link, runs: Runs) -> Reply:
    try:
        match message.order:
            case "aim":
                link.aim(PanTiltState(0, math.radians(message.pan), math.radians(message.tilt)))
                return Reply(True)
            case "follow":
                return await link.start("follow_seam")
            case "survey":
                return await link.start("survey")
            case "resume":
                folder = str(runs.folder(message.run))
                return await link.start("survey", resume=folder, lifted=message.lifted)
            case "end":
                return await link.cancel()
            case order:
                assert order
                return await link.call(*SERVICES[order])
    except InputError as error:
        return Reply(False, str(error))
