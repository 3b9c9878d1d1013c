"""Writes a report's files."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from weldcrawler.core.errors import InputError
from weldcrawler.findings.changes import Change, compare_runs, why_not_comparable
from weldcrawler.record.bag import recover
from weldcrawler.record.disk import open_replacement
from weldcrawler.record.recorder import BAG
from weldcrawler.record.store import RunRecord
from weldcrawler.report import last_report, tables
from weldcrawler.report.content import ReportContent
from weldcrawler.report.page import render_page

REPORT_HTML = "report.html"
CHANGES_CSV = "changes.csv"


def _read_run(folder: Path, stack: ExitStack) -> ReportContent:
    """A run's content at one moment. Its record stays open as long as the stack."""
    store = stack.enter_context(RunRecord(folder))
    stack.enter_context(store.snapshot())
    return ReportContent(store)


def _files(
    content: ReportContent, earlier: ReportContent | None, changes: list[Change]
) -> dict[str, Iterable[bytes]]:
    """The pieces of each file, by its name."""
    record = content.record()
    files: dict[str, Iterable[bytes]] = {
        "findings.csv": [tables.findings_csv(content)],
        "coverage.csv": [tables.coverage_csv(content)],
    }
    if earlier:
        paths = last_report.paths_to(earlier.store.folder, content.store.folder)
        record["since"] = earlier.summary() | paths
        record["changes"] = [change.record() for change in changes]
        files[CHANGES_CSV] = [tables.changes_csv(content, changes)]
    files[last_report.REPORT_JSON] = [json.dumps(record).encode()]
    html = render_page(content, earlier, changes)
    files[REPORT_HTML] = (piece.encode(errors="replace") for piece in html)
    return files


def _replace_all(out: Path, files: dict[str, Iterable[bytes]]) -> None:
    """Writes the files. None takes its place before all are written."""
    out.mkdir(parents=True, exist_ok=True)
    with ExitStack() as drafts:
        for name, pieces in files.items():
            draft = drafts.enter_context(open_replacement(out / name))
            draft.writelines(pieces)
            draft.flush()


def earlier_run(
    content: ReportContent, stack: ExitStack, since: Path | None = None, out: Path | None = None
) -> ReportContent | None:
    """The run to compare with: `since`, or else that of the last report in `out` or in the run."""
    folder = since or last_report.compared_with(content.store, out or content.store.folder)
    earlier = _read_run(folder, stack) if folder else None
    objection = why_not_comparable(earlier, content) if earlier else ""
    if objection and since:
        raise InputError(since, objection)
    return None if objection else earlier  # a report of the first release may name any run


def write_files(
    content: ReportContent, earlier: ReportContent | None, out: Path, pdf: bool = False
) -> list[Change]:
    """Writes all files of a report, and returns the changes since the earlier run."""
    changes = compare_runs(earlier, content) if earlier else []
    _replace_all(out, _files(content, earlier, changes))
    if not earlier:
        (out / CHANGES_CSV).unlink(missing_ok=True)
    return changes


def write_report(
    folder: Path, since: Path | None = None, out: Path | None = None, keep_since: bool = True
) -> dict[str, Any]:
    """Writes a run's report into its folder, or into `out`, and returns a summary.

    The run may still be going on. With no `since`, the last report's comparison is made again,
    unless `keep_since` is false.
    """
    out = out or folder
    with ExitStack() as stack:
        content = _read_run(folder, stack)
        earlier = earlier_run(content, stack, since, out) if since or keep_since else None
        changes = write_files(content, earlier, out)
        summary = content.summary()
        if out.samefile(folder):
            last_report.keep_copy(folder, earlier.store if earlier else None, refresh=bool(since))
    with suppress(InputError, OSError):  # the bag of a run that was cut off has no index yet
        recover(folder / BAG)
    return summary | {
        "report": str(out / REPORT_HTML),
        "findings": len(content.findings),
        "coverage": content.shown(
            {kind: each.figures() for kind, each in content.coverage.items()}
        ),
        "unused_names": content.layout.unused_names,
        "changes": dict(Counter(change.kind.value for change in changes)) if earlier else None,
    }
