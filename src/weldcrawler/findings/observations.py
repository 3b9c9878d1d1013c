"""What the defect mapper and the recorder hand to each other, inside their shared process."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # every node imports this, and the gate's must stay free of OpenCV
    from weldcrawler.core.arrays import ImageBGR, Points
    from weldcrawler.core.frame_faults import FrameFault
    from weldcrawler.core.signals import (
        InspectionResult,
        MapCorrection,
        MotionEstimate,
        RunState,
    )
    from weldcrawler.core.weld_strip import WeldStrip
    from weldcrawler.findings.footprint import Footprint
    from weldcrawler.inspection.surface.strip_search import Sighting
    from weldcrawler.localization.map_history import MapTime


@dataclass(frozen=True)
class SessionStart:
    """The recorder has opened a run's record. It passes on what it last heard before the run."""

    run: RunState
    resumed: bool  # the record already held a session
    correction: MapCorrection | None
    motion: MotionEstimate | None


@dataclass(frozen=True)
class SessionEnd:
    """The recorder is about to close the run's record."""


class TrackedFinding(NamedTuple):
    """A possible flaw, as the frames of one pass have shown it so far. Lengths are in metres."""

    number: int  # the same in each observation of one session
    is_listed: bool  # the views so far make it likely enough; later ones may not
    time: MapTime  # when `place` was worked out
    place: complex
    uncertainty: float  # of `place`
    labels: dict[str, float]  # each with the sum of its scores
    score: float  # the probability that it is a flaw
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
    """One camera frame's strips and inspection result, placed on the wall."""

    result: InspectionResult
    time: MapTime
    uncertainty: float  # of the robot's place
    middle: complex  # of the frame
    footprints: list[Footprint]  # of its strips; or of the whole frame, if it has a fault
    fault: FrameFault | None  # why the frame does not count as inspected
    glare: Points  # where a strip is too bright or too dark to show a flaw
    strips: list[WeldStrip]
    sightings: list[tuple[Sighting, int | None]]  # each with its finding's number
    findings: list[TrackedFinding]  # all that are still in view


@dataclass(frozen=True)
class SpotObservation:
    """A radiograph's, a scan's or a thermal video's result, placed on the wall."""

    result: InspectionResult
    time: MapTime
    place: complex
