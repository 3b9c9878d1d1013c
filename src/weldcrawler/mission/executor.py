"""Steers a task frame by frame: it pairs each view with its pose, and brakes on bad input."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from weldcrawler.control.path import WallChords
from weldcrawler.core.arrays import Polyline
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
from weldcrawler.core.states import BrakeCause, Hazard, Mode
from weldcrawler.localization.pose_history import PoseHistory
from weldcrawler.perception.projection import WallProjector
from weldcrawler.safety.assessment import wall_refusal
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import Robot

Output = Iterator[Any]

STOPPED = 0.003  # m/s under which a run that has braked may end
NO_FRAMES = "no camera frames"
VIEW_CORNERS = np.array([[0.03, 0.97], [0.97, 0.97], [0.97, 0.03], [0.03, 0.03]])  # of the frame
ENDED_BY_MODE = {
    Mode.ESTOP: EndCause.ESTOP,
    Mode.DISARMED: EndCause.DISARMED,
    Mode.MANUAL: EndCause.OPERATOR,
    Mode.RECOVERY: EndCause.OPERATOR,
}


class Task(Protocol):
    """What is steered frame by frame: following one seam, a survey, or a check of the place."""

    distance: float
    ending: Ending | None
    backing_out: bool  # out of weak steel

    @property
    def knots(self) -> Polyline | None: ...

    def hold(self) -> Twist: ...

    def back_out(self, motion: MotionEstimate, gripping: bool) -> Twist: ...

    def step(
        self, chords: WallChords, found: bool, motion: MotionEstimate, age: float, /
    ) -> Twist: ...


class TaskExecutor:
    """The control loop of the mission stage, which overrides the four hooks at the end."""

    def __init__(self, robot: Robot, parameters: Parameters) -> None:
        self._parameters = parameters
        self._project = WallProjector(robot, parameters.site.diameter)
        self._unsafe_wall = wall_refusal(robot, parameters)
        camera = robot.camera
        self._lookahead = camera.x + camera.height / math.tan(math.radians(camera.pitch_deg))
        self._gate = GateState(0, Mode.DISARMED, "")
        self._pan_tilt_still_since = -math.inf
        self._camera_info: CameraInfo | None = None
        self._motions = PoseHistory()
        self._view: SeamView | None = None  # waiting for its pose
        self._task: Task | None = None
        self._command = Command(-math.inf, Twist())
        self._last_progress = 0.0  # when a view could last be used
        self._missing_input = ""  # what would be to blame if none can be used any more

    def objection(self, speed: float, excused: tuple[Hazard, ...]) -> str:
        """Why no run can start; empty if one can. It may start despite `excused` hazards."""
        max_speed = self._parameters.gate.max_speed
        hazard = self._gate.hazard
        if self._task:
            return "a run is under way"
        if self._gate.mode != Mode.ARMED:
            return f"the gate is in {self._gate.mode} mode, not armed"
        if not 0 <= speed <= max_speed:
            return f"speed: {speed} is not between 0 and {max_speed}"
        return "" if hazard in (Hazard.LOW_ADHESION, *excused) else hazard.text

    def cancel(self, now: float) -> Output:
        return self._abort(EndCause.CANCELLED.ending(), now)

    def on_gate(self, state: GateState, now: float) -> Output:
        self._gate = state
        if state.mode in ENDED_BY_MODE:
            yield from self._abort(ENDED_BY_MODE[state.mode].ending(), now)
        elif state.mode == Mode.FAULT:
            drained = state.hazard == Hazard.LOW_BATTERY
            cause = EndCause.BATTERY_LOW if drained else EndCause.GATE_FAULT
            yield from self._abort(cause.ending(why=state.reason), now)
        elif state.cause is BrakeCause.FENCE:
            yield from self._on_fence(now)

    def on_pan_tilt(self, state: PanTiltState, now: float) -> Output:
        self._project.set_pan_tilt(state)
        still_since = min(self._pan_tilt_still_since, state.stamp)
        self._pan_tilt_still_since = math.inf if any(state.rates) else still_since
        return iter(())

    def on_camera_info(self, camera_info: CameraInfo, now: float) -> Output:
        self._camera_info = camera_info
        return self._steer(now)

    def on_motion(self, motion: MotionEstimate, now: float) -> Output:
        if not self._motions.add(motion):
            yield from self._abort(EndCause.CLOCK.ending(), now)
        yield from self._steer(now)

    def on_view(self, view: SeamView, now: float) -> Output:
        if view.stamp != self._command.stamp:
            self._view = view
            yield from self._steer(now)
        elif self._task:  # a frame that is sent again gets the same answer
            yield self._command

    def on_tick(self, now: float) -> Output:
        if self._last_progress == 0:  # started before the simulation's clock
            self._last_progress = now
        if now - self._last_progress > self._parameters.follower.patience:
            backing = self._task and self._task.backing_out
            cause = EndCause.STUCK_BACKING_OUT if backing else EndCause.NO_INPUT
            yield from self._abort(cause.ending(why=self._missing_input), now)

    def _begin(self, task: Task, now: float) -> None:
        self._task = task
        self._last_progress = now
        self._missing_input = NO_FRAMES
        task.ending = self._unsafe_wall or task.ending

    def _abort(self, ending: Ending, now: float) -> Output:
        """End the task, if there is one, without waiting for the robot to stop."""
        task = self._task
        if task:
            self._task = None
            yield Command(now, Twist())
            yield from self._report(RunProgress(task.distance, ending), now)

    def _on_fence(self, now: float) -> Output:
        """The gate is holding the robot at the edge of the work area."""
        if self._task and self._task.backing_out:
            yield from self._abort(EndCause.BACKED_TO_FENCE.ending(), now)
        elif self._task:
            self._task.ending = self._task.ending or EndCause.FENCE.ending()

    def _steer(self, now: float) -> Output:
        """Answer the waiting view with a command, once its pose is known."""
        view = self._view
        task = self._task
        if view is None or task is None:
            return
        if self._camera_info is None or self._camera_info.size != view.size:
            self._missing_input = "no camera_info for frames of this size"
            return
        motion = self._motions.at(view.stamp)
        if motion is None:
            self._missing_input = "no odometry for the time of the frames"
            return
        self._view = None
        if view.stamp - self._command.stamp > self._parameters.gate.timeout:
            task.hold()  # the gate has braked meanwhile, so speed up from rest
        self._command = Command(view.stamp, self._twist(task, view, motion, now))
        yield self._command
        knots = task.knots
        if knots is not None:
            yield SeamPath(view.stamp, knots)
        stopped = abs(motion.twist.linear) < STOPPED
        if task.ending and stopped and self._may_end(task.ending, now):
            self._task = None
            yield from self._report(RunProgress(task.distance, task.ending), now)
        else:
            yield from self._report(RunProgress(task.distance), now)

    def _twist(self, task: Task, view: SeamView, motion: MotionEstimate, now: float) -> Twist:
        hazard = self._hazard()
        unusable = self._why_unusable(view, hazard)
        self._missing_input = unusable or NO_FRAMES
        if self._unsafe_wall:
            return task.hold()
        if not view.frozen and (hazard == Hazard.LOW_ADHESION or (task.backing_out and not hazard)):
            if motion.twist.speed(self._lookahead) > STOPPED:
                self._last_progress = now
            return task.back_out(motion, gripping=not hazard)
        if unusable:
            return task.hold()
        held = self._is_held()
        if task.ending or held:
            if held or abs(motion.twist.linear) < STOPPED:
                self._last_progress = now
            return task.hold()
        self._last_progress = max(now, view.stamp)
        age = max(now - view.stamp, self._parameters.follower.latency)
        return task.step(self._chords_on_wall(view, motion), view.found, motion, age)

    def _why_unusable(self, view: SeamView, hazard: Hazard) -> str:
        """Why the robot must not drive on by this view; empty if it may."""
        if view.frozen:
            return "the camera is frozen"
        if hazard:
            return hazard.text
        return "the pan-tilt is moving" if view.stamp < self._pan_tilt_still_since else ""

    def _chords_on_wall(self, view: SeamView, motion: MotionEstimate) -> WallChords:
        camera_info = self._camera_info
        assert camera_info
        pixels = np.vstack([VIEW_CORNERS * view.size, view.chords.reshape(-1, 2)])
        places = self._project(pixels, camera_info, motion.pose)
        corners = places[:4]
        one_end = places[4::2]
        other_end = places[5::2]
        # Perspective skews a chord, so the bead's direction is projected on its own.
        across = view.chords[:, 1] - view.chords[:, 0]
        ahead = view.chords[:, 0] + across[:, ::-1] * (0.1, -0.1)
        along = self._project(ahead, camera_info, motion.pose) - one_end
        along /= np.abs(along) + 1e-12
        widths = np.abs(((other_end - one_end) * along.conj()).imag)
        return WallChords((one_end + other_end) / 2, along + 1e-9, widths, corners)

    def _hazard(self) -> Hazard:
        """What keeps the task from driving."""
        return self._gate.hazard

    def _is_held(self) -> bool:
        """Whether the robot is to stand for now, without the task ending."""
        return False

    def _may_end(self, ending: Ending, now: float) -> bool:
        """Whether a task that has come to its end can be reported as over."""
        return True

    def _report(self, progress: RunProgress, now: float) -> Output:
        """Called after each command."""
        yield progress
