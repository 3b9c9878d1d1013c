"""Reads the JSON of a page's request, and makes that of a response."""

from __future__ import annotations

import asyncio
import json
from typing import Any, TypeVar

from aiohttp import web

from weldcrawler.core.errors import InputError
from weldcrawler.settings.schema import Schema, validate

BODY_TIMEOUT = 10.0  # s in which a request's body must arrive
MIN_COMPRESSED = 4000  # characters

M = TypeVar("M", bound=Schema)


def _parse_object(text: str | bytes) -> dict[str, Any]:
    try:
        fields = json.loads(text)
        json.dumps(fields, ensure_ascii=False).encode()  # refuses a lone surrogate
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise InputError("request", "not a JSON object")
    return fields


def parse_json(model: type[M], text: str | bytes) -> M:
    """Parses and validates a JSON object from the page. Raises InputError for anything else."""
    return validate(model, _parse_object(text), "request")


async def read_object(request: web.Request) -> dict[str, Any]:
    """The fields of a request's body. Raises InputError unless that is a JSON object."""
    try:
        return _parse_object(await asyncio.wait_for(request.read(), BODY_TIMEOUT))
    except TimeoutError:
        raise web.HTTPRequestTimeout from None


async def read_body(model: type[M], request: web.Request) -> M:
    return validate(model, await read_object(request), "request")


def json_response(text: str) -> web.Response:
    """A response with this JSON, which is compressed if it is long."""
    response = web.json_response(text=text)
    if len(text) >= MIN_COMPRESSED:
        response.enable_compression()
    return response
