"""The system plugin that Gazebo loads: it simulates the robot's hardware for the nodes.

By default it runs in lockstep: time stands still from each frame's delivery until its command is
back, so a busy machine gives the same run. With `--realtime` nothing waits.
"""

from __future__ import annotations

import math
import os
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from weldcrawler.control.drive import Drive
from weldcrawler.core.geometry import Twist
from weldcrawler.core.signals import Command
from weldcrawler.sim.camera_effects import CameraEffects
from weldcrawler.sim.chassis import Chassis
from weldcrawler.sim.detail_camera import DetailCamera
from weldcrawler.sim.endings import SimEndCause, SimEnding
from weldcrawler.sim.gazebo_topics import GazeboTopics
from weldcrawler.sim.grip_sensor import GripSensor
from weldcrawler.sim.run_folder import RUN_VARIABLE, RunFolder
from weldcrawler.sim.scanner import LineScanner
from weldcrawler.sim.timing import PHYSICS_STEP, STEPS_PER_READING
from weldcrawler.sim.truth import TRUTH_HEADER, truth_row

T = TypeVar("T")

SETTLE_TIME = 0.4  # simulated seconds in which the robot beds down and the renderer starts
FALL_WATCH_TIME = 1.5  # simulated seconds for which a robot that has given up must stay on the wall
RETRY_PERIOD = 0.25  # real seconds
ANSWER_TIMEOUT = 30  # real seconds


