"""Reads labelled photos: mask folders, LabelMe, COCO and YOLO polygons."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import numpy as np

from weldcrawler.arrays import Floats, Image
from weldcrawler.errors import InputError, read_bytes
from weldcrawler.media import IMAGE_SUFFIXES, files_in, read_image

Size = tuple[int, int]  # height, width
Painter = Callable[[Size], Image]

MAX_LABEL_MB = 200
IMAGE_FOLDERS = {"images", "jpegimages"}
MASK_FOLDERS = {"masks", "segmentationclass"}
SPLITS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
MALFORMED = (AttributeError, IndexError, KeyError, OverflowError, TypeError, ValueError, cv2.error)


@dataclass(frozen=True)
class Sample:
    image: Path
    label: Path
    split: str | None
    paint: Painter

    def load(self) -> tuple[Image, Image]:
        """The photo, and a mask of 0 and 255 in which every labelled shape is bead."""
        image = read_image(self.image)
        try:
            return image, self.paint((image.shape[0], image.shape[1]))
        except MALFORMED as error:
            cause = f"the field {error} is missing" if isinstance(error, KeyError) else error
            raise InputError(self.label, f"does not fit {self.image.name}: {cause}") from None


def _check_size(label: Size, image: Size) -> None:
    if label != image:
        raise ValueError(f"it is for {label[1]}x{label[0]} pixels, not {image[1]}x{image[0]}")


def _fill(polygons: list[Floats], size: Size) -> Image:
    """Polygons whose coordinates count from the image's corner, not its first pixel's centre."""
    mask = np.zeros(size, np.uint8)
    for polygon in polygons:
        if len(polygon) < 3:
            raise ValueError("a polygon has fewer than three corners")
        if not (np.abs(polygon / size[::-1] - 0.5) < 0.6).all():
            raise ValueError("a polygon's corner is outside the image, or not a number")
        cv2.fillPoly(mask, [np.round((polygon - 0.5) * 16).astype(np.int32)], 255, shift=4)
    return mask


def _points(numbers: Any) -> Floats:
    return np.array(numbers, float).reshape(-1, 2)


def _paint_mask(file: Path, size: Size) -> Image:
    values = read_image(file).max(axis=2)
    _check_size(values.shape, size)
    # 0 and 1, a palette colour, or 0 and 255 with a JPEG's ringing.
    return (values > values.max() // 2).astype(np.uint8) * 255


def _paint_labelme(file: Path, size: Size) -> Image:
    record = _read_json(file)
    _check_size((int(record["imageHeight"]), int(record["imageWidth"])), size)
    polygons = []
    for shape in record["shapes"]:
        points, kind = (
            _points(shape["points"]),
            (shape.get("shape_type") or "polygon").strip().lower(),
        )
        if kind == "rectangle":
            (left, top), (right, bottom) = points.min(0), points.max(0)
            points = _points([left, top, right, top, right, bottom, left, bottom])
        elif kind != "polygon":
            raise ValueError(f"a {kind} has no outline; draw beads as polygons")
        polygons.append(points)
    return _fill(polygons, size)


def _paint_coco(entry: dict[str, Any], annotations: list[dict[str, Any]], size: Size) -> Image:
    _check_size((int(entry["height"]), int(entry["width"])), size)
    outlines = [annotation["segmentation"] for annotation in annotations]
    if not all(outline and isinstance(outline, list) for outline in outlines):
        raise ValueError("it has boxes or run-length masks; export polygons")
    return _fill([_points(part) for outline in outlines for part in outline], size)


def _paint_yolo(file: Path, size: Size) -> Image:
    text = read_bytes(file, MAX_LABEL_MB).decode("utf-8-sig") if file.stat().st_size else ""
    # Between spaces or semicolons, a comma inside a number is a decimal comma.
    lines = [
        re.split(r",?[;\s]+|$", line.strip())[:-1]
        for line in text.splitlines()
        if line.strip(" \t,;")
    ]
    rows = [
        [n.replace(",", ".") for n in (line if line[1:] else line[0].split(","))[1:] if n]
        for line in lines
    ]
    if any(len(row) == 4 for row in rows):
        raise ValueError("it has boxes; export polygons")
    if any(len(row) % 2 for row in rows):
        raise ValueError("a line has an odd number of coordinates")
    return _fill([_points(row) * size[::-1] for row in rows], size)


def _read_json(file: Path) -> Any:
    try:
        return json.loads(read_bytes(file, MAX_LABEL_MB))
    except (ValueError, RecursionError) as error:
        raise InputError(file, f"not valid JSON: {error}") from None


def _key(file: Path, root: Path) -> tuple[str, ...]:
    """What a photo and its label have in common: the stem, and folders that name no role."""
    parts = (part.lower() for part in file.relative_to(root).with_suffix("").parts)
    return tuple(p for p in parts if p not in {*IMAGE_FOLDERS, *MASK_FOLDERS, "labels"})


def _coco_labels(
    file: Path, record: dict[str, Any], photos: list[Path]
) -> Iterator[tuple[Path, Painter]]:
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
            yield matches[0], partial(_paint_coco, entry, annotations[entry["id"]])
    except MALFORMED as error:
        raise InputError(file, f"not a COCO file: bad or missing {error}") from None


def _labels(
    root: Path, photos: list[Path], masks: list[Path]
) -> Iterator[tuple[Path, Path, Painter]]:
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

    for file in masks:
        yield owner(file), file, partial(_paint_mask, file)
    for file in files_in(root, {".json"}):
        record = _read_json(file)
        if isinstance(record, dict) and "shapes" in record:
            yield owner(file), file, partial(_paint_labelme, file)
        elif isinstance(record, dict) and "annotations" in record:
            yield from ((photo, file, paint) for photo, paint in _coco_labels(file, record, photos))
    for file in files_in(root, {".txt"}):
        listing = file.name.lower() == "classes.txt"
        if _key(file, root) in by_key or ("labels" in _folders(file, root) and not listing):
            yield owner(file), file, partial(_paint_yolo, file)


def _folders(file: Path, root: Path) -> set[str]:
    return {part.lower() for part in file.relative_to(root).parts[:-1]}


def find_samples(root: Path) -> list[Sample]:
    """Every photo below `root` with its label. An empty label marks a photo with no weld."""
    if not root.is_dir():
        raise InputError(root, "no such folder")
    images = files_in(root, IMAGE_SUFFIXES)
    masks = [file for file in images if _folders(file, root) & MASK_FOLDERS]
    photos = sorted(set(images) - set(masks))
    if not photos:
        raise InputError(root, "holds no photos")
    samples: dict[Path, Sample] = {}
    for photo, label, paint in _labels(root, photos, masks):
        names = sorted(folder.rstrip("0123456789") for folder in _folders(photo, root))
        split = next((SPLITS[name] for name in names if name in SPLITS), None)
        samples.setdefault(photo, Sample(photo, label, split, paint))
    if unlabelled := [photo for photo in photos if photo not in samples]:
        raise InputError(
            unlabelled[0],
            f"has no label ({len(unlabelled)} of {len(photos)} photos have none); "
            "give a photo with no weld an empty label",
        )
    return [samples[photo] for photo in photos]


def train_and_val(root: Path) -> tuple[list[Sample], list[Sample]]:
    """The folder's own split; without a val folder, a fixed fifth of it is held out."""
    samples = find_samples(root)
    train = [sample for sample in samples if sample.split in ("train", None)]
    if not (val := [sample for sample in samples if sample.split == "val"]):
        train.sort(key=lambda sample: zlib.crc32(sample.image.name.encode()))
        held = max(1, len(train) // 5)
        train, val = train[held:], train[:held]
    if not train:
        raise InputError(root, "too few photos to train on")
    return train, val


def weld_free_crop(image: Image, mask: Image, rng: np.random.Generator) -> Image | None:
    """A random square of the photo that stays clear of every bead, if it has room for one."""
    side = min(mask.shape)
    free = cv2.copyMakeBorder(cv2.bitwise_not(mask), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    room = cv2.distanceTransform(free, cv2.DIST_C, 3)[1:-1, 1:-1] - 0.02 * side
    places = np.argwhere(room >= max(0.14 * side, 0.7 * room.max()))
    if len(places) == 0:
        return None
    y, x = places[rng.integers(len(places))]
    half = int(room[y, x])
    return image[y - half : y + half, x - half : x + half]
