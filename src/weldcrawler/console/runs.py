"""The runs that the page can open, and what it reads from their records.

The functions run in a `BackgroundWorker`. They import the record's modules there, so that the
server's process stays small.
"""

from __future__ import annotations

import contextlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from weldcrawler.console.status import RobotStatus, map_drawing
from weldcrawler.core.errors import InputError
from weldcrawler.core.states import Outcome, RunKind
from weldcrawler.record.database import RECORD_FILE
from weldcrawler.settings.parameters import services
from weldcrawler.settings.schema import Schema

if TYPE_CHECKING:
    from weldcrawler.record.store import RunRecord

MAX_LISTED = 30
# The fields of a finding that the page uses.
SHOWN_FIELDS = {
    "id", "weld", "distance_m", "u", "v", "u_from_datum_m", "v_from_datum_m", "method", "label",
    "score", "length_mm", "width_mm", "cut", "state", "reviews", "also", "joined", "largest_mm",
    "reopened", "name", "iso_6520",
}  # fmt: skip


class Review(Schema):
    """A reviewer's decision or comment on one finding."""

    finding: Annotated[int, Field(ge=1)]
    action: str
    comment: str = ""
    reviewer: str = ""
    seen_mm: dict[str, float] | None = None  # the finding's `largest_mm`, as the page showed it


class RunFolders:
    """Finds runs by name: those in `record.folder`, and the robot's last one wherever it is."""

    def __init__(self, settings: services.Record, status: RobotStatus) -> None:
        self._root = Path(settings.folder).expanduser().absolute()
        self._status = status

    def _current(self) -> list[Path]:
        run = self._status.last("run/state")
        return [self._root / run.run] if run and run.run else []

    def folder(self, name: str) -> Path:
        """The folder of the run with this name. A name can never lead out of `record.folder`."""
        for folder in (*self._current(), self._root / name):
            with contextlib.suppress(OSError):
                if folder.name == name != ".." and (folder / RECORD_FILE).is_file():
                    return folder
        raise InputError("run", "there is no record of that name")

    def newest(self) -> list[Path]:
        """The folders of the most recent runs, newest first."""
        files = sorted(self._root.glob(f"*/{RECORD_FILE}"), key=lambda file: file.stat().st_mtime)
        folders = [*(file.parent for file in files), *self._current()]
        named = {folder.name: folder for folder in folders if (folder / RECORD_FILE).is_file()}
        return [*reversed(named.values())][:MAX_LISTED]


def _open_record(folder: Path) -> RunRecord:
    from weldcrawler.record.store import RunRecord

    return RunRecord(folder)


def summaries(folders: list[Path]) -> list[dict[str, Any]]:
    """Describes each run for the page's list. An unreadable one is listed too, by its name."""
    listed = [{"name": folder.name, "item": "", "resumable": False} for folder in folders]
    for folder, summary in zip(folders, listed, strict=True):
        with contextlib.suppress(InputError), _open_record(folder) as store:
            last = store.deciding_session()
            summary["item"] = store.job().item
            summary["source"] = store.source()
            summary["resumable"] = (
                last["kind"] == RunKind.SURVEY and last["outcome"] != Outcome.COMPLETED
            )
    return listed


def contents(folder: Path) -> str:
    """A run's findings and map as JSON. If it has no finding, also its report's status."""
    from weldcrawler.report.content import ReportContent

    with _open_record(folder) as store:
        findings = [
            {name: value for name, value in finding.record().items() if name in SHOWN_FIELDS}
            | {"picture": finding.picture}
            for finding in store.findings()
        ]
        shown = {"findings": findings, "map": map_drawing(store.seam_map())}
        return json.dumps(shown | {"status": None if findings else ReportContent(store).status})


def picture(folder: Path, number: int) -> bytes:
    """One of the record's pictures, as JPEG."""
    with _open_record(folder) as store:
        jpeg = store.picture(number)
        if not jpeg:
            raise InputError("picture", "there is none of that number")
        return jpeg


def add_review(folder: Path, review: Review) -> None:
    from weldcrawler.record.reviewing import ReviewSession

    with _open_record(folder) as store:
        ReviewSession(store).submit(**dict(review))


def report(folder: Path) -> Path:
    """Writes the run's report, and returns the path of its HTML file."""
    from weldcrawler.report import write_report

    write_report(folder)
    return folder / "report.html"
