"""The web server of the operator's page and of the review workbench, in a thread of its own."""

from __future__ import annotations

import asyncio
import logging
import threading
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from aiohttp import web
from aiohttp.http import HttpProcessingError

from weldcrawler.console import access
from weldcrawler.core.errors import InputError
from weldcrawler.settings.parameters import services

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


class WebServer:
    """Serves the pages' files to anyone, and `routes` to those who have the token."""

    def __init__(
        self,
        settings: services.Console,
        routes: list[web.RouteDef],
        home: str,
        open_pages: Callable[[], Collection[web.RequestHandler]] = tuple,
    ) -> None:
        """`home` is the file at `/`. `open_pages` gives the connections that must be kept."""
        self._settings = settings
        self._home = home
        self._open_pages = open_pages
        self._files = {
            file.relative_to(STATIC).as_posix(): file.read_bytes()
            for file in STATIC.rglob("*")
            if file.suffix in CONTENT_TYPES
        }
        guard = access.AccessGuard(access.load_token(access.token_file(settings)), self._file)
        app = web.Application(
            middlewares=[guard.check, _bad_input_as_400], client_max_size=MAX_BODY
        )
        app.on_response_prepare.append(_add_headers)
        app.add_routes([*routes, web.get("/{name:(?!api/).*}", self._file)])
        self._runner = web.AppRunner(app, access_log=None, logger=_log, shutdown_timeout=0.2)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="console", daemon=True)

    def start(self, ports: Sequence[int]) -> int:
        """Starts serving on the first of these ports that is free, and returns that one."""
        self._thread.start()
        try:
            return asyncio.run_coroutine_threadsafe(self._open(ports), self._loop).result()
        except InputError:
            self._end_thread()
            raise

    def call_soon(self, function: Callable[..., object], *arguments: object) -> None:
        """Has the server's thread call a function. Any thread may ask."""
        self._loop.call_soon_threadsafe(function, *arguments)

    def close(self, then: Callable[[], None]) -> None:
        """Stops serving. The server's thread calls `then` once the last request has ended."""
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self.call_soon(then)
        self._end_thread()

    def _end_thread(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _open(self, ports: Sequence[int]) -> int:
        host = self._settings.host
        if not host:  # to asyncio that is every address
            raise InputError("console.host", "it is empty; 0.0.0.0 lets other computers in")
        await self._runner.setup()
        for port in ports:
            try:
                self._listener = await self._loop.create_server(self._accept_connection, host, port)
            except OSError as error:
                cause = f"cannot listen on {host}: {error}"
            else:
                return int(self._listener.sockets[0].getsockname()[1])
        raise InputError("console", cause)

    def _accept_connection(self) -> web.RequestHandler:
        """Makes room by closing the oldest, so that idle ones cannot keep the operator out."""
        server = self._runner.server
        pages = self._open_pages()
        assert server
        others = [each for each in server.connections if each.transport and each not in pages]
        for connection in others[: 1 - MAX_CONNECTIONS]:
            connection.force_close()
        return server()

    async def _close(self) -> None:
        self._listener.close()
        for connection in self._open_pages():
            connection.force_close()
        await self._runner.cleanup()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _file(self, request: web.Request) -> web.Response:
        name = request.match_info["name"] or self._home
        if name not in self._files:
            raise web.HTTPNotFound
        kind = CONTENT_TYPES[Path(name).suffix]
        return web.Response(body=self._files[name], content_type=kind, charset="utf-8")
