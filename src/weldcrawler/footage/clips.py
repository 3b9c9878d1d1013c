"""Reads a clip, which is a video or a row of photos, into tracks of keyframes."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from tqdm import tqdm

from weldcrawler.core import media
from weldcrawler.core.errors import InputError
from weldcrawler.footage.keyframes import KeyframeTracker, Shot, Track

MAX_STRIDE = 3  # frames of a video from one that is looked at to the next
MAX_SHIFT = 0.06  # of the frame, that the camera should move in that time
LOST_STRIDE = 12  # between two tries while the place stays lost, since searching is slow
DECODER_THREADS = 6  # more than a small computer has cores, to stay busy while a shot is tracked
MIN_SHOTS = 3  # of a video that must overlap, or else they are taken for a blur
MIN_SIDE = 120  # pixels
MAX_FRAMES = 432_000  # two hours at 60 a second
MAX_PHOTOS = 5000


@dataclass
class Clip:
    """The pictures along one weld."""

    path: Path
    photos: list[Path] = field(default_factory=list)  # none for a video
    tracks: list[Track] = field(default_factory=list)
    shots: int = 0  # that were looked at
    seconds: float = 0.0  # of video that could be read
    errors: list[InputError] = field(default_factory=list)


def _natural_order(file: Path) -> list[str | int]:
    """Puts IMG_9 before IMG_10."""
    words = re.split(r"(\d+)", str(file).lower())
    return [int(word) if n % 2 else word for n, word in enumerate(words)]


def clips_in(path: Path) -> list[Clip]:
    """A video or a photo as a clip; or each video in a folder, and its photos together."""
    if not path.exists():
        raise InputError(path, "no such file or directory")
    files = sorted(media.files_in(path), key=_natural_order) if path.is_dir() else [path]
    photos = [file for file in files if file.suffix.lower() in media.IMAGE_SUFFIXES]
    photos += media.unreadable_photos(files)  # to be reported
    if len(photos) > MAX_PHOTOS:
        raise InputError(path, f"{len(photos)} photos; the limit is {MAX_PHOTOS}")
    clips = [Clip(file) for file in files if media.is_video(file)]
    if not (clips or photos):
        raise InputError(path, "no video or photo is there")
    return clips + ([Clip(path, photos)] if photos else [])


def _checked(shot: Shot, source: Path) -> Shot:
    if min(shot.image.shape[:2]) < MIN_SIDE:
        raise InputError(source, f"its pictures are under {MIN_SIDE} pixels across")
    return shot


def _time_text(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 1), 60)
    return f"{minutes:.0f}:{rest:04.1f}"


def _read_video(clip: Clip, tracker: KeyframeTracker, bar: tqdm) -> None:  # type: ignore[type-arg]
    due = 0
    stride = 1
    ahead = 1.0
    misses = 0
    for number, frame in enumerate(media.scan_video(clip.path, DECODER_THREADS)):
        if max(number, frame.total) > MAX_FRAMES:
            raise InputError(clip.path, f"longer than the limit of {MAX_FRAMES} frames")
        bar.total = frame.total or None
        bar.update()
        clip.seconds = frame.seconds
        if number < due:
            continue
        shot = _checked(Shot(frame.decode(), _time_text(frame.seconds), frame.seconds), clip.path)
        last_stride = stride
        if tracker.add(shot, ahead):
            affordable = math.floor(MAX_SHIFT * stride / max(tracker.speed, 1e-6))
            stride = min(max(affordable, 1), stride + 1, MAX_STRIDE)
            misses = 0
        else:
            misses += 1
            stride = LOST_STRIDE if misses > LOST_STRIDE and stride == 1 else 1
        ahead = stride / last_stride
        due = number + stride


def _read_photos(clip: Clip, tracker: KeyframeTracker, bar: tqdm) -> None:  # type: ignore[type-arg]
    bar.total = len(clip.photos)
    for file in clip.photos:
        try:
            tracker.add(_checked(Shot(media.read_image(file), file.name), file))
        except InputError as error:
            clip.errors.append(error)
        bar.update()


def read_clip(clip: Clip, spool_file: IO[bytes]) -> None:
    """Fills in the clip's tracks, as far as it can be read, and its errors."""
    tracker = KeyframeTracker(spool_file)
    with tqdm(desc=f"reading {clip.path.name}", unit="picture", leave=False, disable=None) as bar:
        try:
            (_read_photos if clip.photos else _read_video)(clip, tracker, bar)
        except InputError as error:
            clip.errors.append(error)
    tracker.finish()
    clip.tracks = [each for each in tracker.tracks if clip.photos or each.shots >= MIN_SHOTS]
    clip.shots = sum(each.shots for each in tracker.tracks)
