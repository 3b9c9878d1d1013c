"""Keeps pictures on the disk, so that a long video needs no more memory than a short one."""

from __future__ import annotations

import os
from typing import IO, NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import ImageBGR

QUALITY = 95


class Spooled(NamedTuple):
    """A picture in a spool's file."""

    descriptor: int
    start: int
    length: int

    def read(self) -> ImageBGR:
        content = np.frombuffer(os.pread(self.descriptor, self.length, self.start), np.uint8)
        return np.asarray(cv2.imdecode(content, cv2.IMREAD_UNCHANGED), np.uint8)


def spool(file: IO[bytes], image: ImageBGR, suffix: str = ".jpg") -> Spooled:
    """Appends a picture to an open temporary file, in the format of `suffix`."""
    options = [cv2.IMWRITE_JPEG_QUALITY, QUALITY] if suffix == ".jpg" else []
    start = file.tell()
    length = file.write(cv2.imencode(suffix, image, options)[1].tobytes())
    file.flush()
    return Spooled(file.fileno(), start, length)
