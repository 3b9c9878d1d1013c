"""Lays one result of the surface inspector on the wall, and checks the frame that it is for."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import replace
from itertools import zip_longest

import cv2
import numpy as np

from weldcrawler.core.signals import CameraInfo, InspectionResult, MotionEstimate, PanTiltState
from weldcrawler.core.states import Verdict
from weldcrawler.findings import frame_quality
from weldcrawler.findings.footprint import MAX_FLAW_SIZE, FrameFootprint
from weldcrawler.findings.frame_buffer import FrameBuffer
from weldcrawler.findings.frame_faults import FrameFault
from weldcrawler.findings.observations import SurfaceObservation
from weldcrawler.findings.tracking import IndicationTracker
from weldcrawler.localization.map_history import MapPose
from weldcrawler.perception.camera_model import ideal_camera_info
from weldcrawler.perception.projection import WallProjector
from weldcrawler.settings.robot import Robot

MAX_PAN_TILTS = 500  # states, which must reach back to the frame of the next result
MAX_DEFECTS = 300  # in one frame; the surest are kept


class SurfaceMapping:
    """Holds one run's frames, the camera's state at each, and the defects that are in view."""

    def __init__(self, robot: Robot, diameter: float) -> None:
        self._robot = robot
        self._diameter = diameter
        self._tracker = IndicationTracker()
        self._pan_tilts = deque([PanTiltState(-math.inf)], maxlen=MAX_PAN_TILTS)
        self.frames = FrameBuffer()
        self.camera_info: CameraInfo | None = None

    def add_pan_tilt(self, state: PanTiltState) -> None:
        last = self._pan_tilts[-1]
        if replace(state, stamp=last.stamp) != last:
            self._pan_tilts.append(state)

    def observe(
        self,
        result: InspectionResult,
        pose: MapPose,
        pose_fault: FrameFault | None,
        can_place: bool,
    ) -> SurfaceObservation:
        """Even a faulty frame's defects become findings, as long as `can_place` is true."""
        image, frozen = self.frames.take(result.stamp)
        if image is not None and image.shape[1::-1] != tuple(result.size):
            image = None
        grey = None if image is None else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        camera_info = self.camera_info
        if camera_info and camera_info.size != result.size:
            camera_info = None
        earlier = (each for each in reversed(self._pan_tilts) if each.stamp <= result.stamp)
        pan_tilt = next(earlier, None)
        footprint = self._footprint(
            camera_info or ideal_camera_info(self._robot.camera, result.size),
            pan_tilt or self._pan_tilts[0],
            pose.motion,
        )
        faults = {
            FrameFault.NO_CAMERA_INFO: camera_info is None,
            FrameFault.PAN_TILT_MOVING: pan_tilt is None or any(pan_tilt.rates),
            FrameFault.NOT_ASSESSED: result.verdict == Verdict.NOT_ASSESSED,
            FrameFault.NOT_RECEIVED: grey is None,
            FrameFault.FROZEN: frozen,
            FrameFault.COARSE: footprint.smallest_flaw > MAX_FLAW_SIZE,
            FrameFault.BLURRED: grey is not None and frame_quality.is_blurred(grey),
        }
        fault = pose_fault or next((each for each, present in faults.items() if present), None)
        glare = np.zeros(0) if fault or grey is None else frame_quality.glare_cells(grey)

        indications = [i for i in result.indications if np.isfinite([i["score"], *i["box"]]).all()]
        indications.sort(key=lambda found: (not found["defect"], -found["score"]))
        defects = [found for found in indications[:MAX_DEFECTS] if found["defect"]]
        tracked = defects if can_place else []
        numbers, findings = self._tracker.add(tracked, footprint, pose.time, image)
        return SurfaceObservation(
            result=result,
            time=pose.time,
            footprint=footprint,
            fault=fault,
            glare=footprint.on_wall(glare),
            image=image,
            indications=list(zip_longest(indications, numbers)),
            findings=findings,
        )

    def _footprint(
        self, camera_info: CameraInfo, pan_tilt: PanTiltState, motion: MotionEstimate
    ) -> FrameFootprint:
        projector = WallProjector(self._robot, self._diameter)
        projector.set_pan_tilt(pan_tilt)
        curvature = 2 / self._diameter if self._diameter else 0.0
        return FrameFootprint(self._robot, curvature, projector, camera_info, motion)
