"""Find the seam in images, folders and videos."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from weldcrawler.cli import options
from weldcrawler.errors import InputError

if TYPE_CHECKING:
    from weldcrawler.arrays import Image
    from weldcrawler.seam.detector import Detection


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH")
    add("--masks", type=Path, metavar="DIR", help="write masks of all beads as DIR/<stem>.png")
    add("--overlays", type=Path, metavar="DIR", help="draw the result as DIR/<stem>.jpg")
    add(
        "--metres",
        action="store_true",
        help="for frames from the robot's camera: add the line on a flat wall as `centerline_m`",
    )
    add("--robot", type=Path, metavar="FILE", help="the robot description that --metres uses")
    options.add_model(parser)
    options.add_json(parser)


def _files(paths: list[Path], outputs: list[Path]) -> list[Path]:
    """Folders become their files, less what we wrote there earlier. An empty one stays."""
    from weldcrawler import media

    files = []
    for path in paths:
        ours = [out.resolve() for out in outputs if path.resolve() in out.resolve().parents]
        inside = media.files_in(path, media.IMAGE_SUFFIXES | media.VIDEO_SUFFIXES)
        files += [file for file in inside if file.resolve().parent not in ours] or [path]
    return files


def _frames(file: Path) -> Iterator[tuple[int | None, Image]]:
    from weldcrawler import media

    if file.is_dir():
        raise InputError(file, "the folder holds no images or videos")
    if file.suffix.lower() in media.VIDEO_SUFFIXES:
        yield from enumerate(media.read_video(file))
    else:
        yield None, media.read_image(file)


class _Pictures:
    """Writes masks and overlays, never over an input or over another input's result."""

    def __init__(self, args: argparse.Namespace, inputs: list[Path]) -> None:
        self.masks, self.overlays = args.masks, args.overlays
        self.inputs = {file.resolve() for file in inputs}
        self.stems: dict[str, Path] = {}

    def write(self, file: Path, index: int | None, frame: Image, seam: Detection) -> None:
        from weldcrawler.media import write_image
        from weldcrawler.seam.overlay import overlay

        if not (self.masks or self.overlays):
            return
        if (first := self.stems.setdefault(file.stem, file)) != file:
            raise InputError(file, f"its pictures would replace those of {first}")
        stem = file.stem if index is None else f"{file.stem}_{index:06d}"
        mask = seam.mask()
        for folder, suffix in ((self.masks, ".png"), (self.overlays, ".jpg")):
            if folder is None:
                continue
            if (target := folder / (stem + suffix)).resolve() in self.inputs:
                raise InputError(file, f"writing {target} would replace an input")
            caption = f"confidence {seam.confidence:.2f}"
            drawn = mask if suffix == ".png" else overlay(frame, seam.centerline, caption, mask)
            write_image(target, drawn)


def run(args: argparse.Namespace) -> int:
    detector = options.open_detector(args)
    files = _files(args.paths, [out for out in (args.masks, args.overlays) if out])
    pictures, status = _Pictures(args, files), 0
    if args.metres:
        from weldcrawler.robot import load_robot
        from weldcrawler.seam.projection import on_flat_wall

        robot = load_robot(args.robot)
    for file in files:
        try:
            for index, frame in _frames(file):
                seam = detector(frame)
                pictures.write(file, index, frame, seam)
                record: dict[str, Any] = {"file": str(file)}
                if index is not None:
                    record["frame"] = index
                record["found"], record["confidence"] = seam.found, round(seam.confidence, 3)
                record["centerline"] = seam.centerline.round(2).tolist()
                if args.metres:
                    line = on_flat_wall(seam.centerline, seam.size, robot)
                    record["centerline_m"] = line.round(5).tolist()
                options.emit(args, record, _describe(record))
        except InputError as error:
            status = 2
            if args.json:
                options.emit(args, {"file": str(file), "error": error.cause}, "")
            else:
                print(f"crawler: {error}", file=sys.stderr)
    return status


def _describe(record: dict[str, Any]) -> str:
    name = record["file"] + (f" frame {record['frame']}" if "frame" in record else "")
    if not record["found"]:
        return f"{name}: no seam"
    line, unit, digits = record["centerline"], "px", 0
    if record.get("centerline_m"):
        line, unit, digits = record["centerline_m"], "m", 3
    first, last = (f"({x:.{digits}f}, {y:.{digits}f})" for x, y in (line[0], line[-1]))
    return f"{name}: seam from {first} to {last} {unit}, confidence {record['confidence']:.2f}"
