"""Reads DICOM, and DICONDE, which is the same format with other names for its fields."""

from __future__ import annotations

import contextlib
import io
from pathlib import Path
from typing import Any

from weldcrawler import media
from weldcrawler.errors import InputError, library_errors
from weldcrawler.inspection.interface import Capture

SUFFIXES = {".dcm", ".dicom", ".diconde"}
MARK, MARK_AT = b"DICM", slice(128, 132)


def is_dicom(file: Path) -> bool:
    with contextlib.suppress(OSError):  # whoever reads it next will say why it cannot be
        if file.is_file():
            with file.open("rb") as stream:
                return stream.read(MARK_AT.stop)[MARK_AT] == MARK
    return False


def _spacing(data: Any) -> tuple[float, float] | None:
    """The calibrated spacing, or else the detector's own. DICOM gives the vertical one first."""
    for name in ("PixelSpacing", "ImagerPixelSpacing"):
        with contextlib.suppress(TypeError, ValueError):
            down, across = map(float, data.get(name))
            if 0 < down < 100 and 0 < across < 100:
                return across, down
    return None


def read(content: Path | bytes, source: str | Path) -> Capture:
    import pydicom  # takes as long as inspecting twenty frames

    with library_errors(source, "the DICOM file cannot be read"):
        stream = io.BytesIO(content) if isinstance(content, bytes) else content
        data = pydicom.dcmread(stream, defer_size="1 MB")  # the pixels wait for the checks
        if not {"PixelData", "FloatPixelData"} & set(data.dir("PixelData")):
            raise InputError(source, "the DICOM file holds no image, or is cut short")
        media.check_header(source, data.Columns, data.Rows, int(data.get("NumberOfFrames") or 1))
        pixels, spacing = data.pixel_array, _spacing(data)
    if pixels.ndim == 3:
        pixels = pixels.mean(axis=2, dtype="f4")
    if data.get("PhotometricInterpretation") == "MONOCHROME1":  # low values are shown white
        pixels = pixels.max() - pixels if pixels.dtype.kind == "u" else -pixels.astype("f4")
    return Capture(pixels, spacing)
