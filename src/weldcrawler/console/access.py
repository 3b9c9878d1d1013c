"""Who may ask, and how often."""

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

PROTOCOL = "crawler"  # a browser can give a socket no header but its protocols: this and the token
REQUEST_RATE = 50  # a second
STOP = "/api/stop"

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def token_file(settings: services.Console) -> Path:
    return Path(settings.token_file or config_folder() / "token").expanduser()


def load_token(path: Path) -> str:
    """Made if it is missing. Either way only the file's owner can read it afterwards."""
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


def address(settings: services.Console, port: int) -> str:
    host = socket.gethostname() if settings.host in ("0.0.0.0", "::") else settings.host
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def link(settings: services.Console, port: int) -> str:
    """The address with the token, for a terminal and never for a log. Browsers send no fragment."""
    return f"{address(settings, port)}#token={load_token(token_file(settings))}"


class Allowance:
    """So many a second, and two seconds' worth at once."""

    def __init__(self, rate: float) -> None:
        self._rate, self._left, self._time = rate, 2 * rate, time.monotonic()

    def spend(self) -> bool:
        last, self._time = self._time, time.monotonic()
        self._left = min(self._left + (self._time - last) * self._rate, 2 * self._rate)
        allowed = self._left >= 1
        self._left -= allowed
        return allowed


class Guard:
    """Only the page's own files, which hold nothing of the robot's, are served with no token."""

    def __init__(self, token: str, public: Handler) -> None:
        self._token, self._public = token.encode(), public
        # Apart, so that requests with no token cannot use up the operator's.
        self._allowances = {known: Allowance(REQUEST_RATE) for known in (False, True)}

    @web.middleware
    async def check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        origin = request.headers.get("Origin")  # a script sends none
        if origin not in (None, f"http://{request.host}", f"https://{request.host}"):
            raise web.HTTPForbidden(text="the request comes from another site")
        known = self._knows_token(request)
        if not ((known and request.path == STOP) or self._allowances[known].spend()):
            raise web.HTTPTooManyRequests(
                text=f"past the limit of {REQUEST_RATE} requests a second"
            )
        if not (known or request.match_info.handler == self._public):
            text = "the token is missing or wrong"
            raise web.HTTPUnauthorized(text=text, headers={"WWW-Authenticate": "Bearer"})
        return await handler(request)

    def _knows_token(self, request: web.Request) -> bool:
        for header, lead in (
            ("Authorization", "Bearer "),
            ("Sec-WebSocket-Protocol", f"{PROTOCOL},"),
        ):
            if (value := request.headers.get(header, "")).startswith(lead):
                given = value.removeprefix(lead).strip().encode(errors="replace")
                return secrets.compare_digest(given, self._token)
        return False
