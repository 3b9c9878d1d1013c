"""Reads images that are saved as text: a scanner's height map, a thermal camera's frames.

Each line is a row. Software puts titles, settings, labels and axes around the values, and those
are kept apart from them.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from weldcrawler.core import tabular
from weldcrawler.core.arrays import FloatArray
from weldcrawler.core.errors import InputError

MIN_SIDE = 16  # rows and columns
MAX_LEADING_COLUMNS = 4  # columns before the values
MAX_LABEL_CELLS = 8  # cells in a line of numbers that labels a frame
_WITHOUT_NUMBERS = str.maketrans("", "", '0123456789+-.,;|eE" \t\n')
_BLANK = ',;|" \t\n'


class Grid(NamedTuple):
    """One image from a text file, and what stood around it."""

    values: FloatArray  # NaN where a cell has no value
    x: FloatArray | None  # the first row, where that is an axis or numbers the columns
    y: FloatArray | None  # likewise the first column
    corner: str  # the cell where the two meet, such as `Y\\X [mm]`
    preamble: str  # the text since the grid before
    line: int  # where it starts


@dataclass
class _Block:
    """Consecutive lines of values."""

    preamble: list[str]
    rows: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)  # the number of each row's line
    labelled: bool = False  # some row starts with text


def is_grid(content: bytes, share: float = 0.0) -> bool:
    """Whether a file's typical line could be a row of an image, with over this share of numbers."""
    line = tabular.typical_line(content)
    cells = tabular.cells_of(line, tabular.separator_of(line))
    numbers = sum(map(bool, map(tabular.NUMBER.fullmatch, cells)))
    return len(cells) >= MIN_SIDE and numbers > share * len(cells)


def _is_word(cell: str) -> bool:
    return not (tabular.NUMBER.fullmatch(cell) or tabular.NO_VALUE.fullmatch(cell))


def _is_monotonic(values: FloatArray) -> bool:
    known = values[np.isfinite(values)]
    if len(known) <= max(0.8 * len(values), 2):
        return False
    steps = np.diff(known) * np.sign(known[-1] - known[0])
    return bool((steps >= 0).all() and np.median(steps) > 0)


def _is_axis(lines: FloatArray) -> bool:
    """Whether the first of these rows is an axis. A tilted plate rises too, but in every row."""
    if not _is_monotonic(lines[0]):
        return False
    counts = (np.diff(lines[:10], axis=1) == 1).all(1)
    if counts[0] and not counts[1:].any():
        return True
    jumps = np.nan_to_num(np.abs(np.diff(lines[:10], axis=0)), nan=np.inf)
    first, *later = np.median(jumps, 1)
    return bool(first == np.inf or first > 3 * np.median(later))


