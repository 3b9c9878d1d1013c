"""The surface inspector: finds welds and their visible defects in a photo."""

from __future__ import annotations

from pathlib import Path

from weldcrawler.core import media
from weldcrawler.core.arrays import ImageBGR
from weldcrawler.inspection.detector import Detector
from weldcrawler.inspection.interface import Capture
from weldcrawler.inspection.surface.photo_search import search_photo
from weldcrawler.inspection.surface.quality import check_photo


class SurfaceInspector(Detector):
    """Boxes the welds and surface defects in a photo."""

    kind = "surface"
    view_keys = ("side", "overview")
    suffixes = media.IMAGE_SUFFIXES
    prepare_pixels = staticmethod(media.as_bgr)
    check_quality = staticmethod(check_photo)
    search = staticmethod(search_photo)

    @classmethod
    def read(cls, file: Path) -> Capture:
        return Capture(media.read_image(file, whole=True))

    @classmethod
    def decode(cls, content: bytes, source: str | Path) -> Capture:
        return Capture(media.to_8_bit(media.decode(content, source, colour=True), source))

    def picture(self, capture: Capture) -> ImageBGR:
        return self.prepare_pixels(capture.pixels)
