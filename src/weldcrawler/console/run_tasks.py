"""What the pages ask of a run's record. These functions run in a `BackgroundWorker`."""

from __future__ import annotations

import contextlib
import json
from functools import lru_cache
from pathlib import Path
from typing import Any

from weldcrawler.console.open_run import OpenRun
from weldcrawler.console.overview import overview_of
from weldcrawler.core.errors import InputError
from weldcrawler.core.states import Outcome, RunKind
from weldcrawler.record.database import RECORD_FILE
from weldcrawler.record.store import RunRecord
from weldcrawler.report.content import ReportContent
from weldcrawler.report.files import REPORT_HTML, REPORT_PDF, earlier_run, write_report
from weldcrawler.report.signing import revision_folder, sign_report

Shares = dict[str, float]  # of each weld, that was inspected


@lru_cache(maxsize=2)  # a run, and the earlier one that it is compared with
def _open_file(folder: Path, inode: int) -> OpenRun:
    return OpenRun(RunRecord(folder))


def _open(folder: Path) -> OpenRun:
    """A run that stays open. One whose file has been replaced is opened anew."""
    return _open_file(folder, (folder / RECORD_FILE).stat().st_ino)


def summaries(folders: list[Path]) -> list[dict[str, Any]]:
    """Describes each run for the page's list. An unreadable one is listed too, by its name."""
    listed = [{"name": folder.name, "item": "", "resumable": False} for folder in folders]
    for folder, summary in zip(folders, listed, strict=True):
        with contextlib.suppress(InputError), RunRecord(folder) as store:
            last = store.deciding_session()
            summary["item"] = store.job().item
            summary["source"] = store.source()
            summary["resumable"] = (
                last["kind"] == RunKind.SURVEY and last["outcome"] != Outcome.COMPLETED
            )
    return listed


def state(folder: Path, version: str, shares: Shares | None) -> str:
    """What has changed since a page's version of the run, as JSON."""
    return json.dumps(_open(folder).changes_since(version, shares))


def review(fields: dict[str, Any], folder: Path, version: str, shares: Shares | None) -> str:
    """Records a review. Gives what `state` does, and as `done` what the review was about."""
    run = _open(folder)
    entry = run.session.submit(**fields)
    if entry and "undoes" in entry.details:
        entry = next(each for each in run.session.log.entries if each.id == entry.details["undoes"])
    done = entry and {"finding": entry.finding, "text": entry.text}
    return json.dumps(run.changes_since(version, shares) | {"done": done})


def overview(folder: Path, since: Path | None) -> tuple[str, Shares, Path | None]:
    """The run's overview as JSON, each weld's inspected share, and the earlier run's folder."""
    with RunRecord(folder) as store, store.snapshot(), contextlib.ExitStack() as stack:
        content = ReportContent(store)
        try:
            earlier = earlier_run(content, stack, since)
            shown = overview_of(content, earlier)
        except InputError as error:
            earlier = None
            shown = overview_of(content, None) | {"error": f"no proposals: {error}"}
    return json.dumps(shown), content.shares, earlier.store.folder if earlier else None


def closeup(folder: Path, number: int) -> bytes | None:
    return _open(folder).closeup(number)


def attachment_picture(folder: Path, number: int) -> bytes | None:
    store = _open(folder).store
    rows = store.rows("SELECT picture FROM attachments WHERE id = ?", number)
    return store.picture(rows[0]["picture"]) if rows else None


def tile(folder: Path, weld: str, level: int, column: int) -> bytes | None:
    return _open(folder).tile(weld, level, column)


def sign(folder: Path, since: Path | None, signer: dict[str, Any]) -> dict[str, Any]:
    return sign_report(folder, since=since, **signer).record()


def signed_report(folder: Path, revision: int) -> Path:
    return revision_folder(folder, revision) / REPORT_HTML


def report(folder: Path, since: Path | None, pdf: bool) -> Path:
    """Writes the run's report, and returns the path of its HTML or PDF file."""
    write_report(folder, since, pdf=pdf)
    return folder / (REPORT_PDF if pdf else REPORT_HTML)
