import asyncio
import inspect
import math
import time

import aiohttp
import numpy as np
import pytest

from browsing import chromium
from drives import pore_in_view
from weldcrawler.console import access
from weldcrawler.console.server import ConsoleServer
from weldcrawler.core.geometry import Pose, Twist
from weldcrawler.core.seam_map import Junction, SeamMap, Skipped, Weld
from weldcrawler.core.signals import (
    Frame,
    MapCorrection,
    MotionEstimate,
    Reply,
    RunState,
)
from weldcrawler.core.states import Phase, RunKind
from weldcrawler.perception.camera_model import ideal_camera_info
from weldcrawler.settings.job import Job
from weldcrawler.settings.parameters import load_parameters
from weldcrawler.settings.robot import load_robot
from weldcrawler.stack.runner import Runner

MARKUP = "<img src=x onerror=alert(1)> é"
SITE = {"diameter": 2.0, "u_min": -9.0, "u_max": 9.0, "v_min": -0.5, "v_max": 2.0}


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if not inspect.iscoroutinefunction(test := pyfuncitem.obj):
        return None
    arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}

    async def with_client(server):
        async with aiohttp.ClientSession(server.address, headers=server.credentials) as server.http:
            await test(**arguments)

    asyncio.run(with_client(arguments["server"]))
    return True


class Server:
    """The real server, on a link that only notes what is asked of it."""

    def __init__(self, folder):
        changes = {"console.port": 0, "record.folder": str(folder / "runs"), "record.room": 0.0}
        changes |= {f"site.{name}": value for name, value in SITE.items()}
        self.parameters = load_parameters(changes=changes)
        self.asked, self.driven, self.listening = [], [], (False, False)
        self.areas = []
        self.console = ConsoleServer(self.parameters, self)
        self.port = self.console.start()
        self.on_signal = self.console.on_signal
        self.address = f"http://127.0.0.1:{self.port}"
        self.token = access.load_token(access.token_file(self.parameters.console))
        self.credentials = {"Authorization": f"Bearer {self.token}"}

    def set_subscriptions(self, state, video):
        self.listening = state, video

    def drive(self, twist):
        self.driven.append(twist)

    def set_pan_tilt(self, aim):
        self.asked.append(aim)

    def set_job_area(self, area):
        self.areas.append(area)

    async def call(self, service, data=None):
        self.asked.append((service, data))
        return Reply(True)

    async def start(self, action, **goal):
        self.asked.append((action, goal))
        return Reply(True)

    async def cancel(self):
        return Reply(False, "no run could be ended")

    async def until(self, done):
        deadline = time.monotonic() + 10
        while not done():
            assert time.monotonic() < deadline
            await asyncio.sleep(0.002)

    def record(self, name, outcome=""):
        """A survey that passes two pores, on a weld named in markup. Gives its last signals."""
        turn = math.pi * SITE["diameter"]
        upright, girth = np.linspace(-0.3j, 1.2j), np.linspace(1.2j, turn + 1.2j)
        seams = SeamMap(
            1.0,
            name,
            [Weld(upright), Weld(girth, closed=True)],
            [Junction(1.2j, "tee"), Junction(-0.3j, "end"), Junction(4 + 1.2j, "tee")],
            [Skipped(np.linspace(4 + 1.2j, 4 + 1.9j), MARKUP)],
        )
        job = Job(item=MARKUP, welds=[{"name": MARKUP, "u": 0, "v": 0.5}]).as_json()
        run = RunState(1.0, name, RunKind.SURVEY, Phase.FOLLOWING, job=job)
        lens = ideal_camera_info(load_robot().camera, (320, 240))
        signals = [("run/state", run), ("map/seams", seams), ("camera/camera_info", lens)]
        signals.append(("map/fix", MapCorrection(1.0)))
        for step in range(8):
            stamp, image = (
                1 + step / 5,
                np.random.default_rng(step).integers(200, size=(240, 320, 3)),
            )
            motion = MotionEstimate(stamp, Pose(0.6j * (step // 4), math.pi / 2), Twist())
            signals += [("odom", motion), ("camera/image_raw", Frame(stamp, image.astype("u1")))]
            signals += pore_in_view(stamp)
        if outcome:
            signals.append(
                ("run/state", RunState(3, name, RunKind.SURVEY, outcome=outcome, job=job))
            )
        recorder = Runner(self.parameters, ["recorder"])
        for topic, signal in signals:
            recorder.publish(topic, signal, signal.stamp)
            recorder.deliver_delayed(signal.stamp)
            assert not recorder.latest["record/state"].trouble
        recorder.close(signal.stamp)
        return dict(signals)


@pytest.fixture
def server(tmp_path, caplog):
    yield (server := Server(tmp_path))
    server.console.close()
    assert [r.getMessage() for r in caplog.get_records("call") if r.levelname != "DEBUG"] == []


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def markup():
    return MARKUP
