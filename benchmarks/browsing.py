"""The operator's page as a user meets it: in Chromium, over a link that can be made to stall."""

from __future__ import annotations

import contextlib
import json
import re
import shutil
import socket
import socketserver
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import yaml
from playwright.sync_api import Browser, Page, expect, sync_playwright

from mocked import AREA, Mocked

PHONE: dict[str, Any] = {"viewport": {"width": 390, "height": 844}, "has_touch": True}
DESKTOP: dict[str, Any] = {"viewport": {"width": 1440, "height": 900}}
QUIET = "--disable-background-networking", "--disable-component-update", "--disable-sync"
FORWARD = "[aria-label=Forward]"

expect.set_options(timeout=30_000)


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    if not (program := shutil.which("chromium")):
        raise FileNotFoundError("chromium is not on PATH")
    with sync_playwright() as playwright:
        flags = [*QUIET, "--disable-quic", "--disable-gpu"]
        yield (browser := playwright.chromium.launch(executable_path=program, args=flags))
        browser.close()


def visit(browser: Browser, port: int, token: str, device: dict[str, Any] = DESKTOP) -> Page:
    page = browser.new_page(**device)
    page.goto(f"http://127.0.0.1:{port}/#token={token}")
    expect(page.locator("#mode")).not_to_have_text(re.compile("^(No .*)?$"))
    return page


def settings(folder: Path) -> Path:
    """A parameter file that keeps the page's port and files apart from any other's."""
    console = {"port": 0, "token_file": str(folder / "token")}
    record = {"folder": str(folder / "runs"), "room": 0.1}
    (file := folder / "console.yaml").write_text(
        yaml.safe_dump({"console": console, "record": record})
    )
    return file


def logged_port(log: Path) -> int:
    """0 until the node has said it."""
    said = log.exists() and re.search(r"page is at http://127.0.0.1:(\d+)/", log.read_text())
    return int(said[1]) if said else 0


class Served(Mocked):
    """`crawler bringup --mock --console`."""

    def __init__(self) -> None:
        self._files = tempfile.TemporaryDirectory()
        folder = Path(self._files.name)
        super().__init__(AREA, "--console", f"--params={settings(folder)}")
        self.port = self.until(lambda: logged_port(self.log))
        self.token = (folder / "token").read_text().strip()

    def __enter__(self) -> Served:
        return self

    def close(self) -> None:
        super().close()
        self._files.cleanup()

    def under_way(self, press: Callable[[], Any], speed: float = 1) -> None:
        """Until the wheels turn. On a busy computer a press can lapse, so it is made again."""

        def fast() -> bool:
            press()
            with contextlib.suppress(TimeoutError):
                self.until(lambda: self.speed() > speed, seconds=1)
                time.sleep(0.2)  # in which an earlier press would end, if that was the one
                return self.speed() > speed
            return False

        self.until(lambda: self.speed() < 0.1)
        self.until(fast)


class Tab:
    """A page that can be hidden and frozen. Playwright's own always count as in front."""

    def __init__(self, browser: Browser, port: int, token: str) -> None:
        self._browser = browser.new_browser_cdp_session()
        self._opened: list[dict[str, str]] = []
        target = self._open(f"http://127.0.0.1:{port}/#token={token}")
        self._session = self._browser.send("Target.attachToTarget", target)

    def _open(self, url: str) -> dict[str, str]:
        self._opened.append(self._browser.send("Target.createTarget", {"url": url}))
        return self._opened[-1]

    def _send(self, method: str, **parameters: Any) -> None:
        message = json.dumps({"id": 0, "method": method, "params": parameters})
        self._browser.send("Target.sendMessageToTarget", self._session | {"message": message})

    def drive(self) -> None:
        """Forward at the top speed, with a key that stays down."""
        faster = "for (const n of [1, 2]) speed.textContent.startsWith(250) || speed.click()"
        self._send("Runtime.evaluate", expression=faster)
        for kind in ("keyUp", "keyDown"):
            self._send("Input.dispatchKeyEvent", type=kind, code="KeyW")

    def hide(self) -> None:
        self._open("about:blank")

    def freeze(self) -> None:
        busy = "for (const end = Date.now() + 700; Date.now() < end; );"
        self._send("Runtime.evaluate", expression=busy)

    def close(self) -> None:
        while self._opened:
            self._browser.send("Target.closeTarget", self._opened.pop())


class Relay(socketserver.ThreadingTCPServer):
    """Passes bytes between a page and the server. While a way is shut they wait, as on Wi-Fi."""

    daemon_threads = True

    def __init__(self, target: int) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self._target, self.port = target, self.server_address[1]
        self.up, self.down = threading.Event(), threading.Event()  # to the robot, and from it
        self.mend()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def cut(self) -> None:
        self.up.clear()
        self.down.clear()

    def mend(self) -> None:
        self.up.set()
        self.down.set()

    def server_close(self) -> None:
        self.mend()
        self.shutdown()
        super().server_close()

    def finish_request(self, request: Any, client_address: Any) -> None:
        with socket.create_connection(("127.0.0.1", self._target)) as robot:
            back = threading.Thread(target=_carry, args=(robot, request, self.down), daemon=True)
            back.start()
            _carry(request, robot, self.up)
            back.join()


def _carry(source: socket.socket, sink: socket.socket, way: threading.Event) -> None:
    with contextlib.suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while (data := source.recv(1 << 16), way.wait())[0]:
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
