"""Pairs the images of a data set with their label files, and splits them into train and val."""

from __future__ import annotations

import csv
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar

import cv2
import numpy as np

from weldcrawler.arrays import Floats
from weldcrawler.errors import InputError, read_bytes
from weldcrawler.media import IMAGE_SUFFIXES, files_in

Size = tuple[int, int]  # height, width

MAX_LABEL_MB = 200
MASK_FOLDERS = {"masks", "segmentationclass", "segmentationobject"}
ROLE_FOLDERS = {"images", "jpegimages", "labels", "annotations", *MASK_FOLDERS}
SPLITS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
MALFORMED = (AttributeError, IndexError, KeyError, OverflowError, TypeError, ValueError, cv2.error)


@dataclass(frozen=True)
class Labelled:
    image: Path
    label: Path
    format: str  # mask, labelme, coco, voc or yolo
    content: Any  # of a COCO file: the image's entry, its annotations, and the categories
    split: str | None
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


L = TypeVar("L", bound=Labelled)
_Found = tuple[Path, Path, str, Any]  # image, label, format, content


def as_points(numbers: Any) -> Floats:
    return np.array(numbers, float).reshape(-1, 2)


def check_size(label: Size, image: Size) -> None:
    if label != image:
        raise ValueError(f"it is for {label[1]}x{label[0]} pixels, not {image[1]}x{image[0]}")


def read_json(file: Path) -> Any:
    try:
        return json.loads(read_bytes(file, MAX_LABEL_MB))
    except (ValueError, RecursionError) as error:
        raise InputError(file, f"not valid JSON: {error}") from None


def read_text(file: Path) -> str:
    content = read_bytes(file, MAX_LABEL_MB) if file.stat().st_size else b""
    try:
        return content.decode(
            "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        )
    except UnicodeDecodeError:
        raise InputError(file, "not text in UTF-8 or UTF-16") from None


def yolo_rows(file: Path) -> list[list[str]]:
    """The fields of each line: a class, then coordinates."""
    # Between spaces or semicolons, a comma inside a number is a decimal comma.
    lines = [
        re.split(r",?[;\s]+|$", line.strip())[:-1]
        for line in read_text(file).splitlines()
        if line.strip(" \t,;")
    ]
    return [
        [n.replace(",", ".") for n in (line if line[1:] else line[0].split(",")) if n]
        for line in lines
    ]


def _key(file: Path, root: Path) -> tuple[str, ...]:
    """What a photo and its label have in common: the stem, and folders that name no role."""
    parts = (part.lower() for part in file.relative_to(root).with_suffix("").parts)
    return tuple(part for part in parts if part not in ROLE_FOLDERS)


def _folders(file: Path, root: Path) -> set[str]:
    return {part.lower() for part in file.relative_to(root).parts[:-1]}


def _coco_labels(file: Path, record: dict[str, Any], photos: list[Path]) -> Iterator[_Found]:
    by_name: dict[str, list[Path]] = {}
    for photo in photos:
        by_name.setdefault(photo.name.lower(), []).append(photo)
    try:
        annotations: dict[int, list[dict[str, Any]]] = {e["id"]: [] for e in record["images"]}
        for annotation in record["annotations"]:
            annotations[annotation["image_id"]].append(annotation)
        for entry in record["images"]:
            name = PureWindowsPath(entry["file_name"])
            matches = by_name.get(name.name.lower(), [])
            if len(matches) > 1:  # the same name in several splits
                hints = {*name.parts[:-1], file.parent.name, file.stem.split("_")[-1]}
                matches = [photo for photo in matches if photo.parent.name in hints]
            if len(matches) != 1:
                raise InputError(file, f"cannot tell which photo is {name}")
            content = entry, annotations[entry["id"]], record.get("categories")
            yield matches[0], file, "coco", content
    except MALFORMED as error:
        raise InputError(file, f"not a COCO file: bad or missing {error}") from None


def _labels(root: Path, photos: list[Path], masks: list[Path], boxes: bool) -> Iterator[_Found]:
    by_key: dict[tuple[str, ...], Path] = {}
    for photo in photos:
        if (twin := by_key.setdefault(_key(photo, root), photo)) != photo:
            raise InputError(
                photo, f"shares its name with {twin}, so labels cannot tell them apart"
            )

    def owner(label: Path) -> Path:
        if (photo := by_key.get(_key(label, root))) is None:
            raise InputError(label, "no photo has this label's name")
        return photo

    for file in files_in(root, {".xml"}) if boxes else masks:
        yield owner(file), file, "voc" if boxes else "mask", None
    for file in files_in(root, {".json"}):
        record = read_json(file)
        if isinstance(record, dict) and "shapes" in record:
            yield owner(file), file, "labelme", None
        elif isinstance(record, dict) and "annotations" in record:
            yield from _coco_labels(file, record, photos)
    for file in files_in(root, {".txt"}):
        listing = file.name.lower() == "classes.txt"
        if _key(file, root) in by_key or ("labels" in _folders(file, root) and not listing):
            yield owner(file), file, "yolo", None


def _groups(root: Path) -> dict[str, str]:
    """From groups.csv, if there is one: the group of each image's name."""
    if not (file := next((f for f in root.iterdir() if f.name.lower() == "groups.csv"), None)):
        return {}
    lines = read_text(file).lower().strip().splitlines() or [""]
    separator = max(",;\t", key=lines[0].count)
    try:
        rows = [[c.strip() for c in r] for r in csv.reader(lines, delimiter=separator)]
        header, *rows = (row for row in rows if any(row))
        return {row[header.index("image")]: row[header.index("group")] for row in rows}
    except (csv.Error, IndexError, ValueError):
        raise InputError(file, "needs the columns `image` and `group` in every row") from None


def _listed_splits(root: Path) -> dict[str, str]:
    """Pascal VOC's ImageSets: the split of each image's stem."""
    return {
        stem.lower(): SPLITS[file.stem.lower()]
        for file in files_in(root, {".txt"})
        if "imagesets" in _folders(file, root) and file.stem.lower() in SPLITS
        for stem in read_text(file).split()
    }


def find_labelled(
    root: Path, kind: type[L], boxes: bool, suffixes: set[str] = IMAGE_SUFFIXES
) -> list[L]:
    """Every image below `root` with its label: one that can hold boxes, or else outlines."""
    if not root.is_dir():
        raise InputError(root, "no such folder")
    images = files_in(root, suffixes)
    masks = [file for file in images if _folders(file, root) & MASK_FOLDERS]
    photos = sorted(set(images) - set(masks))
    if not photos:
        raise InputError(root, "holds no photos")
    groups, listed = _groups(root), _listed_splits(root)
    samples: dict[Path, L] = {}
    for photo, label, form, content in _labels(root, photos, masks, boxes):
        names = sorted(folder.rstrip("0123456789") for folder in _folders(photo, root))
        stem = photo.stem.lower()
        split = next((SPLITS[name] for name in names if name in SPLITS), listed.get(stem))
        group = groups.get(stem) or groups.get(photo.name.lower()) or photo.name
        samples.setdefault(photo, kind(photo, label, form, content, split, group))
    if unlabelled := [photo for photo in photos if photo not in samples]:
        raise InputError(
            unlabelled[0],
            f"has no label ({len(unlabelled)} of {len(photos)} photos have none); "
            f"give a photo with {'nothing to find' if boxes else 'no weld'} an empty label",
        )
    return [samples[photo] for photo in photos]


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
