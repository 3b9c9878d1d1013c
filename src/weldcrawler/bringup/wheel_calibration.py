"""Finds which way each motor and encoder is wired, with the robot on a stand."""

from __future__ import annotations

import math
import time
from contextlib import ExitStack, closing
from typing import Any

import numpy as np

from weldcrawler.bringup.prompts import Ask
from weldcrawler.core.arrays import FloatArray
from weldcrawler.core.errors import InputError
from weldcrawler.hardware.board import Board
from weldcrawler.hardware.encoders import Encoders
from weldcrawler.hardware.motors import Motors
from weldcrawler.settings.calibration import robot_of
from weldcrawler.settings.parameters import Parameters
from weldcrawler.settings.robot import WHEELS, Wheels

TEST_POWER = 0.35
NUDGE_TIME = 0.7  # s for which a wheel runs to show its direction
COUNTED_TURNS = 5  # that the person counts, to check `counts_per_turn`
MIN_TURN = 0.2  # rad; a wheel that turns less counts as still


def calibrate_wheels(parameters: Parameters, board: Board, ask: Ask) -> dict[str, Any]:
    """Returns the calibration file's `wheels` section.

    It also checks the watchdog circuit, and the encoders' counts for one turn.
    """
    wheels = robot_of(parameters).wheels
    ask("Put the robot on a stand, off any wall, with all wheels free.", ())
    with ExitStack() as stack:
        encoders = None
        if parameters.encoders.kind != "none":
            encoders = Encoders(parameters.encoders, wheels, [1] * 4, board)
            stack.enter_context(closing(encoders))
        motors = Motors(parameters.motors, [1] * 4, board.pin_factory)
        stack.enter_context(closing(motors))
        stand = _TestStand(motors, encoders, ask)
        motor_signs = []
        encoder_signs = []
        for index, name in enumerate(WHEELS):
            motor_sign, encoder_sign = stand.find_signs(index, name)
            motor_signs.append(motor_sign)
            encoder_signs.append(encoder_sign)
            stand.check_watchdog(index, name)
        if not encoders:
            return {"motors": motor_signs}
        stand.check_counts_per_turn(wheels)
    return {"motors": motor_signs, "encoders": encoder_signs}


def _wheel_text(name: str) -> str:
    return f"the {name.replace('_', ' ')} wheel"


class _TestStand:
    """Runs one motor at a time, while a person watches its wheel."""

    def __init__(self, motors: Motors, encoders: Encoders | None, ask: Ask) -> None:
        self._motors = motors
        self._encoders = encoders
        self._ask = ask

    def find_signs(self, index: int, name: str) -> tuple[int, int]:
        """The sign of a wheel's motor and that of its encoder: 1 if positive is forward."""
        wheel = _wheel_text(name)
        self._ask(f"Watch {wheel}.", ())
        angles = self._spin(index, NUDGE_TIME)
        way = self._ask(f"Which way would {wheel} have rolled?", ("forward", "backward", "neither"))
        if way == "neither":
            raise InputError(f"motors.{name}", "check these pins, the button and the battery")
        if self._encoders and np.flatnonzero(np.abs(angles) > MIN_TURN).tolist() != [index]:
            raise InputError(f"encoders.{name}", "these pins are not those of its encoder")
        motor_sign = 1 if way == "forward" else -1
        return motor_sign, motor_sign if angles[index] > 0 else -motor_sign

    def check_watchdog(self, index: int, name: str) -> None:
        """Raises if the motor runs with no heartbeat."""
        angles = self._spin(index, NUDGE_TIME / 2, heartbeat=False)
        if self._encoders:
            moved = np.abs(angles).max() > MIN_TURN
        else:
            moved = self._ask("Did it turn a second time?", ("yes", "no")) == "yes"
        if moved:
            cause = f"{_wheel_text(name)} ran with no heartbeat; see the circuit in docs/wiring.md"
            raise InputError("the watchdog", cause)

    def check_counts_per_turn(self, wheels: Wheels) -> None:
        """Raises if the person counts other turns than the front left encoder does."""
        self._ask("Mark the top of the front left wheel, and count its turns.", ())
        angles = self._spin(0, seconds=60, max_angle=COUNTED_TURNS * math.tau)
        turns = abs(angles[0]) / math.tau
        if self._ask(f"Did it turn {turns:.1f} times?", ("yes", "no")) == "no":
            fix = f"set it to {wheels.counts_per_turn * turns:.0f} divided by the turns you counted"
            raise InputError("wheels.counts_per_turn", f"in robot.yaml, {fix}")

    def _spin(
        self, index: int, seconds: float, max_angle: float = math.inf, heartbeat: bool = True
    ) -> FloatArray:
        """Runs one motor until the time or the angle is reached. Returns each encoder's angle."""
        powers = np.zeros(4)
        powers[index] = TEST_POWER
        angles = np.zeros(4)
        deadline = time.monotonic() + seconds
        self._turned()  # drops what was counted before
        while time.monotonic() < deadline and abs(angles[index]) < max_angle:
            self._motors.drive(powers, heartbeat)
            time.sleep(0.01)
            angles += self._turned()
        self._motors.brake()
        time.sleep(0.2)
        return angles + self._turned()

    def _turned(self) -> list[float]:
        return self._encoders.turned() if self._encoders else [0.0] * 4
