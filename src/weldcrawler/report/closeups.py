"""Makes each finding's close-up from the record's strips: upright, marked, with a scale bar."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core.arrays import FloatArray, ImageBGR, Points, Polyline
from weldcrawler.findings.finding import Finding
from weldcrawler.findings.footage import is_scaled
from weldcrawler.findings.pictures import BOX_COLOUR, encode_picture
from weldcrawler.findings.review_log import ReviewAction
from weldcrawler.findings.sighting import BORDER
from weldcrawler.findings.weld_layout import WeldLayout
from weldcrawler.record.store import RunRecord
from weldcrawler.record.stored_strips import (
    STRIP_REACH,
    StoredStrip,
    pass_numbers,
    read_picture,
    read_strips,
)
from weldcrawler.report.strips import BLANK
from weldcrawler.report.units import Unit, Units, units_of

SIDE = 320  # pixels. Any other must be a multiple of every cell count too.
MIN_VIEW = 0.04  # m of wall along a close-up's side
VIEW_PER_MARK = 1.4  # a close-up's side as a multiple of its mark's
MARK_MARGIN = 0.002  # m between a finding's box and its mark
MAX_EDIT_SHIFT = 0.0005  # m. An edit that moves a finding less leaves it on the model's sighting.
# A close-up is cut into cells, and only their middles are located in the strips exactly.
CELL_COUNTS = 8, 16, 32, 80, 160  # along a side
MAX_CELL = 0.012  # m, where a count allows it
BAND = 1 / 8  # of the side: the height of the band that holds the scale bar
INK = 48, 36, 27
FONT = cv2.FONT_HERSHEY_SIMPLEX
SUBPIXEL_BITS = 4


class _Sighting(NamedTuple):
    """Where one kept strip shows a finding."""

    strip: int  # an index into the strips
    corners: Points  # of the model's box, from the strip's middle
    whole: bool  # no edge of the strip cuts it


class Closeups:
    """Makes the close-ups of a run's findings. The units are the run's own by default."""

    def __init__(
        self, store: RunRecord, layout: WeldLayout, units: Units | None = None, side: int = SIDE
    ) -> None:
        self._store = store
        self._site = layout.site
        self._welds = {weld.name: weld for weld in layout.welds}
        footage = store.footage()
        self._on_wall = not footage
        self._unit = (units or units_of(store.job(), is_scaled(footage))).size
        self._side = side

    def jpeg(self, finding: Finding) -> bytes | None:
        """The upright close-up, or else the finding's stored picture, which has no scale bar."""
        return self.upright(finding) or self._store.picture(finding.picture)

    def upright(self, finding: Finding) -> bytes | None:
        """The close-up at a finding's present place and size; None if no strip shows it.

        Up on the map is up in the picture. An imported weld runs to the right on the map.
        """
        if finding.attachment:
            return None
        place = finding.place
        box = finding.box
        sighting = self._sighting(finding)
        if sighting and sighting.whole:
            # Passes disagree by some millimetres, so the mark goes where this strip has the flaw.
            place = self._place_of(sighting)
            if not finding.extent:
                seen = sighting.corners / self._direction(finding)
                box = complex(max(box.real, np.ptp(seen.real)), max(box.imag, np.ptp(seen.imag)))
        mark = self._mark(finding, box + 2 * MARK_MARGIN * (1 + 1j))
        view = max(MIN_VIEW, 2 * VIEW_PER_MARK * np.abs([mark.real, mark.imag]).max())
        image = self._wall(place, view, sighting)
        if image is None:
            return None
        _draw_mark(image, mark.conj() / view)
        band = _scale_band(self._side, view, self._unit, self._on_wall)
        return encode_picture(np.vstack([image, band]))

    @cached_property
    def _strips(self) -> list[StoredStrip]:
        return [strip for strip in read_strips(self._store) if strip.number is not None]

    @cached_property
    def _middles(self) -> Points:
        return np.array([strip.middle for strip in self._strips], complex)

    @cached_property
    def _boxes(self) -> dict[int, list[tuple[int, list[float]]]]:
        """For each row of `findings`, the kept strips that show it, each with the model's box."""
        boxes = defaultdict(list)
        index = {(strip.t, strip.number): n for n, strip in enumerate(self._strips)}
        sql = "SELECT finding, t, strip, x1, y1, x2, y2 FROM indications WHERE finding IS NOT NULL"
        for finding, t, number, *box in self._store.rows(sql) if index else ():
            if (t, number) in index:
                boxes[finding].append((index[t, number], box))
        return boxes

    def _sighting(self, finding: Finding) -> _Sighting | None:
        """The strip's sighting that is most like the finding, unless a reviewer has moved it."""
        length = finding.model_length or 0
        ranked = []
        for row in (finding.id, *finding.joined):
            for n, box in self._boxes.get(row, ()):
                shape = self._strips[n].shape
                coordinates = shape.corners_of(box)
                depth = shape.depth_of(coordinates).min()
                diagonal = abs(coordinates[2] - coordinates[0])
                whole = bool(depth >= BORDER and diagonal >= length / 2 and not finding.cut)
                merit = whole, min(depth, MIN_VIEW / 2) - abs(diagonal - length)
                ranked.append((merit, _Sighting(n, shape.places_at(coordinates), whole)))
        if not ranked or self._was_moved(finding, [each for _, each in ranked if each.whole]):
            return None
        return max(ranked, key=lambda each: each[0])[1]

    def _was_moved(self, finding: Finding, sightings: list[_Sighting]) -> bool:
        """Whether a reviewer put a finding elsewhere than among the model's places for it."""
        if not finding.extent:
            return False
        if any(each.action == ReviewAction.JOIN and not each.undone for each in finding.reviews):
            return True
        places = np.array([finding.anchor, *map(self._place_of, sightings)])
        offsets = self._site.wrap_offset(places - finding.place)
        sides = np.array([offsets.real, offsets.imag, -offsets.real, -offsets.imag])
        return bool(sides.min(1).max() > MAX_EDIT_SHIFT)

    def _place_of(self, sighting: _Sighting) -> complex:
        return self._strips[sighting.strip].middle + complex(sighting.corners.mean())

    def _direction(self, finding: Finding) -> complex:
        weld = self._welds.get(finding.weld)
        return complex(weld.direction(finding.distance)) if weld else 1

    def _mark(self, finding: Finding, box: complex) -> Polyline:
        """The outline of a box about the finding, from its middle. It bends as its weld does."""
        along = np.linspace(-0.5, 0.5, 9) * box.real
        outline = np.r_[along + 0.5j * box.imag, (along - 0.5j * box.imag)[::-1]]
        weld = self._welds.get(finding.weld)
        if not weld or finding.distance is None or finding.offset is None:
            return outline
        bent = weld.beside(finding.distance + outline.real, finding.offset + outline.imag)
        return bent - weld.beside(finding.distance, finding.offset)

    def _wall(self, place: complex, view: float, sighting: _Sighting | None) -> ImageBGR | None:
        """A square of wall with sides of `view` metres; None if no strip shows its middle."""
        offsets = self._site.wrap_offset(place - self._middles)
        near = np.flatnonzero(np.abs(offsets) < STRIP_REACH / 2 + view)
        count = next((n for n in CELL_COUNTS if view / n <= MAX_CELL), CELL_COUNTS[-1])
        steps = ((np.arange(count + 2) - 0.5) / count - 0.5) * view
        cells = steps - 1j * steps[:, None]
        located = {n: self._strips[n].shape.locate(offsets[n] + cells) for n in near.tolist()}
        depths = {n: self._strips[n].shape.depth_of(at) for n, at in located.items()}
        middle = slice(count // 2, count // 2 + 2)
        if not any(each[middle, middle].max() > 0 for each in depths.values()):
            return None

        # A strip is drawn only if it shows enough more than the better ones, which go on top of it.
        drawn = []
        reached = np.full(cells.shape, -view / count)
        for n in self._best_first(depths, sighting):
            depth = depths[n].clip(max=0)
            if (depth - reached).max() > MARK_MARGIN:
                drawn.append(n)
                reached = np.maximum(reached, depth)
        image = np.full((self._side, self._side, 3), BLANK, np.uint8)
        for n in reversed(drawn):
            self._draw_strip(image, self._strips[n], located[n], view / self._side)
        return image if drawn else None

    def _best_first(self, depths: dict[int, FloatArray], sighting: _Sighting | None) -> list[int]:
        """Sorts strips: first the sighting's and its pass, or else the pass that shows most."""
        numbers = list(depths)
        passes = pass_numbers([self._strips[n] for n in numbers])
        shown = np.array([depths[n] > 0 for n in numbers])
        seen = sighting.strip if sighting else None
        pass_merits = {
            each: (seen in np.compress(passes == each, numbers), shown[passes == each].any(0).sum())
            for each in set(passes.tolist())
        }
        merits = {
            n: (n == seen, pass_merits[each], each, depths[n].mean())
            for n, each in zip(numbers, passes.tolist(), strict=True)
        }
        return sorted(numbers, key=merits.__getitem__, reverse=True)

    def _draw_strip(
        self, image: ImageBGR, strip: StoredStrip, cells: Points, pixel_size: float
    ) -> None:
        """Draws a strip over a close-up whose cells lie at these strip coordinates."""
        picture, stored_size = read_picture(self._store, strip, pixel_size)
        if picture is None:
            return
        pixels = strip.shape.pixels_at(cells, stored_size) - 0.5
        cell = self._side // (len(cells) - 2)
        source = cv2.resize(pixels.astype(np.float32), None, fx=cell, fy=cell)
        source = source[cell:-cell, cell:-cell]
        cv2.remap(picture, source, None, cv2.INTER_LINEAR, image, cv2.BORDER_TRANSPARENT)


def _draw_mark(image: ImageBGR, outline: Polyline) -> None:
    """Draws an outline that is given from the picture's middle, in sides of the picture."""
    side = len(image)
    pixels = (outline * side + (side - 1) / 2 * (1 + 1j)) * 2**SUBPIXEL_BITS
    points = np.column_stack([pixels.real, pixels.imag]).round().astype(np.int32)
    thickness = round(2 * side / SIDE)
    cv2.polylines(image, [points], True, BOX_COLOUR, thickness, cv2.LINE_AA, SUBPIXEL_BITS)


def _scale_band(side: int, view: float, unit: Unit, on_wall: bool) -> ImageBGR:
    """The band below a close-up: a scale bar of a round length, and on a wall an arrow for up."""
    height = round(side * BAND)
    band = np.full((height, side, 3), 255, np.uint8)
    length = unit.round_below(view * 0.4)
    gap = height // 3
    end = gap + round(length * unit.metres / view * side)
    band[2 * height // 5 : 3 * height // 5, gap:end] = INK
    size = cv2.getFontScaleFromHeight(FONT, height // 2)
    baseline = height * 7 // 10
    label = f"{length:g} {unit.symbol}"
    cv2.putText(band, label, (end + gap, baseline), FONT, size, INK, 1, cv2.LINE_AA)
    if on_wall:
        x = side - 2 * gap
        tip = x, height // 5
        cv2.arrowedLine(band, (x, height * 4 // 5), tip, INK, 1, cv2.LINE_AA, tipLength=0.4)
        (width, _), _ = cv2.getTextSize("up", FONT, size, 1)
        cv2.putText(band, "up", (x - gap - width, baseline), FONT, size, INK, 1, cv2.LINE_AA)
    return band
