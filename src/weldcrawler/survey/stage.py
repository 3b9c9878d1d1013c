"""The follower's stage with what surrounds a run: its place on the map, its record, surveys."""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from weldcrawler.job import Job
from weldcrawler.motion.follower import Follower
from weldcrawler.motion.kinematics import advance
from weldcrawler.motion.run import Run
from weldcrawler.parameters import Parameters
from weldcrawler.robot import Robot
from weldcrawler.seam_map import SeamMap
from weldcrawler.signals import Motion, Progress, RecordState, Reply, RunState, Slip, Voltage
from weldcrawler.survey.graph import Graph
from weldcrawler.survey.locator import Locator
from weldcrawler.survey.mission import RETURNED, Mission
from weldcrawler.survey.trace import Trace

STATE_PERIOD, MAP_PERIOD = 0.5, 0.9  # s
UNRECORDED, NO_RECORDER = 1.0, 30.0  # s of its silence until a survey stands, and until it ends
PUT_DOWN = 0.15  # m from the start, for a robot that was lifted
OVERRUN = UNRECORDED + 0.6  # s that a robot may drive on past the end of its record
AT_REST = 0.02  # m that a robot may have moved while nothing was running


@dataclass(frozen=True)
class Goal:
    speed: float = 0.0  # 0 takes the parameter's
    job: Job = field(default_factory=Job)
    resume: str = ""  # the folder of a survey to carry on with
    saved: tuple[SeamMap, Motion] | None = None  # and the last that its record holds
    lifted: bool = False


