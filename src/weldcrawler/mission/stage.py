"""The mission stage: it accepts goals, runs them inside their work area, and reports on them."""

from __future__ import annotations

import copy
import math
import time
from dataclasses import replace
from pathlib import Path

from weldcrawler.control.seam_follower import SeamFollower
from weldcrawler.core.area import PUT_DOWN, Area
from weldcrawler.core.endings import EndCause, Ending
from weldcrawler.core.seam_map import SeamMap
from weldcrawler.core.signals import (
    BatteryVoltage,
    Frame,
    MapCorrection,
    MotionEstimate,
    PanTiltState,
    Placement,
    RecordState,
    Reply,
    RunProgress,
    RunState,
    StartPoint,
    WorkArea,
)
from weldcrawler.core.states import BrakeCause, Hazard, Outcome, Phase, RunKind
from weldcrawler.localization.place_recognition import CameraView
from weldcrawler.localization.seam_graph import SeamGraph
from weldcrawler.mission.executor import Output, TaskExecutor
from weldcrawler.mission.goal import Goal
from weldcrawler.mission.localization_client import LocalizationClient
from weldcrawler.mission.recorder_monitor import RecorderMonitor
from weldcrawler.mission.resume import Checkpoint, PlaceCheck
from weldcrawler.mission.seam_trace import SeamTrace
from weldcrawler.mission.survey import SurveyTask
from weldcrawler.settings.calibration import robot_of
from weldcrawler.settings.job import saved_area
from weldcrawler.settings.parameters import Parameters

STATE_PERIOD = 0.5  # s between a run's states
MAP_PERIOD = 0.9  # s between its maps
RECOGNITION_ERROR = 0.02  # m that a place found in a recorded view may be off by
MAX_OUTSIDE = 0.01  # m past the area's edge, beyond which no run starts


