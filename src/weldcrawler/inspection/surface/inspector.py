"""Surface defects in photos, by YOLO-Weld."""

from __future__ import annotations

from pathlib import Path

from weldcrawler.core import media
from weldcrawler.core.arrays import Image
from weldcrawler.inspection.detector import Detector
from weldcrawler.inspection.exposure import doubt_about_photo
from weldcrawler.inspection.interface import Capture
from weldcrawler.inspection.surface.photo_search import search_photo


class SurfaceInspector(Detector):
    kind, topic, view_keys = "surface", "camera/image_raw", ("side", "overview")
    suffixes = media.IMAGE_SUFFIXES
    checked = staticmethod(media.as_bgr)
    doubt, search = staticmethod(doubt_about_photo), staticmethod(search_photo)

    @classmethod
    def read(cls, file: Path) -> Capture:
        return Capture(media.read_image(file, whole=True))

    @classmethod
    def decode(cls, content: bytes, source: str | Path) -> Capture:
        return Capture(media.as_bytes(media.decode(content, source, colour=True), source))

    def picture(self, capture: Capture) -> Image:
        return self.checked(capture.pixels)
