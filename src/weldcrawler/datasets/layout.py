"""Interprets the folder and file names of a data set, and finds the photo that a path means."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Literal

from weldcrawler.core.media import IMAGE_SUFFIXES

Split = Literal["train", "val", "test", "unlisted"]

SPLIT_WORDS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "trainval": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}
PHOTO_WORDS = {"image", "images", "img", "imgs", "jpegimages"}
MASK_WORDS = {"mask", "masks", "segmentationclass", "segmentationobject"}
LABEL_WORDS = {"ann", "annotation", "annotations", "gt", "label", "labels"}
ROLE_WORDS = PHOTO_WORDS | MASK_WORDS | LABEL_WORDS
# As in obj_train_data, instances_val2017 and autosplit_val.
FILLER_WORDS = {"autosplit", "coco", "data", "dir", "instances", "list", "obj", "set", "split"}
PREVIEW_FOLDER = re.compile(r"visuali[sz]|preview|overlay|(^|[^a-z])vi[sz]($|[^a-z])")
MASK_ENDING = re.compile(r"[_.-]mask$")  # Roboflow puts a_mask.png beside a.jpg


@lru_cache(10_000)
def _standard_words(name: str) -> set[str]:
    """The words of a name such as `val_images`. Empty for others, such as `pressure test`."""
    words = set(re.findall(r"[^\W\d_]+", name.lower()))
    return set() if words - ROLE_WORDS - FILLER_WORDS - SPLIT_WORDS.keys() else words


def split_from_name(name: str) -> Split | None:
    """The split that a folder, a list or a COCO file is named after."""
    splits = {SPLIT_WORDS[word] for word in _standard_words(name) & SPLIT_WORDS.keys()}
    return splits.pop() if len(splits) == 1 else None


def stem(file: Path | PureWindowsPath) -> str:
    """A file's name in lower case with no suffix. `a.jpg` and `a.jpg.txt` both give `a`."""
    name = file.stem.lower()
    inner, suffix = os.path.splitext(name)
    return inner if suffix in IMAGE_SUFFIXES else name


class FolderLayout:
    """The meaning of the folders between a data set's root and each of its files."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def folders(self, file: Path) -> tuple[str, ...]:
        return tuple(part.lower() for part in file.parts[len(self.root.parts) : -1])

    def is_under(self, file: Path, words: set[str]) -> bool:
        return any(_standard_words(folder) & words for folder in self.folders(file))

    def is_preview(self, file: Path) -> bool:
        return any(map(PREVIEW_FOLDER.search, self.folders(file)))

    def split(self, file: Path) -> Split | None:
        return next(filter(None, map(split_from_name, self.folders(file))), None)

    def key(self, file: Path) -> tuple[str, ...]:
        """What a photo and its label have in common: the stem, and folders that name no role."""
        words = (word for folder in self.folders(file) for word in re.split(r"[ _-]", folder))
        return *(word for word in words if word not in ROLE_WORDS), stem(file)


class PhotoIndex:
    """Finds photos by the end of their path, since label files hold another computer's paths."""

    def __init__(self, layout: FolderLayout, files: Iterable[Path]) -> None:
        self._layout = layout
        self._by_ending: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        self._by_key: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for file in files:
            self._by_key[layout.key(file)].append(file)
            parts = *layout.folders(file), stem(file)
            for start in range(len(parts)):
                self._by_ending[parts[start:]].append(file)

    def with_key(self, key: tuple[str, ...]) -> list[Path]:
        return self._by_key.get(key, [])

    def with_stem(self, name: str) -> list[Path]:
        return self._by_ending.get((name,), [])

    def find(self, reference: str, source: Path, split: Split | None = None) -> list[Path]:
        """The photos that best fit a path written in the file `source`, which is for `split`."""
        path = PureWindowsPath(reference.strip().lower())
        name = path.name if self.with_stem(path.name) else stem(path)
        parts = *path.parts[:-1], name
        endings = (parts[start:] for start in range(len(parts)))
        found = next(filter(None, map(self._by_ending.get, endings)), [])
        stated = next(filter(None, map(split_from_name, path.parts[-3:-1])), None)
        if stated:
            found = [file for file in found if self._layout.split(file) in (stated, None)] or (
                [] if stated == split else found  # the same name in another split is another photo
            )
        for fits in (
            lambda file: file.name.lower() == path.name,
            lambda file: not self._layout.is_preview(file),
            lambda file: file.is_relative_to(source.parent),
            lambda file: self._layout.split(file) == split,
            lambda file: file.parent.name in (source.parent.name, source.stem.split("_")[-1]),
            lambda file: len(self._layout.folders(file)) < len(parts),
        ):
            if len(found) > 1:
                found = list(filter(fits, found)) or found
        return found
