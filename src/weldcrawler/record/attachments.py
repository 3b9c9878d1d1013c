"""Stores a radiograph, scan or thermal video in a run's folder, with its result and findings."""

from __future__ import annotations

import json
import shutil
import sqlite3
from pathlib import Path
from typing import Any

from weldcrawler.core.arrays import ImageBGR
from weldcrawler.core.errors import InputError
from weldcrawler.findings.attachment import InspectedCapture
from weldcrawler.findings.pictures import encode_picture
from weldcrawler.record import database
from weldcrawler.record.disk import open_replacement
from weldcrawler.record.results import findings_of, fingerprint, model_used
from weldcrawler.record.store import RunRecord

FOLDER = "attachments"  # in the run's folder


def _copy_into_run(file: Path, folder: Path) -> dict[str, str]:
    """Copies the file, so that it is on the disk before the record names it."""
    digest = fingerprint(file)["sha256"]
    if not digest:
        raise InputError(file, "it cannot be read")
    name = Path(FOLDER, digest[:12], file.name.encode(errors="replace").decode())
    copy = folder / name
    if not copy.exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        with open_replacement(copy) as target, file.open("rb") as source:
            shutil.copyfileobj(source, target)
    return {"file": name.as_posix(), "sha256": digest}


def _insert_picture(connection: sqlite3.Connection, image: ImageBGR) -> int:
    return database.insert(connection, "pictures", {"jpeg": encode_picture(image)})


def add_attachment(
    store: RunRecord, file: Path, inspected: InspectedCapture, model: Path, place: complex
) -> int:
    """Stores a file with its result, whose defects become findings.

    Returns its ID, which is the earlier one if just this is attached already.
    """
    precision = inspected.report.details.get("precision", "fp32")
    row: dict[str, Any] = _copy_into_run(file, store.folder) | {
        "method": inspected.method,
        "model": json.dumps(model_used(model, precision)),
        "result": json.dumps(inspected.report.record()),
        "length": inspected.length,
        "u": place.real,
        "v": place.imag,
    }
    is_same = " AND ".join(f"{name} = ?" for name in row)
    earlier = store.rows(f"SELECT id FROM attachments WHERE {is_same}", *row.values())
    kept = {number for (number,) in earlier} - store.review_log().removed_attachments()
    if kept:
        return int(kept.pop())
    row |= store.final_time() | {"date": database.now_iso()}
    with store.transaction() as connection:
        row["picture"] = _insert_picture(connection, inspected.annotated)
        number = database.insert(connection, "attachments", row)
        for finding in findings_of(row, inspected.film):
            closeup = finding["picture"]
            picture = row["picture"] if closeup is None else _insert_picture(connection, closeup)
            links = {"attachment": number, "picture": picture}
            database.insert(connection, "findings", finding | links)
    return number
