"""Reads photos and videos as a viewer shows them: upright, 8-bit BGR."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Pillow

from weldcrawler.arrays import Image
from weldcrawler.errors import InputError, read_bytes

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
VIDEO_SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".webm"}
MAX_MEGAPIXELS = 120
MAX_FILE_MB = 800

# We report bad files ourselves, on one line.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
getattr(cv2.utils, "logging", cv2).setLogLevel(0)


def files_in(folder: Path, suffixes: set[str]) -> list[Path]:
    """The files below `folder` with these suffixes in any letter case, except hidden ones."""
    return sorted(
        file
        for file in folder.rglob("*")
        if file.suffix.lower() in suffixes
        and not file.is_dir()
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    )


def read_image(path: Path) -> Image:
    content = read_bytes(path, MAX_FILE_MB)
    too_large = InputError(path, f"larger than the limit of {MAX_MEGAPIXELS} megapixels")
    try:
        with warnings.catch_warnings(action="ignore"), Pillow.open(io.BytesIO(content)) as header:
            if header.width * header.height > MAX_MEGAPIXELS * 1e6:
                raise too_large
            if header.format == "JPEG" and not content.endswith(b"\xff\xd9"):
                header.load()  # older OpenCV would fill in what is missing with grey
            else:
                header.verify()
    except Pillow.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError, ValueError):
        raise InputError(path, "not an image, or a damaged one") from None
    image = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if image is None:
        raise InputError(path, "the image data is damaged or cut short")
    if image.dtype == np.uint8:
        return image
    if image.dtype != np.uint16:
        raise InputError(path, f"{image.dtype} pixels; save it with 8 or 16 bits a channel")
    # Cameras store 10, 12 or 14 bits in 16-bit files without scaling them up.
    bits = next(bits for bits in (8, 10, 12, 14, 16) if image.max() < 1 << bits)
    return cv2.convertScaleAbs(image, alpha=255 / ((1 << bits) - 1))


def read_video(path: Path) -> Iterator[Image]:
    if not path.is_file():
        raise InputError(path, "no such file or directory")
    video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    promised, count = int(video.get(cv2.CAP_PROP_FRAME_COUNT)), 0
    try:
        while (frame := video.read()[1]) is not None:
            count += 1
            yield frame
    finally:
        video.release()
    if count == 0:
        raise InputError(path, "not a video, or an empty or damaged one")
    if count < 0.9 * promised - 2:  # some containers only estimate their length
        raise InputError(path, f"the video is cut short after {count} of {promised} frames")


def write_image(path: Path, image: Image) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())


def shrunk(image: Image, side: int) -> Image:
    """`image`, made smaller if it is longer than `side`."""
    scale = min(1, side / max(image.shape[:2]))
    size = [max(1, round(length * scale)) for length in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def landscape(image: Image, size: tuple[int, int]) -> Image:
    """`image` at `size` (width, height) without aliasing; a portrait one is transposed."""
    portrait = image.shape[0] > image.shape[1]
    width, height = size[::-1] if portrait else size
    # Exact halving is ten times quicker than OpenCV's general area resize.
    while image.shape[1] >= 1.8 * width and image.shape[0] >= 1.8 * height:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    if image.shape[:2] != (height, width):
        image = cv2.resize(image, (width, height))
    return cv2.transpose(image) if portrait else image
