"""Writes a report's files."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from weldcrawler.core.errors import InputError
from weldcrawler.record.bag import mend
from weldcrawler.record.database import replacing
from weldcrawler.record.recorder import BAG
from weldcrawler.record.store import RunRecord
from weldcrawler.report import tables, written
from weldcrawler.report.changes import changes, why_not_comparable
from weldcrawler.report.content import Content
from weldcrawler.report.page import page

CHANGES = "changes.csv"


def _replace_all(out: Path, files: dict[str, Iterable[bytes]]) -> None:
    """No file takes its place before all are written."""
    out.mkdir(parents=True, exist_ok=True)
    with ExitStack() as drafts:
        for name, parts in files.items():
            draft = drafts.enter_context(replacing(out / name))
            draft.writelines(parts)
            draft.flush()


def write_report(
    folder: Path, since: Path | None = None, out: Path | None = None, keep_since: bool = True
) -> dict[str, Any]:
    """Into the run's folder, or `out`. Returns a summary. The run may still be going on.

    With no `since`, the last report's comparison is made again, unless `keep_since` is false.
    """
    out = out or folder
    with ExitStack() as stack:

        def read(run: Path) -> Content:
            store = stack.enter_context(RunRecord(run))
            stack.enter_context(store.snapshot())
            return Content(store)

        content = read(folder)
        other = since or (written.compared_with(content.store, out) if keep_since else None)
        earlier = read(other) if other else None
        if earlier and (why := why_not_comparable(earlier, content)):
            if since:
                raise InputError(since, why)
            earlier = None  # the first release took any run for the earlier one
        changed = changes(earlier, content) if earlier else []
        record = content.record()
        files: dict[str, Iterable[bytes]] = {
            "findings.csv": [tables.findings_csv(content)],
            "coverage.csv": [tables.coverage_csv(content)],
        }
        if earlier:
            record["since"] = earlier.summary() | written.link(folder, earlier.store.folder)
            record["changes"] = [change.record() for change in changed]
            files[CHANGES] = [tables.changes_csv(content, changed)]
        files[written.JSON] = [json.dumps(record).encode()]
        html = page(content, earlier, changed)
        files["report.html"] = (part.encode(errors="replace") for part in html)
        _replace_all(out, files)
        if out.samefile(folder):
            written.keep_copy(folder, earlier.store if earlier else None, refresh=bool(since))
    if not earlier:
        (out / CHANGES).unlink(missing_ok=True)
    with suppress(InputError, OSError):  # the bag of a run that was cut off has no index yet
        mend(folder / BAG)
    return content.summary() | {
        "report": str(out / "report.html"),
        "findings": len(content.findings),
        "coverage": {method: each.figures() for method, each in content.coverage.items()},
        "unused_names": content.layout.unused_names,
        "changes": dict(Counter(change.kind for change in changed)) if earlier else None,
    }
