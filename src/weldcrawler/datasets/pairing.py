"""Finds the label of each photo in a data set's folder."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any, Literal, NamedTuple

from weldcrawler.core.errors import InputError
from weldcrawler.datasets import layout as names
from weldcrawler.datasets.layout import Layout, Photos, stem
from weldcrawler.datasets.splits import Splits
from weldcrawler.datasets.text import read_json

Format = Literal["mask", "labelme", "coco", "voc", "yolo", "background"]


class Label(NamedTuple):
    file: Path
    format: Format
    content: Any = None  # of a COCO file: the image's entry, its annotations, and the categories


def photos_and_masks(layout: Layout, images: list[Path]) -> tuple[list[Path], list[Path]]:
    """An image in `masks` is a mask. So is `labels/a.png` or `a_mask.png`, if there is an `a`."""
    masks = {image for image in images if layout.is_under(image, names.MASK_WORDS)}
    doubtful = {
        image
        for image in images
        if layout.is_under(image, names.LABEL_WORDS) or names.MASK_ENDING.search(stem(image))
    }
    if doubtful:
        keys = set(map(layout.key, set(images) - masks - doubtful))
        masks |= {image for image in doubtful if _mask_key(layout, image) in keys}
    return sorted(set(images) - masks), sorted(masks)


def _mask_key(layout: Layout, mask: Path) -> tuple[str, ...]:
    *folders, name = layout.key(mask)
    return *folders, names.MASK_ENDING.sub("", name)


class Pairing:
    """Collects `labels` by photo. A photo with labels in several formats keeps the first."""

    def __init__(self, layout: Layout, photos: Photos, splits: Splits) -> None:
        self._layout = layout
        self._photos = photos
        self._splits = splits
        self.labels: dict[Path, Label] = {}

    def add_files(self, files: list[Path], form: Format) -> None:
        """Labels that are named after their photos."""
        strays = []
        for file in files:
            if photo := self._namesake(file):
                self.labels.setdefault(photo, Label(file, form))
            else:
                strays.append(file)
        for file in strays:
            if photo := self._unlabelled_namesake(file):
                self.labels[photo] = Label(file, form)
            elif form != "yolo" or self._layout.is_under(file, {"labels"}):
                raise InputError(file, "no photo has this label's name")

    def add_json(self, file: Path) -> None:
        record = read_json(file)
        if isinstance(record, dict) and "shapes" in record:
            self.labels.setdefault(self._labelme_photo(file, record), Label(file, "labelme"))
        elif isinstance(record, dict) and "annotations" in record:
            try:
                for photo, content in self._coco_images(file, record):
                    self.labels.setdefault(photo, Label(file, "coco", content))
            except (AttributeError, KeyError, TypeError) as error:
                raise InputError(file, f"not a COCO file: bad or missing {error}") from None

    def _namesake(self, label: Path) -> Path | None:
        found = self._photos.with_key(self._layout.key(label))
        found = found or self._photos.with_key(_mask_key(self._layout, label))
        if len(found) > 1:
            raise InputError(
                found[1], f"shares its name with {found[0]}, so labels cannot tell them apart"
            )
        return found[0] if found else None

    def _unlabelled_namesake(self, label: Path) -> Path | None:
        """For a label in a folder of the user's own naming."""
        split = self._layout.split(label)
        found = [
            photo
            for photo in self._photos.with_stem(stem(label))
            if photo not in self.labels
            and not self._layout.is_preview(photo)
            and (split is None or self._layout.split(photo) in (split, None))
        ]
        if len(found) > 1:
            raise InputError(label, f"could be the label of {found[0]} or of {found[1]}")
        return found[0] if found else None

    def _labelme_photo(self, file: Path, record: dict[str, Any]) -> Path:
        """The label file itself, if the only copy of the photo is inside it."""
        reference = str(record.get("imagePath") or "")
        beside = [
            p for p in self._photos.with_key(self._layout.key(file)) if p.parent == file.parent
        ]
        if len(beside) == 1:  # renaming both leaves imagePath as it was
            return beside[0]
        pointed = Path(os.path.normpath(file.parent / PureWindowsPath(reference).as_posix()))
        if os.path.isfile(pointed):
            known = self._photos.with_stem(stem(pointed))
            return next((photo for photo in known if photo.samefile(pointed)), pointed)
        if photo := self._namesake(file):
            return photo
        found = self._photos.named(reference, file, self._layout.split(file))
        if len(found) == 1 and found[0] not in self.labels:
            return found[0]
        if photo := self._unlabelled_namesake(file):
            return photo
        if record.get("imageData"):
            return file
        raise InputError(file, f"no photo has this label's name, or its imagePath {reference}")

    def _coco_images(self, file: Path, record: dict[str, Any]) -> Iterator[tuple[Path, Any]]:
        annotations: dict[int, list[dict[str, Any]]] = {e["id"]: [] for e in record["images"]}
        for annotation in record["annotations"]:
            annotations[annotation["image_id"]].append(annotation)
        split = names.split_named(file.stem) or self._layout.split(file)
        for entry in record["images"]:
            found = self._photos.named(entry["file_name"], file, split)
            if len(found) != 1:
                raise InputError(file, f"cannot tell which photo is {entry['file_name']}")
            if split and not self._layout.split(found[0]):
                self._splits.add(split, found)
            yield found[0], (entry, annotations[entry["id"]], record.get("categories"))
