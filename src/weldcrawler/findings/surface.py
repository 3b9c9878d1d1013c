"""Pairs each of the surface inspector's results with its frame and its pose, and records it."""

from __future__ import annotations

import math
from collections import OrderedDict, deque
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import cv2
import numpy as np

from weldcrawler.core.arrays import Image
from weldcrawler.core.jpeg import from_jpeg
from weldcrawler.core.signals import (
    CameraInfo,
    Frame,
    InspectionResult,
    Jpeg,
    MotionEstimate,
    PanTiltState,
)
from weldcrawler.core.states import Verdict
from weldcrawler.findings import frame_quality
from weldcrawler.findings.footprint import COARSEST, FrameFootprint
from weldcrawler.findings.tracking import IndicationTracker
from weldcrawler.perception.camera_model import ideal_lens
from weldcrawler.perception.projection import WallProjector
from weldcrawler.record.journal import Journal, Noted
from weldcrawler.settings.robot import Robot

MAX_FRAMES_MB = 64  # that wait for their results
MAX_AIMS = 500  # of the pan-tilt, back to the frame of the next result
MAX_DEFECTS = 300  # in one frame; the surest are kept
PATCH_SPACING, PATCH_WAIT = 0.1, 1.0  # the most m between patches, and s before one is kept

ADRIFT = "the robot was still finding its place on the map"
BLURRED = "the frames were blurred"
COARSE = "the frames were too coarse"
FROZEN = "the camera was frozen"
LOST = "the frames did not reach the recorder, so they could not be checked"
MOVING = "the pan-tilt was moving"
NO_LENS = "there was no camera_info for the frames"
NO_POSE = "there was no odometry for the frames"


def _content(frame: Frame | Jpeg) -> Any:
    return frame.image if isinstance(frame, Frame) else np.frombuffer(frame.data, np.uint8)


class Frames:
    """The latest, until the inspector is past them."""

    def __init__(self) -> None:
        self._held: OrderedDict[float, tuple[Frame | Jpeg, bool]] = OrderedDict()
        self._last: Frame | Jpeg | None = None
        self._bytes = 0

    def add(self, frame: Frame | Jpeg) -> None:
        if frame.stamp in self._held:
            return
        content, last = _content(frame), self._last
        frozen = last is not None and np.array_equal(content, _content(last))
        self._held[frame.stamp] = frame, frozen
        self._last, self._bytes = frame, self._bytes + content.nbytes
        while self._bytes > MAX_FRAMES_MB * 1e6 and len(self._held) > 1:
            self._drop()

    def have_reached(self, stamp: float) -> bool:
        return self._last is not None and self._last.stamp >= stamp

    def take(self, stamp: float) -> tuple[Image | None, bool]:
        """Its picture, and whether that is the one before it over again."""
        frame, frozen = self._held.get(stamp, (None, False))
        while frame and next(iter(self._held)) != stamp:
            self._drop()
        with suppress(ValueError):
            frame = from_jpeg(frame) if isinstance(frame, Jpeg) else frame
        return (frame.image if isinstance(frame, Frame) else None), frozen

    def _drop(self) -> None:
        self._bytes -= _content(self._held.popitem(last=False)[1][0]).nbytes


class Surface:
    def __init__(self, journal: Journal, robot: Robot, diameter: float) -> None:
        self._journal, self._robot, self._diameter = journal, robot, diameter
        self._tracks = IndicationTracker(journal)
        self.frames = Frames()
        self.lens: CameraInfo | None = None
        self._aims = deque([PanTiltState(-math.inf)], maxlen=MAX_AIMS)
        self._patched: complex | None = None
        self._spare: tuple[FrameFootprint, Noted, Image] | None = (
            None  # the last look, if it has no patch
        )

    def aim(self, aim: PanTiltState) -> None:
        if replace(aim, stamp=self._aims[-1].stamp) != self._aims[-1]:
            self._aims.append(aim)

    def judge(
        self, result: InspectionResult, motion: MotionEstimate, noted: Noted, doubt: str
    ) -> str:
        """Returns why the frame does not count as inspected; `doubt` is any about the pose.

        Its defects become findings all the same, unless the robot is still finding its place.
        """
        image, frozen = self.frames.take(result.stamp)
        image = image if image is not None and image.shape[1::-1] == tuple(result.size) else None
        lens = self.lens if self.lens and self.lens.size == result.size else None
        curvature = 2 / self._diameter if self._diameter else 0.0
        assumed = lens or ideal_lens(self._robot.camera, result.size)
        aim = next((aim for aim in reversed(self._aims) if aim.stamp <= result.stamp), None)
        (project := WallProjector(self._robot, self._diameter)).aim(aim or self._aims[0])
        look = FrameFootprint(self._robot, curvature, project, assumed, motion)
        grey = None if image is None else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        faults = {
            doubt: bool(doubt),
            NO_LENS: not lens,
            MOVING: aim is None or any(aim.rates),
            f"not assessed: {result.reason.partition(':')[0]}": result.verdict
            == Verdict.NOT_ASSESSED,
            LOST: grey is None,
            FROZEN: frozen,
            COARSE: look.flaw > COARSEST,
            BLURRED: grey is not None and frame_quality.is_blurred(grey),
        }
        fault = next((fault for fault, present in faults.items() if present), "")
        glare = look.on_wall(np.zeros(0) if fault or grey is None else frame_quality.blinded(grey))
        self._journal.add(
            "looks",
            noted.at(look.middle)
            | {"verdict": result.verdict, "fault": fault, "flaw": look.flaw}
            | {"uncertainty": motion.uncertainty, "outline": look.outline.tobytes()}
            | {"glare": (glare - look.middle).astype(np.complex64).tobytes()},
        )
        self._indications(result, look, noted, image, tracked=doubt != ADRIFT)
        if image is not None and not fault:
            self._picture(look, noted, image)
        return fault

    def settle(self, t: float = math.inf) -> None:
        """Keep the end of a stretch in the picture, once no more of it comes."""
        if self._spare and t - self._spare[1].t > PATCH_WAIT:
            self._patch(*self._spare)

    def _indications(
        self,
        result: InspectionResult,
        look: FrameFootprint,
        noted: Noted,
        image: Image | None,
        tracked: bool,
    ) -> None:
        sound = [i for i in result.indications if np.isfinite([i["score"], *i["box"]]).all()]
        sound.sort(key=lambda found: (not found["defect"], -found["score"]))
        defects = [found for found in sound[:MAX_DEFECTS] if found["defect"] and tracked]
        findings = self._tracks.add(defects, look, noted, image)
        for found, finding in zip_longest(sound, findings):
            box = dict(zip(("x1", "y1", "x2", "y2"), found["box"], strict=True))
            named = {"label": found["label"], "score": found["score"], "finding": finding}
            self._journal.add("indications", {"t": noted.t, **named, **box})

    def _picture(self, look: FrameFootprint, noted: Noted, image: Image) -> None:
        """As few frames as leave no gap in the weld's picture."""

        def away() -> float:
            return math.inf if self._patched is None else abs(look.middle - self._patched)

        if self._spare and away() > PATCH_SPACING:
            self._patch(*self._spare)
        if away() > PATCH_SPACING:
            self._patch(look, noted, image)
        elif away() > 0.005:
            self._spare = look, noted, image

    def _patch(self, look: FrameFootprint, noted: Noted, image: Image) -> None:
        self._patched, self._spare = look.middle, None
        placing = {"heading": look.motion.pose.heading, "outline": look.outline.tobytes()}
        row = noted.at(look.middle) | placing | {"picture": look.patch(image)}
        self._journal.add("patches", row)
