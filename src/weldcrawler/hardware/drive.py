"""The motors' control loop, from the gate's velocity command to the H-bridges' pins."""

from __future__ import annotations

import cmath
import math
import threading
import time
from collections.abc import Iterator

import numpy as np
from gpiozero import InputDevice

from weldcrawler.control.drive import Drive
from weldcrawler.control.kinematics import MecanumKinematics
from weldcrawler.control.wheel_loop import WheelLoop, feedforward_power
from weldcrawler.core.signals import Command, DriveState, GateState, Gravity, Health, WheelState
from weldcrawler.core.states import Mode
from weldcrawler.hardware.board import Board
from weldcrawler.hardware.encoders import Encoders
from weldcrawler.hardware.loop_rate import IDLE_PERIOD, LoopRate
from weldcrawler.hardware.motors import Motors
from weldcrawler.settings.calibration import WheelDirections, calibration_of, robot_of
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import GRAVITY, WHEELS

PERIOD = 0.01  # s between control cycles while the robot may move
HOLDING_PERIOD = 0.02  # s between control cycles while it may not
WHEEL_STATE_PERIOD = 0.02  # s between wheel states while the robot may move
MAX_CYCLE_GAP = 0.08  # s between cycles, after which the watchdog circuit may have braked
ALL_FORWARD = WheelDirections(motors=(1, 1, 1, 1))


