"""Lists the images of a data set with their labels, and splits them into train and val."""

from __future__ import annotations

import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from weldcrawler.core.errors import InputError
from weldcrawler.core.media import IMAGE_SUFFIXES, files_in
from weldcrawler.datasets.formats import coco, labelme, voc, yolo
from weldcrawler.datasets.formats.annotation import Annotation, LabelFormat
from weldcrawler.datasets.layout import PHOTO_WORDS, FolderLayout, PhotoIndex, Split
from weldcrawler.datasets.pairing import LabelMatcher, LabelSource, separate_masks
from weldcrawler.datasets.splits import Splits, read_groups

MALFORMED = (AttributeError, IndexError, KeyError, OverflowError, TypeError, ValueError, cv2.error)
READERS = {
    LabelFormat.LABELME: labelme.read_annotation,
    LabelFormat.VOC: voc.read_annotation,
    LabelFormat.YOLO: yolo.read_annotation,
}


@dataclass(frozen=True)
class Sample:
    """One image of a data set, with where its label is and which split it is in."""

    image: Path
    label: Path
    format: LabelFormat
    coco_image: coco.CocoImage | None
    split: Split | None
    group: str  # images of one weld or clip share it

    @contextmanager
    def label_errors(self) -> Iterator[None]:
        """Turns whatever is wrong with the label into a one-line error that names its file."""
        try:
            with np.errstate(over="ignore"):
                yield
        except MALFORMED as error:
            cause = f"the field {error} is missing" if isinstance(error, KeyError) else error
            raise InputError(self.label, f"does not fit {self.image.name}: {cause}") from None

    def read_annotation(self) -> Annotation:
        """The shapes in this sample's label. A background and a mask have none."""
        if self.coco_image:
            return coco.read_annotation(self.coco_image)
        reader = READERS.get(self.format)
        return reader(self.label) if reader else Annotation([])

    def embedded_image(self) -> bytes | None:
        """The image file that LabelMe stored inside the label, if there is no other copy."""
        if self.format != LabelFormat.LABELME or self.image != self.label:
            return None
        with self.label_errors():
            return labelme.read_embedded_image(self.label)


SampleT = TypeVar("SampleT", bound=Sample)


class SampleSet(list[SampleT]):
    """A folder's samples, with `notes` for the user on what was assumed or left out."""

    def __init__(self, root: Path, samples: list[SampleT], notes: list[str]) -> None:
        super().__init__(samples)
        self.root = root
        self.notes = notes

    def print_notes(self) -> None:
        for note in self.notes:
            print(f"crawler: {self.root}: {note}", file=sys.stderr)


def list_samples(
    root: Path, kind: type[SampleT], boxes: bool, suffixes: set[str] = IMAGE_SUFFIXES
) -> SampleSet[SampleT]:
    """Every image below `root`, with a label that can hold `boxes`, or else one for outlines."""
    if not root.is_dir():
        raise InputError(root, "no such folder")
    layout = FolderLayout(root)
    files = files_in(root)

    def ending_in(*wanted: str) -> list[Path]:
        return [file for file in files if file.suffix.lower() in wanted]

    photos, masks = separate_masks(layout, ending_in(*suffixes))
    index = PhotoIndex(layout, photos)
    notes: list[str] = []
    splits = Splits(layout, index, notes)
    if photos:
        splits.read(files, photos, "main" if boxes else "segmentation")
    matcher = LabelMatcher(layout, index, splits)
    if photos and boxes:
        matcher.add_files(ending_in(".xml"), LabelFormat.VOC)
    elif photos:
        matcher.add_files(masks, LabelFormat.MASK)
    for file in ending_in(".json"):
        matcher.add_json(file)
    if not (photos or matcher.labels):
        raise InputError(root, "holds no photos")
    texts = [file for file in ending_in(".txt") if file not in splits.lists]
    texts = [file for file in texts if file.name.lower() not in yolo.NAME_FILES]
    matcher.add_files(texts, LabelFormat.YOLO)

    labels = matcher.labels
    split_of = splits.assign([*photos, *labels])
    unlabelled = [photo for photo in photos if photo not in labels]
    expected = _expecting_labels(layout, splits, split_of, labels, unlabelled)
    refused = _missing_labels(split_of, labels, expected)
    if refused:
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
    others = sorted(set(unlabelled) - set(expected))
    if others:
        notes.append(
            f"pictures with no label were left out: {len(others)},"
            f" such as {others[0].relative_to(root)}"
        )
    labels |= {photo: LabelSource(photo, LabelFormat.BACKGROUND) for photo in expected}
    groups = read_groups(root)
    samples = []
    for photo, label in sorted(labels.items()):
        group = groups.get(photo.stem.lower()) or groups.get(photo.name.lower()) or photo.name
        samples.append(kind(photo, *label, split_of[photo], group))
    return SampleSet(root, samples, notes)


def _is_yolo(labels: dict[Path, LabelSource]) -> bool:
    return {label.format for label in labels.values()} == {LabelFormat.YOLO}


def _expecting_labels(
    layout: FolderLayout,
    splits: Splits,
    split_of: dict[Path, Split | None],
    labels: dict[Path, LabelSource],
    unlabelled: list[Path],
) -> list[Path]:
    """The unlabelled photos that are part of the set, unlike previews and other stray pictures."""
    if not labels:
        return unlabelled
    folders = {photo.parent for photo in labels}
    labelled_splits = {split_of[photo] for photo in labels}
    is_yolo = _is_yolo(labels)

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
            return is_yolo or split is not None
        return split == "val" and split not in labelled_splits

    return list(filter(belongs, unlabelled))


def _missing_labels(
    split_of: dict[Path, Split | None], labels: dict[Path, LabelSource], unlabelled: list[Path]
) -> list[Path]:
    """The unlabelled photos that cannot be backgrounds.

    Only YOLO leaves a background's label out. A whole split with none has lost its labels.
    """
    if not _is_yolo(labels):
        return unlabelled
    labelled_splits = {split_of[photo] for photo in labels} | {None}
    folders = {photo.parent for photo in labels}
    return [p for p in unlabelled if split_of[p] not in labelled_splits and p.parent not in folders]


def split_train_val(samples: SampleSet[SampleT]) -> tuple[list[SampleT], list[SampleT]]:
    """The folder's own train and val; without a val, a fixed fifth of its groups is held out."""
    train = [sample for sample in samples if sample.split in ("train", None)]
    val = [sample for sample in samples if sample.split == "val"]
    if not val:
        groups = sorted(
            {s.group for s in train}, key=lambda name: (zlib.crc32(name.encode()), name)
        )
        held = set(groups[: max(1, len(groups) // 5)])
        val = [sample for sample in train if sample.group in held]
        train = [sample for sample in train if sample.group not in held]
    if not train:
        raise InputError(samples.root, "too few photos to train on")
    return train, val
