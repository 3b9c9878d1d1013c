"""Reads tables as instruments and spreadsheets save them: any separator, and a preamble."""

from __future__ import annotations

import csv
import io
import itertools
import math
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from weldcrawler.core.arrays import FloatArray
from weldcrawler.core.errors import InputError, library_errors, read_bytes

MAX_PREAMBLE = 200  # lines
MAX_SHEET_MB = 10
MAX_UNPACKED_MB = 100  # of a workbook
MAX_SHEETS = 20  # in a workbook
MAX_ROWS = 100_000  # in one of its sheets
NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
# What instruments, spreadsheets, pandas, R and C libraries write in a cell that has no value.
NO_VALUE = re.compile(
    r"[-+]?(nan(\(\w+\))?|inf(inity)?|1[.,]#[a-z]+0*|f{4,})|#?n[/.]?[av]\.?|<na>|#[a-z/0]+!"
    r"|null|none|invalid|bad|no ?data|[-*?#\u2013\u2014]*",
    re.IGNORECASE,
)
_LINE = re.compile(rb"[^\r\n]+")


class Columns(NamedTuple):
    """The numeric columns of a table."""

    preamble: str  # the text above the numbers
    names: list[str]  # empty where there is no header
    values: FloatArray  # NaN where a cell has no value


def lines(content: bytes, source: str | Path, newline: str | None = None) -> io.TextIOWrapper:
    """The lines of a UTF-8 file."""
    if b"\0" in content[:1000]:
        raise InputError(source, "not UTF-8 text; save it as CSV UTF-8")
    return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", "replace", newline)


def typical_line(content: bytes) -> str:
    """Picks a line of data: of some inner lines, the one with the most digits."""
    found = []
    for share in (0.5, 0.3, 0.7, 0.9):
        following = _LINE.finditer(content, int(share * len(content)))
        found += [line[0] for line in itertools.islice(following, 1, 4)]
    found = found or content.splitlines()[-1:] or [b""]
    fullest = max(found, key=lambda line: len(line) - len(line.translate(None, b"0123456789")))
    return fullest.decode(errors="replace")


def separator_of(line: str) -> str:
    """The line's separator. A comma is one only if nothing else is; or it is a decimal mark."""
    for mark in ";\t|":
        if mark in line:
            return mark
    spaced = "." not in line and re.search(r"\d\s+[-+\d]", line)
    return " " if spaced or "," not in line else ","


def cells_of(line: str, separator: str) -> list[str]:
    try:
        cells = line.split() if separator == " " else next(csv.reader([line], delimiter=separator))
    except csv.Error:  # a cell far too long for a number or a name
        return []
    return [cell.strip(' "') for cell in cells]


def _value(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        if NO_VALUE.fullmatch(cell.strip(' "')):
            return math.nan
        raise


def parse(rows: list[str] | _Rows, separator: str, columns: Iterable[int]) -> FloatArray:
    """Parses these columns, with NaN for no value. Raises ValueError for a cell of text."""
    options: dict[str, Any] = {"delimiter": separator.strip(" ") or None, "usecols": list(columns)}
    options |= {"quotechar": '"', "comments": None, "ndmin": 2, "encoding": "utf-8"}
    plain = rows if separator == "," else (row.replace(",", ".") for row in rows)
    try:
        return np.loadtxt(plain, **options)
    except ValueError:  # cell by cell is several times slower
        return np.loadtxt(rows, converters=_value, **options)


class _Rows:
    """A file's lines from `start` on, without comments and blank lines. They can be read twice."""

    def __init__(self, content: bytes, source: str | Path, start: int) -> None:
        self._content = content
        self._source = source
        self._start = start

    def __iter__(self) -> Iterator[str]:
        rows = itertools.islice(lines(self._content, self._source), self._start, None)
        return (row for row in rows if row.lstrip(',;|\t" \n')[:1] not in "#")


def _numeric(cells: list[str]) -> set[int]:
    return {index for index, cell in enumerate(cells) if NUMBER.fullmatch(cell)}


def numbers(content: bytes, source: str | Path, columns: int) -> Columns:
    """Reads a table with at least this many columns of numbers. One more may hold text."""
    typical = typical_line(content)
    separator = separator_of(typical)
    usual = cells_of(typical, separator)
    above: list[str] = []
    names: list[str] = []
    for line in itertools.islice(lines(content, source), MAX_PREAMBLE):
        cells = cells_of(line, separator)
        numeric = _numeric(cells)
        words = sum(not NO_VALUE.fullmatch(cell) for cell in cells) - len(numeric)
        if len(cells) == len(usual) and any(cells) and words <= 1:
            # The first row may have no value in some columns.
            numeric |= {index for index in _numeric(usual) if NO_VALUE.fullmatch(cells[index])}
        if len(numeric) >= columns and words <= 1 and (_numeric(cells) or not words):
            break
        if len(numeric) >= max(columns - 1, 2) and words and len(cells) == len(names):
            raise InputError(
                source, f"its first row, {line.strip()[:60]}, is not all plain numbers"
            )
        above.append(line)
        names = cells if any(cells) else names
    else:
        raise InputError(source, f"holds no rows of {columns} or more plain numbers")
    wanted = sorted(numeric)
    try:
        values = parse(_Rows(content, source, len(above)), separator, wanted)
    except ValueError as error:
        raise InputError(source, f"among its numbers, {str(error).partition(';')[0]}") from None
    if names[:1] in (["#"], ["%"], ["//"]) and len(names) > len(cells):  # a comment's mark
        del names[0]
    names = [names[index] for index in wanted] if len(names) > wanted[-1] else []
    return Columns("".join(above), names, values)


def _workbook(content: bytes, path: Path) -> list[list[list[str]]]:
    """The cells of each sheet of an Excel file, as text."""
    import openpyxl

    found = []
    with library_errors(path, "not a workbook, or a damaged one"):
        parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
        if sum(part.file_size for part in parts) > MAX_UNPACKED_MB * 1e6:
            raise InputError(path, f"larger than the limit of {MAX_UNPACKED_MB} MB, unpacked")
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        for sheet in book.worksheets[:MAX_SHEETS]:
            rows = sheet.iter_rows(max_row=MAX_ROWS, max_col=200, values_only=True)
            found.append([["" if c is None else str(c).strip() for c in row] for row in rows])
    return found


def sheets(path: Path) -> Iterator[list[list[str]]]:
    """Yields a workbook's sheets, or a text file split by each separator in turn.

    The caller picks the one that has its header.
    """
    content = read_bytes(path, MAX_SHEET_MB)
    if path.suffix.lower() == ".xlsx":
        yield from _workbook(content, path)
        return
    for separator in ",;\t|":
        reader = csv.reader(lines(content, path, ""), delimiter=separator)
        try:
            yield [[cell.strip() for cell in row] for row in reader]
        except csv.Error as error:
            raise InputError(path, f"line {reader.line_num}: {error}") from None
