"""Decodes the kinds of JPEG that only DICOM files hold: 12-bit, lossless and JPEG-LS.

OpenCV's image reader and Pillow refuse them. FFmpeg, which OpenCV has for videos, reads them all.
"""

from __future__ import annotations

import struct
import tempfile
from dataclasses import dataclass
from pathlib import Path

import cv2

from weldcrawler.core.arrays import IntArray

START_OF_IMAGE = b"\xff\xd8"
END_OF_IMAGE = b"\xff\xd9"
# The markers that start a frame
LOSSY = {0xC0, 0xC1, 0xC2}
LOSSLESS = 0xC3
JPEG_LS = 0xF7
APPLICATION = range(0xE0, 0xF0)  # the markers of segments that a decoder does not need


@dataclass(frozen=True)
class Jpeg:
    """A JPEG stream, and what its frame header says."""

    marker: int
    bits: int
    height: int
    width: int
    channels: int
    content: bytes

    @classmethod
    def parse(cls, content: bytes) -> Jpeg:
        """Reads the header. Raises ValueError or struct.error if the stream is not whole."""
        if END_OF_IMAGE not in content[-16:]:  # FFmpeg would make up the rest
            raise ValueError("the JPEG data is cut short")
        at = len(START_OF_IMAGE)
        tables = [START_OF_IMAGE]
        while True:
            prefix, marker, length = struct.unpack_from(">BBH", content, at)
            if prefix != 0xFF:
                raise ValueError("the JPEG header is damaged, or of an unknown kind")
            if marker in (*LOSSY, LOSSLESS, JPEG_LS):
                bits, height, width, channels = struct.unpack_from(">BHHB", content, at + 4)
                return cls(marker, bits, height, width, channels, b"".join([*tables, content[at:]]))
            end = at + 1 if marker == 0xFF else at + 2 + length  # 0xFF may be repeated, to fill
            if marker not in APPLICATION:  # FFmpeg misreads the SPIFF header that CharLS writes
                tables.append(content[at:end])
            at = end

    @property
    def is_ordinary(self) -> bool:
        """Whether it is of the kind that cameras write, and any reader takes."""
        return self.bits == 8 and self.marker in LOSSY

    def pixels(self) -> IntArray | None:
        """Decodes to grey with the stored values, or to 8-bit BGR. Gives None if that fails."""
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "frame.jls" if self.marker == JPEG_LS else "frame.jpg")
            file.write_bytes(self.content)
            video = cv2.VideoCapture(str(file), cv2.CAP_FFMPEG)
            video.set(cv2.CAP_PROP_CONVERT_RGB, float(self.channels > 1))
            pixels: IntArray | None = video.read()[1]
            video.release()
        if pixels is None or self.channels > 1:
            return pixels
        spare_bits = 8 * pixels.itemsize - self.bits  # FFmpeg scales values up to fill the type
        return pixels >> spare_bits if pixels.ndim == 2 and spare_bits >= 0 else None
