"""Recognises folders that hold one video, with a numbered file for each frame."""

from __future__ import annotations

import itertools
import re
from collections import Counter, defaultdict
from decimal import Decimal
from functools import lru_cache
from pathlib import Path

from PIL import Image as Pillow

from weldcrawler.core.errors import InputError, library_errors, read_bytes
from weldcrawler.inspection import grids

TEXT_SUFFIXES = ".csv", ".tsv", ".asc", ".txt", ".dat"
FRAME_SUFFIXES = *TEXT_SUFFIXES, ".tif", ".tiff", ".png"  # where a folder has two, the earlier
MIN_FRAMES = 20
MAX_FRAME_MB = 50


def _numbers(files: list[Path]) -> dict[Path, list[Decimal]]:
    """The numbers in each name. `0.08` and `0.1` are times, unless one like `1.10` is there too."""
    counted = any(re.search(r"\.\d+0(?!\d)", file.stem) for file in files)
    pattern = r"\d+" if counted else r"\d+(?:\.\d+)?"
    return {file: list(map(Decimal, re.findall(pattern, file.stem))) for file in files}


def _could_be_frame(file: Path) -> bool:
    """Rules out a whole video, a table or a preview. A damaged file is named when it is read."""
    try:
        if file.suffix.lower() not in TEXT_SUFFIXES:
            with library_errors(file), Pillow.open(file) as image:
                deep = image.format != "PNG" or image.mode.startswith("I")
                return deep and getattr(image, "n_frames", 1) < MIN_FRAMES
        if file.stat().st_size > MAX_FRAME_MB * 1e6:
            return False
        content = read_bytes(file, MAX_FRAME_MB)
        several = grids.holds_several(content, file, MIN_FRAMES, unlabelled=True)
    except (InputError, OSError):
        return True
    return not several and grids.is_grid(content)


@lru_cache(maxsize=64)
def _series(folder: Path, _modified_at: int) -> list[list[Path]]:
    """Each set of frames whose names differ only in their numbers, in the order of those."""
    groups = defaultdict(list)
    for file in folder.glob("[!.]*"):
        suffix = file.suffix.lower()
        if suffix in FRAME_SUFFIXES:
            groups[suffix, re.sub(r"[\W\d_]", "", file.stem.lower())].append(file)
    for wanted in FRAME_SUFFIXES:
        found = [
            sorted(files, key=_numbers(files).__getitem__)
            for (suffix, _), files in groups.items()
            if suffix == wanted and len(files) >= MIN_FRAMES
        ]
        found = [files for files in found if all(map(_could_be_frame, files[:2]))]
        if found:
            return found
    return []


def _series_in(folder: Path) -> list[list[Path]]:
    return _series(folder.absolute(), folder.stat().st_mtime_ns) if folder.is_dir() else []


def holds_frames(folder: Path) -> bool:
    return bool(_series_in(folder))


def is_frame(file: Path) -> bool:
    """Whether a file belongs to a folder of frames, and so is no video of its own."""
    if file.suffix.lower() not in FRAME_SUFFIXES:
        return False
    series = _series_in(file.parent)
    return bool(series) and (file.suffix == series[0][0].suffix or _could_be_frame(file))


def frame_files(folder: Path) -> list[Path]:
    """The folder's frames in order. Raises InputError if their numbers show a gap or two videos."""
    files, *others = _series_in(folder)
    numbers = [each for each in _numbers(files).values() if each]
    pairs = list(itertools.pairwise(numbers))
    # The field that counts the frames rises by one while the others stay.
    counting = Counter(
        field
        for one, other in pairs
        for field in range(len(one))
        if other == [*one[:field], one[field] + 1, *one[field + 1 :]]
    )
    field, count = counting.most_common(1)[0] if counting else (0, 0)
    steps = []
    if count > 0.8 * len(pairs):
        steps = [(a[field], b[field]) for a, b in pairs if field < min(len(a), len(b))]
    if others or any(after <= before for before, after in steps):
        raise InputError(folder, "holds the frames of several videos; give each a folder")
    missing = [before + 1 for before, after in steps if after > before + 1]
    if missing:
        raise InputError(folder, f"frame {missing[0]} is missing")
    return files
