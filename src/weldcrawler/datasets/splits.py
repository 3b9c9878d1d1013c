"""Reads which photos are for training and which for scoring, where lists or a data.yaml say so."""

from __future__ import annotations

import csv
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PureWindowsPath

from weldcrawler.core.errors import InputError
from weldcrawler.core.media import IMAGE_SUFFIXES
from weldcrawler.datasets.formats.text import read_text
from weldcrawler.datasets.formats.yolo import read_configs
from weldcrawler.datasets.layout import (
    SPLIT_WORDS,
    FolderLayout,
    PhotoIndex,
    Split,
    split_from_name,
    stem,
)

# A list's line may go on with a mask's path, boxes, or VOC's flag.
_PHOTO_PATH = re.compile(rf"(?i).*?({'|'.join(map(re.escape, IMAGE_SUFFIXES))})(?=[\s,;\"']|$)")


class Splits:
    """Assigns photos to splits: by data.yaml and lists, or where those are silent, by folder."""

    def __init__(self, layout: FolderLayout, photos: PhotoIndex, notes: list[str]) -> None:
        self._layout = layout
        self._photos = photos
        self._notes = notes
        self._members: dict[Split, set[Path]] = defaultdict(set)
        self.lists: set[Path] = set()  # the files that were read as lists

    def read(self, files: list[Path], photos: list[Path], voc_task: str) -> None:
        """Reads every data.yaml and split list among `files`.

        Of VOC's `ImageSets`, only the folder `voc_task` is read if it is there.
        """
        for split, place in self._configured(files):
            if place.is_dir():
                self.add(split, (photo for photo in photos if photo.is_relative_to(place)))
            else:
                self._read_list(split, place)
        configured = set(self._members)
        lists = {
            file: named
            for file in files
            if file.suffix.lower() == ".txt"
            and (named := split_from_name(file.stem))
            and not self._photos.with_stem(stem(file))
        }
        unread = [file for file in lists if file not in self.lists]
        self.lists.update(lists)
        for_task = [file for file in unread if file.parent.name.lower() == voc_task]
        for file in for_task or unread:
            divided = file.stem.lower() == "trainval" and file.with_stem("train") in lists
            if lists[file] not in configured and not divided:
                self._read_list(lists[file], file)

    def add(self, split: Split, photos: Iterable[Path]) -> None:
        self._members[split].update(photos)

    def is_listed(self, photo: Path) -> bool:
        return any(photo in members for members in self._members.values())

    def assign(self, photos: Iterable[Path]) -> dict[Path, Split | None]:
        """Each photo's split. One listed for both training and scoring is not trained on."""
        train, val, test = (self._members[split] for split in ("train", "val", "test"))
        # Ultralytics demands a val, so people with none repeat their train.
        held_out = [set() if train and train <= side else side for side in (val, test)]
        if val and not held_out[0]:
            self._notes.append("its val repeats its train, so it counts as having no val")
        listed: dict[Path, Split] = dict.fromkeys(train, "train")
        listed |= dict.fromkeys(held_out[1], "test")
        listed |= dict.fromkeys(held_out[0], "val")
        splits: dict[Path, Split | None] = {}
        for photo in photos:
            split = self._layout.split(photo)
            if self._members[split or "train"]:
                split = "unlisted"
            splits[photo] = listed.get(photo, split)
        return splits

    def _configured(self, files: list[Path]) -> Iterator[tuple[Split, Path]]:
        """The lists and folders that each folder's first data.yaml gives for each split."""
        folders = {
            parent for folder in {file.parent for file in files} for parent in folder.parents
        }
        places = {*files, *(file.parent for file in files), *folders}
        spelling = {os.path.normpath(place).lower(): place for place in places}
        done: set[Path] = set()
        for file, fields in read_configs(files).items():
            if file.parent in done or not fields.keys() & SPLIT_WORDS.keys():
                continue
            done.add(file.parent)
            for key, split in SPLIT_WORDS.items():
                value = fields.get(key)
                for entry in filter(None, value if isinstance(value, list) else [value]):
                    path = PureWindowsPath(str(fields.get("path") or ""), str(entry).strip())
                    place = self._locate(path, file.parent, spelling)
                    if place:
                        yield split, place
                    elif split != "test":  # Roboflow names a test folder even when there is none
                        self._notes.append(f"{file.name} gives {entry} as {key}, which is missing")

    def _locate(self, path: PureWindowsPath, near: Path, known: dict[str, Path]) -> Path | None:
        """The longest end of `path` that exists, since its start may be another computer's."""
        parts = path.parts[bool(path.anchor) :]
        for start in range(max(len(parts), 1)):
            for base in (near, self._layout.root):
                place = known.get(os.path.normpath(base.joinpath(*parts[start:])).lower())
                if place and place.is_relative_to(self._layout.root):
                    return place
        return None

    def _read_list(self, split: Split, file: Path) -> None:
        self.lists.add(file)
        lines = (line.strip(" \t\"',;") for line in read_text(file).splitlines())
        names = [line for line in lines if line and not line.startswith("#")]
        missing = []
        for name in names:
            path = _PHOTO_PATH.match(name)
            found = self._photos.find(path[0] if path else name, file, split)
            if not (found or path):
                found = self._photos.find(name.removesuffix(" 1").strip(), file, split)
            if len(found) > 1:
                raise InputError(file, f"{name} could be {found[0]} or {found[1]}")
            self.add(split, found)
            missing += [] if found else [name]
        if missing and len(missing) == len(names) and split != "test":
            raise InputError(file, f"none of its photos is in the folder, such as {missing[0]}")
        if missing:
            self._notes.append(
                f"{file.name} lists photos that are missing: {len(missing)}, such as {missing[0]}"
            )


def read_groups(root: Path) -> dict[str, str]:
    """Each image's group by its name, from groups.csv if there is one."""
    file = next((file for file in root.iterdir() if file.name.lower() == "groups.csv"), None)
    if not file:
        return {}
    lines = read_text(file).lower().strip().splitlines() or [""]
    separator = max(",;\t", key=lines[0].count)
    try:
        rows = [[c.strip() for c in r] for r in csv.reader(lines, delimiter=separator)]
        header, *rows = (row for row in rows if any(row))
        return {row[header.index("image")]: row[header.index("group")] for row in rows}
    except (csv.Error, IndexError, ValueError):
        raise InputError(file, "needs the columns `image` and `group` in every row") from None
