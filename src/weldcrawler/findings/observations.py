"""What the defect mapper and the recorder hand to each other, inside their shared process."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:  # every node imports this, and the gate's must stay free of OpenCV
    from weldcrawler.core.arrays import ImageBGR, Points
    from weldcrawler.core.signals import (
        CameraInfo,
        InspectionResult,
        MapCorrection,
        MotionEstimate,
        PanTiltState,
        RunState,
    )
    from weldcrawler.findings.footprint import FrameFootprint
    from weldcrawler.findings.frame_faults import FrameFault
    from weldcrawler.localization.map_history import MapTime


@dataclass(frozen=True)
class SessionStart:
    """The recorder has opened a run's record. It passes on what it last heard before the run."""

    run: RunState
    resumed: bool  # the record already held a session
    camera_info: CameraInfo | None
    pan_tilt: PanTiltState | None
    correction: MapCorrection | None
    motion: MotionEstimate | None


@dataclass(frozen=True)
class SessionEnd:
    """The recorder is about to close the run's record."""


class TrackedFinding(NamedTuple):
    """A defect, as the frames of one pass have shown it so far. Lengths are in metres."""

    number: int  # the same in each observation of one session
    time: MapTime  # when `place` was worked out
    place: complex
    uncertainty: float  # of `place`
    labels: dict[str, float]  # each with the sum of its scores
    score: float  # the best
    merit: float  # of its best view
    length: float
    width: float
    span: complex  # along u and v
    cut: bool  # no frame has shown all of it
    frames: int
    first_stamp: float
    picture: ImageBGR | None  # a better close-up than the last; None if there is none


@dataclass(frozen=True)
class SurfaceObservation:
    """One camera frame's inspection result, placed on the wall."""

    result: InspectionResult
    time: MapTime
    footprint: FrameFootprint
    fault: FrameFault | None  # why the frame does not count as inspected
    glare: Points  # where the frame is too bright to show a flaw
    image: ImageBGR | None
    indications: list[tuple[dict[str, Any], int | None]]  # each with its finding's number
    findings: list[TrackedFinding]  # all that are still in view


@dataclass(frozen=True)
class SpotObservation:
    """A radiograph's, a scan's or a thermal video's result, placed on the wall."""

    result: InspectionResult
    time: MapTime
    place: complex
