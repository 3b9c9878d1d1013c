"""Labels a run's weld strips by its reviews, as examples for the surface model."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from weldcrawler.core import media
from weldcrawler.core.arrays import FloatArray, ImageBGR
from weldcrawler.core.weld_strip import PIXEL_SIZE
from weldcrawler.findings.finding import Finding
from weldcrawler.findings.matching import PASS_TOLERANCE
from weldcrawler.findings.neighbours import pairs_within
from weldcrawler.findings.recorded import Row
from weldcrawler.findings.reviews import ReviewState
from weldcrawler.findings.tracking import MAX_LENGTH
from weldcrawler.inspection.class_names import normalised_class_name
from weldcrawler.inspection.surface.outline import (
    DARK_FLAWS,
    MAX_CRACK_WIDTH,
    for_measuring,
    measure_outline,
)
from weldcrawler.record.store import RunRecord
from weldcrawler.record.stored_strips import STRIP_REACH, StoredStrip, read_strips

BOX_MARGIN = 2.5  # pixels round an outline, as in the boxes that the model learnt from
SEARCH_RADIUS = 0.003  # m round an added finding's given place, in which the flaw is sought


class LabelledStrip(NamedTuple):
    """A strip in which every flaw has a box."""

    jpeg: bytes
    size: tuple[int, int]
    boxes: list[tuple[str, FloatArray]]  # each a label, and x1, y1, x2, y2
    place: complex  # on the map
    dismissed: int  # findings in it that were no flaw


def _added_box(finding: Finding, pixel: FloatArray, picture: ImageBGR) -> FloatArray:
    """A reviewer's place is rough, so a pore or a crack is traced from the darkest spot near it."""
    name = normalised_class_name(finding.label)
    if name not in DARK_FLAWS:
        reach = np.array([finding.box.real, finding.box.imag]) / 2 / PIXEL_SIZE
        return np.r_[pixel - reach, pixel + reach]
    grey = for_measuring(picture)
    near = np.zeros_like(grey)
    cv2.circle(near, pixel.astype(int).tolist(), round(SEARCH_RADIUS / PIXEL_SIZE), [1], -1)
    darkest = np.array(cv2.minMaxLoc(cv2.blur(grey, (3, 3)), near)[2])
    radius = MAX_CRACK_WIDTH if name == "crack" else (finding.length or 0) / PIXEL_SIZE
    return measure_outline(grey, np.r_[darkest - radius, darkest + radius], name).box


def _label(
    strip: StoredStrip, jpeg: bytes, near: list[tuple[Finding, complex]], sightings: list[Row]
) -> LabelledStrip | None:
    """None if the strip may show a flaw that is undecided, or whose place in it is not known."""
    picture = media.decode_picture(jpeg)
    boxes = []
    dismissed = 0
    for finding, offset in near:
        at = strip.shape.locate(np.array([offset]))
        depth = float(strip.shape.depth_of(at)[0])
        own = [row for row in sightings if row["finding"] in (finding.id, *finding.joined)]
        if not own and depth < -PASS_TOLERANCE / 2 - (finding.length or 0) / 2:
            continue
        if finding.state == ReviewState.DISMISSED:
            dismissed += 1
        elif finding.state == ReviewState.UNREVIEWED:
            return None
        elif own and not finding.resized:
            surest = max(own, key=lambda row: row["score"])
            boxes.append((finding.label, np.array([surest[n] for n in ("x1", "y1", "x2", "y2")])))
        elif (finding.added or finding.resized) and depth > SEARCH_RADIUS:
            boxes.append(
                (finding.label, _added_box(finding, strip.shape.pixels_at(at)[0], picture))
            )
        else:
            return None
    size = picture.shape[1], picture.shape[0]
    margin = np.array([-1, -1, 1, 1]) * BOX_MARGIN
    boxes = [(label, (box + margin).clip(0, size * 2)) for label, box in boxes]
    return LabelledStrip(jpeg, size, boxes, strip.middle, dismissed)


def labelled_strips(store: RunRecord) -> Iterator[LabelledStrip | None]:
    """Each of the run's strips with its labels, or None for one that must be left out."""
    layout = store.layout()
    findings = [each for each in store.findings(layout) if each.attachment is None]
    strips = [strip for strip in read_strips(store) if strip.number is not None]
    if not strips:
        return
    middles = np.array([strip.middle for strip in strips])
    places = np.array([finding.place for finding in findings], complex)
    near = defaultdict(list)
    for n, m in np.transpose(pairs_within(middles, places, STRIP_REACH + MAX_LENGTH, layout.site)):
        near[n].append((findings[m], complex(layout.site.wrap_offset(places[m] - middles[n]))))
    sightings = defaultdict(list)
    for row in store.rows("SELECT * FROM indications WHERE finding IS NOT NULL"):
        sightings[row["t"], row["strip"]].append(row)
    for n, strip in enumerate(strips):
        jpeg = store.picture(strip.picture) or b""
        yield _label(strip, jpeg, near[n], sightings[strip.t, strip.number])
