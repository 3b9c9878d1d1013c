"""Lists a batch's input files, names their pictures, and reports the bad ones."""

from __future__ import annotations

import argparse
import os
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from weldcrawler.cli import options
from weldcrawler.core.errors import InputError


def _files_below(folder: Path, outputs: list[Path]) -> list[Path]:
    """The files below a folder, except those in an output folder inside it."""
    from weldcrawler.core import media

    root = folder.resolve()
    below = media.files_in(folder)
    for out in map(Path.resolve, outputs):
        if root in out.parents:
            ours = folder / out.relative_to(root)
            below = [file for file in below if not file.is_relative_to(ours)]
    return below


def files(paths: list[Path], outputs: list[Path], wanted: Callable[[Path], bool]) -> list[Path]:
    """Expands each folder to its inputs. One that has none stays, so that it is reported."""
    from weldcrawler.core import media

    found = []
    for path in paths:
        below = _files_below(path, outputs)
        # A folder can itself be one input, as a video with a file for each frame is.
        folders = {folder for folder in {file.parent for file in below} if not folder.suffix}
        inputs = list(filter(wanted, [*below, *folders]))
        unreadable = media.unreadable_photos(below)  # which are reported too
        inputs += [file for file in unreadable if wanted(file.with_suffix(".jpg"))]
        found += sorted(inputs) or [path]
    return found


class OutputNames:
    """Names pictures after their inputs, never over an input or over another input's picture.

    Namesakes from several folders, such as two days' IMG_0001, keep those folders.
    """

    def __init__(self, inputs: list[Path]) -> None:
        self._inputs = {file.resolve() for file in inputs}
        namesakes = defaultdict(list)
        for file in inputs:
            namesakes[file.stem].append(file)
        self._stems: dict[Path, str] = {}
        self._owners: dict[str, Path] = {}
        for stem, group in namesakes.items():
            folders = [os.path.abspath(file.parent) for file in group]
            shared = os.path.commonpath(folders)
            for file, folder in zip(group, folders, strict=True):
                self._stems[file] = os.path.join(folder[len(shared) :].lstrip(os.sep), stem)
                self._owners.setdefault(self._stems[file], file)

    def name(self, file: Path, folder: Path, ending: str) -> Path:
        """The path in `folder` of the picture of `file`."""
        stem = self._stems[file]
        owner = self._owners[stem]
        if owner != file:
            raise InputError(file, f"its pictures would replace those of {owner}")
        target = folder / (stem + ending)
        if target.resolve() in self._inputs:
            raise InputError(file, f"writing {target} would replace an input")
        return target


def report_bad_file(args: argparse.Namespace, file: str | Path, cause: str) -> int:
    """Reports a bad file, and gives the exit status."""
    if args.json:
        options.emit(args, {"file": str(file), "error": cause}, "")
    else:
        print(f"crawler: {file}: {cause}", file=sys.stderr)
    return 2
