"""Reads a run's last report, for the findings that it showed and the run it was compared with."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from weldcrawler.core.errors import InputError
from weldcrawler.record.database import RECORD_FILE
from weldcrawler.record.store import RunRecord

REPORT_JSON = "report.json"
COPIES_FOLDER = "compared-with"  # in a run's folder: the record of the run that it is compared with


def _read(store: RunRecord, folder: Path) -> dict[str, Any]:
    """The report.json in a folder; empty if there is no readable one of this run."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        report: dict[str, Any] = json.loads((folder / REPORT_JSON).read_bytes())
        if report["date"] == store.sessions()[0]["date"]:
            return report
    return {}


def shown_sizes(store: RunRecord) -> dict[int, dict[str, float]]:
    """The `largest_mm` of each finding in the report in the run's folder."""
    findings = _read(store, store.folder).get("findings", [])
    return {each["id"]: each["largest_mm"] for each in findings if each.get("largest_mm")}


def paths_to(earlier: Path, folder: Path) -> dict[str, str]:
    """The fields by which `compared_with` finds the earlier run from any working directory."""
    path = earlier.resolve()
    return {"path": str(path), "relative_path": os.path.relpath(path, folder.resolve())}


def keep_copy(folder: Path, earlier: RunRecord | None, refresh: bool) -> None:
    """Copies the earlier run's record into `folder`, so that the comparison outlives that run.

    Any other run's copy is removed.
    """
    copies = folder / COPIES_FOLDER
    wanted = copies / earlier.folder.resolve().name if earlier else copies
    if earlier and (refresh or not (wanted / RECORD_FILE).exists()):
        earlier.copy_to(wanted)
    for file in list(copies.glob(f"*/{RECORD_FILE}")):
        if file.parent != wanted:
            with suppress(OSError):
                file.unlink()
                file.parent.rmdir()
                copies.rmdir()


def compared_with(store: RunRecord, out: Path) -> Path | None:
    """The earlier run of the report in `out`, or else of the one in the run's folder."""
    report = _read(store, out) or _read(store, store.folder)
    since = report.get("since")
    if not since:
        return None
    given = Path(since.get("path", since["run"]))
    folder = store.folder.resolve()
    moved_along = folder / since.get("relative_path", given)
    sibling = folder.with_name(given.name)
    copy = folder / COPIES_FOLDER / given.name
    for place in (moved_along, given, sibling, copy):
        with suppress(InputError), RunRecord(place) as earlier:
            if earlier.sessions()[0]["date"] == since["date"]:
                return place.resolve()
    raise InputError(
        store.folder,
        f"its report is compared with {given}, which is no longer there; "
        "give `crawler report` its new place with --since, or --no-since",
    )
