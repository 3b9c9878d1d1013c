"""Reads photos and videos as a viewer shows them: upright, and 8-bit BGR unless asked otherwise."""

from __future__ import annotations

import contextlib
import io
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, ImageOps, ImageSequence, TiffImagePlugin
from PIL import Image as Pillow

from weldcrawler.core import video_containers
from weldcrawler.core.arrays import ImageBGR, RawImage
from weldcrawler.core.atomic import replacing
from weldcrawler.core.errors import InputError, read_bytes

IMAGE_SUFFIXES = {".bmp", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
VIDEO_SUFFIXES = {".avi", ".m4v", ".mkv", ".mov", ".mp4", ".webm"}
UNREAD_SUFFIXES = {".arw", ".avif", ".cr2", ".cr3", ".dng", ".heic", ".heif", ".nef"}  # of photos
MAX_FILES = 1_000_000  # below one folder
MAX_MEGAPIXELS = 120
MAX_FILE_MB = 800
READ_RETRIES = 100  # after a frame that cannot be read, to tell damage from the end of the video
DAMAGE_ERRORS = EOFError, OSError, SyntaxError, TypeError, ValueError  # as Pillow raises them

Pixel = TypeVar("Pixel", bound=np.generic)

# We report bad files ourselves, on one line.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
getattr(cv2.utils, "logging", cv2).setLogLevel(0)
# NumPy's and MATLAB's usual numbers. Pillow can unpack them, but lists no such TIFF.
TiffImagePlugin.OPEN_INFO[b"II", 1, (3,), 1, (64,), ()] = "F", "F;64F"


def files_in(folder: Path, suffixes: set[str] | None = None) -> list[Path]:
    """The files below `folder` with these suffixes in any letter case, except hidden ones."""
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += map(Path(parent).joinpath, (name for name in names if not name.startswith(".")))
        if len(found) > MAX_FILES:
            raise InputError(folder, f"holds more than the limit of {MAX_FILES} files")
    return sorted(file for file in found if suffixes is None or file.suffix.lower() in suffixes)


def check_header(source: str | Path, width: float, height: float, frames: int = 1) -> None:
    """Refuses an image that has too many pixels, or more than one frame."""
    if width * height > MAX_MEGAPIXELS * 1e6:
        raise InputError(source, f"larger than the limit of {MAX_MEGAPIXELS} megapixels")
    if frames > 1:
        raise InputError(source, f"holds {frames} images; save each as a file of its own")


@contextlib.contextmanager
def _header(file: Path | io.BytesIO, source: str | Path) -> Iterator[Pillow.Image]:
    """Opens an image and checks its size, without decoding its pixels."""
    try:
        with warnings.catch_warnings(action="ignore"), Pillow.open(file) as header:
            check_header(source, header.width, header.height)
            yield header
    except Pillow.DecompressionBombError:
        check_header(source, sys.maxsize, 1)


def _page_count(tiff: Any) -> int:
    """The number of pages in a TIFF, without the smaller previews that scanners add."""
    return sum(
        not page.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1
        for page in ImageSequence.Iterator(tiff)
    )


def _first_page_end(tiff: Any) -> int:
    """Where a TIFF's first page ends. Older OpenCV reads past a cut, and prints a complaint."""
    starts, lengths = (
        tiff.tag_v2.get(tag, ())
        for tag in (TiffImagePlugin.STRIPOFFSETS, TiffImagePlugin.STRIPBYTECOUNTS)
    )
    return max(map(sum, zip(starts, lengths, strict=False)), default=0)


def decode(content: bytes, source: str | Path, colour: bool | None, whole: bool = True) -> RawImage:
    """Decodes an image at its own bit depth: as BGR, as grey or, for None, as it is stored.

    `whole` refuses a TIFF of several pages.
    """
    try:
        with _header(io.BytesIO(content), source) as header:
            if header.format == "TIFF":
                if _first_page_end(header) > len(content):
                    raise EOFError
                check_header(source, 1, 1, _page_count(header) if whole else 1)
            if header.format == "BMP" or (header.format == "JPEG" and content[-2:] != b"\xff\xd9"):
                header.load()  # older OpenCV would complain aloud, or fill in the rest with grey
            else:
                header.verify()
    except DAMAGE_ERRORS:
        raise InputError(source, "not an image, or a damaged one") from None
    planes = {True: cv2.IMREAD_COLOR, False: cv2.IMREAD_GRAYSCALE, None: cv2.IMREAD_ANYCOLOR}
    flags = cv2.IMREAD_ANYDEPTH | planes[colour]
    try:
        image = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    except cv2.error:  # a side of over a million pixels
        image = None
    if image is None:
        raise InputError(source, "the image data is damaged or cut short")
    return image


def decode_picture(jpeg: bytes) -> ImageBGR:
    """Decodes a picture that the robot made. Raises InputError if it is damaged."""
    return to_8_bit(decode(jpeg, "picture", colour=True), "picture")


def read_pixels(path: Path, colour: bool | None, whole: bool = True) -> RawImage:
    """Reads an image file as `decode` does."""
    if path.suffix.lower() in UNREAD_SUFFIXES:
        raise InputError(path, f"{path.suffix[1:].upper()} is not read; export it as JPEG")
    with contextlib.suppress(*DAMAGE_ERRORS):
        if path.stat().st_size > 10e6:  # too many pixels are refused before all this is read
            with _header(path, path):
                pass
    return decode(read_bytes(path, MAX_FILE_MB), path, colour, whole)


def read_stored(path: Path) -> tuple[Pillow.Image, bool]:
    """Reads an image upright, with its palette and alpha. Also says if its format is lossy."""
    try:
        with _header(io.BytesIO(read_bytes(path, MAX_FILE_MB)), path) as image:
            lossy = image.format in ("JPEG", "MPO")
            return ImageOps.exif_transpose(image), lossy
    except DAMAGE_ERRORS:
        raise InputError(path, "not an image, or a damaged one") from None


def read_image(path: str | Path, whole: bool = False) -> ImageBGR:
    """Reads a photo as 8-bit BGR, turned upright."""
    return to_8_bit(read_pixels(Path(path), True, whole), path)


def as_bgr(pixels: RawImage) -> ImageBGR:
    """Converts a caller's grey or BGR array to 8-bit BGR."""
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,)) or not pixels.size:
        raise InputError("image", f"an array of shape {pixels.shape} is neither grey nor BGR")
    image = to_8_bit(pixels, "image")
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)


