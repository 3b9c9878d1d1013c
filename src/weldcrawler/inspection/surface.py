"""Surface defects in photos, and whether a weld is in view."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from weldcrawler import media
from weldcrawler.arrays import Floats, Image
from weldcrawler.inspection.detector import Detector, SearchResult
from weldcrawler.inspection.exposure import Doubt, doubt_about_photo
from weldcrawler.inspection.interface import Capture
from weldcrawler.inspection.views import search_photo
from weldcrawler.runtime import Precision

WELD_FROM = 0.3  # the network's score from which a weld counts as in view
NO_WELD = Doubt("no weld is in view")


class SurfaceInspector(Detector):
    kind, topic, view_keys = "surface", "camera/image_raw", ("side",)
    suffixes = media.IMAGE_SUFFIXES
    checked = staticmethod(media.as_bgr)
    doubt, search = staticmethod(doubt_about_photo), staticmethod(search_photo)

    def __init__(
        self,
        model: Path | None = None,
        threads: int = 1,
        precision: Precision = "auto",
        min_score: float | None = None,
    ) -> None:
        super().__init__(model, threads, precision, min_score)
        self.view["overview"] = self.network.metadata["input"].get("overview", 0)

    @classmethod
    def read(cls, file: Path) -> Capture:
        return Capture(media.read_image(file, whole=True))

    @classmethod
    def decode(cls, content: bytes, source: str | Path) -> Capture:
        return Capture(media.as_bytes(media.decode(content, source, colour=True), source))

    def boxes(self, capture: Capture, floor: float = 0) -> SearchResult:
        """`weld_found` is false for an image that is too poor to search."""
        result = super().boxes(capture, floor)
        return replace(result, details={"weld_found": False} | result.details)

    def _searched(self, pixels: Image, floor: float, doubt: Doubt | None) -> SearchResult:
        """A weld-aware network gives one more score after those of its classes."""
        weld_scores: list[float] = []

        def of_classes(view: Image) -> Floats:
            output, columns = self.network(view), 4 + len(self.classes)
            weld_scores.extend(output[0, columns:].tolist())
            return output[:, :columns]

        boxes = search_photo(of_classes, pixels, floor, **self.view)
        if not weld_scores:
            return SearchResult(boxes, doubt, {"weld_found": None})
        if max(weld_scores) < WELD_FROM:
            return SearchResult(boxes[:0], doubt or NO_WELD, {"weld_found": False})
        return SearchResult(boxes, doubt, {"weld_found": True})

    def picture(self, capture: Capture) -> Image:
        return self.checked(capture.pixels)


INSPECTOR = SurfaceInspector
