"""The server of the operator's page."""

from __future__ import annotations

import asyncio
from functools import partial
from typing import Any

from aiohttp import web

from weldcrawler.console import access
from weldcrawler.console.api import Api
from weldcrawler.console.background_worker import BackgroundWorker
from weldcrawler.console.job_file import JobFile
from weldcrawler.console.link import RobotLink
from weldcrawler.console.orders import execute_order
from weldcrawler.console.review_api import ReviewApi, Workers
from weldcrawler.console.runs import RunFolders
from weldcrawler.console.sockets import Sockets
from weldcrawler.console.status import RobotStatus
from weldcrawler.console.teleop import Teleop
from weldcrawler.console.web_server import WebServer
from weldcrawler.core.signals import Jpeg
from weldcrawler.settings.parameters import Parameters


class ConsoleServer:
    """Serves the operator's page with its two WebSockets and its API, and the review workbench."""

    def __init__(self, parameters: Parameters, link: RobotLink) -> None:
        self._port = parameters.console.port
        self._status = RobotStatus(parameters)
        job = JobFile(parameters, link.set_job_area)
        runs = RunFolders(parameters.record, self._status)
        orders = partial(execute_order, link=link, runs=runs)
        self._sockets = Sockets(link, self._status, Teleop(link, parameters.gate), orders)
        reader = BackgroundWorker(idle_timeout=30)  # one for three jobs, to spare the Pi's memory
        workers = Workers(reader, reader, reader, BackgroundWorker(idle_timeout=0))
        self._reviews = ReviewApi(runs, workers)
        routes = [
            web.get("/api/state", self._sockets.state),
            web.get("/api/video", self._sockets.video),
            web.post(access.STOP_PATH, self._stop),
            *Api(self._status, job).routes(),
            *self._reviews.routes(),
        ]
        self._web = WebServer(
            parameters.console, routes, "index.html", lambda: self._sockets.connections
        )

    def start(self) -> int:
        """Starts serving, and returns the port."""
        return self._web.start([self._port])

    def close(self) -> None:
        self._web.close(then=self._reviews.close)

    def on_signal(self, topic: str, signal: Any) -> None:
        """Takes a signal to show. Any thread may call this, and it never waits for a page."""
        if isinstance(signal, Jpeg):
            self._web.call_soon(self._sockets.on_frame, signal)
        else:
            self._status.on_signal(topic, signal)

    async def _stop(self, request: web.Request) -> web.Response:
        success, message = await asyncio.shield(self._sockets.stop())
        return web.Response(status=200 if success else 503, text=message)