class Surveyor(Follower):
    def __init__(self, robot: Robot, parameters: Parameters) -> None:
        super().__init__(robot, parameters)
        self._locator, self._trace = Locator(parameters), Trace()
        self._mission: Mission | None = None  # under way, or the last run
        self._goal = Goal()
        self._starts: list[complex] = []
        self._made: dict[str, int] = {}  # each run, and the odometry's rewinds before it
        self._record = RecordState(-math.inf)
        self._recorded = self._mapped = -math.inf  # when the recorder last had the run; and the map
        self._state = self._told = RunState(-math.inf)
        self._refusal, self._paused, self._fix = "", False, self._locator.fix

    def follow_seam(self, goal: Goal, now: float) -> Reply:
        if not (why := self._no_room(now)) and (reply := self.start(goal.speed, now)).success:
            self._mission, self._trace = None, Trace()
            return self._announce("follow", goal, now)
        return self.refuse(why or reply.message)

    def survey(self, goal: Goal, now: float) -> Reply:
        parameters = copy.deepcopy(self._parameters)
        parameters.site = parameters.site.narrowed(goal.job.edges())
        why = self._no_room(now) or self.objection(goal.speed)
        if not why and now - self._record.stamp > 3 * UNRECORDED:
            why = "the recorder is not running"
        if not (why or parameters.site.fenced):
            why = "the job's work area is outside the robot's"
        if why or not (motion := self._motions.latest):
            return self.refuse(why or "no odometry")
        if (
            not goal.saved
            and parameters.site.margin(self._locator.fix.applied(motion).pose.place) < -0.01
        ):
            return self.refuse("the robot is outside the work area")
        try:
            graph = Graph.of(parameters.site, goal.saved[0].graph) if goal.saved else None
        except ValueError as error:
            return self.refuse(f"{goal.resume}: {error}")
        graph = graph if graph and graph.edges else Graph(parameters.site)
        speed = goal.speed or parameters.follower.speed
        mission = Mission(parameters, speed, self._look, self._locator, graph, now)
        mission.slack = self._relocate(goal, motion, now) if graph.edges else 0.0
        self._mission, self._paused, self._recorded = mission, False, now
        self.begin(mission, now)
        reply = self._announce("survey", goal, now)
        mission.home = self._starts[0]
        return reply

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
            seams = replace(self._mission.seam_map(motion.stamp, ""), starts=self._starts)
            saved = seams, self._locator.fix.applied(motion)
            goal = replace(self._goal, resume=self._state.run, saved=saved, lifted=False)
            if not (reply := self.survey(goal, motion.stamp)).success:
                return reply
        self._mission.recall, self._paused = RETURNED, False
        return Reply(True, "returning")

    def on_slip(self, slip: Slip, now: float) -> Iterator[Any]:
        self._locator.see_slip(slip)
        return self._tell_fix()

    def on_motion(self, motion: Motion, now: float) -> Iterator[Any]:
        rewinds = self._locator.rewinds
        self._locator.see_motion(motion)
        yield from self._tell_fix()
        if self._mission and self._locator.rewinds > rewinds:
            yield from self._abort(("interrupted", "set_start was called"), now)
        yield from super().on_motion(motion, now)

    def on_record(self, state: RecordState, now: float) -> Iterator[Any]:
        self._record = state
        if self._mission and self._run:
            if state.trouble:
                yield from self._abort(("fault", f"cannot record: {state.trouble}"), now)
            elif state.run == self._state.run:
                self._recorded = now
                self._mission.leash.see(state, now)

    def on_voltage(self, voltage: Voltage, now: float) -> Iterator[Any]:
        if self._mission and self._run:
            self._mission.see_voltage(voltage)
        return iter(())

    def on_tick(self, now: float) -> Iterator[Any]:
        if self._refusal:
            yield RunState(now, phase="refused", reason=self._refusal)
            self._refusal = ""
        if self._mission and now - self._recorded > NO_RECORDER:
            yield from self._abort(("fault", "the recorder has stopped"), now)
        yield from super().on_tick(now)
        if self._run:
            yield from self._tell(Progress(self._run.distance), now)

    def _at_fence(self, now: float) -> Iterator[Any]:
        if self._mission:
            self._mission.driver.fenced = True
        else:
            yield from super()._at_fence(now)

    def _steer(self, now: float) -> Iterator[Any]:
        if mission := self._mission:
            unrecorded = self._record.run != self._state.run or now - self._recorded > UNRECORDED
            mission.held = "paused" if self._paused else "waiting" if unrecorded else ""
        return super()._steer(now)

    def _report(self, progress: Progress, now: float) -> Iterator[Any]:
        if isinstance(self._run, Run) and self._run.path:
            self._trace.note(self._run.path, self._locator.fix.offset)
        yield from self._tell_fix()
        yield from self._tell(progress, now)
        yield progress

    def _tell_fix(self) -> Iterator[Any]:
        if self._locator.fix is not self._fix:
            self._fix = self._locator.fix
            yield self._fix

    def _tell(self, progress: Progress, now: float) -> Iterator[Any]:
        distance, outcome, reason = progress.distance, progress.outcome, progress.reason
        mission, told, run = self._mission, self._told, self._state.run
        phase = "ended" if outcome else mission.phase if mission else "following"
        state = replace(self._state, stamp=now, phase=phase, distance=distance)
        if not outcome and (phase != told.phase or not 0 <= now - told.stamp < STATE_PERIOD):
            self._told = state
            yield state
        if outcome or not 0 <= now - self._mapped < MAP_PERIOD:
            self._locator.move(0, self._locator.uncertainty, now)  # for a recorder that came late
            self._mapped, ending = now, (outcome, reason) if outcome else None
            seams = (
                mission.seam_map(now, run) if mission else self._trace.seam_map(now, run, ending)
            )
            yield replace(seams, starts=self._starts)
        if outcome:
            self._told = replace(state, outcome=outcome, reason=reason)
            yield self._told

    def _announce(self, kind: str, goal: Goal, now: float) -> Reply:
        name = self._parameters.record.run or time.strftime("%Y%m%d-%H%M%S", time.localtime(now))
        run = goal.resume or name + f"-{len(self._made) + 1}" * (name in self._made)
        self._goal = goal
        self._state = RunState(now, run, kind, job=goal.job.as_json(), speed=goal.speed)
        here = [self._locator.fix.applied(m).pose.place for m in [self._motions.latest] if m]
        self._starts = [*(goal.saved[0].starts if goal.saved else ()), *here]
        self._locator.closures, self._made[Path(run).name] = [], self._locator.rewinds
        return Reply(True, run)

    def _no_room(self, now: float) -> str:
        heard = now - self._record.stamp < 3 * UNRECORDED and not self._run
        return f"cannot record: {self._record.trouble}" if heard and self._record.trouble else ""

    def _relocate(self, goal: Goal, motion: Motion, now: float) -> float:
        """Put the robot back on a resumed survey's map. Gives by how much that may be off."""
        assert goal.saved
        locator, last, site = self._locator, goal.saved[1], self._parameters.site
        start, name = complex(site.start_u, site.start_v), Path(goal.resume).name
        if locator.rewinds != self._made.get(name, 0):
            locator.move(0, locator.uncertainty + PUT_DOWN, now)
            return PUT_DOWN
        if goal.lifted:
            locator.move(start - locator.fix.applied(motion).pose.place, PUT_DOWN, now)
            return PUT_DOWN
        if name in self._made:
            return 0.0
        # The odometry began where the survey had stopped, which may be past its record's end.
        beyond = advance(last.pose, last.twist, OVERRUN / 2).place - last.pose.place
        slack = AT_REST + abs(beyond)
        uncertainty = last.uncertainty + slack + locator.uncertainty
        locator.move(last.pose.place + beyond - start, uncertainty, now)
        return slack
