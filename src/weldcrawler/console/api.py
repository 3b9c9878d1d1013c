"""The HTTP API for all that moves nothing: the map, the job, and runs' findings and reports."""

from __future__ import annotations

import asyncio
import json
from pathlib import Path
from typing import Any, TypeVar

from aiohttp import web

from weldcrawler.console import runs
from weldcrawler.console.background_worker import BackgroundWorker
from weldcrawler.console.job_file import JobFile
from weldcrawler.console.status import RobotStatus, map_drawing
from weldcrawler.core.errors import InputError
from weldcrawler.settings.schema import Schema, validate

BODY_TIMEOUT = 10.0  # s in which a request's body must arrive

M = TypeVar("M", bound=Schema)


class JobEdit(Schema):
    """A job to save, and the revision of the file that the page had loaded."""

    job: dict[str, Any]
    revision: str


def parse_json(model: type[M], text: str | bytes) -> M:
    """Parses and validates a JSON object from the page. Raises InputError for anything else."""
    try:
        fields = json.loads(text)
        json.dumps(fields, ensure_ascii=False).encode()  # refuses a lone surrogate
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise InputError("request", "not a JSON object")
    return validate(model, fields, "request")


async def _read_body(model: type[M], request: web.Request) -> M:
    try:
        return parse_json(model, await asyncio.wait_for(request.read(), BODY_TIMEOUT))
    except TimeoutError:
        raise web.HTTPRequestTimeout from None


def _compressed_json(text: str) -> web.Response:
    response = web.json_response(text=text)
    response.enable_compression()
    return response


class Api:
    """The handlers of the API's routes. Slow work runs in other threads or processes."""

    def __init__(self, status: RobotStatus, job: JobFile, folders: runs.RunFolders) -> None:
        self._status = status
        self._job = job
        self._runs = folders
        self._reader = BackgroundWorker(idle_timeout=30)
        self._reporter = BackgroundWorker(idle_timeout=0)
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
        return _compressed_json(await asyncio.to_thread(lambda: json.dumps(map_drawing(seams))))

    async def _read_job(self, request: web.Request) -> web.Response:
        return web.json_response(await asyncio.to_thread(self._job.read))

    async def _save_job(self, request: web.Request) -> web.Response:
        edit = await _read_body(JobEdit, request)
        async with self._saving:
            await asyncio.to_thread(self._job.save, edit.job, edit.revision)
            return await self._read_job(request)

    async def _list(self, request: web.Request) -> web.Response:
        folders = await asyncio.to_thread(self._runs.newest)
        return web.json_response(await self._reader.run(runs.summaries, folders) if folders else [])

    async def _contents(self, request: web.Request) -> web.Response:
        return _compressed_json(await self._reader.run(runs.contents, self._folder(request)))

    async def _picture(self, request: web.Request) -> web.Response:
        number = int(request.match_info["number"])
        jpeg = await self._reader.run(runs.picture, self._folder(request), number)
        return web.Response(body=jpeg, content_type="image/jpeg")

    async def _review(self, request: web.Request) -> web.Response:
        review = await _read_body(runs.Review, request)
        await self._reader.run(runs.add_review, self._folder(request), review)
        return web.json_response({})

    async def _report(self, request: web.Request) -> web.FileResponse:
        if self._status.running:
            raise InputError("report", "it needs memory that the robot may need; end the run first")
        file = await self._reporter.run(runs.report, self._folder(request))
        return web.FileResponse(file, headers={"Content-Disposition": "attachment"})
