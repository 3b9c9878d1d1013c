"""The parameters of the recorder and of the operator's page."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from weldcrawler.settings.schema import Schema


class Record(Schema):
    """Where runs are recorded, and whether they must be."""

    folder: Annotated[str, "", "Each run gets a folder in this one"]
    run: Annotated[str, "", "The name of the run's folder; empty for the date and time"]
    required: Annotated[bool, "", "A run waits while it is not being recorded; set by bring-up"]
    room: Annotated[
        float, "GB", "The free disk space that a run needs to start", Field(ge=0, le=1e6)
    ]


class Console(Schema):
    """The web server of the operator's page."""

    host: Annotated[str, "", "The address to listen on; 0.0.0.0 lets other computers in"]
    port: Annotated[int, "", "The port to listen on; 0 for any free one", Field(ge=0, le=65535)]
    token_file: Annotated[
        str, "", "The access token's file, made if missing; empty for ~/.config/crawler/token"
    ]
