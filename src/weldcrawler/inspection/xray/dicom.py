"""Reads DICOM, and DICONDE, which is the same format with other names for its fields."""

from __future__ import annotations

import contextlib
import io
import re
from pathlib import Path
from typing import Any

from weldcrawler.core import media
from weldcrawler.core.arrays import IntArray, RawImage
from weldcrawler.core.errors import InputError, library_errors, read_bytes
from weldcrawler.inspection.interface import Capture
from weldcrawler.inspection.xray import jpeg

SUFFIXES = {".dcm", ".dicom", ".diconde"}
MAGIC = b"DICM"
PREAMBLE_BYTES = 128  # bytes before it
HEAD_BYTES = PREAMBLE_BYTES + len(MAGIC)  # bytes that tell whether a file is DICOM
# A bare data set starts with an element of group 0, 2 or 8: its tag, then its type or its length.
FIRST_ELEMENT = re.compile(
    rb"[\0\x02\x08]\0[\0-\x20]\0(UL|OB|UI|CS|DA|[\x01-\x80]\0\0\0)"  # little-endian
    rb"|\0\x08\0[\0-\x20](UL|UI|CS|DA)"
)
JPEG_2000_STARTS = b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP  "


def starts_as_dicom(content: bytes) -> bool:
    """Whether a file starts as DICOM, with or without its preamble and meta information."""
    marked = content.startswith(MAGIC) or content.startswith(MAGIC, PREAMBLE_BYTES)
    return marked or bool(FIRST_ELEMENT.match(content))


def _head(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(HEAD_BYTES)


def is_dicom(file: Path) -> bool:
    with contextlib.suppress(OSError):  # whoever reads it next will say why it cannot be
        return file.is_file() and starts_as_dicom(_head(file))
    return False


def _spacing(data: Any) -> tuple[float, float] | None:
    """The pixel spacing across and down, in mm: the calibrated one, or else the detector's."""
    for name in ("PixelSpacing", "ImagerPixelSpacing"):
        with contextlib.suppress(TypeError, ValueError):
            down, across = map(float, data.get(name))
            if 0 < down < 100 and 0 < across < 100:
                return across, down
    return None


def _data_set(content: Path | bytes, source: str | Path) -> Any:
    """Reads and checks all but the pixels."""
    import pydicom  # takes as long as inspecting twenty frames

    head = content[:HEAD_BYTES] if isinstance(content, bytes) else _head(content)
    if head.startswith(MAGIC) and not head.startswith(
        MAGIC, PREAMBLE_BYTES
    ):  # only that was cut off
        rest = content if isinstance(content, bytes) else read_bytes(content, media.MAX_FILE_MB)
        content = bytes(PREAMBLE_BYTES) + rest
    stream = io.BytesIO(content) if isinstance(content, bytes) else content
    data = pydicom.dcmread(stream, defer_size="1 MB", force=True)  # the pixels wait for the checks
    if not {"PixelData", "FloatPixelData"} & set(data.dir("PixelData")):
        raise InputError(source, "the DICOM file holds no image, or is cut short")
    media.check_header(source, data.Columns, data.Rows, int(data.get("NumberOfFrames") or 1))
    return data


def _signed(pixels: IntArray, bits: int) -> IntArray:
    """Restores negative values, which JPEG holds as their two's complement in `bits` bits."""
    sign = 1 << (bits - 1)
    return ((pixels.astype("i4") & (2 * sign - 1)) ^ sign) - sign


def _unusual_jpeg_pixels(data: Any, image: jpeg.Jpeg, source: str | Path) -> RawImage:
    """Decodes 12-bit, lossless or JPEG-LS pixels."""
    pixels = image.pixels()
    if pixels is None:
        with library_errors(source, "the JPEG image is damaged, or OpenCV is too old for it"):
            return data.pixel_array  # by a plugin of pydicom's, if the user has one
    return _signed(pixels, data.BitsStored) if data.get("PixelRepresentation") else pixels


def _pixels(data: Any, source: str | Path) -> RawImage:
    from pydicom import encaps, uid

    meta = data.file_meta
    if "PixelData" not in data or not data["PixelData"].is_undefined_length:  # not compressed
        plain = uid.ExplicitVRLittleEndian if data.is_little_endian else uid.ExplicitVRBigEndian
        meta.TransferSyntaxUID = meta.get("TransferSyntaxUID") or plain
        return data.pixel_array
    # The stream says what it is, also in a file that has no file meta information to say so.
    stream = encaps.defragment_data(data.PixelData)
    if stream.startswith(jpeg.START_OF_IMAGE):
        image = jpeg.Jpeg.parse(stream)
        if (image.height, image.width) != (data.Rows, data.Columns):
            raise InputError(source, "the JPEG image is not of the size that the DICOM file states")
        if image.is_ordinary:
            meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
        else:
            return _unusual_jpeg_pixels(data, image, source)
    elif stream.startswith(JPEG_2000_STARTS):
        meta.TransferSyntaxUID = uid.JPEG2000  # whose decoder reads High-Throughput JPEG 2000 too
    meta.TransferSyntaxUID = meta.get("TransferSyntaxUID") or uid.RLELossless
    return data.pixel_array


def read(content: Path | bytes, source: str | Path) -> Capture:
    """Reads a file or its bytes as grey pixels, in which high values are shown bright."""
    with library_errors(source, "the DICOM file cannot be read"):
        data = _data_set(content, source)
        pixels = _pixels(data, source)
        spacing = _spacing(data)
    if pixels.ndim == 3:
        pixels = pixels.mean(axis=2, dtype="f4")
    if data.get("PhotometricInterpretation") == "MONOCHROME1":  # low values are shown white
        pixels = pixels.max() - pixels if pixels.dtype.kind == "u" else -pixels.astype("f4")
    return Capture(pixels, spacing)
