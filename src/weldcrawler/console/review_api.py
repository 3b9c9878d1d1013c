"""The HTTP API for reviewing runs, which the workbench and the operator's page both use."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import Any, NamedTuple

from aiohttp import web

from weldcrawler.console.background_worker import BackgroundWorker, WorkerError
from weldcrawler.console.bodies import json_response, read_body, read_object
from weldcrawler.console.runs import Runs
from weldcrawler.core.errors import InputError
from weldcrawler.record.database import RECORD_FILE
from weldcrawler.settings.schema import Schema

NUMBER = "{number:[0-9]{1,15}}"


class Workers(NamedTuple):
    """The processes that read and write records. With one for each job, none waits for another."""

    reviews: BackgroundWorker
    tiles: BackgroundWorker
    overviews: BackgroundWorker
    reports: BackgroundWorker


class SignRequest(Schema):
    """A signer, and the last entry of the review log that they were shown."""

    name: str
    qualification: str
    seen: int
    pdf: bool = False  # whether to keep the signed report as PDF too


class ReviewApi:
    """The handlers of the routes. Each hands its work to a function of `run_tasks.py`."""

    def __init__(self, runs: Runs, workers: Workers, since: Path | None = None) -> None:
        """`since` is the run to compare with, in place of that of the last report."""
        self._runs = runs
        self._workers = workers
        self._since = since
        # What each run's last overview found, which is too slow to work out for each decision
        self._shares: dict[Path, dict[str, float]] = {}
        self._earlier: dict[Path, Path | None] = {}

    def routes(self) -> list[web.RouteDef]:
        run = "/api/runs/{run}"
        return [
            web.get("/api/runs", self._list),
            web.get(run, self._state),
            web.get(f"{run}/overview", self._overview),
            web.get(f"{run}/findings/{NUMBER}", self._closeup),
            web.get(f"{run}/attachments/{NUMBER}", self._attachment),
            web.get(run + "/tiles/{level:[0-3]}/{column:-?[0-9]{1,9}}", self._tile),
            web.post(f"{run}/reviews", self._review),
            web.post(f"{run}/signatures", self._sign),
            web.post(f"{run}/signed/{NUMBER}", self._signed_report),
            web.post(f"{run}/report", self._report),
        ]

    def close(self) -> None:
        for worker in self._workers:
            worker.close()

    def _folder(self, request: web.Request) -> Path:
        return self._runs.folder(request.match_info["run"])

    def _page(self, request: web.Request) -> tuple[Path, str, dict[str, float] | None]:
        """What `run_tasks.state` needs to bring the page that asks up to date."""
        folder = self._folder(request)
        return folder, request.query.get("version", ""), self._shares.get(folder)

    async def _list(self, request: web.Request) -> web.Response:
        folders = await asyncio.to_thread(self._runs.newest)
        listed = await self._workers.reviews.run("summaries", folders) if folders else []
        return web.json_response(listed)

    async def _state(self, request: web.Request) -> web.Response:
        return json_response(await self._workers.reviews.run("state", *self._page(request)))

    async def _review(self, request: web.Request) -> web.Response:
        """503 tells the page to send it again. Any other error means that it was refused."""
        fields = await read_object(request)
        page = self._page(request)
        try:
            return json_response(await self._workers.reviews.run("review", fields, *page))
        except InputError as error:
            if isinstance(error, WorkerError) or Path(error.source).name == RECORD_FILE:
                raise web.HTTPServiceUnavailable(text=error.cause) from None
            raise

    async def _overview(self, request: web.Request) -> web.Response:
        folder = self._folder(request)
        overview = await self._workers.overviews.run("overview", folder, self._since)
        text, self._shares[folder], self._earlier[folder] = overview
        return json_response(text)

    async def _closeup(self, request: web.Request) -> web.Response:
        own = self._folder(request)
        folder = self._earlier.get(own) if "earlier" in request.query else own
        if not folder:
            raise InputError("run", "it is not compared with an earlier one")
        number = int(request.match_info["number"])
        return _picture(await self._workers.reviews.run("closeup", folder, number))

    async def _attachment(self, request: web.Request) -> web.Response:
        which = self._folder(request), int(request.match_info["number"])
        return _picture(await self._workers.tiles.run("attachment_picture", *which))

    async def _tile(self, request: web.Request) -> web.Response:
        weld = self._folder(request), request.query.get("weld", "")
        level, column = (int(request.match_info[name]) for name in ("level", "column"))
        return _picture(await self._workers.tiles.run("tile", *weld, level, column))

    async def _sign(self, request: web.Request) -> web.Response:
        signer = await read_body(SignRequest, request)
        return web.json_response(await self._write("sign", request, dict(signer)))

    async def _report(self, request: web.Request) -> web.FileResponse:
        return _attached(await self._write("report", request, "pdf" in request.query))

    async def _signed_report(self, request: web.Request) -> web.FileResponse:
        which = self._folder(request), int(request.match_info["number"])
        return _attached(await self._workers.tiles.run("signed_report", *which))

    async def _write(self, task: str, request: web.Request, option: Any) -> Any:
        """Runs a task that writes a report."""
        if self._runs.robot_is_running:
            raise InputError("report", "it needs memory that the robot may need; end the run first")
        return await self._workers.reports.run(task, self._folder(request), self._since, option)


def _attached(file: Path) -> web.FileResponse:
    return web.FileResponse(file, headers={"Content-Disposition": "attachment"})


def _picture(jpeg: bytes | None) -> web.Response:
    return web.Response(body=jpeg, content_type="image/jpeg") if jpeg else web.Response(status=204)
