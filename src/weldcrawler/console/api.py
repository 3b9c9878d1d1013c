"""The requests that move nothing: the map, the job, and the runs' findings and reports."""

from __future__ import annotations

import asyncio
import json
from pathlib import Path
from typing import Any, TypeVar

from aiohttp import web

from weldcrawler.console import runs
from weldcrawler.console.background_worker import BackgroundWorker
from weldcrawler.console.job_file import JobFile
from weldcrawler.console.status import Status, drawing
from weldcrawler.core.errors import InputError
from weldcrawler.settings.schema import Model, validate

BODY_TIME = 10.0  # s in which a request's body must arrive

M = TypeVar("M", bound=Model)


class Edit(Model):
    job: dict[str, Any]
    revision: str


def parse(model: type[M], text: str | bytes) -> M:
    try:
        fields = json.loads(text)
        json.dumps(fields, ensure_ascii=False).encode()  # JSON can hold half a character
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise InputError("request", "not a JSON object")
    return validate(model, fields, "request")


async def _body(model: type[M], request: web.Request) -> M:
    try:
        return parse(model, await asyncio.wait_for(request.read(), BODY_TIME))
    except TimeoutError:
        raise web.HTTPRequestTimeout from None


def _compressed(text: str) -> web.Response:
    (response := web.json_response(text=text)).enable_compression()
    return response


class Api:
    def __init__(self, status: Status, job: JobFile, known: runs.Runs) -> None:
        self._status, self._job, self._runs = status, job, known
        self._reader, self._reporter = BackgroundWorker(linger=30), BackgroundWorker(linger=0)
        self._saving = asyncio.Lock()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/setup", self._setup),
            web.get("/api/map", self._map),
            web.get("/api/job", self._read_job),
            web.put("/api/job", self._save_job),
            web.get("/api/runs", self._list),
            web.get("/api/runs/{run}", self._contents),
            web.get("/api/runs/{run}/pictures/{number:[0-9]{1,15}}", self._picture),
            web.post("/api/runs/{run}/reviews", self._review),
            web.post("/api/runs/{run}/report", self._report),
        ]

    def close(self) -> None:
        self._reader.close()
        self._reporter.close()

    def _folder(self, request: web.Request) -> Path:
        return self._runs.folder(request.match_info["run"])

    async def _setup(self, request: web.Request) -> web.Response:
        return web.json_response(self._status.setup())

    async def _map(self, request: web.Request) -> web.Response:
        seams = self._status.seams
        return _compressed(await asyncio.to_thread(lambda: json.dumps(drawing(seams))))

    async def _read_job(self, request: web.Request) -> web.Response:
        return web.json_response(await asyncio.to_thread(self._job.read))

    async def _save_job(self, request: web.Request) -> web.Response:
        edit = await _body(Edit, request)
        async with self._saving:
            await asyncio.to_thread(self._job.save, edit.job, edit.revision)
            return await self._read_job(request)

    async def _list(self, request: web.Request) -> web.Response:
        folders = await asyncio.to_thread(self._runs.newest)
        return web.json_response(await self._reader.do(runs.summaries, folders) if folders else [])

    async def _contents(self, request: web.Request) -> web.Response:
        return _compressed(await self._reader.do(runs.contents, self._folder(request)))

    async def _picture(self, request: web.Request) -> web.Response:
        number = int(request.match_info["number"])
        jpeg = await self._reader.do(runs.picture, self._folder(request), number)
        return web.Response(body=jpeg, content_type="image/jpeg")

    async def _review(self, request: web.Request) -> web.Response:
        review = await _body(runs.Review, request)
        await self._reader.do(runs.add_review, self._folder(request), review)
        return web.json_response({})

    async def _report(self, request: web.Request) -> web.FileResponse:
        if self._status.running:
            raise InputError("report", "it needs memory that the robot may need; end the run first")
        file = await self._reporter.do(runs.report, self._folder(request))
        return web.FileResponse(file, headers={"Content-Disposition": "attachment"})
