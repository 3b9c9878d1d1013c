"""The runs that the page can open, and what it reads from their records.

The functions run in a `Clerk`. They import the record there, so that the server stays small.
"""

from __future__ import annotations

import contextlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from weldcrawler.console.status import Status, drawing
from weldcrawler.core.errors import InputError
from weldcrawler.record.database import NAME
from weldcrawler.settings.parameters import services
from weldcrawler.settings.schema import Model

if TYPE_CHECKING:
    from weldcrawler.record.store import RunRecord

MAX_LISTED = 30
SHOWN = {
    "id", "weld", "distance_m", "u", "v", "u_from_datum_m", "v_from_datum_m", "method", "label",
    "score", "length_mm", "width_mm", "cut", "state", "reviews", "also", "joined", "largest_mm",
    "reopened",
}  # fmt: skip


class Review(Model):
    finding: Annotated[int, Field(ge=1)]
    action: str
    comment: str = ""
    reviewer: str = ""
    seen_mm: dict[str, float] | None = None  # the finding's `largest_mm`, as the page showed it


class Runs:
    """Those in `record.folder`, and the robot's last one wherever it is. Each goes by its name."""

    def __init__(self, settings: services.Record, status: Status) -> None:
        self._root, self._status = Path(settings.folder).expanduser().absolute(), status

    def _current(self) -> list[Path]:
        run = self._status.last("run/state")
        return [self._root / run.run] if run and run.run else []

    def folder(self, name: str) -> Path:
        for folder in (*self._current(), self._root / name):
            with contextlib.suppress(OSError):
                if folder.name == name != ".." and (folder / NAME).is_file():
                    return folder
        raise InputError("run", "there is no record of that name")

    def newest(self) -> list[Path]:
        files = sorted(self._root.glob(f"*/{NAME}"), key=lambda file: file.stat().st_mtime)
        folders = [*(file.parent for file in files), *self._current()]
        named = {folder.name: folder for folder in folders if (folder / NAME).is_file()}
        return [*reversed(named.values())][:MAX_LISTED]


def _opened(folder: Path) -> RunRecord:
    from weldcrawler.record.store import RunRecord

    return RunRecord(folder)


def summaries(folders: list[Path]) -> list[dict[str, Any]]:
    """A record that cannot be read is listed too: opening it says why."""
    listed = [{"name": folder.name, "item": "", "resumable": False} for folder in folders]
    for folder, summary in zip(folders, listed, strict=True):
        with contextlib.suppress(InputError), _opened(folder) as store:
            last = store.deciding_session()
            summary["item"] = store.job().item
            summary["source"] = store.source()
            summary["resumable"] = last["kind"] == "survey" and last["outcome"] != "completed"
    return listed


def contents(folder: Path) -> str:
    """Its findings and its map, as JSON. With no finding, also its report's status."""
    from weldcrawler.report.content import Content

    with _opened(folder) as store:
        findings = [
            {name: value for name, value in finding.record().items() if name in SHOWN}
            | {"picture": finding.picture}
            for finding in store.findings()
        ]
        shown = {"findings": findings, "map": drawing(store.seam_map())}
        return json.dumps(shown | {"status": None if findings else Content(store).status})


def picture(folder: Path, number: int) -> bytes:
    with _opened(folder) as store:
        if not (jpeg := store.picture(number)):
            raise InputError("picture", "there is none of that number")
        return jpeg


def add_review(folder: Path, review: Review) -> None:
    with _opened(folder) as store:
        store.review(**dict(review))


def report(folder: Path) -> Path:
    from weldcrawler.report import write_report

    write_report(folder)
    return folder / "report.html"
