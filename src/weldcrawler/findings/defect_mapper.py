"""The defect mapper stage: it places each inspection result on the wall, by the robot's pose."""

from __future__ import annotations

import cmath
import math
from collections import deque
from collections.abc import Iterator

from weldcrawler.core.frame_faults import FrameFault
from weldcrawler.core.signals import (
    InspectionResult,
    MapCorrection,
    MotionEstimate,
    RunState,
)
from weldcrawler.core.states import Phase
from weldcrawler.core.weld_strip import WeldStrips
from weldcrawler.findings.observations import (
    SessionEnd,
    SessionStart,
    SpotObservation,
    SurfaceObservation,
)
from weldcrawler.findings.surface_mapping import SurfaceMapping
from weldcrawler.localization.map_history import MapHistory, MapPose, MapTime
from weldcrawler.settings.calibration import robot_of
from weldcrawler.settings.parameters import Parameters

Observation = SurfaceObservation | SpotObservation
Output = Iterator[Observation]

MAX_WAIT = 0.3  # s that a result waits for its strips and its pose
UNLOCATED_LEAD = 1.0  # s before a run says that it is anchoring, in which it already was


class DefectMapper:
    """Works while the recorder has a run open, and starts afresh with each."""

    _unlocated_since: float  # the stamps between which a resumed run had not found its place
    _unlocated_until: float

    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self._robot = robot_of(parameters)
        self._session: SessionStart | None = None
        self._clear(RunState(0))

    def on_session(self, event: SessionStart | SessionEnd, now: float) -> Output:
        if isinstance(event, SessionEnd):
            yield from self.on_tick(math.inf)
            self._session = None
            self._clear(RunState(0))
            return
        self._session = event
        self._clear(event.run)
        if event.correction:
            self._history.add_correction(event.correction)
        if event.motion:
            self._history.add_motion(event.motion)
        yield from self.on_run(event.run, now)

    def on_run(self, state: RunState, now: float) -> Output:
        """Note when a resumed run is still finding its place, since its poses are wrong then."""
        if not self._session or state.run != self._session.run.run:
            return iter(())
        resuming = state.phase == Phase.WAITING and self._session.resumed
        standing = state.phase in (Phase.PAUSED, Phase.WAITING)
        if state.phase == Phase.ANCHORING or resuming:
            self._unlocated_since = min(self._unlocated_since, state.stamp - UNLOCATED_LEAD)
            self._unlocated_until = math.inf
        elif self._unlocated_since < self._unlocated_until == math.inf and not standing:
            self._unlocated_until = state.stamp
        return iter(())

    def on_correction(self, correction: MapCorrection, now: float) -> Output:
        self._history.add_correction(correction)
        return self.on_tick(now)

    def on_motion(self, motion: MotionEstimate, now: float) -> Output:
        self._history.add_motion(motion)
        return self.on_tick(now)

    def on_strips(self, strips: WeldStrips, now: float) -> Output:
        if self._session:
            self._surface.add_strips(strips)
        return self.on_tick(now)

    def on_result(self, result: InspectionResult, now: float) -> Output:
        """A surface result for a whole photo says nothing about a place on the wall."""
        if self._session and (result.kind != "surface" or "sightings" in result.details):
            self._waiting.append((result, now))
        return self.on_tick(now)

    def on_tick(self, now: float) -> Output:
        """Place the waiting results, in order, as their strips and poses arrive."""
        while self._waiting:
            result, arrived = self._waiting[0]
            pose = self._history.at(result.stamp)
            has_strips = result.kind != "surface" or self._surface.has_strips(result.stamp)
            if not (pose and has_strips) and 0 <= now - arrived < MAX_WAIT:
                return
            self._waiting.popleft()
            if has_strips:  # or else its stretch does not count as inspected
                yield self._observe(result, pose)

    def _clear(self, run: RunState) -> None:
        site = self._parameters.site
        self._history = MapHistory(run, site)
        self._surface = SurfaceMapping(self._parameters.exposure)
        self._waiting: deque[tuple[InspectionResult, float]] = deque()  # with when each came
        self._unlocated_since = math.inf
        self._unlocated_until = math.inf

    def _observe(self, result: InspectionResult, pose: MapPose | None) -> Observation:
        fault = None if pose else FrameFault.NO_POSE
        if self._unlocated_since <= result.stamp < self._unlocated_until:
            fault = FrameFault.UNLOCATED
        # The robot has moved since a frame from before the record began. Its defects would be
        # misplaced, and so listed twice.
        too_early = pose is None and self._history.begins_after(result.stamp)
        can_place = not too_early and fault is not FrameFault.UNLOCATED
        last = self._history.last_sample
        pose = pose or MapPose(last, MapTime(last.stamp, last.stamp))
        if result.kind == "surface":
            return self._surface.observe(result, pose, fault, can_place)
        # Nothing says where another inspector was looking, so it goes at the scanner's line.
        place, heading = pose.motion.pose
        return SpotObservation(
            result, pose.time, place + cmath.rect(self._robot.scanner.x, heading)
        )
