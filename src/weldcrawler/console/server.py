"""The web server, in a thread of its own."""

from __future__ import annotations

import asyncio
import logging
import threading
from functools import partial
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.http import HttpProcessingError

from weldcrawler.console import access
from weldcrawler.console.api import Api
from weldcrawler.console.job_file import JobFile
from weldcrawler.console.link import RobotLink
from weldcrawler.console.orders import execute_order
from weldcrawler.console.runs import RunFolders
from weldcrawler.console.sockets import Sockets
from weldcrawler.console.status import RobotStatus
from weldcrawler.console.teleop import Teleop
from weldcrawler.core.errors import InputError
from weldcrawler.core.signals import Jpeg
from weldcrawler.settings.parameters import Parameters

MAX_BODY = 500_000  # bytes
MAX_CONNECTIONS = 64  # besides the sockets of open pages
STATIC = Path(__file__).with_name("static")
CONTENT_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src blob: data:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

# aiohttp would log a malformed request's text, or a socket's protocols, and the token with them.
logging.getLogger("aiohttp.websocket").setLevel(logging.ERROR)
_log = logging.getLogger(__name__)
_log.addFilter(
    lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
)


@web.middleware
async def _bad_input_as_400(request: web.Request, handler: access.Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (InputError, OSError) as error:
        raise web.HTTPBadRequest(text=str(error).encode(errors="replace").decode()) from None


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


class ConsoleServer:
    """Serves the operator's page, its two WebSockets and its API."""

    def __init__(self, parameters: Parameters, link: RobotLink) -> None:
        self._settings = parameters.console
        self._status = RobotStatus(parameters)
        job = JobFile(parameters, link.set_job_area)
        runs = RunFolders(parameters.record, self._status)
        orders = partial(execute_order, link=link, runs=runs)
        self._sockets = Sockets(link, self._status, Teleop(link, parameters.gate), orders)
        self._api = Api(self._status, job, runs)
        self._files = {file.name: file.read_bytes() for file in STATIC.iterdir()}
        token = access.load_token(access.token_file(self._settings))
        guard = access.AccessGuard(token, public=self._file)
        app = web.Application(
            middlewares=[guard.check, _bad_input_as_400], client_max_size=MAX_BODY
        )
        app.on_response_prepare.append(_add_headers)
        app.add_routes(
            [
                web.get("/", self._file),
                web.get("/{name}", self._file),
                web.get("/api/state", self._sockets.state),
                web.get("/api/video", self._sockets.video),
                web.post(access.STOP_PATH, self._stop),
                *self._api.routes(),
            ]
        )
        self._runner = web.AppRunner(app, access_log=None, logger=_log, shutdown_timeout=0.2)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="console", daemon=True)

    def start(self) -> int:
        """Starts serving, and returns the port."""
        self._thread.start()
        try:
            return asyncio.run_coroutine_threadsafe(self._open(), self._loop).result()
        except InputError:
            self._end_thread()
            raise

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._end_thread()

    def on_signal(self, topic: str, signal: Any) -> None:
        """Takes a signal to show. Any thread may call this, and it never waits for a page."""
        if isinstance(signal, Jpeg):
            self._loop.call_soon_threadsafe(self._sockets.on_frame, signal)
        else:
            self._status.on_signal(topic, signal)

    def _end_thread(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _open(self) -> int:
        host = self._settings.host
        port = self._settings.port
        if not host:  # to asyncio that is every address
            raise InputError("console.host", "it is empty; 0.0.0.0 lets other computers in")
        await self._runner.setup()
        try:
            self._listener = await self._loop.create_server(self._accept_connection, host, port)
        except OSError as error:
            raise InputError("console", f"cannot listen on {host}: {error}") from None
        return int(self._listener.sockets[0].getsockname()[1])

    def _accept_connection(self) -> web.RequestHandler:
        """Makes room by closing the oldest, so that idle ones cannot keep the operator out."""
        server = self._runner.server
        pages = self._sockets.connections
        assert server
        others = [each for each in server.connections if each.transport and each not in pages]
        for connection in others[: 1 - MAX_CONNECTIONS]:
            connection.force_close()
        return server()

    async def _close(self) -> None:
        self._listener.close()
        for connection in self._sockets.connections:
            connection.force_close()
        await self._runner.cleanup()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._api.close()

    async def _file(self, request: web.Request) -> web.Response:
        name = request.match_info.get("name", "index.html")
        if name not in self._files:
            raise web.HTTPNotFound
        kind = CONTENT_TYPES[Path(name).suffix]
        return web.Response(body=self._files[name], content_type=kind, charset="utf-8")

    async def _stop(self, request: web.Request) -> web.Response:
        success, message = await asyncio.shield(self._sockets.stop())
        return web.Response(status=200 if success else 503, text=message)
