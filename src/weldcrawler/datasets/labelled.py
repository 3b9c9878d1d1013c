"""Lists the images of a data set with their labels, and splits them into train and val."""

from __future__ import annotations

import base64
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np

from weldcrawler.core.errors import InputError
from weldcrawler.core.media import IMAGE_SUFFIXES, files_in
from weldcrawler.datasets.descriptions import NAME_FILES
from weldcrawler.datasets.layout import PHOTO_WORDS, Layout, Photos, Split
from weldcrawler.datasets.pairing import Format, Label, Pairing, photos_and_masks
from weldcrawler.datasets.splits import Splits, read_groups
from weldcrawler.datasets.text import read_json

MALFORMED = (AttributeError, IndexError, KeyError, OverflowError, TypeError, ValueError, cv2.error)


@dataclass(frozen=True)
class Labelled:
    image: Path
    label: Path
    format: Format
    content: Any  # of a COCO file: the image's entry, its annotations, and the categories
    split: Split | None
    group: str  # images of one weld or clip share it

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Whatever is wrong with the label comes out as one line that names it."""
        try:
            with np.errstate(over="ignore"):
                yield
        except MALFORMED as error:
            cause = f"the field {error} is missing" if isinstance(error, KeyError) else error
            raise InputError(self.label, f"does not fit {self.image.name}: {cause}") from None

    def embedded_image(self) -> bytes | None:
        """The image file that LabelMe stored inside the label, if there is no other copy."""
        if self.format != "labelme" or self.image != self.label:
            return None
        with self.reading():
            return base64.b64decode(read_json(self.label)["imageData"])


L = TypeVar("L", bound=Labelled)


class LabelledSet(list[L]):
    """A folder's samples, with `notes` for the user on what was assumed or left out."""

    def __init__(self, root: Path, samples: list[L], notes: list[str]) -> None:
        super().__init__(samples)
        self.root = root
        self.notes = notes

    def print_notes(self) -> None:
        for note in self.notes:
            print(f"crawler: {self.root}: {note}", file=sys.stderr)


def find_labelled(
    root: Path, kind: type[L], boxes: bool, suffixes: set[str] = IMAGE_SUFFIXES
) -> LabelledSet[L]:
    """Every image below `root` with its label: one that can hold boxes, or else outlines."""
    if not root.is_dir():
        raise InputError(root, "no such folder")
    layout = Layout(root)
    files = files_in(root)

    def ending_in(*wanted: str) -> list[Path]:
        return [file for file in files if file.suffix.lower() in wanted]

    photos, masks = photos_and_masks(layout, ending_in(*suffixes))
    index = Photos(layout, photos)
    notes: list[str] = []
    splits = Splits(layout, index, notes)
    if photos:
        splits.read(files, photos, "main" if boxes else "segmentation")
    pairing = Pairing(layout, index, splits)
    if photos:
        pairing.add_files(ending_in(".xml") if boxes else masks, "voc" if boxes else "mask")
    for file in ending_in(".json"):
        pairing.add_json(file)
    if not (photos or pairing.labels):
        raise InputError(root, "holds no photos")
    texts = [file for file in ending_in(".txt") if file not in splits.lists]
    pairing.add_files([file for file in texts if file.name.lower() not in NAME_FILES], "yolo")

    labels = pairing.labels
    split_of = splits.assign([*photos, *labels])
    unlabelled = [photo for photo in photos if photo not in labels]
    expected = _expecting_labels(layout, splits, split_of, labels, unlabelled)
    if refused := _not_backgrounds(split_of, labels, expected):
        raise InputError(
            refused[0],
            f"has no label ({len(refused)} of {len(photos)} photos have none); "
            f"give a photo with {'nothing to find' if boxes else 'no weld'} an empty label",
        )
    if expected:
        notes.append(
            f"{len(expected)} of {len(labels) + len(expected)} images had no label file"
            f" and count as backgrounds, such as {expected[0].relative_to(root)}"
        )
    if others := sorted(set(unlabelled) - set(expected)):
        notes.append(
            f"pictures with no label were left out: {len(others)},"
            f" such as {others[0].relative_to(root)}"
        )
    labels |= {photo: Label(photo, "background") for photo in expected}
    groups = read_groups(root)
    samples = []
    for photo, label in sorted(labels.items()):
        group = groups.get(photo.stem.lower()) or groups.get(photo.name.lower()) or photo.name
        samples.append(kind(photo, *label, split_of[photo], group))
    return LabelledSet(root, samples, notes)


def _is_yolo(labels: dict[Path, Label]) -> bool:
    return {label.format for label in labels.values()} == {"yolo"}


def _expecting_labels(
    layout: Layout,
    splits: Splits,
    split_of: dict[Path, Split | None],
    labels: dict[Path, Label],
    unlabelled: list[Path],
) -> list[Path]:
    """The unlabelled photos that are part of the set, unlike previews and other stray pictures."""
    if not labels:
        return unlabelled
    folders = {photo.parent for photo in labels}
    labelled_splits = {split_of[photo] for photo in labels}
    yolo = _is_yolo(labels)

    def belongs(photo: Path) -> bool:
        split = split_of[photo]
        if split == "unlisted":
            return False
        if photo.parent in folders:
            return True
        if layout.is_preview(photo) or photo.parent.parent / photo.name in labels:
            return False
        if split == "test" and split not in labelled_splits:
            return False  # a test set is often published without its labels
        if splits.is_listed(photo) or layout.is_under(photo, PHOTO_WORDS):
            return yolo or split is not None
        return split == "val" and split not in labelled_splits

    return list(filter(belongs, unlabelled))


def _not_backgrounds(
    split_of: dict[Path, Split | None], labels: dict[Path, Label], unlabelled: list[Path]
) -> list[Path]:
    """Only YOLO leaves a background's label out. A whole split with none has lost its labels."""
    if not _is_yolo(labels):
        return unlabelled
    sound = {split_of[photo] for photo in labels} | {None}
    folders = {photo.parent for photo in labels}
    return [p for p in unlabelled if split_of[p] not in sound and p.parent not in folders]


def split_up(root: Path, samples: list[L]) -> tuple[list[L], list[L]]:
    """The folder's own train and val; without a val, a fixed fifth of its groups is held out."""
    train = [sample for sample in samples if sample.split in ("train", None)]
    if not (val := [sample for sample in samples if sample.split == "val"]):
        groups = sorted(
            {s.group for s in train}, key=lambda name: (zlib.crc32(name.encode()), name)
        )
        held = set(groups[: max(1, len(groups) // 5)])
        train, val = ([s for s in train if (s.group in held) == side] for side in (False, True))
    if not train:
        raise InputError(root, "too few photos to train on")
    return train, val
