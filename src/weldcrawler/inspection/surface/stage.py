"""The surface inspector as a stage. In a run it inspects weld strips, and else whole frames."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from weldcrawler.core import media
from weldcrawler.core.errors import InputError
from weldcrawler.core.geometry import Pose
from weldcrawler.core.signals import (
    CameraInfo,
    DetailFrame,
    Frame,
    InspectionPicture,
    Jpeg,
    MotionEstimate,
    PanTiltState,
    RawFrame,
    RunState,
)
from weldcrawler.core.states import Phase
from weldcrawler.core.weld_strip import WeldStrip, WeldStrips
from weldcrawler.inspection.image_quality import ImageFault, QualityProblem
from weldcrawler.inspection.interface import Capture, Indication, Report
from weldcrawler.inspection.stage import InspectorStage, not_assessed, result_of, unreadable
from weldcrawler.inspection.surface.inspector import SurfaceInspector
from weldcrawler.inspection.surface.strip_search import Sighting
from weldcrawler.perception.bead_tracing import trace_beads
from weldcrawler.perception.camera_view import CameraView
from weldcrawler.perception.detector import SeamDetector
from weldcrawler.perception.frame_picker import FramePicker
from weldcrawler.perception.strip_cutter import StripCutter
from weldcrawler.settings.calibration import robot_of
from weldcrawler.settings.parameters import Parameters

Output = Iterator[Any]

DETAIL_TIMEOUT = 2.5  # s without a detail frame, after which strips are cut from the small ones


class SurfaceStage(InspectorStage):
    """Publishes each frame's strips, and then its result.

    A result's boxes are in the pixels of the camera's small frames. What the defect mapper needs is
    in its details: `sightings`, and each class's calibration as `fusion`.
    """

    def __init__(self, parameters: Parameters, inspector: SurfaceInspector | None = None) -> None:
        settings = parameters.inspection
        self._surface = inspector or SurfaceInspector(
            Path(settings.surface_model) if settings.surface_model else None, settings.threads
        )
        super().__init__(self._surface)
        seam_model = parameters.files.model or None
        detector = SeamDetector(seam_model, settings.threads, parameters.perception.precision)
        robot = robot_of(parameters)
        self._cutter = StripCutter(robot, parameters.site.diameter, partial(trace_beads, detector))
        self._frame_size = robot.camera.pixels  # of the small frames, once one has come
        self._picker = FramePicker()
        self._pose = Pose(0j, 0)
        self._in_run = False
        self._detail_stamp = -math.inf

    def on_run(self, state: RunState, now: float) -> Output:
        self._in_run = state.phase != Phase.ENDED
        return iter(())

    def on_motion(self, motion: MotionEstimate, now: float) -> Output:
        if np.isfinite([*motion.pose]).all():
            self._pose = motion.pose
            self._cutter.heading = motion.pose.heading
        return iter(())

    def on_camera_info(self, camera_info: CameraInfo, now: float) -> Output:
        self._cutter.camera_info = camera_info
        self._frame_size = camera_info.size
        return iter(())

    def on_pan_tilt(self, state: PanTiltState, now: float) -> Output:
        self._cutter.add_pan_tilt(state)
        return iter(())

    def on_image(self, frame: Frame | RawFrame | Jpeg, now: float) -> Output:
        if not self._in_run:
            return self.inspect(frame)
        has_detail = abs(frame.stamp - self._detail_stamp) < DETAIL_TIMEOUT
        if has_detail or not self._picker.pick(frame.stamp, self._pose):
            return iter(())
        return self._cut_and_inspect(frame)

    def on_file(self, file: Jpeg, now: float) -> Output:
        return self.on_image(file, now)

    def on_detail(self, frame: DetailFrame | RawFrame | Jpeg, now: float) -> Output:
        self._detail_stamp = frame.stamp
        return self._cut_and_inspect(frame) if self._in_run else iter(())

    def inspect_strips(self, strips: WeldStrips) -> Output:
        """Inspects strips that have been cut already."""
        try:
            yield result_of("surface", strips.stamp, self._frame_size, self._report(strips))
        except InputError as error:
            yield not_assessed("surface", strips.stamp, error.cause)

    def _cut_and_inspect(self, given: Frame | DetailFrame | RawFrame | Jpeg) -> Output:
        try:
            image = self._surface.prepare_pixels(self._capture(given).pixels)
        except InputError as error:
            yield from unreadable("surface", given.stamp, error)
            return
        strips = self._cutter(Frame(given.stamp, image))
        yield strips
        report = self._report(strips)
        size = self._frame_size

        def draw() -> Any:
            return self._surface.annotate(Capture(media.resized(image, size)), report)

        yield InspectionPicture(given.stamp, draw)
        yield result_of("surface", given.stamp, size, report)

    def _report(self, strips: WeldStrips) -> Report:
        inspector = self._surface
        sightings = []
        problem = None if strips.strips else QualityProblem(ImageFault.NO_WELD)
        for number, strip in enumerate(strips.strips):
            picture = media.decode_picture(strip.jpeg)
            problem = problem or inspector.check_quality(picture)
            sightings += inspector.sightings(strip, picture, number)
        sightings.sort(key=lambda sighting: -sighting.score)
        view = self._cutter.view(strips.stamp, self._frame_size)
        indications = [
            _in_frame(sighting, strips.strips[sighting.strip], view)
            for sighting in sightings
            if sighting.score >= inspector.calibrations[sighting.label].threshold
        ]
        details = {
            "weld_found": bool(strips.strips),
            "sightings": sightings,
            "fusion": inspector.calibrations,
        }
        return inspector.report(indications, problem, details)


def _in_frame(sighting: Sighting, strip: WeldStrip, view: CameraView) -> Indication:
    pixels = view.pixels(strip.places_at(strip.corners_of(sighting.box))) + 0.5
    box = np.r_[pixels.min(0), pixels.max(0)].clip(0, view.camera_info.size * 2)
    size = round(sighting.length * 1000, 2), round(sighting.width * 1000, 2)
    return Indication(sighting.label, True, sighting.score, tuple(box.round(2).tolist()), size)