class MotorDriver:
    """Runs a speed loop for each wheel, and reports the wheels' motion and the drive's faults.

    At zero speed the loops hold the wheels in place. An e-stop or a fault shorts the motors and
    ends the heartbeat. `now` is on the stamps' clock, and `steady` is on the monotonic one.
    """

    def __init__(self, parameters: Parameters, board: Board) -> None:
        robot = robot_of(parameters)
        directions = calibration_of(parameters).wheels or ALL_FORWARD
        self._settings = parameters.motors
        self._drive = Drive(robot.wheels, parameters.gate.timeout)
        self._kinematics = MecanumKinematics(robot.wheels)
        self._mass = robot.mass
        self._encoders = None
        if parameters.encoders.kind != "none":
            signs = directions.encoders or ALL_FORWARD.motors
            self._encoders = Encoders(parameters.encoders, robot.wheels, signs, board)
        self._button = None
        if self._settings.button:  # pressing it opens a loop to ground, and so does a cut wire
            self._button = InputDevice(
                self._settings.button, pull_up=True, pin_factory=board.pin_factory
            )
        self._motors = Motors(self._settings, directions.motors, board.pin_factory)
        self._lock = threading.Lock()  # guards the pins and the loops
        self._loops: list[WheelLoop] = []  # none while braked or open-loop
        self._mode = Mode.DISARMED
        self._gravity_torques = [0.0] * 4
        self._angles = np.zeros(4)
        self._reported_angles = np.zeros(4)
        self._reported_at = -math.inf  # so that the first speeds are zero
        self._fault = ""
        self._button_pressed = False
        self._worst_lateness = 0.0

    def on_command(self, command: Command) -> None:
        self.obey(command, time.monotonic())

    def obey(self, command: Command, steady: float) -> None:
        with self._lock:
            self._drive.set_command(command, steady)

    def on_gate(self, state: GateState) -> None:
        with self._lock:
            if state.mode == Mode.DISARMED and self._mode != Mode.DISARMED:
                self._fault = ""
            self._mode = state.mode
            if state.mode == Mode.ESTOP:  # without waiting for the next cycle
                self._brake()

    def on_gravity(self, gravity: Gravity) -> None:
        """Works out the torque that each wheel needs to carry the robot's weight."""
        if cmath.isfinite(gravity.down) and abs(gravity.down) < 1.5 * GRAVITY:
            self._gravity_torques = self._kinematics.torques(-self._mass * gravity.down).tolist()

    def health(self) -> Health:
        """Reports a fault, or else how late the loop has run since the last call."""
        lateness = self._worst_lateness
        self._worst_lateness = 0.0
        if self._fault or self._button_pressed:
            return Health("error", self._fault or "the e-stop button is pressed")
        text = f"the loop ran at most {lateness * 1000:.1f} ms late"
        return Health("warn" if lateness > PERIOD else "ok", text)

    def readings(self, pace: LoopRate) -> Iterator[WheelState | DriveState]:
        """Runs the control loop. Yields the wheels' state, and the drive's whenever it changes."""
        last_cycle = time.monotonic()
        reported = None
        try:
            for _ in pace.every(PERIOD, HOLDING_PERIOD):
                steady = time.monotonic()
                now = time.time()
                elapsed = steady - last_cycle
                last_cycle = steady
                self.step(now, steady, elapsed)
                lateness = elapsed - (PERIOD if pace.may_move else HOLDING_PERIOD)
                self._worst_lateness = max(self._worst_lateness, lateness)
                state = self._button_pressed, self._fault
                if state != reported:
                    reported = state
                    yield DriveState(now, *state)
                period = WHEEL_STATE_PERIOD if pace.may_move else IDLE_PERIOD
                if self._encoders and steady - self._reported_at > period - PERIOD / 2:
                    yield self.report_wheels(now, steady)
        finally:
            with self._lock:
                self._brake()
            # Released pins would let the motors coast, so wait for the watchdog circuit to brake.
            time.sleep(1.5 * MAX_CYCLE_GAP)

    def report_wheels(self, now: float, steady: float) -> WheelState:
        """The wheels' angles, and their mean speeds since the last report."""
        angles = self._angles.copy()
        speeds = (angles - self._reported_angles) / (steady - self._reported_at)
        self._reported_angles = angles
        self._reported_at = steady
        return WheelState(now, angles, speeds)

    def step(self, now: float, steady: float, elapsed: float) -> None:
        """Runs one control cycle, `elapsed` seconds after the last. Any error latches a fault."""
        with self._lock:
            try:
                self._control(now, steady, elapsed)
            except Exception as error:  # each pin library has errors of its own
                self._fault = self._fault or f"a pin or encoder failed: {error}"
                self._brake()

    def _control(self, now: float, steady: float, elapsed: float) -> None:
        self._button_pressed = self._button is not None and not self._button.is_active
        # In recovery a faulty drive still moves, without trusting its encoders.
        recovering = self._mode == Mode.RECOVERY and bool(self._fault)
        turned = self._read_encoders(ignore_errors=recovering)
        if self._button_pressed or self._mode == Mode.ESTOP or (self._fault and not recovering):
            self._brake()
            return
        targets = self._drive.wheel_speeds(now, steady).tolist()
        if recovering or not self._encoders:
            pairs = zip(targets, self._gravity_torques, strict=True)
            self._motors.drive([feedforward_power(self._settings, *pair) for pair in pairs])
            return
        if not self._loops or elapsed > MAX_CYCLE_GAP:
            self._loops = [WheelLoop(self._settings, self._encoders.resolution) for _ in WHEELS]
            turned = [0.0] * 4
            elapsed = PERIOD
        self._drive_closed_loop(targets, turned, elapsed)

    def _read_encoders(self, ignore_errors: bool) -> list[float]:
        """Returns the angle that each wheel has turned since the last cycle, and adds it up."""
        if not self._encoders:
            return [0.0] * 4
        try:
            turned = self._encoders.turned()
        except OSError:
            if ignore_errors:
                return [0.0] * 4
            raise
        self._angles += turned
        return turned

    def _drive_closed_loop(self, targets: list[float], turned: list[float], elapsed: float) -> None:
        inputs = zip(self._loops, targets, self._gravity_torques, turned, strict=True)
        powers = [loop.step(speed, torque, angle, elapsed) for loop, speed, torque, angle in inputs]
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
