"""Lays one frame's weld strips on the wall, with what the surface inspector saw in them."""

from __future__ import annotations

from collections import OrderedDict
from contextlib import suppress
from itertools import zip_longest
from typing import Any

import cv2
import numpy as np

from weldcrawler.core import media
from weldcrawler.core.arrays import Points
from weldcrawler.core.errors import InputError
from weldcrawler.core.frame_faults import FrameFault
from weldcrawler.core.signals import InspectionResult
from weldcrawler.core.states import Verdict
from weldcrawler.core.weld_strip import (
    COARSEST_RESOLUTION,
    MAX_FLAW_SIZE,
    WeldStrip,
    WeldStrips,
)
from weldcrawler.findings.footprint import Footprint, strip_footprints
from weldcrawler.findings.observations import SurfaceObservation
from weldcrawler.findings.tracking import IndicationTracker, View
from weldcrawler.inspection.surface.fusion import Calibration
from weldcrawler.inspection.surface.strip_search import Sighting
from weldcrawler.localization.map_history import MapPose
from weldcrawler.perception import frame_quality

MAX_WAITING = 200  # frames' strips that are kept for their results
MAX_SIGHTINGS = 300  # in one frame; the surest are kept


def _glare(strip: WeldStrip) -> Points:
    """Where a strip is too bright or too dark to show a flaw."""
    with suppress(InputError):  # its result then says that it was not assessed
        grey = cv2.cvtColor(media.decode_picture(strip.jpeg), cv2.COLOR_BGR2GRAY)
        cells = frame_quality.glare_cells(grey)
        return strip.places_at(strip.coordinates_of(cells))
    return np.zeros(0, complex)


def read_details(
    details: dict[str, Any], strips: int
) -> tuple[list[Sighting], dict[str, Calibration]]:
    """A result's sightings, the surest first, and its calibrations. Raises ValueError."""
    try:
        calibrations = {
            label: Calibration(*map(float, row)) for label, row in details["fusion"].items()
        }
        sightings = [Sighting(*row) for row in details["sightings"]]
        for each in sightings:
            numbers = [each.score, each.length, each.width, *calibrations[each.label]]
            if not np.isfinite([*numbers, *np.reshape(each.box, 4)]).all():
                raise ValueError("a number is not finite")
            if type(each.strip) is not int or not 0 <= each.strip < strips:
                raise ValueError("a sighting is in no strip")
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(repr(error)) from None
    return sorted(sightings, key=lambda each: -each.score)[:MAX_SIGHTINGS], calibrations


class SurfaceMapping:
    """Holds one run's strips until their results come, and the flaws that are in view."""

    def __init__(self, exposure: float) -> None:
        self._exposure = exposure
        self._tracker = IndicationTracker()
        self._waiting: OrderedDict[float, WeldStrips] = OrderedDict()

    def add_strips(self, strips: WeldStrips) -> None:
        self._waiting[strips.stamp] = strips
        if len(self._waiting) > MAX_WAITING:
            self._waiting.popitem(last=False)

    def has_strips(self, stamp: float) -> bool:
        return stamp in self._waiting

    def observe(
        self,
        result: InspectionResult,
        pose: MapPose,
        pose_fault: FrameFault | None,
        can_place: bool,
    ) -> SurfaceObservation:
        """Even a faulty frame's flaws count towards findings, as long as `can_place` is true."""
        frame = self._waiting.pop(result.stamp)
        motion = pose.motion
        strips = [strip.placed(motion.pose) for strip in frame.strips]
        outline = motion.pose.on_wall(frame.view)
        view_speed = abs(motion.twist.linear + 1j * motion.twist.turn * frame.view.mean())
        blur = float(view_speed * self._exposure)
        assessed = bool(strips) and result.verdict != Verdict.NOT_ASSESSED
        try:
            sightings, calibrations = read_details(result.details, len(strips))
        except ValueError:
            sightings = []
            calibrations = {}
            assessed = False
        fault = pose_fault or frame.fault
        if not fault and blur > COARSEST_RESOLUTION:
            fault = FrameFault.BLURRED
        elif not fault and not assessed:
            fault = FrameFault.NOT_ASSESSED

        footprints = [Footprint(outline, MAX_FLAW_SIZE)]
        glare = np.zeros(0, complex)
        if not fault:
            footprints = [each for strip in strips for each in strip_footprints(strip, blur)]
            glare = np.concatenate([*map(_glare, strips)])
        view = View(pose, outline, strips, glare, is_sound=not fault)
        numbers, findings = self._tracker.add(view, sightings if can_place else [], calibrations)
        return SurfaceObservation(
            result=result,
            time=pose.time,
            uncertainty=motion.uncertainty,
            middle=complex(outline.mean()),
            footprints=footprints,
            fault=fault,
            glare=glare,
            strips=strips,
            sightings=list(zip_longest(sightings, numbers)),
            findings=findings,
        )
