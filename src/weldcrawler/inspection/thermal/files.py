"""Reads thermal videos, in any of their formats, as frames x rows x columns."""

from __future__ import annotations

import io
import itertools
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import ImageSequence

from weldcrawler.core import media
from weldcrawler.core.arrays import FloatArray, RawImage
from weldcrawler.core.errors import InputError, library_errors, read_bytes
from weldcrawler.inspection import grids
from weldcrawler.inspection.thermal import folders
from weldcrawler.inspection.thermal.folders import MIN_FRAMES

SUFFIXES = {".npy", ".tif", ".tiff", *folders.TEXT_SUFFIXES, *media.VIDEO_SUFFIXES}
MIN_SIDE = 16  # pixels
MAX_VALUES = 250_000_000  # in all frames together
HEAD_BYTES = 2_000_000  # bytes of a text file that tell a video from a table


def is_video(path: Path) -> bool:
    """Whether a file or folder holds a whole video. A frame of one does not, nor does a table."""
    if path.is_dir():
        return folders.holds_frames(path)
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES or folders.is_frame(path):
        return False
    if suffix not in folders.TEXT_SUFFIXES:
        return True
    try:
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
    except OSError:
        return True  # so that reading it names the cause
    return head.count(b"\n") >= MIN_SIDE and grids.is_grid(head, 0.8)


def validate_frames(frames: RawImage, source: str | Path) -> FloatArray:
    """The frames as floats. Raises InputError unless they make a video within the limits."""
    if frames.ndim != 3 or frames.dtype.kind not in "uif" or min(frames.shape[1:]) < MIN_SIDE:
        raise InputError(source, f"an array of {frames.shape} is not frames x rows x columns")
    if len(frames) < MIN_FRAMES:
        raise InputError(source, f"has {len(frames)} frames, and a video has at least {MIN_FRAMES}")
    if frames.size > MAX_VALUES:
        raise InputError(source, f"larger than the limit of {MAX_VALUES} values")
    values = frames.astype(np.float32, copy=False)
    if not np.isfinite(values).all():
        raise InputError(source, "has values that are not numbers")
    return values


def _stacked(frames: Iterable[RawImage], source: str | Path) -> FloatArray:
    """Joins frames into one array, reading no more than it takes to pass the limit."""
    remaining = iter(frames)
    first = next(remaining)
    kept = [first, *itertools.islice(remaining, MAX_VALUES // first.size)]
    for number, frame in enumerate(kept, 1):
        if frame.shape != first.shape:
            raise InputError(source, f"frame {number} is not the size of the first")
    return validate_frames(np.array(kept), source)


def _grey(frame: RawImage, source: str | Path) -> RawImage:
    if frame.ndim == 2:
        return frame
    if np.ptp(frame[..., :3].astype(np.int16), axis=2).mean() > 8:
        raise InputError(source, "is in false colour, which hides the values; export it in grey")
    return cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)


def _read_video(file: Path, source: str | Path) -> FloatArray:
    try:
        return _stacked((_grey(frame, source) for frame in media.read_video(file)), source)
    except InputError as error:
        raise InputError(source, error.cause) from None


def _grid_frame(grid: grids.Grid, source: str | Path) -> FloatArray:
    """The grid's values, without the empty rows and columns around them."""
    values = grid.values
    known = np.isfinite(values)
    if not known.all():
        values = values[known.any(1)][:, known.any(0)]
        if not (values.size and np.isfinite(values).all()):
            raise InputError(source, f"the frame at line {grid.line} has cells with no value")
    return values.astype(np.float32)


def _text_frames(content: bytes, source: str | Path) -> Iterator[FloatArray]:
    """The frames of a text file, split at labels or headers, or else at blank lines or keys."""
    unlabelled = not grids.holds_several(content, source)
    return (_grid_frame(grid, source) for grid in grids.read(content, source, unlabelled))


def _image_frames(content: bytes, source: str | Path) -> Iterator[RawImage]:
    with library_errors(source), Pillow.open(io.BytesIO(content)) as stack:
        for page in ImageSequence.Iterator(stack):
            yield _grey(np.array(page.convert("RGB") if page.mode == "P" else page), source)


def decode(content: bytes, source: str | Path) -> FloatArray:
    """Reads a video from a file's bytes, which tell its format."""
    if content.startswith(b"\x93NUMPY"):
        with library_errors(source):
            return validate_frames(np.load(io.BytesIO(content)), source)
    if content.startswith((b"II*", b"MM\0")):
        return _stacked(_image_frames(content, source), source)
    if b"\0" not in content[:1000] or Path(source).suffix.lower() in folders.TEXT_SUFFIXES:
        return _stacked(_text_frames(content, source), source)
    with tempfile.NamedTemporaryFile() as copy:  # OpenCV reads videos only from files
        Path(copy.name).write_bytes(content)
        return _read_video(Path(copy.name), source)


def _read_frame(file: Path) -> RawImage:
    content = read_bytes(file, folders.MAX_FRAME_MB)
    frames: Iterator[RawImage]
    if file.suffix.lower() in folders.TEXT_SUFFIXES:
        frames = (_grid_frame(grid, file.name) for grid in grids.read(content, file.name))
    else:
        frames = _image_frames(content, file.name)
    frame, *others = itertools.islice(frames, 2)
    if others:
        raise InputError(file.name, "holds several frames, and the folder's other files hold one")
    return frame


def read(path: Path) -> FloatArray:
    """Reads a video from a file, or from a folder that has a file for each frame."""
    if media.is_video(path) and not path.is_dir():
        return _read_video(path, path)
    if not folders.holds_frames(path):
        return decode(read_bytes(path, media.MAX_FILE_MB), path)
    try:
        return _stacked(map(_read_frame, folders.frame_files(path)), path)
    except InputError as error:
        raise InputError(path, error.cause if error.source == str(path) else str(error)) from None
