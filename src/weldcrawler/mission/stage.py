"""The follower's stage. It starts runs, keeps their area and place, and reports on them."""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from weldcrawler.control.seam_follower import SeamFollower
from weldcrawler.core.area import PUT_DOWN, Area
from weldcrawler.core.endings import EndCause, Ending
from weldcrawler.core.signals import (
    BatteryVoltage,
    Frame,
    MotionEstimate,
    PanTiltState,
    Placement,
    RecordState,
    Reply,
    RunProgress,
    RunState,
    SlipEstimate,
    StartPoint,
    WorkArea,
)
from weldcrawler.core.states import BrakeCause, Hazard, Outcome, Phase, RunKind
from weldcrawler.localization.localizer import Localizer
from weldcrawler.localization.place_recognition import CameraView
from weldcrawler.localization.seam_graph import SeamGraph
from weldcrawler.mission.executor import TaskExecutor
from weldcrawler.mission.recorder_monitor import RecorderMonitor
from weldcrawler.mission.resume import Checkpoint, PlaceCheck
from weldcrawler.mission.seam_trace import SeamTrace
from weldcrawler.mission.survey import SurveyTask
from weldcrawler.settings.job import Job
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import Robot

STATE_PERIOD, MAP_PERIOD = 0.5, 0.9  # s
RECOGNISED = 0.02  # m that a place found in a recorded view may be off by
OUTSIDE = 0.01  # m past the area's edge, from where no run starts
NO_ROOM = EndCause.NO_ROOM.ending()


@dataclass(frozen=True)
class Goal:
    speed: float = 0.0  # 0 takes the parameter's
    job: Job = field(default_factory=Job)
    resume: str = ""  # the folder of a survey to carry on with
    saved: Checkpoint | None = None  # and the last that its record holds
    lifted: bool = False
    job_area: Area | None = None  # of the saved job, if that was read anew
    name: str = ""  # for a new run; empty for the usual one


