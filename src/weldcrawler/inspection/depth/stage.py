"""The depth inspector as a stage. It takes depth images, clouds, and a line scanner's profiles."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from weldcrawler.core.errors import InputError, library_errors
from weldcrawler.core.signals import (
    DepthCameraInfo,
    DetailFrame,
    Frame,
    Jpeg,
    MotionEstimate,
    PointCloud,
    RawFrame,
    RunState,
)
from weldcrawler.inspection.depth.assembly import ProfileAssembler
from weldcrawler.inspection.depth.inspector import DepthInspector
from weldcrawler.inspection.depth.scan import Scan
from weldcrawler.inspection.interface import Capture
from weldcrawler.inspection.stage import InspectorStage, Output
from weldcrawler.settings.calibration import robot_of
from weldcrawler.settings.job import Job, current_job, parse_job
from weldcrawler.settings.last_start import is_job_left_over
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import BASE_FRAME

UNITS = {"16UC1": "mm", "mono16": "mm", "32FC1": "m"}  # of each encoding, by REP 118
LAST_STRETCH = 3.0  # s after a run's end in which the scanner's stretches are still that run's


@lru_cache(maxsize=1)
def _job_of_run(text: str) -> Job:
    with library_errors("run/state", "its job is not JSON"):
        return parse_job(json.loads(text or "{}"), "the run's job")


class DepthStage(InspectorStage):
    """Judges by the job of the run under way, or else by the saved job."""

    _inspector: DepthInspector

    def __init__(self, parameters: Parameters) -> None:
        settings = parameters.inspection
        given: dict[str, Any] = {
            "level": settings.level,
            "thickness": settings.thickness,
            "throat": settings.throat,
            "limits": settings.limits and Path(settings.limits),
        }
        options = {name: value for name, value in given.items() if value}
        model = Path(settings.depth_model) if settings.depth_model else None
        super().__init__(DepthInspector(model, settings.threads, **options))
        self._parameters = parameters
        self._scanner_ahead = robot_of(parameters).scanner.x
        self._assembler = ProfileAssembler()
        self._camera_info: DepthCameraInfo | None = None
        self._run: RunState | None = None

    def on_camera_info(self, camera_info: DepthCameraInfo, now: float) -> Output:
        self._camera_info = camera_info
        return iter(())

    def on_run(self, state: RunState, now: float) -> Output:
        if state.run:  # a refused goal has none, and leaves the run under way as it is
            self._run = state
        return iter(())

    def on_cloud(self, cloud: PointCloud, now: float) -> Output:
        # An optical frame looks along z. In any other, the outer side is not known.
        outward = (0, 0, -1) if cloud.frame.endswith("optical_frame") else None
        scan = Scan(cloud.points, units="m", outward=outward)
        return self._results(cloud.stamp, partial(self._with_job, scan, math.inf))

    def on_motion(self, motion: MotionEstimate, now: float) -> Output:
        return self._inspect_stretches(self._assembler.on_motion(motion), motion.stamp)

    def on_profile(self, profile: PointCloud, now: float) -> Output:
        ahead = 0 if profile.frame == BASE_FRAME else self._scanner_ahead
        scans = self._assembler.on_profile(profile.stamp, profile.points + np.array([ahead, 0, 0]))
        return self._inspect_stretches(scans, profile.stamp)

    def _inspect_stretches(self, scans: Iterable[Scan], stamp: float) -> Output:
        for scan in scans:
            yield from self._results(stamp, partial(self._with_job, scan, stamp))

    def _with_job(self, scan: Scan, assembled_at: float) -> Scan:
        self._inspector.use_job(self._job(assembled_at))
        return scan

    def _job(self, assembled_at: float = math.inf) -> Job:
        """The scanner's last stretch is assembled after its run has ended."""
        run = self._run
        if run and (not run.outcome or assembled_at < run.stamp + LAST_STRETCH):
            return _job_of_run(run.job)
        if is_job_left_over(self._parameters):  # it may be another item's
            return Job()
        return current_job(self._parameters.files.job)

    def _capture(self, given: Frame | DetailFrame | RawFrame | Jpeg) -> Capture:
        """The parameters say what a file or an image leaves unsaid."""
        self._inspector.use_job(self._job())
        settings = self._parameters.inspection
        spacing = (settings.pixel_size, settings.pixel_size) if settings.pixel_size else None
        if isinstance(given, Jpeg):
            scan = self._inspector.decode(given.data, "image")
            units = scan.units or settings.depth_units or None
            return replace(scan, units=units, spacing=scan.spacing or spacing)
        assert isinstance(given, RawFrame)
        if given.encoding not in UNITS:
            raise InputError("image", f"{given.encoding} is not one of {', '.join(UNITS)}")
        units = settings.depth_units or UNITS[given.encoding]
        intrinsics = None if spacing else self._intrinsics(given)
        return Scan(given.image, spacing, units, intrinsics, heights=False)

    def _intrinsics(self, frame: RawFrame) -> tuple[float, ...] | None:
        info = self._camera_info
        if info and info.size == frame.image.shape[1::-1] and info.intrinsics[0] > 0:
            return info.intrinsics
        return None