class Plant:
    """Steps the drive, the magnets and the sensors, and logs the ground truth."""

    def __init__(self, run: RunFolder) -> None:
        settings = run.settings
        self._run = run
        self._settings = settings
        self._topics = GazeboTopics(run.robot.camera)
        self._drive = Drive(run.robot.wheels, run.parameters.gate.timeout)
        self._optics = CameraEffects(
            run.robot.camera, run.world.conditions, settings.faults, settings.seed
        )
        self._detail_camera = DetailCamera(run, self._topics) if run.detail_size else None
        self._grip_sensor = GripSensor(settings.faults, settings.seed)
        self._scanner = None
        if settings.scanner:
            self._scanner = LineScanner(run.robot, run.world, settings.seed)
        self._chassis: Chassis | None = None  # made in the first step, when the model exists

        self._frame_delay = run.world.conditions.delay
        if not settings.realtime:  # in lockstep the nodes take no simulated time of their own
            self._frame_delay += run.parameters.follower.latency
        self._frame_period = 1 / run.robot.camera.rate
        self._next_capture = math.ceil(SETTLE_TIME / self._frame_period) * self._frame_period
        self._renderer_started = False
        self._nodes_started = False
        self._finished = False
        self._gave_up_at = math.inf  # when the robot reported a fault or low adhesion
        self._truth_file = run.truth.open("w", buffering=1)
        print(TRUTH_HEADER, file=self._truth_file)

    def pre_update(self, info: Any, ecm: Any) -> None:
        """Gazebo calls this before each physics step."""
        try:
            if not info.paused:
                self._step(round(info.sim_time.total_seconds() / PHYSICS_STEP) - 1, ecm)
        except Exception as error:  # Gazebo would drop the system and run on with no magnets
            traceback.print_exc()
            self._abort(SimEndCause.PLANT_FAILED.ending(error=error))

    def _step(self, number: int, ecm: Any) -> None:
        now = number * PHYSICS_STEP
        if self._chassis is None:
            self._chassis = Chassis(ecm, self._run.robot, self._run.world)
        chassis = self._chassis
        if not self._renderer_started:  # physics does not wait for the renderer by itself
            self._renderer_started = self._topics.wait_for(lambda: bool(self._topics.frames), 0.2)
        if self._finished:
            time.sleep(PHYSICS_STEP)
        if number % STEPS_PER_READING == 0:
            self._publish_sensors(now, chassis, ecm)
            if not self._poll_finished():
                print(truth_row(now, chassis.pose, chassis.gap), file=self._truth_file)
                self._check_for_ending(now, chassis)
        if self._settings.realtime:
            self._exchange_in_real_time(now)
        elif self._frame_is_due(now):
            self._exchange_in_lockstep(now)
        chassis.set_wheel_speeds(ecm, self._drive.wheel_speeds(now, now))
        chassis.apply_magnet_forces(ecm)

    def _publish_sensors(self, now: float, chassis: Chassis, ecm: Any) -> None:
        self._topics.publish_clock(now)
        joints = chassis.read_joints(ecm)
        chassis.update_pose(ecm, joints)
        self._topics.publish_joints(now, joints)
        pull = self._grip_sensor(chassis.total_pull, now)
        if pull is not None:
            self._topics.publish_pull(now, pull)
        if self._scanner:
            self._topics.publish_profile(now, self._scanner(chassis.pose))
        if self._detail_camera and not self._finished:
            self._detail_camera.step(now, chassis.pose, self._drive.command.twist)

    def _check_for_ending(self, now: float, chassis: Chassis) -> None:
        fall_cause = chassis.fall_cause()
        pending_ending = self._run.read_pending_ending()
        if fall_cause:
            self._finish(fall_cause.ending())
        elif pending_ending:
            self._gave_up_at = min(self._gave_up_at, now)
            if now > self._gave_up_at + FALL_WATCH_TIME:
                self._finish(pending_ending)
        elif now > self._settings.timeout:
            self._finish(self._settings.timed_out)

    def _frame_is_due(self, now: float) -> bool:
        if self._finished or now >= self._gave_up_at:
            return False
        return now >= self._next_capture + self._frame_delay - PHYSICS_STEP / 2

    def _exchange_in_lockstep(self, now: float) -> None:
        """Publishes the next frame, and holds the simulation until its command is back."""
        topics = self._topics
        earliest = self._next_capture - self._frame_period / 2

        def next_stamp() -> float | None:
            return min((stamp for stamp in topics.frames if stamp >= earliest), default=None)

        stamp = self._wait_for(next_stamp, SimEndCause.CAMERA_SILENT)
        if stamp is None:
            return
        # Gazebo rounds the period, so counting frames would drift.
        self._next_capture = stamp + self._frame_period
        topics.publish_clock(now)
        if not self._publish_frame(stamp) or self._grip_sensor.is_silent(now):
            # There may be no answer to wait for, so give the nodes time to keep up.
            time.sleep(self._frame_period)
            self._apply_waiting_commands(now)
            return

        def answer() -> Command | None:
            return next((c for c in reversed(topics.commands) if abs(c.stamp - stamp) < 1e-6), None)

        command = self._wait_for(answer, SimEndCause.NODES_SILENT, retry=topics.republish)
        if command:
            self._apply_command(command, now)
            topics.commands.clear()

    def _exchange_in_real_time(self, now: float) -> None:
        for stamp in sorted(self._topics.frames.copy()):
            if stamp + self._frame_delay <= now:
                self._publish_frame(stamp)
        self._apply_waiting_commands(now)

    def _publish_frame(self, stamp: float) -> bool:
        """Publishes a rendered frame and forgets older ones. Returns False if a fault drops it."""
        frames = self._topics.frames
        rendered = frames[stamp]
        for other in frames.copy():
            if other <= stamp:
                del frames[other]
        image = self._optics(rendered, stamp, self._drive.command.twist)
        if image is None:
            return False
        self._topics.publish_frame(stamp, image)
        return True

    def _apply_waiting_commands(self, now: float) -> None:
        while self._topics.commands:
            command = self._topics.commands.pop(0)
            if self._nodes_started or command.twist != Twist():
                self._apply_command(command, now)

    def _apply_command(self, command: Command, now: float) -> None:
        self._drive.set_command(command, now)
        if not self._nodes_started:
            self._nodes_started = True
            self._run.started.write_text(str(command.stamp))

    def _wait_for(
        self,
        ready: Callable[[], T | None],
        timeout_cause: SimEndCause,
        retry: Callable[[], None] | None = None,
    ) -> T | None:
        """Returns what `ready` gives once that is true, or None if the run ends first.

        There is no timeout during start-up, which the operator's node times.
        """
        since = time.monotonic()
        while True:
            value = self._topics.wait_for(ready, RETRY_PERIOD)
            if value or self._poll_finished():
                return value
            if self._run.read_pending_ending():
                self._gave_up_at = min(self._gave_up_at, self._next_capture)
                return value
            if self._nodes_started and time.monotonic() - since > ANSWER_TIMEOUT:
                self._finish(timeout_cause.ending(seconds=ANSWER_TIMEOUT))
            elif retry:
                retry()

    def _poll_finished(self) -> bool:
        """Returns whether any process has ended the run. Exits if the run's command is gone."""
        if not Path(f"/proc/{self._settings.owner}").exists():
            self._abort(SimEndCause.COMMAND_KILLED.ending())
        self._finished = self._finished or self._run.result.exists()
        return self._finished

    def _finish(self, ending: SimEnding) -> None:
        self._run.finish(*ending)
        self._finished = True

    def _abort(self, ending: SimEnding) -> NoReturn:
        """Ends the run, and Gazebo's process with it."""
        try:
            self._finish(ending)
        finally:
            os._exit(1)


def get_system() -> Plant:
    """Returns the plugin. Gazebo's PythonSystemLoader calls this."""
    return Plant(RunFolder(Path(os.environ[RUN_VARIABLE])))
