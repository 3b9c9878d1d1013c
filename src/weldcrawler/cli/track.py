"""Find the seam in images, folders and videos."""

from __future__ import annotations

import argparse
import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from weldcrawler.cli import batch, options, workers
from weldcrawler.core.errors import InputError

if TYPE_CHECKING:
    from weldcrawler.core.arrays import ImageBGR
    from weldcrawler.perception.detector import Detection, SeamDetector


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="a photo, a video or a folder")
    add("--masks", type=Path, metavar="DIR", help="write masks of all beads as DIR/<stem>.png")
    add("--overlays", type=Path, metavar="DIR", help="draw the result as DIR/<stem>.jpg")
    add(
        "--metres",
        action="store_true",
        help="for frames from the robot's camera: add the line on a flat wall as `centerline_m`",
    )
    add("--robot", type=Path, metavar="FILE", help="the robot description that --metres uses")
    options.add_model(parser, options.ALL_CORES)
    options.add_json(parser)


class _Frame(NamedTuple):
    """One frame of a video, as a task for a worker."""

    file: Path
    number: int
    size: tuple[int, int]
    slot: int  # in the shared buffer, that holds the network's input
    image: ImageBGR | None  # only if it is to be drawn on


class _SharedImages:
    """A ring of images in memory that the workers share. A pipe would copy each several times."""

    def __init__(self, slots: int, size: tuple[int, int]) -> None:
        from multiprocessing import RawArray

        self._shape = (slots, *size[::-1], 3)
        self._newest = 0
        self._memory = RawArray("B", math.prod(self._shape))

    def __getitem__(self, slot: int) -> ImageBGR:
        import numpy as np

        return np.frombuffer(self._memory, np.uint8).reshape(self._shape)[slot]

    def put(self, view: ImageBGR) -> int:
        """Stores an image in place of the oldest, and gives its slot."""
        self._newest = (self._newest + 1) % self._shape[0]
        self[self._newest][:] = view
        return self._newest


class _Tracker:
    """Turns files into tasks, and does each task: finds the seam and writes its pictures."""

    def __init__(self, args: argparse.Namespace, files: list[Path]) -> None:
        from weldcrawler.core.media import is_video

        cores = args.threads or workers.cores()
        has_videos = any(map(is_video, files))
        self.workers = cores if has_videos else min(cores, len(files))
        self._detector: SeamDetector = options.open_model(args, "seam", self.workers)
        if has_videos:
            self._views = _SharedImages(workers.AHEAD * cores, self._detector.network.size)
        self._masks = args.masks
        self._overlays = args.overlays
        self._targets = batch.OutputNames(files if _output_folders(args) else [])
        self._robot = None
        if args.metres:
            from weldcrawler.settings.robot import load_robot

            self._robot = load_robot(args.robot)

    def tasks(self, files: list[Path]) -> Iterator[Path | _Frame | InputError]:
        """Yields photos as paths, for a worker to read, and videos as decoded frames."""
        from weldcrawler.core import media

        for file in files:
            try:
                if file.is_dir():
                    raise InputError(file, "the folder holds no images or videos")
                if not media.is_video(file):
                    yield file
                    continue
                for number, image in enumerate(media.read_video(file)):
                    if number == 0:  # a clash of names is said once, not for every frame
                        self._output_paths(file, number)
                    slot = self._views.put(self._detector.view(image))
                    size = image.shape[1::-1]
                    yield _Frame(file, number, size, slot, image if self._overlays else None)
            except InputError as error:
                yield InputError(file, error.cause)

    def __call__(self, task: Path | _Frame | InputError) -> dict[str, Any] | InputError:
        from weldcrawler.core.media import read_image

        try:
            if isinstance(task, Path):
                image = read_image(task)
                return self._record(task, None, image, self._detector(image))
            if isinstance(task, _Frame):
                seam = self._detector.detect(self._views[task.slot], task.size)
                return self._record(task.file, task.number, task.image, seam)
        except InputError as error:
            return error
        return task

    def _output_paths(self, file: Path, number: int | None) -> list[Path | None]:
        """The paths of a frame's mask and overlay, each None if it is not wanted."""
        ending = "" if number is None else f"_{number:06d}"
        folders = (self._masks, ".png"), (self._overlays, ".jpg")
        return [out and self._targets.name(file, out, ending + suffix) for out, suffix in folders]

    def _record(
        self, file: Path, number: int | None, image: ImageBGR | None, seam: Detection
    ) -> dict[str, Any]:
        from weldcrawler.core.media import write_image
        from weldcrawler.perception.overlay import overlay

        mask, drawing = self._output_paths(file, number)
        if mask:
            write_image(mask, seam.mask())
        if drawing and image is not None:
            caption = f"confidence {seam.confidence:.2f}"
            write_image(drawing, overlay(image, seam.centerline, caption, seam.mask()))
        record: dict[str, Any] = {"file": str(file)}
        if number is not None:
            record["frame"] = number
        record |= seam.record()
        if self._robot:
            from weldcrawler.perception.projection import on_flat_wall

            line = on_flat_wall(seam.centerline, seam.size, self._robot)
            record["centerline_m"] = line.round(5).tolist()
        return record


def _output_folders(args: argparse.Namespace) -> list[Path]:
    return [out for out in (args.masks, args.overlays) if out]


def run(args: argparse.Namespace) -> int:
    from weldcrawler.core.media import IMAGE_SUFFIXES, VIDEO_SUFFIXES

    suffixes = IMAGE_SUFFIXES | VIDEO_SUFFIXES
    files = batch.files(
        args.paths, _output_folders(args), lambda file: file.suffix.lower() in suffixes
    )
    tracker = _Tracker(args, files)
    status = 0
    for result in workers.in_order(tracker, tracker.tasks(files), tracker.workers):
        if isinstance(result, InputError):
            status = batch.report_bad_file(args, result.source, result.cause)
        else:
            options.emit(args, result, _describe(result))
    return status


def _describe(record: dict[str, Any]) -> str:
    name = record["file"] + (f" frame {record['frame']}" if "frame" in record else "")
    if not record["found"]:
        return f"{name}: no seam"
    line = record["centerline"]
    unit = "px"
    digits = 0
    if record.get("centerline_m"):
        line = record["centerline_m"]
        unit = "m"
        digits = 3
    first, last = (f"({x:.{digits}f}, {y:.{digits}f})" for x, y in (line[0], line[-1]))
    return f"{name}: seam from {first} to {last} {unit}, confidence {record['confidence']:.2f}"
