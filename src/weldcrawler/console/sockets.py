"""A page's two sockets. Neither sends more than the page has asked for, so nothing queues.

The video has its own, so that no command waits behind a picture.
"""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from aiohttp import WSCloseCode, WSMsgType, web

from weldcrawler.console.access import PROTOCOL, Allowance
from weldcrawler.console.api import parse
from weldcrawler.console.link import Link
from weldcrawler.console.orders import Message
from weldcrawler.console.status import Status
from weldcrawler.console.teleop import Teleop, Viewer
from weldcrawler.core.errors import InputError
from weldcrawler.core.geometry import Twist
from weldcrawler.core.signals import Jpeg, Reply

MAX_PAGES = 8
MAX_MESSAGE, MESSAGE_RATE = 1024, 60  # bytes; a second
BEAT = 0.04  # s between states
UNANSWERED = 8  # states, after which no more are sent
SILENCE = 5.0  # s after which a page is dropped
NO_PICTURE = 1.0  # s


class Sockets:
    def __init__(
        self,
        link: Link,
        status: Status,
        helm: Teleop,
        carry_out: Callable[[Message], Awaitable[Reply]],
    ) -> None:
        self._link, self._status, self._helm, self._carry_out = link, status, helm, carry_out
        self._open: dict[str, set[Any]] = {"state": set(), "video": set()}  # connections
        self._frame: Jpeg | None = None
        self._arrival = asyncio.Event()
        self._order: asyncio.Task[None] | None = None  # one at a time, so that none overtakes
        self._stopping: asyncio.Task[Reply] | None = None

    @property
    def connections(self) -> set[Any]:
        return self._open["state"] | self._open["video"]

    def show(self, frame: Jpeg) -> None:
        self._frame = frame if self._open["video"] else None
        self._arrival.set()
        self._arrival.clear()

    def stop(self) -> asyncio.Task[Reply]:
        """For anyone, however late. It also frees the controls."""
        self._stopping = asyncio.create_task(self._link.call("estop"))
        self._helm.leave(self._helm.operator)
        return self._stopping

    async def state(self, request: web.Request) -> web.StreamResponse:
        viewer, allowance, unanswered = Viewer(), Allowance(MESSAGE_RATE), deque[float]()
        async with self._opened("state", request) as socket:
            telling = asyncio.create_task(self._tell(socket, viewer, unanswered))
            try:
                while text := await _next(socket):
                    message = parse(Message, text)
                    if message.order != "stop" and not allowance.spend():
                        raise InputError("messages", f"past the limit of {MESSAGE_RATE} a second")
                    while unanswered and unanswered[0] <= message.seen:
                        unanswered.popleft()
                    self._obey(viewer, message)
            finally:
                self._helm.leave(viewer)
                telling.cancel()
        return socket

    async def video(self, request: web.Request) -> web.StreamResponse:
        """Each message from the page is answered with the newest frame that it has not had."""
        sent = None
        async with self._opened("video", request) as socket:
            while await _next(socket):
                if self._frame is sent or not self._frame:
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(self._arrival.wait(), NO_PICTURE)
                async with asyncio.timeout(SILENCE):
                    if (frame := self._frame) and frame is not sent:
                        sent, line = frame, self._status.line(frame.stamp)
                        await socket.send_json({"stamp": frame.stamp, **line})
                        await socket.send_bytes(frame.data)
                    else:
                        await socket.send_json(None)
        return socket

    @contextlib.asynccontextmanager
    async def _opened(
        self, kind: str, request: web.Request
    ) -> AsyncIterator[web.WebSocketResponse]:
        socket = web.WebSocketResponse(
            timeout=1, protocols=[PROTOCOL], compress=False, max_msg_size=MAX_MESSAGE
        )
        await socket.prepare(request)
        if len(self._open[kind]) >= MAX_PAGES:  # said here, since a page cannot read a refusal
            await _close(socket, WSCloseCode.TRY_AGAIN_LATER, f"{MAX_PAGES} pages are open already")
        else:
            self._open[kind].add(request.protocol)
            self._listen()
        try:
            yield socket
        except InputError as error:
            await _close(socket, WSCloseCode.POLICY_VIOLATION, str(error))
        except (TimeoutError, ConnectionError):
            if request.transport:
                request.transport.abort()
        finally:
            self._open[kind].discard(request.protocol)
            self._listen()

    def _listen(self) -> None:
        self._link.listen(bool(self._open["state"]), bool(self._open["video"]))
        if not self._open["video"]:
            self._frame = None

    async def _tell(
        self, socket: web.WebSocketResponse, viewer: Viewer, unanswered: deque[float]
    ) -> None:
        with contextlib.suppress(ConnectionError):
            while not socket.closed:
                if len(unanswered) < UNANSWERED:
                    unanswered.append(now := time.monotonic())
                    control = {None: "free", viewer: "yours"}.get(self._helm.operator, "taken")
                    notice, viewer.notice = viewer.notice, ""
                    own = {"time": now, "control": control, "spent": viewer.spent, "notice": notice}
                    await socket.send_json(self._status.state() | own)
                await asyncio.sleep(BEAT)

    def _obey(self, viewer: Viewer, message: Message) -> None:
        if message.press and not message.order:
            shares = Twist(complex(message.forward, message.left), message.turn)
            self._helm.hold(viewer, message.press, shares, message.seen)
            return
        self._helm.let_go(viewer)
        if message.order == "stop":
            self.stop()
        elif message.order == "leave":
            self._helm.leave(viewer)
        elif message.order and self._helm.claim(viewer, message.seen):
            if any(task and not task.done() for task in (self._order, self._stopping)):
                viewer.notice = "the robot has not answered the last order yet"
            else:
                self._order = asyncio.create_task(self._answer(viewer, message))

    async def _answer(self, viewer: Viewer, message: Message) -> None:
        if self._helm.operator is not viewer:  # a stop came right behind it
            return
        if not (reply := await self._carry_out(message)).success:
            viewer.notice = reply.message or "the robot refused"


async def _next(socket: web.WebSocketResponse) -> str:
    """Empty at the end."""
    if socket.closed:
        return ""
    async with asyncio.timeout(SILENCE):
        message = await socket.receive()
    return message.data if message.type is WSMsgType.TEXT else ""


async def _close(socket: web.WebSocketResponse, code: int, reason: str) -> None:
    await socket.close(code=code, message=reason.encode("ascii", "replace")[:120])
