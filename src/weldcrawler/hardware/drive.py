"""The control loop: from the gate's command to the motors' pins."""

from __future__ import annotations

import cmath
import contextlib
import math
import threading
import time
from collections.abc import Iterator

import numpy as np
from gpiozero import InputDevice

from weldcrawler.control.drive import Drive
from weldcrawler.control.kinematics import Mecanum
from weldcrawler.control.wheel_loop import WheelLoop, open_loop
from weldcrawler.core.signals import Command, DriveState, GateState, Gravity, Health, WheelState
from weldcrawler.core.states import Mode
from weldcrawler.hardware.board import Board
from weldcrawler.hardware.encoders import Encoders
from weldcrawler.hardware.motors import Motors
from weldcrawler.hardware.pace import IDLE_PERIOD, Pace
from weldcrawler.settings.calibration import Directions, calibration_of, robot_of
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import GRAVITY, WHEELS

PERIOD, HOLDING_PERIOD, READING_PERIOD = 0.01, 0.02, 0.02
LATE = 0.08  # s between cycles, after which the watchdog circuit may have braked
FORWARD = Directions(motors=(1, 1, 1, 1))


class MotorDriver:
    """Stop is a closed-loop hold. An e-stop or a fault shorts the motors and ends the heartbeat."""

    def __init__(self, parameters: Parameters, board: Board) -> None:
        robot, self._settings = robot_of(parameters), parameters.motors
        signs = calibration_of(parameters).wheels or FORWARD
        self._drive = Drive(robot.wheels, parameters.gate.timeout)
        self._kinematics, self._mass = Mecanum(robot.wheels), robot.mass
        self._encoders = self._button = None
        if parameters.encoders.kind != "none":
            wired = signs.encoders or FORWARD.motors
            self._encoders = Encoders(parameters.encoders, robot.wheels, wired, board)
        if pin := self._settings.button:  # it opens a loop to ground, and so does a cut wire
            self._button = InputDevice(pin, pull_up=True, pin_factory=board.pins)
        self._motors = Motors(self._settings, signs.motors, board.pins)
        self._lock = threading.Lock()  # over the pins and the loops
        self._loops: list[WheelLoop] = []  # none while braked or open-loop
        self._mode = Mode.DISARMED
        self._torques = [0.0] * 4
        self.angles = np.zeros(4)
        self._fault, self._pressed = "", False
        self._lateness = 0.0

    def on_command(self, command: Command) -> None:
        self.obey(command, time.monotonic())

    def obey(self, command: Command, steady: float) -> None:
        with self._lock:
            self._drive.obey(command, steady)

    def on_gate(self, state: GateState) -> None:
        with self._lock:
            if state.mode == Mode.DISARMED and self._mode != Mode.DISARMED:
                self._fault = ""
            self._mode = state.mode
            if state.mode == Mode.ESTOP:  # without waiting for the next cycle
                self._brake()

    def on_gravity(self, gravity: Gravity) -> None:
        if cmath.isfinite(gravity.down) and abs(gravity.down) < 1.5 * GRAVITY:
            self._torques = self._kinematics.torques(-self._mass * gravity.down).tolist()

    def health(self) -> Health:
        lateness, self._lateness = self._lateness, 0.0
        if self._fault or self._pressed:
            return Health("error", self._fault or "the e-stop button is pressed")
        text = f"the loop ran at most {lateness * 1000:.1f} ms late"
        return Health("warn" if lateness > PERIOD else "ok", text)

    def readings(self, pace: Pace) -> Iterator[WheelState | DriveState]:
        last, told, reported = time.monotonic(), -math.inf, None
        try:
            for _ in pace.every(PERIOD, HOLDING_PERIOD):
                steady, now = time.monotonic(), time.time()
                self.step(now, steady, steady - last)
                late = steady - last - (PERIOD if pace.live else HOLDING_PERIOD)
                last, self._lateness = steady, max(self._lateness, late)
                if reported != (reported := (self._pressed, self._fault)):
                    yield DriveState(now, *reported)
                period = READING_PERIOD if pace.live else IDLE_PERIOD
                if self._encoders and steady - told > period - PERIOD / 2:
                    told = steady
                    yield WheelState(now, self.angles.copy())
        finally:
            with self._lock:
                self._brake()
            time.sleep(1.5 * LATE)  # until the circuit has taken over: released pins would coast

    def step(self, now: float, steady: float, seconds: float) -> None:
        with self._lock:
            try:
                self._control(now, steady, seconds)
            except Exception as error:  # each pin library has errors of its own
                self._fault = self._fault or f"a pin or encoder failed: {error}"
                self._brake()

    def _control(self, now: float, steady: float, seconds: float) -> None:
        self._pressed = self._button is not None and not self._button.is_active
        limping = self._mode == Mode.RECOVERY and bool(self._fault)
        turned = [0.0] * 4
        if self._encoders:
            with contextlib.suppress(*[OSError] * limping):
                self.angles += (turned := self._encoders.turned())
        if self._pressed or self._mode == Mode.ESTOP or (self._fault and not limping):
            self._brake()
            return
        targets = self._drive.wheel_speeds(now, steady).tolist()
        if limping or not self._encoders:
            pairs = zip(targets, self._torques, strict=True)
            self._motors.drive([open_loop(self._settings, *pair) for pair in pairs])
            return
        if not self._loops or seconds > LATE:
            self._loops = [WheelLoop(self._settings, self._encoders.resolution) for _ in WHEELS]
            turned, seconds = [0.0] * 4, PERIOD
        inputs = zip(self._loops, targets, self._torques, turned, strict=True)
        powers = [loop.step(speed, torque, angle, seconds) for loop, speed, torque, angle in inputs]
        for wheel, loop in zip(WHEELS, self._loops, strict=True):
            if loop.fault:
                self._fault = f"the {wheel.replace('_', ' ')} wheel: {loop.fault}"
                self._brake()
                return
        self._motors.drive(powers)

    def _brake(self) -> None:
        self._loops = []
        try:
            self._motors.brake()
        except Exception as error:  # the other pins are written, and the heartbeat has stopped
            self._fault = self._fault or f"a pin failed: {error}"
