"""Writes a batch's results as CSV and as COCO."""

from __future__ import annotations

import csv
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from weldcrawler.core.errors import InputError
from weldcrawler.core.states import Verdict
from weldcrawler.inspection.interface import Indication, Report

COLUMNS = "file,verdict,reason,label,defect,score,x1,y1,x2,y2,width_mm,height_mm"
_NO_INDICATION: list[str | float] = [""] * 9  # the columns from `label` on
COCO_INFO = {"description": "Indications from crawler inspect", "version": "1"}


@dataclass(frozen=True)
class Entry:
    """One file of a batch, and its result."""

    file: Path
    report: Report
    size: tuple[int, ...] | None  # height and width; None for a file that could not be read

    @classmethod
    def unread(cls, file: Path, cause: str) -> Entry:
        """The entry of a file that could not be read."""
        return cls(file, Report(Verdict.NOT_ASSESSED, cause), None)


def check_target(path: Path) -> None:
    """Raises InputError unless `path` can be written and holds at most an earlier export."""
    if path.exists() and not path.is_file() and not path.is_dir():  # such as /dev/stdout
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.resolve().parent, os.W_OK):
        raise InputError(path, "its folder cannot be written to")
    if not path.exists():
        return
    with path.open("r+b") as file:
        start = file.read(200).decode(errors="replace")
    if start and COLUMNS not in start and COCO_INFO["description"] not in start:
        raise InputError(path, "exists, and is not an earlier export; choose another name")


def escape_formula(cell: str) -> str:
    """Escapes a cell that a spreadsheet would run as a formula."""
    return f"'{cell}" if cell.lstrip()[:1] in ("=", "+", "-", "@") else cell


def _figures(report: Report) -> dict[str, Any]:
    """The report's own columns: a detector's precision, or the measurements."""
    details = report.details
    endings = "_mm", "_type", "precision"
    figures = {name: value for name, value in details.items() if name.endswith(endings)}
    figures |= {f"bead_{name}": value for name, value in (details.get("bead") or {}).items()}
    for name in [name for name in figures if "_interval" in name]:
        ends = (name.replace("interval", end) for end in ("low", "high"))
        figures |= zip(ends, figures.pop(name) or (None, None), strict=True)
    return figures


def _cells(found: Indication) -> list[str | float]:
    """The indication's columns, from `label` to `height_mm`."""
    size = found.size_mm or ("", "")
    return [escape_formula(found.label), str(found.defect).lower(), found.score, *found.box, *size]


def write_csv(path: Path, entries: list[Entry]) -> None:
    """Writes a row for each indication, and one for each file that has none."""
    with path.open("w", newline="", encoding="utf-8-sig", errors="backslashreplace") as file:
        writer = csv.writer(file)
        figures = [_figures(entry.report) for entry in entries]
        names = list(dict.fromkeys(name for each in figures for name in each))
        writer.writerow([*COLUMNS.split(","), *names])
        for entry, own in zip(entries, figures, strict=True):
            start = [
                escape_formula(str(entry.file)),
                entry.report.verdict,
                escape_formula(entry.report.reason),
            ]
            end = [own.get(name) for name in names]
            rows = [_cells(found) for found in entry.report.indications]
            writer.writerows([*start, *row, *end] for row in rows or [_NO_INDICATION])


def write_coco(path: Path, entries: list[Entry], classes: list[str]) -> None:
    """Writes a data set whose annotations have scores, without the files that were not read."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    info = dict(COCO_INFO)
    for entry in entries:
        if entry.size is None:
            continue
        precision = entry.report.details.get("precision")
        if precision:
            info["precision"] = precision
        image = {"id": len(images) + 1, "file_name": str(entry.file)}
        size = {"height": entry.size[0], "width": entry.size[1]}
        images.append({**image, **size, "verdict": entry.report.verdict})
        for found in entry.report.indications:
            left, top, right, bottom = found.box
            width = round(right - left, 2)
            height = round(bottom - top, 2)
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image["id"],
                    "category_id": classes.index(found.label) + 1,
                    "bbox": [left, top, width, height],
                    "area": round(width * height, 2),
                    "iscrowd": 0,
                    "score": found.score,
                }
            )
    categories = [{"id": number, "name": name} for number, name in enumerate(classes, 1)]
    parts = {"images": images, "categories": categories, "annotations": annotations}
    path.write_text(json.dumps({"info": info, **parts}))
