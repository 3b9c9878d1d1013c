"""A data set for the seam model: each photo with its label as a mask of the bead."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from weldcrawler.core import media
from weldcrawler.core.arrays import ImageBGR, ImageGrey, Mask
from weldcrawler.datasets.formats.annotation import (
    Annotation,
    LabelFormat,
    Shape,
    ShapeRole,
    Size,
    check_size,
    is_near_image,
)
from weldcrawler.datasets.formats.masks import MaskSet
from weldcrawler.datasets.samples import Sample, SampleSet, list_samples, split_train_val

VOID_BORDER = 0.03  # of a photo's shorter side. Narrower void is an outline, and hides no weld.


@dataclass(frozen=True)
class SeamSample(Sample):
    masks: MaskSet | None = None  # those of its data set, if its label is a mask

    def load(self) -> tuple[ImageBGR, ImageGrey]:
        """The photo with its void areas painted out, and a mask of 0 and 255 for the bead."""
        image, mask, void = self.load_with_void()
        return without_void(image, void), mask

    def load_with_void(self) -> tuple[ImageBGR, ImageGrey, Mask]:
        """The photo, a mask in which every labelled shape is bead, and the pixels to ignore."""
        embedded = self.embedded_image()
        if embedded:
            image = media.as_bgr(media.decode(embedded, self.label, colour=True))
        else:
            image = media.read_image(self.image)
        size = image.shape[0], image.shape[1]
        with self.label_errors():
            if self.masks:
                bead, void = self.masks.read(self.label)
                check_size(bead.shape, size)
            else:
                bead, void = _rasterize(self.read_annotation(), size)
        return image, bead.astype(np.uint8) * 255, void


def without_void(image: ImageBGR, void: Mask) -> ImageBGR:
    """The photo with its void areas in one flat colour, since a weld could lie unlabelled there."""
    if not void.any():
        return image
    width = max(round(VOID_BORDER * min(void.shape)), 7) | 1
    areas = cv2.morphologyEx(void.astype(np.uint8), cv2.MORPH_OPEN, np.ones((width, width), "u1"))
    return np.where(areas[..., None], np.array(cv2.mean(image)[:3], np.uint8), image)


def _rasterize(annotation: Annotation, size: Size) -> tuple[Mask, Mask]:
    """The bead's pixels and the void ones. As in LabelMe, a later shape covers an earlier one."""
    check_size(annotation.size, size)
    unit = size[::-1] if annotation.normalized else (1, 1)
    bead = np.zeros(size, bool)
    void = np.zeros(size, bool)
    for shape in annotation.shapes:
        area = _area(shape, unit, size)
        bead[area] = shape.role is ShapeRole.OBJECT
        void[area] = shape.role is ShapeRole.VOID
    return bead, void


def _area(shape: Shape, unit: tuple[int, int], size: Size) -> Mask:
    """The pixels that a shape covers. `unit` turns its coordinates into pixels."""
    polygons = [polygon * unit for polygon in shape.polygons]
    for polygon in polygons:
        if len(polygon) < 3:
            raise ValueError("a polygon has fewer than three corners")
        if not is_near_image(polygon, size):
            raise ValueError("a polygon's corner is outside the image, or not a number")
    if shape.bitmap and polygons:
        shift = np.c_[np.eye(2), np.floor(polygons[0][0])]
        bitmap = shape.bitmap().astype(np.uint8)
        return cv2.warpAffine(bitmap, shift, size[::-1], flags=cv2.INTER_NEAREST) > 0
    if shape.bitmap:
        area = shape.bitmap()
        check_size(area.shape, size)
        return area
    if not polygons:
        raise ValueError("it has boxes; export polygons or masks")
    mask = np.zeros(size, np.uint8)
    for polygon in polygons:
        # OpenCV counts from the first pixel's centre, here in sixteenths of a pixel.
        cv2.fillPoly(mask, [np.round((polygon - 0.5) * 16).astype(np.int32)], 1, shift=4)
    return mask.view(bool)


def find_samples(root: Path) -> SampleSet[SeamSample]:
    """Every photo below `root` with its label. An empty label marks a photo with no weld."""
    samples = list_samples(root, SeamSample, boxes=False)
    files = [sample.label for sample in samples if sample.format == LabelFormat.MASK]
    masks = MaskSet(files, next(root.glob("labelmap.txt"), None))
    samples[:] = [replace(s, masks=masks) if s.format == LabelFormat.MASK else s for s in samples]
    return samples


def train_and_val(root: Path) -> tuple[list[SeamSample], list[SeamSample]]:
    """The samples below `root` to train on, and those to score on. Prints the set's notes."""
    samples = find_samples(root)
    samples.print_notes()
    return split_train_val(samples)


def weld_free_crop(image: ImageBGR, mask: ImageGrey, rng: np.random.Generator) -> ImageBGR | None:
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
