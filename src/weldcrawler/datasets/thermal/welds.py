"""Reads a table of sectioned spot welds, and finds the video of each."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from weldcrawler.core import tabular
from weldcrawler.core.errors import InputError
from weldcrawler.inspection.thermal import files
from weldcrawler.inspection.thermal.inspector import SIZES

# A header's letters, less a closing "mm". Where a table has two of them, the earlier wins.
HEADERS = {
    "video": [
        "video",
        "videofile",
        "file",
        "filename",
        "weld",
        "weldid",
        "sample",
        "sampleid",
        "id",
    ],
    "thickness_mm": ["nuggetthickness", "thickness"],
    "d_min_mm": ["dmin", "nuggetdmin", "mindiameter", "minimumdiameter"],
    "d_max_mm": ["dmax", "nuggetdmax", "maxdiameter", "maximumdiameter"],
    "sheet_mm": ["sheet", "sheetthickness"],
    "source": ["source"],
}
TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx"}
MAX_MM = 40  # of any size in the table


class SectionedWeld(NamedTuple):
    """A spot weld that was filmed, and then cut open and measured."""

    video: Path
    sizes: tuple[float, ...]  # as SIZES
    sheet: float | None  # the thinner sheet's thickness, in mm
    generated: bool


def _columns(row: list[str]) -> dict[str, int]:
    """The index of each of HEADERS that this row names."""
    letters = [re.sub(r"[^a-z]", "", cell.lower()).removesuffix("mm") for cell in row]
    return {
        name: letters.index(spelling)
        for name, spellings in HEADERS.items()
        for spelling in reversed(spellings)
        if spelling in letters
    }


def _rows(table: Path) -> list[tuple[int, dict[str, str]]]:
    """Each row below the header: its line number, and its cells by name."""
    for rows in tabular.sheets(table):
        for start, header in enumerate(rows[: tabular.MAX_PREAMBLE], 1):
            columns = _columns(header)
            if not {"video", *SIZES} <= columns.keys():
                continue
            named = []
            for line, row in enumerate(rows[start:], start + 1):
                if any(row[len(header) :]):
                    raise InputError(table, f"row {line}: has more cells than the header")
                cells = {name: row[n] if n < len(row) else "" for name, n in columns.items()}
                if any(cells.values()) and row != header:
                    named.append((line, cells))
            return named
    raise InputError(table, f"needs the columns video, {', '.join(SIZES)}")


def _videos_by_name(table: Path) -> dict[str, set[Path]]:
    """The videos near the table, under each lower-case name by which a row could call them."""
    videos: dict[str, set[Path]] = {}
    for path in (*table.parent.glob("*"), *table.parent.glob("*/*")):
        if path != table and files.is_video(path):
            for name in (path.name, path.stem, path.relative_to(table.parent).as_posix()):
                videos.setdefault(name.lower(), set()).add(path)
    return videos


def _millimetres(cells: dict[str, str], name: str, where: str) -> float:
    try:
        value = float(cells[name].lower().removesuffix("mm").replace(",", "."))
    except ValueError:
        value = -1
    if not 0 <= value <= MAX_MM:
        raise InputError(where, f"{name}: {cells[name]!r} is not a size from 0 to {MAX_MM} mm")
    return value


def read_welds(data: Path) -> list[SectionedWeld]:
    """Reads the welds of `data`, which is a table or the folder that holds it and the videos."""
    tables = [file for file in sorted(data.glob("[!.~]*")) if file.suffix.lower() in TABLE_SUFFIXES]
    tables = [file for file in tables if not files.is_video(file)]
    if data.is_dir() and len(tables) != 1:
        raise InputError(data, f"holds {len(tables)} tables; give the table of welds itself")
    table = tables[0] if tables else data
    videos = _videos_by_name(table)
    welds: dict[Path, SectionedWeld] = {}
    for line, cells in _rows(table):
        where = f"{table}, row {line}"
        name = cells["video"]
        found = videos.get(name.lower().replace("\\", "/"), set())
        if len(found) != 1:
            raise InputError(where, f"there are {len(found) or 'no'} videos named {name!r}")
        (video,) = found
        if video in welds:
            raise InputError(where, f"{name} is listed twice")
        sizes = tuple(_millimetres(cells, size, where) for size in SIZES)
        _, d_min, d_max = sizes
        if d_min > d_max:
            raise InputError(where, "d_min_mm is larger than d_max_mm")
        sheet = _millimetres(cells, "sheet_mm", where) if cells.get("sheet_mm") else None
        welds[video] = SectionedWeld(
            video, sizes, sheet, cells.get("source", "").lower() == "generated"
        )
    if not welds:
        raise InputError(table, "lists no welds")
    return list(welds.values())
