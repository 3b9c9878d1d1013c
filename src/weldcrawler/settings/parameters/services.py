"""The parameters of what serves people and steers nothing: the recorder and the operator's page."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from weldcrawler.settings.schema import Model


class Record(Model):
    folder: Annotated[str, "", "Each run gets a folder in this one"]
    run: Annotated[str, "", "The name of that folder; empty for the date and time"]
    required: Annotated[bool, "", "A run stands still while no recorder takes it; set by bring-up"]
    room: Annotated[float, "GB", "A run does not start with less free", Field(ge=0, le=1e6)]


class Console(Model):
    host: Annotated[str, "", "The address to listen on; 0.0.0.0 lets other computers in"]
    port: Annotated[int, "", "0 for any free one", Field(ge=0, le=65535)]
    token_file: Annotated[str, "", "Made if missing; empty for ~/.config/crawler/token"]
