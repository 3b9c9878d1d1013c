"""The follower stage: pairs each view with the pose at its capture, and watches its inputs."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from weldcrawler.control.path import WallChords
from weldcrawler.core.arrays import Floats
from weldcrawler.core.endings import EndCause, Ending
from weldcrawler.core.geometry import Twist
from weldcrawler.core.signals import (
    CameraInfo,
    Command,
    GateState,
    MotionEstimate,
    PanTiltState,
    RunProgress,
    SeamPath,
    SeamView,
)
from weldcrawler.core.states import BrakeCause, Hazard, Mode, Phase
from weldcrawler.localization.pose_history import PoseHistory
from weldcrawler.perception.projection import WallProjector
from weldcrawler.safety.assessment import refusal
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import Robot

Output = Iterator[Command | SeamPath | RunProgress]

STOPPED = 0.003  # m/s
ENDED_BY_MODE = {
    Mode.ESTOP: EndCause.ESTOP,
    Mode.DISARMED: EndCause.DISARMED,
    Mode.MANUAL: EndCause.OPERATOR,
    Mode.RECOVERY: EndCause.OPERATOR,
}


class Task(Protocol):
    """What is steered frame by frame: a run along one seam, or a survey."""

    distance: float
    ending: Ending | None
    backing: bool

    @property
    def knots(self) -> Floats | None: ...

    def hold(self) -> Twist: ...

    def back_out(self, motion: MotionEstimate, gripping: bool) -> Twist: ...

    def step(
        self, sighting: WallChords, found: bool, motion: MotionEstimate, age: float
    ) -> Twist: ...


class TaskExecutor:
    def __init__(self, robot: Robot, parameters: Parameters) -> None:
        self._parameters = parameters
        self._project = WallProjector(robot, parameters.site.diameter)
        self._unsafe_wall = refusal(robot, parameters)
        camera = robot.camera
        self._look = camera.x + camera.height / math.tan(math.radians(camera.pitch_deg))
        self._gate = GateState(0, Mode.DISARMED, "")
        self._aimed = -math.inf  # frames before this were taken while the pan-tilt moved
        self._lens: CameraInfo | None = None
        self._motions = PoseHistory()
        self._view: SeamView | None = None  # waiting for its pose
        self._run: Task | None = None
        self._command = Command(-math.inf, Twist())
        self._steered = 0.0  # when a view could last be used
        self._trouble = ""
        self._held: Phase | None = None  # why the run is to stand for now

    def objection(self, speed: float, excused: tuple[Hazard, ...]) -> str:
        """Why no run can start; empty if one can. It may start despite `excused` hazards."""
        parameters, hazard = self._parameters, self._gate.hazard
        if self._run:
            return "a run is under way"
        if self._gate.mode != Mode.ARMED:
            return f"the gate is in {self._gate.mode} mode, not armed"
        if not 0 <= speed <= parameters.gate.max_speed:
            return f"speed: {speed} is not between 0 and {parameters.gate.max_speed}"
        return "" if hazard in (Hazard.LOW_ADHESION, *excused) else hazard.text

    def begin(self, task: Task, now: float) -> None:
        self._run, self._steered, self._trouble = task, now, "no camera frames"
        task.ending = self._unsafe_wall or task.ending

    def cancel(self, now: float) -> Output:
        return self._abort(EndCause.CANCELLED.ending(), now)

    def on_gate(self, state: GateState, now: float) -> Output:
        self._gate = state
        if state.mode in ENDED_BY_MODE:
            yield from self._abort(ENDED_BY_MODE[state.mode].ending(), now)
        elif state.mode == Mode.FAULT:
            cause = (
                EndCause.BATTERY_LOW if state.hazard == Hazard.LOW_BATTERY else EndCause.GATE_FAULT
            )
            yield from self._abort(cause.ending(why=state.reason), now)
        elif state.cause is BrakeCause.FENCE:
            yield from self._at_fence(now)

    def on_aim(self, aim: PanTiltState, now: float) -> Output:
        self._project.aim(aim)
        self._aimed = math.inf if any(aim.rates) else min(self._aimed, aim.stamp)
        return iter(())

    def on_lens(self, lens: CameraInfo, now: float) -> Output:
        self._lens = lens
        return self._steer(now)

    def on_motion(self, motion: MotionEstimate, now: float) -> Output:
        if not self._motions.add(motion):
            yield from self._abort(EndCause.CLOCK.ending(), now)
        yield from self._steer(now)

    def on_view(self, view: SeamView, now: float) -> Output:
        if view.stamp != self._command.stamp:
            self._view = view
            yield from self._steer(now)
        elif self._run:  # a frame that is sent again gets the same answer
            yield self._command

    def on_tick(self, now: float) -> Output:
        if self._steered == 0:  # started before the simulation's clock
            self._steered = now
        if now - self._steered > self._parameters.follower.patience:
            gripless = self._run and self._run.backing
            cause = EndCause.STUCK_BACKING_OUT if gripless else EndCause.NO_INPUT
            yield from self._abort(cause.ending(why=self._trouble), now)

    def _abort(self, ending: Ending, now: float) -> Output:
        if run := self._run:
            self._run = None
            yield Command(now, Twist())
            yield from self._report(RunProgress(run.distance, ending), now)

    def _at_fence(self, now: float) -> Output:
        if self._run and self._run.backing:
            yield from self._abort(EndCause.BACKED_TO_FENCE.ending(), now)
        elif self._run:
            self._run.ending = self._run.ending or EndCause.FENCE.ending()

    def _hazard(self) -> Hazard:
        return self._gate.hazard

    def _may_end(self, ending: Ending, now: float) -> bool:
        return True

    def _report(self, progress: RunProgress, now: float) -> Output:
        yield progress

    def _on_wall(self, view: SeamView, lens: CameraInfo, motion: MotionEstimate) -> WallChords:
        corners = np.array([[0.03, 0.97], [0.97, 0.97], [0.97, 0.03], [0.03, 0.03]]) * view.size
        places = self._project(np.vstack([corners, view.chords.reshape(-1, 2)]), lens, motion.pose)
        one, other = places[4::2], places[5::2]
        # Perspective skews a chord, so the bead's direction is projected on its own.
        pixels = view.chords[:, 0] + (view.chords[:, 1] - view.chords[:, 0])[:, ::-1] * (0.1, -0.1)
        along = self._project(pixels, lens, motion.pose) - one
        along /= np.abs(along) + 1e-12
        return WallChords(
            (one + other) / 2, along + 1e-9, np.abs(((other - one) * along.conj()).imag), places[:4]
        )

    def _steer(self, now: float) -> Output:
        view, run, lens = self._view, self._run, self._lens
        if view is None or run is None:
            return
        if lens is None or lens.size != view.size:
            self._trouble = "no camera_info for frames of this size"
            return
        if (motion := self._motions.at(view.stamp)) is None:
            self._trouble = "no odometry for the time of the frames"
            return
        self._view = None
        hazard = self._hazard()
        unfit = "the camera is frozen" if view.frozen else hazard.text
        unfit = unfit or ("the pan-tilt is moving" if view.stamp < self._aimed else "")
        self._trouble = unfit or "no camera frames"
        if view.stamp - self._command.stamp > self._parameters.gate.timeout:
            run.hold()  # the gate has braked meanwhile, so speed up from rest
        if self._unsafe_wall:
            twist = run.hold()
        elif not view.frozen and (hazard == Hazard.LOW_ADHESION or (run.backing and not hazard)):
            twist = run.back_out(motion, gripping=not hazard)
            self._steered = now if motion.twist.speed(self._look) > STOPPED else self._steered
        elif unfit:
            twist = run.hold()
        elif run.ending or self._held:
            if self._held or abs(motion.twist.linear) < STOPPED:
                self._steered = now
            twist = run.hold()
        else:
            self._steered = max(now, view.stamp)
            age = max(now - view.stamp, self._parameters.follower.latency)
            twist = run.step(self._on_wall(view, lens, motion), view.found, motion, age)
        self._command = Command(view.stamp, twist)
        yield self._command
        if (knots := run.knots) is not None:
            yield SeamPath(view.stamp, knots)
        if run.ending and abs(motion.twist.linear) < STOPPED and self._may_end(run.ending, now):
            self._run = None
            yield from self._report(RunProgress(run.distance, run.ending), now)
        else:
            yield from self._report(RunProgress(run.distance), now)
