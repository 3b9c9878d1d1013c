"""Access control for the page's server: the token, the origin check and the rate limits."""

from __future__ import annotations

import contextlib
import os
import re
import secrets
import socket
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from aiohttp import web

from weldcrawler.core.errors import InputError, read_bytes
from weldcrawler.settings.calibration import config_folder
from weldcrawler.settings.parameters import services

# A browser can set no header on a WebSocket but its protocols, so it sends this and the token.
PROTOCOL = "crawler"
MAX_REQUEST_RATE = 50  # a second
STOP_PATH = "/api/stop"

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def token_file(settings: services.Console) -> Path:
    return Path(settings.token_file or config_folder() / "token").expanduser()


def load_token(path: Path) -> str:
    """Reads the token's file, which is made if it is missing, and lets only its owner read it."""
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.suppress(FileExistsError):
                flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
                with open(os.open(path, flags, 0o600), "w") as file:
                    print(secrets.token_urlsafe(18), file=file)
        token = read_bytes(path, 0.001).decode("utf-8-sig", "replace").strip()
        if not re.fullmatch(r"[\w-]{16,128}", token, re.ASCII):
            cause = "a token is 16 to 128 letters, digits, - or _; delete the file for a new one"
            raise InputError(path, cause)
        if path.stat().st_mode & 0o077:
            path.chmod(0o600)
    except OSError as error:
        raise InputError(path, (error.strerror or "cannot be written").lower()) from None
    return token


def page_url(settings: services.Console, port: int) -> str:
    """The page's URL, without the token."""
    host = socket.gethostname() if settings.host in ("0.0.0.0", "::") else settings.host
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def page_url_with_token(settings: services.Console, port: int) -> str:
    """The page's URL with the token, to show on a terminal and never in a log.

    The token is in the URL's fragment, which a browser does not send.
    """
    return f"{page_url(settings, port)}#token={load_token(token_file(settings))}"


class RateLimiter:
    """A token bucket: it allows `rate` events a second, in bursts of up to two seconds' worth."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._left = 2 * rate
        self._time = time.monotonic()

    def allow(self) -> bool:
        """Counts one event, unless that would pass the limit."""
        now = time.monotonic()
        self._left = min(self._left + (now - self._time) * self._rate, 2 * self._rate)
        self._time = now
        if self._left < 1:
            return False
        self._left -= 1
        return True


class AccessGuard:
    """Middleware that refuses requests from another site, past the rate limit, or with no token.

    Only the `public` handler needs no token: it serves the page's files, which hold no robot data.
    """

    def __init__(self, token: str, public: Handler) -> None:
        self._token = token.encode()
        self._public = public
        # There are two, so that requests with no token cannot use up the operator's limit.
        self._limiters = {authorised: RateLimiter(MAX_REQUEST_RATE) for authorised in (False, True)}

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        origin = request.headers.get("Origin")  # a script sends none
        if origin not in (None, f"http://{request.host}", f"https://{request.host}"):
            raise web.HTTPForbidden(text="the request comes from another site")
        authorised = self._has_token(request)
        unlimited = authorised and request.path == STOP_PATH
        if not (unlimited or self._limiters[authorised].allow()):
            raise web.HTTPTooManyRequests(
                text=f"past the limit of {MAX_REQUEST_RATE} requests a second"
            )
        if not (authorised or request.match_info.handler == self._public):
            text = "the token is missing or wrong"
            raise web.HTTPUnauthorized(text=text, headers={"WWW-Authenticate": "Bearer"})
        return await handler(request)

    def _has_token(self, request: web.Request) -> bool:
        for header, prefix in (
            ("Authorization", "Bearer "),
            ("Sec-WebSocket-Protocol", f"{PROTOCOL},"),
        ):
            value = request.headers.get(header, "")
            if value.startswith(prefix):
                given = value.removeprefix(prefix).strip().encode(errors="replace")
                return secrets.compare_digest(given, self._token)
        return False