class Mission(TaskExecutor):
    def __init__(self, robot: Robot, parameters: Parameters, job_area: Area) -> None:
        """`job_area` is the saved job's."""
        super().__init__(robot, parameters)
        self._robot = robot
        self._locator = Localizer(parameters)
        self._recorder = RecorderMonitor(parameters.record.required)
        self._job_area = job_area
        self._map_area = Area()  # of the survey whose map gave the robot its place
        self._area = job_area  # of the run
        self._settings = parameters  # of the run: a copy whose site has the run's area
        self._origin = 0j  # on the map, of the frame that the run steers in
        self._trace = SeamTrace()
        self._mission: SurveyTask | None = None  # under way, or the last run
        self._goal = Goal()
        self._starts: list[complex] = []
        self._made: dict[str, int] = {}  # each run, and the calls of `set_start` before it
        self._frame: Frame | None = None
        self._aim = PanTiltState(0)
        self._news: list[Placement | WorkArea] = []  # still to be published
        self._mapped = -math.inf  # when the map last was
        self._state = self._told = RunState(-math.inf)
        self._fix = self._locator.fix
        self._refusal = ""
        self._paused = False
        self._finished: float | None = None  # when a run completed that is still being saved
        self._completed = ""  # how a survey did, while the robot returns after it

    def follow_seam(self, goal: Goal, now: float) -> Reply:
        if why := self._objection(goal, now, surveying=False):
            return self.refuse(why)
        self._accept(goal, now, origin=self._locator.fix.offset)
        self._trace = SeamTrace()
        self.begin(SeamFollower(self._speed(), self._look, self._settings), now)
        return self._announce(RunKind.FOLLOW, now)

    def survey(self, goal: Goal, now: float) -> Reply:
        if why := self._objection(goal, now, surveying=True):
            return self.refuse(why)
        if not goal.saved:
            self._accept(goal, now)
            return self._begin_survey(0.0, now)
        try:
            SeamGraph.of(self._parameters.site, goal.saved.seams.graph)
        except ValueError as error:
            return self.refuse(f"{goal.resume}: {error}")
        return self._resume(goal, goal.saved, now)

    def refuse(self, why: str) -> Reply:
        self._refusal = "" if self._run else why
        return Reply(False, why)

    def pause(self, paused: bool) -> Reply:
        if not (self._mission and self._run):
            return Reply(False, "no survey is under way")
        self._paused = paused
        return Reply(True, "paused" if paused else "going on")

    def return_to_start(self) -> Reply:
        """During a survey, or after it."""
        if not (self._mission and (motion := self._motions.latest)):
            return Reply(False, "no survey has been made since the robot was started")
        if not self._run:
            if not self._is_located():
                return self.refuse(self._gate.hazard.text)
            ended = self._told
            completed = self._completed or ended.reason * (ended.outcome == Outcome.COMPLETED)
            seams = replace(self._mission.seam_map(motion.stamp, ""), starts=self._starts)
            saved = Checkpoint(seams, self._goal.job, self._area)
            goal = Goal(self._goal.speed, saved.job, self._state.run, saved)
            if not (reply := self.survey(goal, motion.stamp)).success:
                return reply
            self._completed = completed
        self._mission.recall, self._paused = EndCause.RECALLED, False
        return Reply(True, "returning")

    def on_frame(self, frame: Frame, now: float) -> Iterator[Any]:
        self._frame = frame
        return iter(())

    def on_aim(self, aim: PanTiltState, now: float) -> Iterator[Any]:
        self._aim = aim
        return super().on_aim(aim, now)

    def on_slip(self, slip: SlipEstimate, now: float) -> Iterator[Any]:
        self._locator.see_slip(slip)
        return self._tell_news()

    def on_motion(self, motion: MotionEstimate, now: float) -> Iterator[Any]:
        self._locator.see_motion(motion)
        yield from self._tell_news()
        yield from super().on_motion(motion, now)

    def on_start(self, start: StartPoint, now: float) -> Iterator[Any]:
        yield from self._abort(EndCause.START_SET.ending(), now)
        self._locator.see_start(start)
        self._map_area = Area()
        yield from self._tell_news()

    def on_job_area(self, saved: WorkArea, now: float) -> Iterator[Any]:
        """A smaller area holds at once, and a larger one once no run is under way."""
        self._job_area = saved.area
        if not self._run:
            yield WorkArea(now, saved.area & self._map_area)
            return
        self._confine(self._area & saved.area, now)
        self._state = replace(self._state, job=self._goal.job.as_json())
        yield from self._tell_news()
        if self._area.empty:
            yield from self._abort(NO_ROOM, now)

    def on_record(self, state: RecordState, now: float) -> Iterator[Any]:
        self._recorder.see(state, now)
        if self._mission and self._run and state.run == self._state.run:
            self._mission.leash.see(state, now)
        return self._check_record(now)

    def on_voltage(self, voltage: BatteryVoltage, now: float) -> Iterator[Any]:
        if self._mission and self._run:
            self._mission.see_voltage(voltage)
        return iter(())

    def on_tick(self, now: float) -> Iterator[Any]:
        yield from self._tell_news()
        if self._refusal:
            yield RunState(now, phase=Phase.REFUSED, reason=self._refusal)
            self._refusal = ""
        yield from self._check_record(now)
        yield from super().on_tick(now)
        if self._run:
            yield from self._tell(RunProgress(self._run.distance), now)

    def _speed(self) -> float:
        return self._goal.speed or self._parameters.follower.speed

    def _is_located(self) -> bool:
        return not self._gate.hazard.loses_place

    def _on_map(self) -> MotionEstimate:
        assert self._motions.latest
        return self._locator.fix.applied(self._motions.latest)

    def _area_of(self, goal: Goal) -> Area:
        area = self._parameters.site.area & goal.job.area & (goal.job_area or self._job_area)
        return area & (goal.saved.area if goal.saved else self._map_area)

    def _objection(self, goal: Goal, now: float, surveying: bool) -> str:
        """Why this run cannot start; empty if it can."""
        excused = (Hazard.UNLOCATED, Hazard.LIFTED) if goal.lifted else (Hazard.UNLOCATED,)
        if why := self.objection(goal.speed, excused if goal.saved else ()):
            return why
        area = self._area_of(goal)
        if area.empty or not area.bounded:
            return NO_ROOM.reason if area.empty else BrakeCause.NO_WORK_AREA.text
        if not self._motions.latest:
            return "no odometry"
        site = self._parameters.site.narrowed(area._asdict())
        if not goal.saved and site.margin(self._on_map().pose.place) < -OUTSIDE:
            return "the robot is outside the work area"
        return self._recorder.objection(surveying, now)

    def _accept(self, goal: Goal, now: float, origin: complex = 0j) -> None:
        self._goal = goal
        self._job_area = goal.job_area or self._job_area
        self._settings = copy.deepcopy(self._parameters)
        self._origin = origin
        self._mission = self._finished = None
        self._paused = False
        self._completed = ""
        self._confine(self._area_of(goal), now)

    def _confine(self, area: Area, now: float) -> None:
        """Gives the area to the run's steering, to the gate, and through the job to the record."""
        self._area = area
        for name, edge in area.shifted(-self._origin)._asdict().items():
            setattr(self._settings.site, name, edge)
        self._news.append(WorkArea(now, area))
        job = self._goal.job
        if not area.empty and area != self._parameters.site.area & job.area:
            self._goal = replace(self._goal, job=job.within(area))

    def _resume(self, goal: Goal, saved: Checkpoint, now: float) -> Reply:
        """Put the robot back on the survey's map, or begin to check its place there."""
        locator, site = self._locator, self._parameters.site
        starts = self._made.get(Path(goal.resume).name)
        located = self._is_located()
        slack = self._mission.unanchored if self._mission else 0.0
        if located and locator.starts != (starts or 0) and (goal.lifted or starts is not None):
            slack = PUT_DOWN  # `set_start` has placed it since
            locator.move(0, locator.uncertainty + slack, now)
        elif goal.lifted:
            if located and (why := site.not_at_start(self._on_map(), PUT_DOWN)):
                return self.refuse(why)
            slack = PUT_DOWN
            self._place(site.start - self._on_map().pose.place, slack, now)
        elif starts is None or not located:
            self._accept(goal, now)
            self._news.append(Placement(now, False, locator.fix))
            self.begin(PlaceCheck(self._robot, site.diameter, saved.view, self._look_now), now)
            self._state = RunState(now, "", RunKind.SURVEY)  # nothing of this goes into the record
            self._recorder.expect("", True, now)
            return Reply(True, goal.resume)
        self._accept(goal, now)
        return self._begin_survey(slack, now)

    def _look_now(self) -> CameraView | None:
        frame, lens, motion = self._frame, self._lens, self._motions.latest
        return (
            CameraView(frame.image, lens, self._aim, motion.pose)
            if frame and lens and motion
            else None
        )

    def _place(self, shift: complex, uncertainty: float, now: float) -> None:
        self._locator.move(shift, uncertainty, now)
        self._news.append(Placement(now, True, self._locator.fix))

    def _begin_survey(self, slack: float, now: float) -> Reply:
        """`slack` is by how much the robot may be off, until it has recognised a junction."""
        site, saved = self._settings.site, self._goal.saved
        graph = SeamGraph.of(site, saved.seams.graph) if saved else None
        graph = graph if graph and graph.edges else SeamGraph(site)
        mission = SurveyTask(self._settings, self._speed(), self._look, self._locator, graph, now)
        mission.slack = slack
        self._mission = mission
        self.begin(mission, now)
        return self._announce(RunKind.SURVEY, now)

    def _announce(self, kind: RunKind, now: float) -> Reply:
        goal = self._goal
        name = self._parameters.record.run or time.strftime("%Y%m%d-%H%M%S", time.localtime(now))
        run = goal.resume or goal.name or name + f"-{len(self._made) + 1}" * (name in self._made)
        self._state = RunState(now, run, kind, job=goal.job.as_json(), speed=goal.speed)
        self._starts = [*(goal.saved.seams.starts if goal.saved else ()), self._on_map().pose.place]
        self._locator.closures, self._made[Path(run).name] = [], self._locator.starts
        self._recorder.expect(run, kind == RunKind.SURVEY, now)
        return Reply(True, run)

    def _hazard(self) -> Hazard:
        checking = isinstance(self._run, PlaceCheck) and self._gate.hazard == Hazard.UNLOCATED
        return Hazard.NONE if checking else super()._hazard()

    def _at_fence(self, now: float) -> Iterator[Any]:
        if self._mission:
            self._mission.driver.fenced = True
        else:
            yield from super()._at_fence(now)

    def _steer(self, now: float) -> Iterator[Any]:
        waiting = self._recorder.is_waiting(now, from_the_start=bool(self._mission))
        self._held = Phase.PAUSED if self._paused else Phase.WAITING if waiting else None
        yield from super()._steer(now)
        check, saved = self._run, self._goal.saved
        if isinstance(check, PlaceCheck) and check.offset is not None and saved:
            shift = check.offset - self._locator.fix.offset
            self._map_area = saved.area
            self._place(shift, saved.uncertainty + RECOGNISED, now)
            self._begin_survey(RECOGNISED, now)
            yield from self._tell_news()

    def _may_end(self, ending: Ending, now: float) -> bool:
        """A run is completed only once the recorder has all of it."""
        if ending.outcome != Outcome.COMPLETED:
            return True
        self._finished = self._finished or now
        return self._recorder.has_saved(self._finished)

    def _check_record(self, now: float) -> Iterator[Any]:
        run = self._run
        if failure := self._recorder.failure(now):
            yield from self._abort(failure, now)
        elif run and run.ending and self._finished and self._may_end(run.ending, now):
            yield from self._abort(run.ending, now)

    def _report(self, progress: RunProgress, now: float) -> Iterator[Any]:
        if isinstance(self._run, SeamFollower) and self._run.path:
            self._trace.note(self._run.path, self._locator.fix.offset)
        if progress.outcome == Outcome.SEAM_LOST and self._mission and self._mission.unanchored:
            self._news.append(Placement(now, False, self._locator.fix))
        if progress.outcome and progress.outcome != Outcome.COMPLETED and self._completed:
            ending = EndCause.STOPPED_ON_RETURN.ending(covered=self._completed, why=progress.reason)
            progress = RunProgress(progress.distance, ending)
        yield from self._tell_news()
        yield from self._tell(progress, now)
        yield progress

    def _tell_news(self) -> Iterator[Any]:
        if self._locator.fix is not self._fix:
            self._fix = self._locator.fix
            yield self._fix
        while self._news:
            yield self._news.pop(0)

    def _phase(self) -> Phase:
        if isinstance(self._run, PlaceCheck):
            return Phase.LOCATING
        if self._finished:
            return Phase.SAVING
        return self._held or (self._mission.phase if self._mission else Phase.FOLLOWING)

    def _tell(self, progress: RunProgress, now: float) -> Iterator[Any]:
        distance, outcome, reason = progress.distance, progress.outcome, progress.reason
        mission, told, run = self._mission, self._told, self._state.run
        phase = Phase.ENDED if outcome else self._phase()
        state = replace(self._state, stamp=now, phase=phase, distance=distance)
        if not outcome and (phase != told.phase or not 0 <= now - told.stamp < STATE_PERIOD):
            self._told = state
            yield state
        if run and (outcome or not 0 <= now - self._mapped < MAP_PERIOD):
            self._locator.move(0, self._locator.uncertainty, now)  # for a recorder that came late
            self._mapped, ending = now, progress.ending
            seams = (
                mission.seam_map(now, run) if mission else self._trace.seam_map(now, run, ending)
            )
            yield replace(seams, starts=self._starts)
        if outcome:
            self._told = replace(state, outcome=outcome, reason=reason)
            yield self._told
