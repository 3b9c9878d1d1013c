"""The X-ray inspector: finds the weld and its internal defects in a radiograph."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from weldcrawler.core import media
from weldcrawler.core.arrays import ImageBGR, RawImage
from weldcrawler.core.errors import InputError
from weldcrawler.inspection.boxes import LOWEST_SCORE
from weldcrawler.inspection.detector import Detector, SearchResult
from weldcrawler.inspection.image_quality import ImageFault, QualityProblem
from weldcrawler.inspection.interface import Capture
from weldcrawler.inspection.xray import dicom
from weldcrawler.inspection.xray.film_search import FilmSearch
from weldcrawler.inspection.xray.marks import as_grey, remove_marks
from weldcrawler.inspection.xray.quality import check_film, check_marks
from weldcrawler.inspection.xray.yolo_search import search_film

MAX_MARKED = 0.5  # a box that lay under marks by this share shows only how they were filled in


class XrayInspector(Detector):
    """Searches a radiograph with the film network, or with a YOLOv4 that a user has trained."""

    kind = "xray"
    view_keys = ("scale",)
    suffixes = media.IMAGE_SUFFIXES | dicom.SUFFIXES
    check_quality = staticmethod(check_film)
    search = staticmethod(search_film)

    @classmethod
    def reads(cls, file: Path) -> bool:
        """Also takes DICOM files of any name, since they are often named by a number alone."""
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
    def prepare_pixels(pixels: RawImage) -> RawImage:
        grey_or_bgr = pixels.ndim >= 2 and pixels.shape[2:] in ((), (3,))
        if not grey_or_bgr or not pixels.size or pixels.dtype.kind not in "uif":
            raise InputError("image", f"{pixels.dtype} of shape {pixels.shape} is not a radiograph")
        if pixels.dtype not in (np.uint8, np.uint16):
            pixels = pixels.astype(np.float32)
            if not np.isfinite(pixels).all():
                raise InputError("image", "some pixels are not numbers")
        return as_grey(pixels)

    def _prepare_search(self, metadata: dict[str, Any]) -> None:
        """Tells the film network from a YOLOv4 by the `round` classes in its metadata."""
        self._film_search = None
        if "round" in metadata:
            self._film_search = FilmSearch(self.network, self.classes, metadata["round"])
        else:
            super()._prepare_search(metadata)

    def boxes(self, capture: Capture, min_score: float = 0) -> SearchResult:
        whole = self.prepare_pixels(capture.pixels)
        film = remove_marks(whole)
        # A YOLOv4 does not look for the weld, so it cannot say whether there is one.
        details: dict[str, Any] = {"weld_found": False if self._film_search else None, "weld": []}
        details["marks"] = film.marks()
        problem = check_marks(film, whole.size)
        if not problem or problem.searchable:
            problem = check_film(film.pixels) or problem
        if problem and not problem.searchable:
            return SearchResult(np.zeros((0, 6)), problem, details)
        min_score = max(min_score, LOWEST_SCORE)
        if self._film_search:
            weld, boxes = self._film_search(film.pixels, min_score, film.hidden)
            if weld is None:
                return SearchResult(boxes, QualityProblem(ImageFault.NO_WELD), details)
            details |= {"weld_found": True, "weld": weld.record(film.corner)}
        else:
            boxes = search_film(self.network, film.pixels, min_score, **self.view)
        boxes = boxes[film.hidden_shares(boxes) < MAX_MARKED]
        boxes[:, :4] += film.corner * 2
        return SearchResult(boxes, problem, details)

    def picture(self, capture: Capture) -> ImageBGR:
        film = self.prepare_pixels(capture.pixels)
        low, high = np.percentile(remove_marks(film).pixels[::4, ::4], (0.2, 99.8))
        gain = 255 / (high - low) if high > low else 0
        grey = cv2.addWeighted(film, gain, film, 0, -low * gain, dtype=cv2.CV_8U)
        return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
