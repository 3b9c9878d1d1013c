"""The weld in a radiograph and its inner defects, by the film network or by a YOLOv4."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from weldcrawler.core import media
from weldcrawler.core.arrays import Image
from weldcrawler.core.errors import InputError
from weldcrawler.inspection.boxes import LOWEST_SCORE
from weldcrawler.inspection.detector import Detector, SearchResult
from weldcrawler.inspection.exposure import HOPELESS, Doubt, doubt_about_film, saturated
from weldcrawler.inspection.interface import Capture
from weldcrawler.inspection.xray import dicom
from weldcrawler.inspection.xray.film_search import FilmSearch
from weldcrawler.inspection.xray.marks import UnmarkedFilm, as_grey, unmarked
from weldcrawler.inspection.xray.yolo_search import search_film

NO_WELD = Doubt("no weld was found")
MOST_HIDDEN = 0.1  # of a film, under marks
OF_A_MARK = 0.5  # a box that lay under marks by this share shows only how they were filled in


def doubt_about_marks(film: UnmarkedFilm, whole_size: int) -> Doubt | None:
    """`whole_size` counts the border's pixels too."""
    hidden = 0 if film.hidden is None else cv2.countNonZero(film.hidden)
    if (lost := 1 - (film.pixels.size - hidden) / whole_size) >= HOPELESS:
        return saturated(lost)
    if (share := hidden / film.pixels.size) >= MOST_HIDDEN:
        return Doubt(f"captions or other marks hide {share:.0%} of the image", hopeless=False)
    return None


class XrayInspector(Detector):
    kind, topic, view_keys = "xray", "xray/image_raw", ("scale",)
    suffixes = media.IMAGE_SUFFIXES | dicom.SUFFIXES
    doubt, search = staticmethod(doubt_about_film), staticmethod(search_film)

    @classmethod
    def reads(cls, file: Path) -> bool:
        """DICOM files are often named by a number alone."""
        return super().reads(file) or (file.name.upper() != "DICOMDIR" and dicom.is_dicom(file))

    @classmethod
    def read(cls, file: Path) -> Capture:
        if dicom.is_dicom(file):
            return dicom.read(file, file)
        return Capture(as_grey(media.read_pixels(file, colour=None)))

    @classmethod
    def decode(cls, content: bytes, source: str | Path) -> Capture:
        if dicom.starts_as_dicom(content):
            return dicom.read(content, source)
        return Capture(as_grey(media.decode(content, source, colour=None)))

    @staticmethod
    def checked(pixels: Image) -> Image:
        grey_or_bgr = pixels.ndim >= 2 and pixels.shape[2:] in ((), (3,))
        if not grey_or_bgr or not pixels.size or pixels.dtype.kind not in "uif":
            raise InputError("image", f"{pixels.dtype} of shape {pixels.shape} is not a radiograph")
        if pixels.dtype not in (np.uint8, np.uint16):
            pixels = pixels.astype(np.float32)
            if not np.isfinite(pixels).all():
                raise InputError("image", "some pixels are not numbers")
        return as_grey(pixels)

    def _prepare_search(self, metadata: dict[str, Any]) -> None:
        """The film network's metadata names its `round` classes. A YOLOv4's has none."""
        self._film_search = None
        if "round" in metadata:
            self._film_search = FilmSearch(self.network, self.classes, metadata["round"])
        else:
            super()._prepare_search(metadata)

    def boxes(self, capture: Capture, floor: float = 0) -> SearchResult:
        whole = self.checked(capture.pixels)
        film = unmarked(whole)
        # A YOLOv4 does not look for the weld, so it cannot say whether there is one.
        details: dict[str, Any] = {"weld_found": False if self._film_search else None, "weld": []}
        details["marks"] = film.marks()
        hidden = doubt_about_marks(film, whole.size)
        doubt = hidden if hidden and hidden.hopeless else self.doubt(film.pixels) or hidden
        if doubt and doubt.hopeless:
            return SearchResult(np.zeros((0, 6)), doubt, details)
        floor = max(floor, LOWEST_SCORE)
        if self._film_search:
            weld, boxes = self._film_search(film.pixels, floor, film.hidden)
            if weld is None:
                return SearchResult(boxes, NO_WELD, details)
            details |= {"weld_found": True, "weld": weld.record(film.corner)}
        else:
            boxes = search_film(self.network, film.pixels, floor, **self.view)
        boxes = boxes[film.hidden_shares(boxes) < OF_A_MARK]
        boxes[:, :4] += film.corner * 2
        return SearchResult(boxes, doubt, details)

    def picture(self, capture: Capture) -> Image:
        film = self.checked(capture.pixels)
        low, high = np.percentile(unmarked(film).pixels[::4, ::4], (0.2, 99.8))
        gain = 255 / (high - low) if high > low else 0
        grey = cv2.addWeighted(film, gain, film, 0, -low * gain, dtype=cv2.CV_8U)
        return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