class _Reader:
    """Splits a file's lines into blocks, and parses each block as a grid."""

    def __init__(self, content: bytes, source: str | Path) -> None:
        self._content = content
        self._source = source
        typical = tabular.typical_line(content)
        self._separator = tabular.separator_of(typical)
        self._width = len(self._cells(typical))

    def _cells(self, line: str) -> list[str]:
        return tabular.cells_of(line, self._separator)

    def _cell_count(self, line: str) -> int:
        if self._separator == " " or '"' in line:
            return len(self._cells(line))
        return line.count(self._separator) + 1

    def _is_header(self, line: str) -> bool:
        """Whether a line of values could number the columns."""
        cells = [cell.replace(",", ".") for cell in self._cells(line)[1:] if cell]
        return (
            bool(cells) and not any(map(_is_word, cells)) and cells == sorted(set(cells), key=float)
        )

    def _repeats_header(self, line: str, first: str) -> bool:
        """Whether both number the columns. The corner cell may differ: it can count the frames."""
        separator = self._separator.strip(" ") or None
        same = line.split(separator, 1)[-1] == first.split(separator, 1)[-1]
        return same and self._is_header(line)

    def _is_padded_label(self, line: str) -> bool:
        """Whether it is a frame's number or time, which a spreadsheet filled up with separators."""
        return self._cell_count(line.rstrip(_BLANK)) <= MAX_LABEL_CELLS

    def _label(self, line: str) -> str | None:
        """The text that starts a row of values, if any. None for a line that is no such row."""
        if not line.translate(_WITHOUT_NUMBERS):
            return "" if self._cell_count(line) > self._width / 2 else None
        cells = self._cells(line) or [""]
        words = sum(map(_is_word, cells))
        if words and sum(bool(cell) for cell in cells) - words <= self._width / 2:
            return None
        if len(cells) <= self._width / 2:
            return None
        return cells[0] if _is_word(cells[0]) else ""

    def blocks(self, unlabelled: bool) -> Iterator[_Block]:
        """Yields each run of rows. Text ends one, as do a label like `Frame 2` and a header."""
        block = _Block([])
        was_labelled = False
        for number, line in enumerate(tabular.lines(self._content, self._source), 1):
            blank = not line.strip(_BLANK)
            if blank and not (unlabelled and len(block.rows) >= MIN_SIDE):
                # A line of separators alone is a row in which nothing was seen.
                if block.rows and self._cell_count(line) >= self._width - 1:
                    block.rows.append(line)
                    block.lines.append(number)
                continue
            gap = blank or (unlabelled and self._is_padded_label(line))
            label = None if gap else self._label(line)
            if label is None and not gap and len(block.rows) >= MIN_SIDE:
                self._check_not_a_fragment(line, number)
            if block.rows and (
                label is None
                or (label and not was_labelled)
                or self._repeats_header(line, block.rows[0])
            ):
                yield block
                block = _Block([] if len(block.rows) >= MIN_SIDE else block.preamble)
            if label is None:
                if len(block.preamble) < tabular.MAX_PREAMBLE:
                    block.preamble.append(line)
            else:
                block.rows.append(line)
                block.lines.append(number)
                block.labelled |= bool(label)
            was_labelled = bool(label)
        if block.rows:
            yield block

    def frames(self, block: _Block) -> Iterator[_Block]:
        """Splits a block evenly, if its first column names each frame or numbers its rows."""
        separator = self._separator.strip(" ") or None
        keys = [row.split(separator, 1)[0] for row in block.rows]
        named = keys[-1] == keys[-2]
        earlier = (n for n, key in enumerate(keys[-2::-1], 1) if (key == keys[-1]) != named)
        height = next(earlier, len(keys))
        starts = range(len(keys) % height, len(keys), height)  # below a header, if there is one
        regular = all(
            keys[start : start + height] == ([keys[start]] * height if named else keys[-height:])
            for start in starts
        )
        if not (regular and height >= MIN_SIDE and starts[0] <= 1 and len(starts) > 1):
            yield block
            return
        for start in starts:
            rows = [row.split(separator, 1)[1] for row in block.rows[start : start + height]]
            yield _Block([], rows, block.lines[start : start + height])

    def _check_not_a_fragment(self, line: str, number: int) -> None:
        if not line.translate(_WITHOUT_NUMBERS) and self._cell_count(line) > MAX_LABEL_CELLS:
            raise self._ragged_row_error(number, self._cell_count(line), self._width)

    def _ragged_row_error(self, number: int, count: int, width: int) -> InputError:
        cause = f"line {number} has {count} cells, not {width}: it is damaged or cut short"
        return InputError(self._source, cause)

    def _values(self, block: _Block) -> FloatArray:
        rows = block.rows
        counts = [self._cell_count(row) for row in rows]
        width = int(np.median(counts))
        if counts[0] == width - 1 and self._is_header(rows[0]):  # with no corner cell
            rows[0] = f"nan{self._separator}{rows[0]}"
            counts[0] = width
        # Some software ends each row with a separator, but not its header.
        closed = all(row.rstrip(' "\n').endswith(self._separator) for row in rows[1:])
        for row, (number, count) in enumerate(zip(block.lines, counts, strict=True)):
            if count != width and not (closed and row == 0 and count == width - 1):
                raise self._ragged_row_error(number, count, width)
        first = 1 if block.labelled else 0
        end = width - 1 if closed else width
        try:
            return tabular.parse(rows, self._separator, range(first, end))
        except ValueError as error:
            for number, line in zip(block.lines, rows, strict=True):
                word = next(filter(_is_word, self._cells(line)[first:]), None)
                if word:
                    raise InputError(
                        self._source, f"line {number}: {word!r:.40} is not a number"
                    ) from None
            raise InputError(self._source, f"among its numbers, {error}") from None

    def _first_column(self, block: _Block) -> FloatArray | None:
        """The numbers below a corner cell that holds text, or None if they are labels."""
        try:
            return tabular.parse(block.rows[1:], self._separator, [0])[:, 0]
        except ValueError:  # labels
            return None

    def grid(self, block: _Block) -> Grid:
        """Parses a block, and takes its axes off its values."""
        values = self._values(block)
        corner = self._cells(block.rows[0])[0] if block.labelled else ""
        first = self._first_column(block) if block.labelled else None
        if first is not None and np.isfinite(first).any():
            values = np.c_[np.r_[np.nan, first], values]
        x = y = None
        if _is_axis(values[:, MAX_LEADING_COLUMNS:]):
            x = values[0]
            values = values[1:]
        # Profile numbers, times and encoder counts may all stand before the values.
        used = np.isfinite(values).any(1)
        leading = 0
        while (
            leading < MAX_LEADING_COLUMNS
            and used.any()
            and _is_axis(values[used, leading : leading + 10].T)
        ):
            leading += 1
        if leading:
            y = values[used, 0]
            values = values[used, leading:]
        elif x is not None and not np.isfinite(x[0]):  # its corner is over an empty column
            leading = 1
            values = values[:, 1:]
        x = None if x is None else x[leading:]
        return Grid(values, x, y, corner, "".join(block.preamble), block.lines[0])


def holds_several(
    content: bytes, source: str | Path, count: int = 2, unlabelled: bool = False
) -> bool:
    """Whether a file has at least this many grids. Their values are not read."""
    reader = _Reader(content, source)
    whole: Iterator[_Block]
    whole = (block for block in reader.blocks(unlabelled) if len(block.rows) >= MIN_SIDE)
    if unlabelled:
        whole = itertools.chain.from_iterable(map(reader.frames, whole))
    return next(itertools.islice(whole, count - 1, None), None) is not None


def read(content: bytes, source: str | Path, unlabelled: bool = False) -> Iterator[Grid]:
    """Yields each grid of a file in turn.

    With `unlabelled`, blank lines or the numbers in the first column separate them too.
    """
    if not is_grid(content):
        tabular.lines(content, source)  # which names a wrong encoding
        raise InputError(source, f"holds no rows of {MIN_SIDE} or more plain numbers")
    reader = _Reader(content, source)
    found = False
    for block in reader.blocks(unlabelled):
        if len(block.rows) >= MIN_SIDE:
            found = True
            yield from map(reader.grid, reader.frames(block) if unlabelled else [block])
        elif found and len(block.rows) > 3:  # fewer are settings or statistics
            cause = f"line {block.lines[0]}: {len(block.rows)} rows stand apart; is it cut short?"
            raise InputError(source, cause)
    if not found:
        raise InputError(source, f"holds no {MIN_SIDE} rows of numbers together")
