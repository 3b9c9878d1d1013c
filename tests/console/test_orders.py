import asyncio
import json
import math
import time

import aiohttp
import numpy as np
import pytest

from weldcrawler.console import sockets, status, teleop
from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.core.signals import (
    Adhesion,
    GateState,
    Jpeg,
    MapCorrection,
    MotionEstimate,
    SeamView,
)
from weldcrawler.core.states import Hazard, Mode

AHEAD = {"press": 1, "forward": 1}


class Page:
    def __init__(self, socket):
        self.socket, self.notices = socket, []

    async def send(self, age=0.0, **fields):
        """The test shares the server's clock, so it can have seen any time."""
        await self.socket.send_json({"seen": time.monotonic() - age, **fields})

    async def state(self):
        """The first that was made after all that has been sent was taken."""
        await self.socket.ping()
        while (message := await self.socket.receive()).type is not aiohttp.WSMsgType.PONG:
            self.notices.append(message.json()["notice"])
        await self.send()
        self.notices.append((state := await self.socket.receive_json())["notice"])
        return state

    async def ending(self):
        while (message := await self.socket.receive()).type is aiohttp.WSMsgType.TEXT:
            pass
        return message


async def opened(server):
    return Page(await server.http.ws_connect("/api/state", autoping=False))


@pytest.fixture
def patient(monkeypatch):
    """So that a busy computer does not end a hold."""
    monkeypatch.setattr(teleop, "HOLD_TIMEOUT", 5.0)


async def test_a_hold_drives_within_the_limits_until_it_is_let_go(server, patient):
    page = await opened(server)
    await page.send(press=1, forward=0.5, left=-1, turn=1)
    await page.state()
    await page.state()
    assert server.driven == [Twist(0.125 - 0.25j, 1.0), Twist()]


async def test_silence_brakes_and_the_same_press_does_not_start_again(server):
    page, press = await opened(server), 0
    while not server.driven:
        await page.send(press=(press := press + 1), forward=1)
        await asyncio.sleep(0.02)
    await server.until(lambda: server.driven[-1] == Twist())
    server.driven.clear()
    await page.send(press=press, forward=1)
    assert (await page.state())["spent"] == press
    assert server.driven == []
    assert teleop.LATE_NOTICE in page.notices


async def test_closing_brakes_at_once_and_frees_the_controls(server, patient):
    page, other = await opened(server), await opened(server)
    await page.send(**AHEAD)
    await page.socket.close()
    assert (await other.state())["control"] == "free"
    assert server.driven == [Twist(0.25), Twist()]


@pytest.mark.parametrize(
    ("age", "asked"),
    [(0.2, AHEAD), (-60, AHEAD), *((1.1, {"order": o}) for o in ("arm", "follow", "aim", "go_on"))],
)
async def test_what_comes_late_moves_nothing(server, age, asked):
    page = await opened(server)
    await page.send(age, **asked)
    assert (await page.state())["control"] == "free"
    assert server.driven == server.asked == []
    assert teleop.LATE_NOTICE in page.notices


async def test_one_page_drives_and_any_page_stops(server, patient):
    first, second = await opened(server), await opened(server)
    await first.send(**AHEAD)
    await server.until(lambda: server.driven)
    for asked in (AHEAD, {"order": "arm"}, {"order": "leave"}, {"order": "aim"}):
        await second.send(**asked)
    assert (await second.state())["control"] == "taken"
    assert (server.driven, server.asked) == ([Twist(0.25)], [])
    await second.send(3600, order="stop")
    await server.until(lambda: server.asked == [("estop", None)])
    await first.send(**AHEAD)
    await first.state()
    assert server.driven == [Twist(0.25), Twist()]
    await second.send(order="reset")
    assert (await second.state())["control"] == "yours"
    await second.send(order="leave")
    assert (await second.state())["control"] == "free"


async def test_orders_reach_the_robot_and_refusals_the_page(server):
    page = await opened(server)
    for order in ("arm", "follow", "survey", "pause", "go_on", "return", "end", "resume"):
        await page.send(order=order, run="..")
        await page.state()
    assert server.asked == [
        ("arm", True),
        ("follow_seam", {}),
        ("survey", {}),
        ("pause", True),
        ("pause", False),
        ("return_to_start", None),
    ]
    assert server.driven == [], "a zero would have ended the run"
    assert {"no run could be ended", "run: there is no record of that name"} < set(page.notices)


