"""Going through a user's files: which they are, where their pictures go, and bad ones."""

from __future__ import annotations

import argparse
import os
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from weldcrawler.cli import options
from weldcrawler.core.errors import InputError


def files(paths: list[Path], outputs: list[Path], wanted: Callable[[Path], bool]) -> list[Path]:
    """Folders become their files, less what we wrote there earlier. An empty one stays."""
    from weldcrawler.core import media

    found = []
    for path in paths:
        root, below = path.resolve(), media.files_in(path)
        for out in map(Path.resolve, outputs):
            if root in out.parents:
                ours = path / out.relative_to(root)
                below = [file for file in below if not file.is_relative_to(ours)]
        # A folder can itself be one input, as a video with a file for each frame is.
        folders = {folder for folder in {file.parent for file in below} if not folder.suffix}
        inside = list(filter(wanted, [*below, *folders]))
        # A photo that cannot be read is named, unless the camera also saved it in a form that can.
        if unread := [file for file in below if file.suffix.lower() in media.UNREAD_SUFFIXES]:
            twins = {
                file.with_suffix(".jpg")
                for file in inside
                if not media.is_video(file) and file.suffix
            }
            inside += [
                f for f in unread if wanted(twin := f.with_suffix(".jpg")) and twin not in twins
            ]
        found += sorted(inside) or [path]
    return found


class Targets:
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
        if (first := self._owners[stem := self._stems[file]]) != file:
            raise InputError(file, f"its pictures would replace those of {first}")
        if (target := folder / (stem + ending)).resolve() in self._inputs:
            raise InputError(file, f"writing {target} would replace an input")
        return target


def refuse(args: argparse.Namespace, file: str | Path, cause: str) -> int:
    """Name a bad file. Gives the exit status."""
    if args.json:
        options.emit(args, {"file": str(file), "error": cause}, "")
    else:
        print(f"crawler: {file}: {cause}", file=sys.stderr)
    return 2