class Mission(TaskExecutor):
    """Runs one goal at a time: following a seam, or a survey that is new or resumed.

    Its active area is what the robot's own area, the saved job's, the goal's and a resumed map's
    have in common. It steers inside that area, and publishes it for the gate to enforce.
    """

    def __init__(self, parameters: Parameters) -> None:
        self._robot = robot_of(parameters)
        super().__init__(self._robot, parameters)
        self._localization = LocalizationClient()
        self._recorder = RecorderMonitor(parameters.record.required)
        self._frame: Frame | None = None
        self._pan_tilt = PanTiltState(0)
        self._unpublished: list[Placement | WorkArea] = []
        self._refusal = ""  # of the last goal, until it is published

        self._job_area = saved_area(parameters.files.job)
        self._map_area = Area()  # of the survey whose map gave the robot its place
        self._active_area = self._job_area
        self._set_starts = 0  # calls of `set_start`
        self._past_runs: dict[str, int] = {}  # each run's name, and `_set_starts` as it began

        # The run under way, or else the last one.
        self._goal = Goal()
        self._run = RunState(-math.inf)
        self._run_parameters = parameters  # a copy whose site has the active area
        self._origin = 0j  # on the map, of the frame that the run steers in
        self._survey: SurveyTask | None = None
        self._trace = SeamTrace()  # the map of a run that is no survey
        self._start_places: list[complex] = []
        self._paused = False
        self._held: Phase | None = None  # why the robot stands for now
        self._completed_at: float | None = None  # set while a completed run is being saved
        self._coverage_summary = ""  # of a completed survey, while the robot returns after it
        self._published_state = self._run
        self._map_published_at = -math.inf

    # Actions and services

    def follow_seam(self, goal: Goal, now: float) -> Reply:
        objection = self._objection(goal, now, surveying=False)
        if objection:
            return self.refuse(objection)
        self._accept(goal, now, origin=self._localization.correction.offset)
        self._trace = SeamTrace()
        self._begin(SeamFollower(self._speed(), self._lookahead, self._run_parameters), now)
        return self._announce(RunKind.FOLLOW, now)

    def survey(self, goal: Goal, now: float) -> Reply:
        objection = self._objection(goal, now, surveying=True)
        if objection:
            return self.refuse(objection)
        if not goal.saved:
            self._accept(goal, now)
            return self._begin_survey(0.0, now)
        try:
            SeamGraph.from_content(self._parameters.site, goal.saved.seams.graph)
        except ValueError as error:
            return self.refuse(f"{goal.resume}: {error}")
        return self._resume(goal, goal.saved, now)

    def refuse(self, why: str) -> Reply:
        """Turn a goal down, and say so on run/state unless a run is under way."""
        self._refusal = "" if self._task else why
        return Reply(False, why)

    def pause(self, paused: bool) -> Reply:
        if not (self._survey and self._task):
            return Reply(False, "no survey is under way")
        self._paused = paused
        return Reply(True, "paused" if paused else "going on")

    def return_to_start(self) -> Reply:
        """Drive back along the mapped seams, during a survey or after it."""
        motion = self._motions.latest
        if not (self._survey and motion):
            return Reply(False, "no survey has been made since the robot was started")
        if not self._task:
            reply = self._reopen_survey(motion.stamp)
            if not reply.success:
                return reply
        self._survey.return_cause = EndCause.RECALLED
        self._paused = False
        return Reply(True, "returning")

    # Inputs

    def on_frame(self, frame: Frame, now: float) -> Output:
        self._frame = frame
        return iter(())

    def on_pan_tilt(self, state: PanTiltState, now: float) -> Output:
        self._pan_tilt = state
        return super().on_pan_tilt(state, now)

    def on_correction(self, correction: MapCorrection, now: float) -> Output:
        self._localization.correction = correction
        return iter(())

    def on_motion(self, motion: MotionEstimate, now: float) -> Output:
        self._localization.motion = motion
        return super().on_motion(motion, now)

    def on_start(self, start: StartPoint, now: float) -> Output:
        yield from self._abort(EndCause.START_SET.ending(), now)
        self._set_starts += 1
        self._map_area = Area()

    def on_job_area(self, saved: WorkArea, now: float) -> Output:
        """A smaller area holds at once, and a larger one once no run is under way."""
        self._job_area = saved.area
        if not self._task:
            yield WorkArea(now, saved.area & self._map_area)
            return
        self._set_active_area(self._active_area & saved.area, now)
        self._run = replace(self._run, job=self._goal.job.as_json())
        yield from self._publish_pending()
        if self._active_area.empty:
            yield from self._abort(EndCause.NO_ROOM.ending(), now)

    def on_record(self, state: RecordState, now: float) -> Output:
        self._recorder.update(state, now)
        if self._survey and self._task and state.run == self._run.run:
            self._survey.pacer.update(state, now)
        return self._check_recorder(now)

    def on_voltage(self, voltage: BatteryVoltage, now: float) -> Output:
        if self._survey and self._task:
            self._survey.update_voltage(voltage)
        return iter(())

    def on_tick(self, now: float) -> Output:
        yield from self._publish_pending()
        if self._refusal:
            yield RunState(now, phase=Phase.REFUSED, reason=self._refusal)
            self._refusal = ""
        yield from self._check_recorder(now)
        yield from super().on_tick(now)
        if self._task:
            yield from self._publish_run(RunProgress(self._task.distance), now)

    # Starting a run

    def _speed(self) -> float:
        return self._goal.speed or self._parameters.follower.speed

    def _on_map(self) -> MotionEstimate:
        return self._localization.correction.applied(self._localization.motion)

    def _area_of(self, goal: Goal) -> Area:
        area = self._parameters.site.area & goal.job.area & (goal.job_area or self._job_area)
        return area & (goal.saved.area if goal.saved else self._map_area)

    def _objection(self, goal: Goal, now: float, surveying: bool) -> str:
        """Why this run cannot start; empty if it can."""
        excused = (Hazard.UNLOCATED, Hazard.LIFTED) if goal.lifted else (Hazard.UNLOCATED,)
        objection = self.objection(goal.speed, excused if goal.saved else ())
        if objection:
            return objection
        area = self._area_of(goal)
        if area.empty:
            return EndCause.NO_ROOM.ending().reason
        if not area.bounded:
            return BrakeCause.NO_WORK_AREA.text
        if not self._motions.latest:
            return Hazard.NO_ODOMETRY.text
        site = self._parameters.site.narrowed(area._asdict())
        if not goal.saved and site.distance_inside(self._on_map().pose.place) < -MAX_OUTSIDE:
            return "the robot is outside the work area"
        return self._recorder.objection(surveying, now)

    def _accept(self, goal: Goal, now: float, origin: complex = 0j) -> None:
        self._goal = goal
        self._job_area = goal.job_area or self._job_area
        self._run_parameters = copy.deepcopy(self._parameters)
        self._origin = origin
        self._survey = None
        self._completed_at = None
        self._paused = False
        self._coverage_summary = ""
        self._set_active_area(self._area_of(goal), now)

    def _set_active_area(self, area: Area, now: float) -> None:
        """Give the area to the run's steering, to the gate, and through the job to the record."""
        self._active_area = area
        for name, edge in area.shifted(-self._origin)._asdict().items():
            setattr(self._run_parameters.site, name, edge)
        self._unpublished.append(WorkArea(now, area))
        job = self._goal.job
        if not area.empty and area != self._parameters.site.area & job.area:
            self._goal = replace(self._goal, job=job.with_area(area))

    def _begin_survey(self, tolerance: float, now: float) -> Reply:
        """The robot's place may be off by `tolerance`, until it has recognised a junction."""
        site = self._run_parameters.site
        saved = self._goal.saved
        graph = SeamGraph.from_content(site, saved.seams.graph) if saved else None
        if not (graph and graph.edges):
            graph = SeamGraph(site)
        self._survey = SurveyTask(
            self._run_parameters, self._speed(), self._lookahead, self._localization, graph, now
        )
        self._survey.initial_tolerance = tolerance
        self._begin(self._survey, now)
        return self._announce(RunKind.SURVEY, now)

    def _announce(self, kind: RunKind, now: float) -> Reply:
        """Give the run its name, by which the recorder opens its folder."""
        goal = self._goal
        run = goal.resume or goal.name or self._new_run_name(now)
        self._run = RunState(now, run, kind, job=goal.job.as_json(), speed=goal.speed)
        earlier_starts = goal.saved.seams.starts if goal.saved else []
        self._start_places = [*earlier_starts, self._on_map().pose.place]
        self._localization.closures = []
        self._past_runs[Path(run).name] = self._set_starts
        self._recorder.expect(run, kind == RunKind.SURVEY, now)
        return Reply(True, run)

    def _new_run_name(self, now: float) -> str:
        name = self._parameters.record.run or time.strftime("%Y%m%d-%H%M%S", time.localtime(now))
        return f"{name}-{len(self._past_runs) + 1}" if name in self._past_runs else name

    # Resuming a survey

    def _reopen_survey(self, now: float) -> Reply:
        """Resume the last survey from the map in memory."""
        assert self._survey
        if self._gate.hazard.loses_place:
            return self.refuse(self._gate.hazard.text)
        summary = self._coverage_summary
        if not summary and self._published_state.outcome == Outcome.COMPLETED:
            summary = self._published_state.reason
        seams = replace(self._survey.seam_map(now, ""), starts=self._start_places)
        saved = Checkpoint(seams, self._goal.job, self._active_area)
        reply = self.survey(Goal(self._goal.speed, saved.job, self._run.run, saved), now)
        if reply.success:
            self._coverage_summary = summary
        return reply

    def _resume(self, goal: Goal, saved: Checkpoint, now: float) -> Reply:
        """Put the robot back on the survey's map, or begin to check its place there."""
        site = self._parameters.site
        set_starts_then = self._past_runs.get(Path(goal.resume).name)
        made_since_boot = set_starts_then is not None
        located = not self._gate.hazard.loses_place
        start_was_set = self._set_starts != (set_starts_then or 0)
        tolerance = self._survey.place_tolerance if self._survey else 0.0
        if located and start_was_set and (goal.lifted or made_since_boot):
            tolerance = PUT_DOWN
            self._localization.adjust(0, self._localization.uncertainty + tolerance, now)
        elif goal.lifted:
            elsewhere = located and site.why_not_at_start(self._on_map(), PUT_DOWN)
            if elsewhere:
                return self.refuse(elsewhere)
            tolerance = PUT_DOWN
            self._relocalize(site.start - self._on_map().pose.place, tolerance, now)
        elif not (made_since_boot and located):
            return self._begin_place_check(goal, saved, now)
        self._accept(goal, now)
        return self._begin_survey(tolerance, now)

    def _begin_place_check(self, goal: Goal, saved: Checkpoint, now: float) -> Reply:
        self._accept(goal, now)
        self._unpublished.append(Placement(now, False, self._localization.correction))
        diameter = self._parameters.site.diameter
        self._begin(PlaceCheck(self._robot, diameter, saved.view, self._camera_view), now)
        self._run = RunState(now, "", RunKind.SURVEY)  # nothing of this goes into the record
        self._recorder.expect("", True, now)
        return Reply(True, goal.resume)

    def _camera_view(self) -> CameraView | None:
        motion = self._motions.latest
        if not (self._frame and self._camera_info and motion):
            return None
        return CameraView(self._frame.image, self._camera_info, self._pan_tilt, motion.pose)

    def _relocalize(self, shift: complex, uncertainty: float, now: float) -> None:
        self._localization.adjust(shift, uncertainty, now)
        self._unpublished.append(Placement(now, True, self._localization.correction))

    # Steering

    def _steer(self, now: float) -> Output:
        if self._paused:
            self._held = Phase.PAUSED
        elif self._recorder.is_waiting(now, from_the_start=bool(self._survey)):
            self._held = Phase.WAITING
        else:
            self._held = None
        yield from super()._steer(now)
        check = self._task
        saved = self._goal.saved
        if isinstance(check, PlaceCheck) and check.offset is not None and saved:
            shift = check.offset - self._localization.correction.offset
            self._map_area = saved.area
            self._relocalize(shift, saved.uncertainty + RECOGNITION_ERROR, now)
            self._begin_survey(RECOGNITION_ERROR, now)
            yield from self._publish_pending()

    def _on_fence(self, now: float) -> Output:
        if self._survey:
            self._survey.navigator.held_at_fence = True
        else:
            yield from super()._on_fence(now)

    def _hazard(self) -> Hazard:
        if isinstance(self._task, PlaceCheck) and self._gate.hazard == Hazard.UNLOCATED:
            return Hazard.NONE
        return super()._hazard()

    def _is_held(self) -> bool:
        return self._held is not None

    def _may_end(self, ending: Ending, now: float) -> bool:
        """A run is completed only once the recorder has all of it."""
        if ending.outcome != Outcome.COMPLETED:
            return True
        self._completed_at = self._completed_at or now
        return self._recorder.has_saved(self._completed_at)

    def _check_recorder(self, now: float) -> Output:
        failure = self._recorder.failure(now)
        ending = self._task.ending if self._task else None
        if failure:
            yield from self._abort(failure, now)
        elif ending and self._completed_at and self._may_end(ending, now):
            yield from self._abort(ending, now)

    # Reporting

    def _report(self, progress: RunProgress, now: float) -> Output:
        correction = self._localization.correction
        if isinstance(self._task, SeamFollower) and self._task.path:
            self._trace.extend(self._task.path, correction.offset)
        if progress.outcome == Outcome.SEAM_LOST and self._survey and self._survey.place_tolerance:
            self._unpublished.append(Placement(now, False, correction))
        if progress.outcome not in (None, Outcome.COMPLETED) and self._coverage_summary:
            facts = {"covered": self._coverage_summary, "why": progress.reason}
            progress = RunProgress(progress.distance, EndCause.STOPPED_ON_RETURN.ending(**facts))
        yield from self._publish_pending()
        yield from self._publish_run(progress, now)
        yield progress

    def _publish_pending(self) -> Output:
        yield from self._localization.requests()
        while self._unpublished:
            yield self._unpublished.pop(0)

    def _publish_run(self, progress: RunProgress, now: float) -> Output:
        """The state and the map when they are due. At the end, the map comes first."""
        ending = progress.ending
        last = self._published_state
        phase = Phase.ENDED if ending else self._phase()
        state = replace(self._run, stamp=now, phase=phase, distance=progress.distance)
        if not ending and (phase != last.phase or not 0 <= now - last.stamp < STATE_PERIOD):
            self._published_state = state
            yield state
        if state.run and (ending or not 0 <= now - self._map_published_at < MAP_PERIOD):
            self._map_published_at = now
            yield self._seam_map(ending, now)
        if ending:
            self._published_state = replace(state, outcome=ending.outcome, reason=ending.reason)
            yield self._published_state

    def _phase(self) -> Phase:
        if isinstance(self._task, PlaceCheck):
            return Phase.LOCATING
        if self._completed_at:
            return Phase.SAVING
        return self._held or (self._survey.phase if self._survey else Phase.FOLLOWING)

    def _seam_map(self, ending: Ending | None, now: float) -> SeamMap:
        if self._survey:
            seams = self._survey.seam_map(now, self._run.run)
        else:
            seams = self._trace.seam_map(now, self._run.run, ending)
        return replace(seams, starts=self._start_places)