@pytest.mark.parametrize(
    "wrong",
    [
        {"forward": 1.01},
        {"left": math.nan},
        {"turn": "fast"},
        {"seen": math.inf},
        {"order": "fly"},
        {"order": "aim", "pan": 1e9},
        {"run": "x" * sockets.MAX_MESSAGE_SIZE},
        {"spare": "\ud800"},
        "[" * 1000,
        "null",
    ],
    ids=lambda wrong: str(wrong)[:30].encode("ascii", "replace").decode(),
)
async def test_a_bad_message_brakes_and_closes(server, patient, wrong):
    page = await opened(server)
    await page.send(**AHEAD)
    fields = {"seen": time.monotonic()} | AHEAD
    await page.socket.send_str(wrong if isinstance(wrong, str) else json.dumps(fields | wrong))
    await server.until(lambda: len(server.driven) > 1)
    assert (server.driven, server.asked) == ([Twist(0.25), Twist()], [])
    assert (await page.ending()).data in (1008, 1009)


async def test_a_page_that_sends_too_often_is_braked_and_closed(server, patient):
    page = await opened(server)
    for _ in range(6 * sockets.MAX_MESSAGE_RATE):
        await page.send(**AHEAD)
    await server.until(lambda: server.driven[-1:] == [Twist()])
    assert 2 * sockets.MAX_MESSAGE_RATE <= len(server.driven) < 6 * sockets.MAX_MESSAGE_RATE
    assert "past the limit of 60 a second" in (await page.ending()).extra


async def test_a_silent_page_gets_no_queue_and_is_dropped(server, monkeypatch):
    monkeypatch.setattr(sockets, "STATE_PERIOD", 0.001)
    monkeypatch.setattr(sockets, "PAGE_TIMEOUT", 0.4)
    page = await opened(server)
    await server.until(lambda: server.listening == (True, False))
    states = [message async for message in page.socket if message.type is aiohttp.WSMsgType.TEXT]
    assert len(states) == sockets.MAX_UNANSWERED
    await server.until(lambda: server.listening == (False, False))


async def test_a_stalled_viewer_gets_the_newest_frame_and_holds_up_nobody(server):
    async def next_frame(viewer):
        await viewer.send_str("next")
        return await viewer.receive_json(), await viewer.receive_bytes()

    stalled, lively = [await server.http.ws_connect("/api/video") for _ in range(2)]
    await server.until(lambda: server.listening == (False, True))
    line = np.array([[49.5, -0.5], [49.5, 9.5]])
    server.on_signal("seam/centerline", SeamView(0, (100, 10), True, 1, False, line, line))
    for stamp in range(30):
        server.on_signal(
            "camera/image_raw/compressed", Jpeg(stamp, data := bytes([stamp]) * 99_000)
        )
        drawn = {} if stamp else {"line": [[0.5, 0], [0.5, 1]], "frozen": False}
        assert await next_frame(lively) == ({"stamp": stamp} | drawn, data)
    assert await next_frame(stalled) == ({"stamp": 29}, data)


async def test_the_state_is_on_the_map_and_leaves_out_what_is_stale(server, monkeypatch):
    page = await opened(server)
    server.on_signal("gate/state", GateState(0, Mode.ARMED, "no fresh command"))
    server.on_signal("odom", MotionEstimate(0, Pose(1 + 2j, math.pi / 2), Twist()))
    server.on_signal("map/fix", MapCorrection(0, 0.5j))
    server.on_signal("adhesion", Adhesion(0, True, 0, 0, math.nan, 0, 0, 0))
    monkeypatch.setattr(status, "STATE_TOPICS", ages := dict.fromkeys(status.STATE_TOPICS, 60))
    state = await page.state()
    assert (state["pose"], state["margin"]) == ([1, 2.5, 90], None)
    server.on_signal("gate/state", GateState(0, Mode.ARMED, "no fresh command", Hazard.LIFTED))
    await page.state()  # may have been on its way
    state = await page.state()
    assert state["gate"]["hazard"].startswith("the robot was lifted")
    assert "pose" not in state
    ages["gate/state"] = 0
    assert "gate" not in await page.state()