def to_8_bit(image: RawImage, source: str | Path) -> ImageBGR:
    """Scales an image of 8 or 16 bits a channel to 8."""
    if image.dtype == np.uint8:
        return image.astype(np.uint8, copy=False)
    if image.dtype != np.uint16:
        raise InputError(source, f"{image.dtype} pixels; save it with 8 or 16 bits a channel")
    # Cameras store 10, 12 or 14 bits in 16-bit files without scaling them up.
    bits = next(bits for bits in (8, 10, 12, 14, 16) if image.max() < 1 << bits)
    return cv2.convertScaleAbs(image, alpha=255 / ((1 << bits) - 1))


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


class VideoFrame(NamedTuple):
    """A frame whose pixels can be had until the next one is read."""

    seconds: float
    total: int  # about how many frames the video has, or 0
    decode: Callable[[], ImageBGR]


def read_video(path: str | Path) -> Iterator[ImageBGR]:
    """Yields each frame as 8-bit BGR. Raises InputError at the end of a damaged video."""
    return (frame.decode() for frame in scan_video(path))


def unreadable_photos(files: list[Path]) -> list[Path]:
    """The raw and HEIC photos that the camera did not also save in a format that can be read."""
    readable = {file.with_suffix("") for file in files if file.suffix.lower() in IMAGE_SUFFIXES}
    unread = (file for file in files if file.suffix.lower() in UNREAD_SUFFIXES)
    return [file for file in unread if file.with_suffix("") not in readable]


def scan_video(path: str | Path, threads: int = 0) -> Iterator[VideoFrame]:
    """Steps through a video. Raises InputError at the end of a damaged one.

    Each of the decoder's `threads` works a frame further ahead. The default is one for each core.
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(path, "no such file or directory")
    can_choose = threads and hasattr(cv2, "CAP_PROP_N_THREADS")  # from OpenCV 4.7
    options = [cv2.CAP_PROP_N_THREADS, threads] if can_choose else []
    video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG, options)
    video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # not every OpenCV turns a phone's video upright
    counted = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
    count = 0

    def decode_frame() -> ImageBGR:
        image = video.retrieve()[1]
        if image is None:
            raise InputError(path, f"the video is damaged at frame {count}")
        return image

    try:
        sides = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT
        check_header(path, *(int(video.get(side)) for side in sides))
        while video.grab():
            count += 1
            yield VideoFrame(video.get(cv2.CAP_PROP_POS_MSEC) / 1000, max(counted, 0), decode_frame)
        goes_on = any(video.grab() for _ in range(READ_RETRIES))
    finally:
        video.release()
    container = video_containers.read_summary(path, counted, count)
    if count == 0 and not container.truncated:
        raise InputError(path, "not a video, or an empty or damaged one")
    # A trim between key frames leaves a few frames that cannot be decoded.
    if container.truncated or goes_on or count < 0.9 * container.frames - 2:
        raise InputError(path, f"the video is cut short or damaged; {count} frames could be read")


def write_image(path: Path, image: RawImage) -> None:
    """Writes an image atomically, in the format of the path's suffix."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())


def shrunk(image: NDArray[Pixel], side: int) -> NDArray[Pixel]:
    """Shrinks an image that is longer than `side` to that length."""
    scale = min(1, side / max(image.shape[:2]))
    size = [max(1, round(length * scale)) for length in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def resized(image: NDArray[Pixel], size: tuple[int, int]) -> NDArray[Pixel]:
    """Resizes an image to `size` (width, height) without aliasing."""
    width, height = size
    # Exact halving is ten times quicker than OpenCV's general area resize.
    while image.shape[1] >= 1.8 * width and image.shape[0] >= 1.8 * height:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return image if image.shape[:2] == (height, width) else cv2.resize(image, size)


def landscape(image: NDArray[Pixel], size: tuple[int, int]) -> NDArray[Pixel]:
    """Resizes an image to `size` (width, height), transposing a portrait one."""
    if image.shape[0] > image.shape[1]:
        return cv2.transpose(resized(image, size[::-1]))
    return resized(image, size)
