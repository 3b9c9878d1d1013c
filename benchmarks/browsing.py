"""Opens the operator's page in Chromium, over a link that can be made to stall."""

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
OFFLINE_FLAGS = "--disable-background-networking", "--disable-component-update", "--disable-sync"
FORWARD = "[aria-label=Forward]"

expect.set_options(timeout=30_000)


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    program = shutil.which("chromium")
    if not program:
        raise FileNotFoundError("chromium is not on PATH")
    with sync_playwright() as playwright:
        flags = [*OFFLINE_FLAGS, "--disable-quic", "--disable-gpu"]
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        yield browser
        browser.close()


def open_page(browser: Browser, port: int, token: str, device: dict[str, Any] = DESKTOP) -> Page:
    page = browser.new_page(**device)
    page.goto(f"http://127.0.0.1:{port}/#token={token}")
    expect(page.locator("#mode")).not_to_have_text(re.compile("^(No .*)?$"))
    return page


def write_settings(folder: Path) -> Path:
    """Writes a parameter file that keeps the page's port and files apart from any other's."""
    console = {"port": 0, "token_file": str(folder / "token")}
    record = {"folder": str(folder / "runs"), "room": 0.1}
    file = folder / "console.yaml"
    file.write_text(yaml.safe_dump({"console": console, "record": record}))
    return file


def logged_port(log: Path) -> int:
    """The page's port, from the robot's log; 0 until it is there."""
    said = log.exists() and re.search(r"page is at http://127.0.0.1:(\d+)/", log.read_text())
    return int(said[1]) if said else 0


class ConsoleRobot(Mocked):
    """A mock robot that serves the operator's page: `crawler bringup --mock --console`."""

    def __init__(self) -> None:
        self._files = tempfile.TemporaryDirectory()
        folder = Path(self._files.name)
        super().__init__(AREA, "--console", f"--params={write_settings(folder)}")
        self.port = self.until(lambda: logged_port(self.log))
        self.token = (folder / "token").read_text().strip()

    def __enter__(self) -> ConsoleRobot:
        return self

    def close(self) -> None:
        super().close()
        self._files.cleanup()

    def get_under_way(self, press: Callable[[], Any], speed: float = 1) -> None:
        """Presses until the wheels turn at `speed`, since on a busy computer a press can lapse."""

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
        """Drives forward at the top speed, with a key that stays down."""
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
    """A TCP relay between a page and the robot. While it is cut, bytes wait, as on bad Wi-Fi."""

    daemon_threads = True

    def __init__(self, target: int) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self._target = target
        self.port = self.server_address[1]
        self.to_robot = threading.Event()  # each is set while bytes pass that way
        self.to_page = threading.Event()
        self.restore()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def cut(self) -> None:
        self.to_robot.clear()
        self.to_page.clear()

    def restore(self) -> None:
        self.to_robot.set()
        self.to_page.set()

    def server_close(self) -> None:
        self.restore()
        self.shutdown()
        super().server_close()

    def finish_request(self, request: Any, client_address: Any) -> None:
        with socket.create_connection(("127.0.0.1", self._target)) as robot:
            back = threading.Thread(
                target=_forward, args=(robot, request, self.to_page), daemon=True
            )
            back.start()
            _forward(request, robot, self.to_robot)
            back.join()


def _forward(source: socket.socket, sink: socket.socket, passing: threading.Event) -> None:
    with contextlib.suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while True:
            data = source.recv(1 << 16)
            passing.wait()  # the end of the stream is held up too
            if not data:
                break
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
