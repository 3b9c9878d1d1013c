"""Writes a report's files."""

from __future__ import annotations

import json
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from weldcrawler.errors import InputError
from weldcrawler.record.bag import mend
from weldcrawler.record.database import replacing
from weldcrawler.record.recorder import BAG
from weldcrawler.record.store import Store
from weldcrawler.report import tables
from weldcrawler.report.changes import changes
from weldcrawler.report.content import Content
from weldcrawler.report.page import page


def write_report(
    folder: Path, since: Path | None = None, out: Path | None = None
) -> dict[str, Any]:
    """Into the run's folder, or `out`. Returns a summary. The run may still be going on."""
    with ExitStack() as stack:

        def read(run: Path) -> Content:
            store = stack.enter_context(Store(run))
            stack.enter_context(store.snapshot())
            return Content(store)

        content, earlier = read(folder), read(since) if since else None
        changed = changes(earlier, content) if earlier else []
        record = content.record()
        files = {"findings.csv": tables.findings_csv(content)}
        files["coverage.csv"] = tables.coverage_csv(content)
        if earlier:
            record |= {"since": earlier.summary(), "changes": [c.record() for c in changed]}
            files["changes.csv"] = tables.changes_csv(changed)
        (out := out or folder).mkdir(parents=True, exist_ok=True)
        with replacing(out / "report.html") as file:
            file.writelines(
                part.encode(errors="replace") for part in page(content, earlier, changed)
            )
    for name, data in (files | {"report.json": json.dumps(record).encode()}).items():
        with replacing(out / name) as file:
            file.write(data)
    with suppress(InputError, OSError):  # the bag of a run that was cut off has no index yet
        mend(folder / BAG)
    return content.summary() | {
        "report": str(out / "report.html"),
        "findings": len(content.findings),
        "coverage": {method: each.figures() for method, each in content.coverage.items()},
        "unused_names": content.layout.unused_names,
        "changes": dict(Counter(change.kind for change in changed)) if earlier else None,
    }
