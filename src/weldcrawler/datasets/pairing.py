"""Matches each photo in a data set's folder with its label file."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from weldcrawler.core.errors import InputError
from weldcrawler.datasets import layout as names
from weldcrawler.datasets.formats import coco
from weldcrawler.datasets.formats.annotation import LabelFormat
from weldcrawler.datasets.formats.text import read_json
from weldcrawler.datasets.layout import FolderLayout, PhotoIndex, stem
from weldcrawler.datasets.splits import Splits


class LabelSource(NamedTuple):
    """Where a photo's label is stored."""

    file: Path
    format: LabelFormat
    coco_image: coco.CocoImage | None = None  # since a COCO file is parsed once for all its images


def separate_masks(layout: FolderLayout, images: list[Path]) -> tuple[list[Path], list[Path]]:
    """Sorts images into photos and masks.

    An image in `masks` is a mask. So is `labels/a.png` or `a_mask.png`, if there is an `a`.
    """
    masks = {image for image in images if layout.is_under(image, names.MASK_WORDS)}
    candidates = {
        image
        for image in images
        if layout.is_under(image, names.LABEL_WORDS) or names.MASK_ENDING.search(stem(image))
    }
    if candidates:
        keys = set(map(layout.key, set(images) - masks - candidates))
        masks |= {image for image in candidates if _mask_key(layout, image) in keys}
    return sorted(set(images) - masks), sorted(masks)


def _mask_key(layout: FolderLayout, mask: Path) -> tuple[str, ...]:
    *folders, name = layout.key(mask)
    return *folders, names.MASK_ENDING.sub("", name)


class LabelMatcher:
    """Collects each photo's label in `labels`. Of several formats, the first one added counts."""

    def __init__(self, layout: FolderLayout, photos: PhotoIndex, splits: Splits) -> None:
        self._layout = layout
        self._photos = photos
        self._splits = splits
        self.labels: dict[Path, LabelSource] = {}

    def add_files(self, files: list[Path], label_format: LabelFormat) -> None:
        """Adds label files that are named after their photos."""
        unmatched = []
        for file in files:
            photo = self._matching_photo(file)
            if photo:
                self.labels.setdefault(photo, LabelSource(file, label_format))
            else:
                unmatched.append(file)
        for file in unmatched:
            photo = self._photo_elsewhere(file)
            if photo:
                self.labels[photo] = LabelSource(file, label_format)
            elif label_format != LabelFormat.YOLO or self._layout.is_under(file, {"labels"}):
                raise InputError(file, "no photo has this label's name")

    def add_json(self, file: Path) -> None:
        """Adds a LabelMe or a COCO file. Any other JSON file is passed over."""
        record = read_json(file)
        if isinstance(record, dict) and "shapes" in record:
            self.labels.setdefault(
                self._labelme_photo(file, record), LabelSource(file, LabelFormat.LABELME)
            )
        elif isinstance(record, dict) and "annotations" in record:
            try:
                for photo, image in self._coco_images(file, record):
                    self.labels.setdefault(photo, LabelSource(file, LabelFormat.COCO, image))
            except (AttributeError, KeyError, TypeError) as error:
                raise InputError(file, f"not a COCO file: bad or missing {error}") from None

    def _matching_photo(self, label: Path) -> Path | None:
        """The photo with the label's name, in the folder that corresponds to the label's."""
        found = self._photos.with_key(self._layout.key(label))
        found = found or self._photos.with_key(_mask_key(self._layout, label))
        if len(found) > 1:
            raise InputError(
                found[1], f"shares its name with {found[0]}, so labels cannot tell them apart"
            )
        return found[0] if found else None

    def _photo_elsewhere(self, label: Path) -> Path | None:
        """An unlabelled photo with the label's name, for a label in a folder of no usual name."""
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
        """The photo of a LabelMe file, or that file itself if it holds the only copy."""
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
        photo = self._matching_photo(file)
        if photo:
            return photo
        found = self._photos.find(reference, file, self._layout.split(file))
        if len(found) == 1 and found[0] not in self.labels:
            return found[0]
        photo = self._photo_elsewhere(file)
        if photo:
            return photo
        if record.get("imageData"):
            return file
        raise InputError(file, f"no photo has this label's name, or its imagePath {reference}")

    def _coco_images(
        self, file: Path, record: dict[str, Any]
    ) -> Iterator[tuple[Path, coco.CocoImage]]:
        split = names.split_from_name(file.stem) or self._layout.split(file)
        for image in coco.list_images(record):
            name = image.entry["file_name"]
            found = self._photos.find(name, file, split)
            if len(found) != 1:
                raise InputError(file, f"cannot tell which photo is {name}")
            if split and not self._layout.split(found[0]):
                self._splits.add(split, found)
            yield found[0], image
