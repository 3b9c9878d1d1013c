"""Tables as instruments and spreadsheets save them: any separator, and lines above the data."""

from __future__ import annotations

import csv
import io
import itertools
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from weldcrawler.arrays import Floats
from weldcrawler.errors import InputError, library_errors, read_bytes

MAX_PREAMBLE = 200  # lines
MAX_SHEET_MB, MAX_UNPACKED_MB, MAX_SHEETS, MAX_ROWS = 10, 100, 20, 100_000
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)


def _text(content: bytes, source: str | Path) -> str:
    if b"\0" in content[:1000]:
        raise InputError(source, "not UTF-8 text; save it as CSV UTF-8")
    return content.decode("utf-8-sig", "replace")


def _separator(line: str) -> str:
    """Commas separate only where nothing else does. Otherwise they are decimal marks."""
    for mark in ";\t|":
        if mark in line:
            return mark
    return " " if re.search(r"[^,\s]\s+[^,\s]", line.strip()) or "," not in line else ","


def _cells(line: str, separator: str) -> list[str]:
    try:
        cells = line.split() if separator == " " else next(csv.reader([line], delimiter=separator))
    except csv.Error:  # a cell far too long for a number or a name
        return []
    return [cell.strip(' "') for cell in cells]


def numbers(content: bytes, source: str | Path, columns: int) -> tuple[list[str], Floats]:
    """The cells of the header, if any, and the rows of at least this many numbers below it."""
    lines, header = io.StringIO(_text(content, source), newline=None), ""
    for line in itertools.islice(lines, MAX_PREAMBLE):
        cells = _cells(line, separator := _separator(line))
        numeric = [index for index, cell in enumerate(cells) if _NUMBER.fullmatch(cell)]
        if len(numeric) >= max(columns, sum(map(bool, cells)) - 1):
            break
        if len(numeric) >= max(columns - 1, 2) and len(cells) == len(_cells(header, separator)):
            raise InputError(
                source, f"its first row, {line.strip()[:60]}, is not all plain numbers"
            )
        header = line if any(cells) else header
    else:
        raise InputError(source, f"holds no rows of {columns} or more plain numbers")
    body = line + lines.read()
    if separator != ",":
        body = body.replace(",", ".")
    elif '"' in line:
        body = re.sub(r'("[-+\d]*),(\d+")', r"\1.\2", body)
    rows = (row for row in io.StringIO(body) if row.strip(f'{separator}" \n'))
    try:
        table = np.loadtxt(
            rows, delimiter=separator.strip(" ") or None, usecols=numeric, quotechar='"', ndmin=2
        )
    except ValueError as error:
        raise InputError(source, f"among its numbers, {str(error).partition(';')[0]}") from None
    names = _cells(header, separator)
    return [names[index] for index in numeric] if len(names) > numeric[-1] else [], table


def _workbook(content: bytes, path: Path) -> list[list[list[str]]]:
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
    """Each way of reading a spreadsheet as rows of cells. The caller knows which has its header."""
    content = read_bytes(path, MAX_SHEET_MB)
    if path.suffix.lower() == ".xlsx":
        yield from _workbook(content, path)
        return
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(_text(content, path), newline=""), delimiter=separator)
        try:
            yield [[cell.strip() for cell in row] for row in reader]
        except csv.Error as error:
            raise InputError(path, f"line {reader.line_num}: {error}") from None
