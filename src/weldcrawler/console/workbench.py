"""The server of the review workbench alone, for one run and with no robot."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from weldcrawler.console.background_worker import BackgroundWorker
from weldcrawler.console.review_api import ReviewApi, Workers
from weldcrawler.console.runs import OneRun
from weldcrawler.console.web_server import WebServer
from weldcrawler.record import database
from weldcrawler.settings.parameters import services

IDLE_TIMEOUT = 600  # s after which a worker gives its memory back


class WorkbenchServer:
    """Serves the workbench. Raises InputError if a folder holds no run that can be read."""

    def __init__(self, folder: Path, settings: services.Console, since: Path | None = None) -> None:
        for run in filter(None, (folder, since)):
            database.connect(run).close()
        self._folder = folder.resolve()
        slow = BackgroundWorker(idle_timeout=0, forked=True)
        reviews = BackgroundWorker(IDLE_TIMEOUT, forked=True, niceness=0)
        tiles = BackgroundWorker(IDLE_TIMEOUT, forked=True, niceness=5)
        self._workers = Workers(reviews, tiles, slow, slow)
        self._reviews = ReviewApi(OneRun(folder), self._workers, since and since.resolve())
        self._web = WebServer(settings, self._reviews.routes(), "workbench.html")

    def start(self, ports: Sequence[int]) -> int:
        """Serves on the first free port, and returns it. The run is read before a page asks."""
        port = self._web.start(ports)
        self._web.call_soon(self._workers.reviews.prepare, "state", self._folder, "", None)
        return port

    def close(self) -> None:
        self._web.close(then=self._reviews.close)
