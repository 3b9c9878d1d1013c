"""The system that Gazebo loads: it runs the robot's hardware and keeps step with the nodes.

By default time stands still from each frame's delivery until its command is back, so a busy
machine gives the same run. With `--realtime` nothing waits.
"""

from __future__ import annotations

import math
import os
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from weldcrawler.control.drive import Drive
from weldcrawler.core.geometry import Twist
from weldcrawler.core.signals import Command
from weldcrawler.core.states import Outcome
from weldcrawler.hardware.description import STEP, STEPS_PER_READING
from weldcrawler.sim.chassis import Chassis
from weldcrawler.sim.grip_sensor import GripSensor
from weldcrawler.sim.link import Link
from weldcrawler.sim.optics import Optics
from weldcrawler.sim.run_folder import RUN_VARIABLE, TRUTH_HEADER, RunFolder, truth_row
from weldcrawler.sim.scanner import LineScanner

SETTLE = 0.4  # simulated seconds in which the robot beds down and the renderer starts
AFTERMATH = 1.5  # and in which a robot that has given up must stay on the wall
RESEND, GIVE_UP = 0.25, 30  # seconds of real time


class Plant:
    def __init__(self, run: RunFolder) -> None:
        self._run, self._settings = run, run.settings
        self._link = Link(run.robot.camera)
        self._drive = Drive(run.robot.wheels, run.parameters.gate.timeout)
        self._optics = Optics(
            run.robot.camera, run.world.conditions, run.settings.faults, run.settings.seed
        )
        self._grip = GripSensor(run.settings.faults, run.settings.seed)
        self._scanner = None
        if run.settings.scanner:
            self._scanner = LineScanner(run.robot, run.world, run.settings.seed)
        self._lag = run.world.conditions.delay + (
            0 if run.settings.realtime else run.parameters.follower.latency
        )
        self._period = 1 / run.robot.camera.rate
        self._due = math.ceil(SETTLE / self._period) * self._period  # the next frame's capture
        self._chassis: Chassis | None = None
        self._rendering = self._answered = self._over = False
        self._gave_up = math.inf
        self._truth = run.truth.open("w", buffering=1)
        print(TRUTH_HEADER, file=self._truth)

    def pre_update(self, info: Any, ecm: Any) -> None:
        try:
            if not info.paused:
                self._step(round(info.sim_time.total_seconds() / STEP) - 1, ecm)
        except Exception as error:  # Gazebo would drop the system and run on with no magnets
            traceback.print_exc()
            self._die(f"the simulated robot failed: {error!r}")

    def _step(self, number: int, ecm: Any) -> None:
        now = number * STEP
        chassis = self._chassis = self._chassis or Chassis(ecm, self._run.robot, self._run.world)
        if not self._rendering:  # physics does not wait for the renderer by itself
            self._rendering = self._link.wait(lambda: bool(self._link.frames), 0.2)
        if self._over:
            time.sleep(STEP)
        if number % STEPS_PER_READING == 0:
            self._sense(now, chassis, ecm)
        if self._settings.realtime:
            self._keep_up(now)
        elif now >= self._due + self._lag - STEP / 2 and not self._over and now < self._gave_up:
            self._keep_step(now)
        chassis.turn_wheels(ecm, self._drive.wheel_speeds(now, now))
        chassis.pull(ecm)

    def _sense(self, now: float, chassis: Chassis, ecm: Any) -> None:
        self._link.send_clock(now)
        self._link.send_joints(now, chassis.sense(ecm))
        if (pull := self._grip(chassis.total_pull, now)) is not None:
            self._link.send_pull(now, pull)
        if self._scanner:
            self._link.send_profile(now, self._scanner(chassis.pose))
        if self._is_over():
            return
        print(truth_row(now, chassis.pose, chassis.gap), file=self._truth)
        if how := chassis.fall():
            self._end(Outcome.FELL, how)
        elif self._run.ending.exists():
            self._gave_up = min(self._gave_up, now)
            if now > self._gave_up + AFTERMATH:
                outcome, _, reason = self._run.ending.read_text().partition("\n")
                self._end(Outcome(outcome), reason)
        elif now > self._settings.timeout:
            self._end(*self._settings.timed_out)

    def _keep_step(self, now: float) -> None:
        link, due = self._link, self._due - self._period / 2
        stamp = self._await(
            lambda: min((s for s in link.frames if s >= due), default=None), "Gazebo's camera"
        )
        if stamp is None:
            return
        self._due = stamp + self._period  # Gazebo rounds the period, so a count would drift
        link.send_clock(now)
        if not self._deliver(stamp) or self._grip.dropped(now):
            time.sleep(self._period)  # there may be no answer to wait for, so let the nodes keep up
            self._obey_all(now)
            return

        def answer() -> Command | None:
            return next((c for c in reversed(link.commands) if abs(c.stamp - stamp) < 1e-6), None)

        if command := self._await(answer, "the nodes", link.send_again):
            self._obey(command, now)
            link.commands.clear()

    def _keep_up(self, now: float) -> None:
        link = self._link
        for stamp in sorted(link.frames.copy()):
            if stamp + self._lag <= now:
                self._deliver(stamp)
        self._obey_all(now)

    def _obey_all(self, now: float) -> None:
        while self._link.commands:
            command = self._link.commands.pop(0)
            if self._answered or command.twist != Twist():
                self._obey(command, now)

    def _deliver(self, stamp: float) -> bool:
        image = self._link.frames[stamp]
        for old in [s for s in self._link.frames.copy() if s <= stamp]:
            del self._link.frames[old]
        if (frame := self._optics(image, stamp, self._drive.command.twist)) is not None:
            self._link.send_frame(stamp, frame)
        return frame is not None

    def _obey(self, command: Command, now: float) -> None:
        self._drive.obey(command, now)
        if not self._answered:
            self._answered = True
            self._run.started.write_text(str(command.stamp))

    def _await(
        self, ready: Callable[[], Any], source: str, nudge: Callable[[], None] | None = None
    ) -> Any:
        """What `ready` gives, or None once the run is over. The referee times the start-up."""
        since = time.monotonic()
        while not (value := self._link.wait(ready, RESEND)) and not self._is_over():
            if self._run.ending.exists():
                self._gave_up = min(self._gave_up, self._due)
                break
            if self._answered and time.monotonic() - since > GIVE_UP:
                self._end(Outcome.FAULT, f"{source} did not answer for {GIVE_UP} s")
            elif nudge:
                nudge()
        return value

    def _is_over(self) -> bool:
        if not Path(f"/proc/{self._settings.owner}").exists():
            self._die("the command that started the run was killed")
        self._over = self._over or self._run.result.exists()
        return self._over

    def _end(self, outcome: Outcome, reason: str) -> None:
        self._run.finish(outcome, reason)
        self._over = True

    def _die(self, reason: str) -> NoReturn:
        try:
            self._end(Outcome.FAULT, reason)
        finally:
            os._exit(1)


def get_system() -> Plant:
    """PythonSystemLoader's entry point."""
    return Plant(RunFolder(Path(os.environ[RUN_VARIABLE])))
