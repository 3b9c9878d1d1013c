"""Reads thermal videos as frames x rows x columns."""

from __future__ import annotations

import io
import itertools
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import ImageSequence

from weldcrawler import media, tabular
from weldcrawler.arrays import Floats
from weldcrawler.errors import InputError, library_errors, read_bytes

SUFFIXES = {".npy", ".tif", ".tiff", *media.VIDEO_SUFFIXES}
MIN_FRAMES, MIN_SIDE, MAX_VALUES = 20, 16, 250_000_000
MAX_FRAME_MB = 50  # as CSV


def is_frames(folder: Path) -> bool:
    """Whether a folder is one video, with a CSV file for each frame."""
    return folder.is_dir() and len(_frame_files(folder)) >= MIN_FRAMES


def _frame_files(folder: Path) -> list[Path]:
    """In the order of their numbers, so that 10 comes after 9."""
    files = [file for file in folder.glob("[!.]*") if file.suffix.lower() == ".csv"]
    return sorted(files, key=lambda file: [int(number) for number in re.findall(r"\d+", file.stem)])


def checked(frames: Floats, source: str | Path) -> Floats:
    if frames.ndim != 3 or frames.dtype.kind not in "uif" or min(frames.shape[1:]) < MIN_SIDE:
        raise InputError(source, f"an array of {frames.shape} is not frames x rows x columns")
    if len(frames) < MIN_FRAMES:
        raise InputError(source, f"has {len(frames)} frames, and a video has at least {MIN_FRAMES}")
    if frames.size > MAX_VALUES:
        raise InputError(source, f"larger than the limit of {MAX_VALUES} values")
    if not np.isfinite(frames := frames.astype(np.float32, copy=False)).all():
        raise InputError(source, "has values that are not numbers")
    return frames


def _stacked(frames: Iterable[Floats], source: str | Path) -> Floats:
    first = next(rest := iter(frames))
    kept = [first, *itertools.islice(rest, MAX_VALUES // first.size)]
    if odd := next((n for n, frame in enumerate(kept, 1) if frame.shape != first.shape), None):
        raise InputError(source, f"frame {odd} is not the size of the first")
    return checked(np.array(kept), source)


def _grey(frame: Floats, source: str | Path) -> Floats:
    if frame.ndim == 2:
        return frame
    if np.ptp(frame[..., :3].astype(np.int16), axis=2).mean() > 8:
        raise InputError(source, "is in false colour, which hides the values; export it in grey")
    return cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)


def _video(file: Path, source: str | Path) -> Floats:
    try:
        return _stacked((_grey(frame, source) for frame in media.read_video(file)), source)
    except InputError as error:
        raise InputError(source, error.cause) from None


def decode(content: bytes, source: str | Path) -> Floats:
    with library_errors(source):
        if content.startswith(b"\x93NUMPY"):
            return checked(np.load(io.BytesIO(content)), source)
        if content.startswith((b"II*", b"MM\0")):
            with Pillow.open(io.BytesIO(content)) as stack:
                pages = ImageSequence.Iterator(stack)
                return _stacked((_grey(np.array(page), source) for page in pages), source)
    with tempfile.NamedTemporaryFile() as copy:  # OpenCV reads videos only from files
        Path(copy.name).write_bytes(content)
        return _video(Path(copy.name), source)


def read(path: Path) -> Floats:
    if media.is_video(path):
        return _video(path, path)
    if not is_frames(path):
        return decode(read_bytes(path, media.MAX_FILE_MB), path)
    try:
        tables = (
            tabular.numbers(read_bytes(f, MAX_FRAME_MB), f.name, MIN_SIDE)[1]
            for f in _frame_files(path)
        )
        return _stacked(tables, path)
    except InputError as error:
        raise InputError(path, error.cause if error.source == str(path) else str(error)) from None
