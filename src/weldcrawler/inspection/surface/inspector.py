"""The surface inspector: finds welds and their visible defects in a photo or a weld strip."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from weldcrawler.core import media
from weldcrawler.core.arrays import ImageBGR
from weldcrawler.core.weld_strip import PIXEL_SIZE, WeldStrip
from weldcrawler.inspection.boxes import LOWEST_SCORE
from weldcrawler.inspection.class_names import normalised_class_name
from weldcrawler.inspection.detector import Detector, SearchResult
from weldcrawler.inspection.image_quality import ImageFault, QualityProblem
from weldcrawler.inspection.interface import Capture
from weldcrawler.inspection.surface.fusion import Calibration
from weldcrawler.inspection.surface.outline import DARK_FLAWS, for_measuring, measure_outline
from weldcrawler.inspection.surface.photo_search import search_photo, search_scene
from weldcrawler.inspection.surface.quality import check_photo
from weldcrawler.inspection.surface.strip_search import Sighting, search_strip

TOE_MARGIN = 0.006  # m beyond a bead's toes, in which a pore or a crack still belongs to the weld
BESIDE_WEIGHT = 0.6  # of the score of one that lies further out
MAX_SIGHTINGS = 200  # in one strip; the surest are kept


class SurfaceInspector(Detector):
    """Boxes the welds and surface defects in a photo."""

    kind = "surface"
    view_keys = ("side",)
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

    def _prepare_search(self, metadata: dict[str, Any]) -> None:
        super()._prepare_search(metadata)
        self.view["overview"] = float(metadata["input"].get("overview", 0))
        self._weld_aware = bool(metadata["input"].get("weld_aware"))
        self._weld_threshold = float(metadata["weld_threshold"]) if self._weld_aware else 0
        stored = metadata.get("fusion", {})
        self.calibrations = {
            name: Calibration(*map(float, stored.get(name, [metadata["thresholds"][name]])))
            for name in self.defects
        }

    def boxes(self, capture: Capture, min_score: float = 0) -> SearchResult:
        """`weld_found` is None for a model that does not look for the weld."""
        pixels = self.prepare_pixels(capture.pixels)
        problem = self.check_quality(pixels)
        nothing = np.zeros((0, 6))
        if problem and not problem.searchable:
            return SearchResult(nothing, problem, {"weld_found": False})
        min_score = max(min_score, LOWEST_SCORE)
        side = self.view["side"]
        if not self._weld_aware:
            boxes = search_photo(self.network, pixels, min_score, side, self.view["overview"])
            return SearchResult(boxes, problem, {"weld_found": None})
        boxes, weld_score = search_scene(self.network, pixels, min_score, side)
        if weld_score < self._weld_threshold:
            no_weld = QualityProblem(ImageFault.NO_WELD)
            return SearchResult(nothing, problem or no_weld, {"weld_found": False})
        return SearchResult(boxes, problem, {"weld_found": True})

    def sightings(self, strip: WeldStrip, picture: ImageBGR, number: int) -> list[Sighting]:
        """All that may be a flaw in a strip's picture, however unlikely. `number` is the strip's.

        A pore or a crack away from this bead counts for less. It is listed only if it is plain, as
        on a crossing weld.
        """
        found = []
        grey = for_measuring(picture)
        for row in search_strip(self.network, picture, self._weld_aware)[:MAX_SIGHTINGS]:
            label = self.classes[int(row[5])]
            if label not in self.defects:
                continue
            top, bottom = strip.coordinates_of(row[:4]).imag
            is_beside = max(bottom, -top) > strip.bead_width / 2 + TOE_MARGIN
            score = float(row[4])
            if is_beside and normalised_class_name(label) in DARK_FLAWS:
                score *= BESIDE_WEIGHT
            is_likely = score >= self.calibrations[label].threshold / 2
            box, length, width = measure_outline(grey, row[:4], label, follow=is_likely)
            size = round(length * PIXEL_SIZE, 5), round(width * PIXEL_SIZE, 5)
            found.append(Sighting(number, label, round(score, 4), box.round(1).tolist(), *size))
        return found

    def picture(self, capture: Capture) -> ImageBGR:
        return self.prepare_pixels(capture.pixels)
