"""Reads mask images: black and white, class numbers, or class colours, with or without void.

Void is the part of a photo that its labeller marked as not to be used.
"""

from __future__ import annotations

import re
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image as Pillow

from weldcrawler.core import media
from weldcrawler.core.arrays import IntArray, Mask
from weldcrawler.core.errors import InputError
from weldcrawler.datasets.formats.text import read_text

VOC_VOID = 224, 224, 192
VOID_NUMBERS = 255, 65535
MAX_CLASS_NUMBER = 31  # a greater value is a shade of grey, chosen to be seen


class _MaskValues(NamedTuple):
    classes: IntArray  # 0 for wall
    levels: IntArray  # the values that occur
    void: Mask  # what is void whatever the other masks hold
    numbered: bool  # false for colours, in which 255 is only a bright channel


class MaskSet:
    """The masks of one data set. Together they show whether 255 is white or void."""

    def __init__(self, files: list[Path], labelmap: Path | None) -> None:
        self._files = files
        self._wall = _wall_colour(labelmap) if labelmap else (0, 0, 0)

    def read(self, file: Path) -> tuple[Mask, Mask]:
        """Which pixels are of any class but the background, and which are void."""
        values = _read_values(file, self._wall)
        classes = values.classes
        void = values.void
        if _may_have_void(values) and (_has_class_numbers(values) or self._uses_void):
            void = void | np.isin(classes, VOID_NUMBERS)
        labelled = (classes > 0) & ~void
        if labelled.all() and len(values.levels) > 1:
            raise ValueError("no pixel is black or 0, so the wall cannot be told from the bead")
        return labelled, void

    @cached_property
    def _uses_void(self) -> bool:
        """Whether 255 is void in a mask that holds nothing else but 0."""
        numbered = None
        for file in self._files:
            with suppress(InputError):  # it is named when its own turn comes
                values = _read_values(file, self._wall)
                if _has_class_numbers(values):
                    numbered = file
                    if _may_have_void(values):
                        return True
        if numbered:
            print(
                f"crawler: {numbered} holds class numbers and other masks only 0 and 255;"
                " 255 is read as bead, since no mask uses it as void beside a class",
                file=sys.stderr,
            )
        return False


def _may_have_void(values: _MaskValues) -> bool:
    return values.numbered and values.levels[-1] in VOID_NUMBERS


def _has_class_numbers(values: _MaskValues) -> bool:
    small = (values.levels > 0) & (values.levels <= MAX_CLASS_NUMBER)
    return values.numbered and bool(small.any())


def _wall_colour(labelmap: Path) -> tuple[int, ...]:
    """The background's colour in CVAT's labelmap.txt, or else black."""
    found = re.search(r"(?im)^background:(\d{1,3}),(\d{1,3}),(\d{1,3})", read_text(labelmap))
    return tuple(map(int, found.groups())) if found else (0, 0, 0)


def _read_values(file: Path, wall: tuple[int, ...]) -> _MaskValues:
    image, lossy = media.read_stored(file)
    classes, void, numbered = _classes(image, wall)
    levels = _levels(classes)
    if len(levels) > 2 and (lossy or image.mode != "P"):
        solid = _solid_levels(classes)
        if lossy or (np.setdiff1d(levels[:-1], solid) > MAX_CLASS_NUMBER).any():
            # Edges were smoothed, or JPEG rings: cut halfway up to the darkest class.
            darkest = min(solid[solid > levels[-1] / 8], default=levels[-1])
            classes = (classes > darkest / 2).view(np.uint8)
            return _MaskValues(classes, np.arange(2), void, False)
    return _MaskValues(classes, levels, void, numbered)


def _classes(image: Pillow.Image, wall: tuple[int, ...]) -> tuple[IntArray, Mask, bool]:
    """A value for each pixel, the void pixels, and whether the values are class numbers."""
    if image.mode == "F" or image.mode in ("1", "L") or image.mode.startswith("I"):
        values = np.asarray(image)
        if image.mode == "F":
            values = np.nan_to_num(values, nan=-1).round()
        if values.dtype == np.uint8:
            return values, np.zeros(values.shape, bool), True
        return values.clip(0, None).clip(None, 65535.0).astype(np.uint16), values < 0, True
    pixels = np.asarray(image.convert("RGBA"))
    colours = pixels[..., :3]
    void = (colours == VOC_VOID).all(axis=2)
    values = np.abs(colours.astype(np.int16) - np.array(wall, np.int16)).max(axis=2)
    if image.mode == "P":
        numbers = np.asarray(image)
        # A program that shrinks PNG files reorders the palette, and then only the colours tell.
        if not (values[numbers == 0].any() and (values[numbers < 255] == 0).any()):
            return np.where(void, 0, numbers), void, True
    opaque = pixels[..., 3] > 127
    if not opaque.all() and opaque.any():  # painted on a transparent layer, perhaps in black
        values = values * opaque if values[opaque].any() else opaque
    grey = (colours == colours[..., :1]).all()
    return np.where(void, 0, values).astype(np.uint8), void, bool(grey)


def _levels(classes: IntArray) -> IntArray:
    """The values that occur in a mask, in rising order."""
    size = 256**classes.itemsize
    counts = cv2.calcHist([classes], [0], None, [size], [0, size])
    return np.flatnonzero(counts)


def _solid_levels(classes: IntArray) -> IntArray:
    """The values that fill an area, unlike those along a smoothed edge."""
    kernel = np.ones((5, 5), np.uint8)
    return np.unique(classes[cv2.erode(classes, kernel) == cv2.dilate(classes, kernel)])
