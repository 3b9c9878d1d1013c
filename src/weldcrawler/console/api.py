"""The HTTP API for what the operator's page needs besides its sockets: the map and the job."""

from __future__ import annotations

import asyncio
import json
from typing import Any

from aiohttp import web

from weldcrawler.console.bodies import json_response, read_body
from weldcrawler.console.job_file import JobFile
from weldcrawler.console.status import RobotStatus, map_drawing
from weldcrawler.settings.schema import Schema


class JobEdit(Schema):
    """A job to save, and the revision of the file that the page had loaded."""

    job: dict[str, Any]
    revision: str


class Api:
    """The handlers of the API's routes. Slow work runs in other threads."""

    def __init__(self, status: RobotStatus, job: JobFile) -> None:
        self._status = status
        self._job = job
        self._saving = asyncio.Lock()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/setup", self._setup),
            web.get("/api/map", self._map),
            web.get("/api/job", self._read_job),
            web.put("/api/job", self._save_job),
        ]

    async def _setup(self, request: web.Request) -> web.Response:
        return web.json_response(self._status.setup())

    async def _map(self, request: web.Request) -> web.Response:
        seams = self._status.seams
        return json_response(await asyncio.to_thread(lambda: json.dumps(map_drawing(seams))))

    async def _read_job(self, request: web.Request) -> web.Response:
        return web.json_response(await asyncio.to_thread(self._job.read))

    async def _save_job(self, request: web.Request) -> web.Response:
        edit = await read_body(JobEdit, request)
        async with self._saving:
            await asyncio.to_thread(self._job.save, edit.job, edit.revision)
            return await self._read_job(request)
