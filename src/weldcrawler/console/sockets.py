"""A page's two WebSockets: one for the state and orders, and one for the video.

They are separate so that no command waits behind a picture. Neither sends more than the page has
asked for, so nothing queues.
"""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from aiohttp import WSCloseCode, WSMsgType, web

from weldcrawler.console.access import PROTOCOL, RateLimiter
from weldcrawler.console.bodies import parse_json
from weldcrawler.console.link import RobotLink
from weldcrawler.console.orders import Order, PageMessage
from weldcrawler.console.status import RobotStatus
from weldcrawler.console.teleop import PageSession, Teleop
from weldcrawler.core.errors import InputError
from weldcrawler.core.geometry import Twist
from weldcrawler.core.signals import Jpeg, Reply

MAX_PAGES = 8
MAX_MESSAGE_SIZE = 1024  # bytes
MAX_MESSAGE_RATE = 60  # a second
STATE_PERIOD = 0.04  # s between states
MAX_UNANSWERED = 8  # states, after which no more are sent
PAGE_TIMEOUT = 5.0  # s of silence, after which a page is dropped
FRAME_TIMEOUT = 1.0  # s after which a page is told that there is no new frame


class Sockets:
    """Serves the WebSockets of all open pages."""

    def __init__(
        self,
        link: RobotLink,
        status: RobotStatus,
        teleop: Teleop,
        execute_order: Callable[[PageMessage], Awaitable[Reply]],
    ) -> None:
        self._link = link
        self._status = status
        self._teleop = teleop
        self._execute_order = execute_order
        self._connections: dict[str, set[Any]] = {"state": set(), "video": set()}
        self._frame: Jpeg | None = None
        self._frame_arrived = asyncio.Event()
        self._order: asyncio.Task[None] | None = None  # one at a time, so that none overtakes
        self._stopping: asyncio.Task[Reply] | None = None

    @property
    def connections(self) -> set[Any]:
        return self._connections["state"] | self._connections["video"]

    def on_frame(self, frame: Jpeg) -> None:
        self._frame = frame if self._connections["video"] else None
        self._frame_arrived.set()
        self._frame_arrived.clear()

    def stop(self) -> asyncio.Task[Reply]:
        """Calls the e-stop and frees the controls. Any page may do this, however late."""
        self._stopping = asyncio.create_task(self._link.call("estop"))
        self._teleop.give_up_control(self._teleop.operator)
        return self._stopping

    async def state(self, request: web.Request) -> web.StreamResponse:
        """Serves a state socket: it sends the robot's state, and handles the page's messages."""
        page = PageSession()
        limiter = RateLimiter(MAX_MESSAGE_RATE)
        unanswered = deque[float]()  # the times of the states that the page has not confirmed
        async with self._opened("state", request) as socket:
            sender = asyncio.create_task(self._send_states(socket, page, unanswered))
            try:
                while text := await _receive_text(socket):
                    message = parse_json(PageMessage, text)
                    if message.order != Order.STOP and not limiter.allow():
                        raise InputError(
                            "messages", f"past the limit of {MAX_MESSAGE_RATE} a second"
                        )
                    while unanswered and unanswered[0] <= message.seen:
                        unanswered.popleft()
                    self._handle(page, message)
            finally:
                self._teleop.give_up_control(page)
                sender.cancel()
        return socket

    async def video(self, request: web.Request) -> web.StreamResponse:
        """Serves a video socket: each message is answered with the newest frame not yet sent."""
        sent = None
        async with self._opened("video", request) as socket:
            while await _receive_text(socket):
                if self._frame is sent or not self._frame:
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(self._frame_arrived.wait(), FRAME_TIMEOUT)
                async with asyncio.timeout(PAGE_TIMEOUT):
                    frame = self._frame
                    if frame and frame is not sent:
                        sent = frame
                        line = self._status.centerline(frame.stamp)
                        await socket.send_json({"stamp": frame.stamp, **line})
                        await socket.send_bytes(frame.data)
                    else:
                        await socket.send_json(None)
        return socket

    @contextlib.asynccontextmanager
    async def _opened(
        self, kind: str, request: web.Request
    ) -> AsyncIterator[web.WebSocketResponse]:
        """Accepts a WebSocket and counts it as open. Bad input or silence closes it."""
        socket = web.WebSocketResponse(
            timeout=1, protocols=[PROTOCOL], compress=False, max_msg_size=MAX_MESSAGE_SIZE
        )
        await socket.prepare(request)
        # A page cannot read why a handshake failed, so it is refused only once it has connected.
        if len(self._connections[kind]) >= MAX_PAGES:
            await _close(socket, WSCloseCode.TRY_AGAIN_LATER, f"{MAX_PAGES} pages are open already")
        else:
            self._connections[kind].add(request.protocol)
            self._update_subscriptions()
        try:
            yield socket
        except InputError as error:
            await _close(socket, WSCloseCode.POLICY_VIOLATION, str(error))
        except (TimeoutError, ConnectionError):
            if request.transport:
                request.transport.abort()
        finally:
            self._connections[kind].discard(request.protocol)
            self._update_subscriptions()

    def _update_subscriptions(self) -> None:
        self._link.set_subscriptions(
            bool(self._connections["state"]), bool(self._connections["video"])
        )
        if not self._connections["video"]:
            self._frame = None

    async def _send_states(
        self, socket: web.WebSocketResponse, page: PageSession, unanswered: deque[float]
    ) -> None:
        with contextlib.suppress(ConnectionError):
            while not socket.closed:
                if len(unanswered) < MAX_UNANSWERED:
                    now = time.monotonic()
                    unanswered.append(now)
                    state = self._status.state() | {
                        "time": now,
                        "control": self._teleop.control_for(page),
                        "spent": page.spent,
                        "notice": page.notice,
                    }
                    page.notice = ""
                    await socket.send_json(state)
                await asyncio.sleep(STATE_PERIOD)

    def _handle(self, page: PageSession, message: PageMessage) -> None:
        if message.press and not message.order:
            fractions = Twist(complex(message.forward, message.left), message.turn)
            self._teleop.hold(page, message.press, fractions, message.seen)
            return
        self._teleop.release(page)
        if message.order == Order.STOP:
            self.stop()
        elif message.order == Order.LEAVE:
            self._teleop.give_up_control(page)
        elif message.order and self._teleop.claim_control(page, message.seen):
            if any(task and not task.done() for task in (self._order, self._stopping)):
                page.notice = "the robot has not answered the last order yet"
            else:
                self._order = asyncio.create_task(self._run_order(page, message))

    async def _run_order(self, page: PageSession, message: PageMessage) -> None:
        if self._teleop.operator is not page:  # a stop came right behind it
            return
        reply = await self._execute_order(message)
        if not reply.success:
            page.notice = reply.message or "the robot refused"


async def _receive_text(socket: web.WebSocketResponse) -> str:
    """The page's next message, which is empty once the socket has closed."""
    if socket.closed:
        return ""
    async with asyncio.timeout(PAGE_TIMEOUT):
        message = await socket.receive()
    return message.data if message.type is WSMsgType.TEXT else ""


async def _close(socket: web.WebSocketResponse, code: int, reason: str) -> None:
    await socket.close(code=code, message=reason.encode("ascii", "replace")[:120])
