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
from weldcrawler.report.pdf import check_installed, render_pdf

REPORT_HTML = "report.html"
REPORT_PDF = "report.pdf"
CHANGES_CSV = "changes.csv"


def _read_run(folder: Path, stack: ExitStack) -> ReportContent:
    """A run's content at one moment. Its record stays open as long as the stack."""
    store = stack.enter_context(RunRecord(folder))
    stack.enter_context(store.snapshot())
    return ReportContent(store)


def _data_files(
    content: ReportContent, earlier: ReportContent | None, changes: list[Change]
) -> dict[str, Iterable[bytes]]:
    """The pieces of each JSON and CSV file, by its name."""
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
    return files


def _replace_all(out: Path, files: dict[str, Iterable[bytes]]) -> None:
    """Writes the files. None takes its place before all are written and the old PDF is gone.

    An old table of changes goes too, if there is no new one.
    """
    out.mkdir(parents=True, exist_ok=True)
    with ExitStack() as drafts:
        for name, pieces in files.items():
            draft = drafts.enter_context(open_replacement(out / name))
            draft.writelines(pieces)
            draft.flush()
        (out / REPORT_PDF).unlink(missing_ok=True)
    if CHANGES_CSV not in files:
        (out / CHANGES_CSV).unlink(missing_ok=True)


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
    content: ReportContent,
    earlier: ReportContent | None,
    out: Path,
    pdf: bool = False,
    inches: bool = False,
) -> list[Change]:
    """Writes all files of a report, and returns the changes since the earlier run."""
    if pdf:
        check_installed()
    changes = compare_runs(earlier, content) if earlier else []
    files = _data_files(content, earlier, changes)
    html: Iterable[str] = render_page(content, earlier, changes, inches)
    if pdf:
        whole = "".join(html)
        html = [whole]
        files = {REPORT_PDF: [render_pdf(whole)]} | files  # the first takes its place last
    files[REPORT_HTML] = (piece.encode(errors="replace") for piece in html)
    _replace_all(out, files)
    return changes


def copy_files(files: Iterable[Path], out: Path) -> None:
    """Makes the files that `write_files` wrote elsewhere the report in `out`."""
    pdf_first = sorted(files, key=lambda file: file.name != REPORT_PDF)  # as in `write_files`
    _replace_all(out, {file.name: [file.read_bytes()] for file in pdf_first})


def tidy_run(folder: Path, earlier: ReportContent | None, out: Path, new_since: bool) -> None:
    """Brings a run's folder up to date with the report that was just written into `out`."""
    if out.samefile(folder):
        last_report.keep_copy(folder, earlier.store if earlier else None, refresh=new_since)
    with suppress(InputError, OSError):  # the bag of a run that was cut off has no index yet
        recover(folder / BAG)


def write_report(
    folder: Path,
    since: Path | None = None,
    out: Path | None = None,
    keep_since: bool = True,
    pdf: bool = False,
    inches: bool = False,
) -> dict[str, Any]:
    """Writes a run's report into its folder, or into `out`, and returns a summary.

    The run may still be going on. With no `since`, the last report's comparison is made again,
    unless `keep_since` is false. `inches` overrides the job's units on the page and in the PDF.
    """
    out = out or folder
    with ExitStack() as stack:
        content = _read_run(folder, stack)
        earlier = earlier_run(content, stack, since, out) if since or keep_since else None
        changes = write_files(content, earlier, out, pdf, inches)
        summary = content.summary()
        tidy_run(folder, earlier, out, new_since=bool(since))
    return summary | {
        "report": str(out / REPORT_HTML),
        "pdf": str(out / REPORT_PDF) if pdf else None,
        "findings": len(content.findings),
        "coverage": content.shown(
            {kind: each.figures() for kind, each in content.coverage.items()}
        ),
        "unused_names": content.layout.unused_names,
        "changes": dict(Counter(change.kind.value for change in changes)) if earlier else None,
    }
